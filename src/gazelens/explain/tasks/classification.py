"""A head that gives a text, or a pair of texts, a class or a value."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from gazelens.errors import GazelensError, some
from gazelens.explain.adapter import ModelAdapter
from gazelens.explain.tasks.base import TargetedWindows, Task, TaskInput, TaskOptions
from gazelens.models.windows import Target, Window, cut_windows, pair_window


class Classification(Task):
    head = "classification"
    pools_windows = True

    def __init__(self, adapter: ModelAdapter, options: TaskOptions) -> None:
        super().__init__(adapter, options)
        self._labels = adapter.labels
        # Data may name a class as the model does, in any case, or by its number.
        known = {str(number): number for number in range(len(self._labels))}
        known |= {label.casefold(): number for number, label in enumerate(self._labels)}
        self._classes = dict(known) if len(self._labels) > 1 else {}
        for theirs, ours in options.labels.items():
            if ours.casefold() not in known:
                raise GazelensError(
                    f"{adapter.name} has no label '{ours}'. It has {some(self._labels, 12)}."
                )
            self._classes[theirs.casefold()] = known[ours.casefold()]

    def _right_class(self, request: TaskInput) -> int | None:
        return self._classes.get((request.label or "").strip().casefold())

    def encode(self, request: TaskInput) -> list[Window]:
        tokenizer, limit = self.adapter.tokenizer, self.adapter.max_tokens
        if request.pair_start is None:
            windows = cut_windows(tokenizer, limit, request.text, request.question)
        else:
            windows = [pair_window(tokenizer, limit, request.text, request.pair_start)]
        if not self.options.gold:
            return windows
        if (right := self._right_class(request)) is None:
            raise GazelensError(
                f"it has no label among the model's ({some(self._labels)}), which --label can map"
            )
        return [replace(window, target=(right,)) for window in windows]

    def settle(self, request: TaskInput, windows: list[Window]) -> TargetedWindows:
        """All windows of a long text explain the same class: the one that they choose together."""
        if len(windows) == 1 and not self.options.gold:
            return TargetedWindows(windows)
        logits = torch.stack(self._logits(windows)).mean(dim=0)
        guess = replace(windows[0], target=self.predict(logits, windows[0]))
        settled = [replace(window, target=window.target or guess.target) for window in windows]
        return TargetedWindows(settled, self.decode(guess, [float(logits[guess.target[0]])]))

    def predict(self, logits: Tensor, window: Window) -> Target:
        return (int(logits.argmax()),)

    def score(self, logits: Tensor, windows: Sequence[Window]) -> Tensor:
        return logits[torch.arange(len(windows)), [window.target[0] for window in windows]]

    def decode(self, window: Window, scores: Sequence[float]) -> str:
        return self._labels[window.target[0]] if len(self._labels) > 1 else f"{np.mean(scores):.4g}"

    def evidence(self, logits: Tensor, windows: Sequence[Window]) -> Tensor:
        return logits

    def probability(self, evidence: Tensor, window: Window) -> Tensor:
        if self.adapter.model.config.problem_type == "multi_label_classification":
            return evidence[:, window.target[0]].sigmoid()
        if len(self._labels) == 1:
            name = self.adapter.name
            raise GazelensError(f"Faithfulness needs probabilities, and {name} is a regressor.")
        return evidence.softmax(dim=-1)[:, window.target[0]]

    def mark(self, request: TaskInput, prediction: str) -> float | None:
        right = self._right_class(request)
        return None if right is None else float(self._labels[right] == prediction)

    def attending(self, window: Window) -> slice | list[int]:
        """A decoder's head reads only its last token."""
        last = slice(len(window) - 1, len(window))
        return last if self.adapter.is_decoder else window.text_tokens
