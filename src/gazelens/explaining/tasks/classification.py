"""A head that gives a text, or a pair of texts, a class or a value."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from gazelens.errors import GazelensError, some
from gazelens.explaining.adapter import ModelAdapter
from gazelens.explaining.tasks.base import TargetedWindows, Task, TaskInput, TaskOptions
from gazelens.models.windows import Target, Window, cut_windows, pair_window
from gazelens.options import spell


class Classification(Task):
    head = "classification"
    pools_windows = True

    def __init__(self, adapter: ModelAdapter, options: TaskOptions) -> None:
        super().__init__(adapter, options)
        self._labels = adapter.labels
        # Data may name a class as the model does, in any case, or by its number.
        class_of = {str(number): number for number in range(len(self._labels))}
        class_of |= {label.casefold(): number for number, label in enumerate(self._labels)}
        self._classes = dict(class_of) if len(self._labels) > 1 else {}
        for in_data, in_model in options.labels.items():
            if in_model.casefold() not in class_of:
                raise GazelensError(
                    f"{adapter.name} has no label '{in_model}'. Its labels are "
                    f"{some(self._labels, 12)}."
                )
            self._classes[in_data.casefold()] = class_of[in_model.casefold()]

    def _gold_class(self, task_input: TaskInput) -> int | None:
        return self._classes.get((task_input.label or "").strip().casefold())

    def _windows(self, task_input: TaskInput) -> list[Window]:
        tokenizer, limit = self.adapter.tokenizer, self.adapter.max_tokens
        if task_input.pair_start is None:
            windows = cut_windows(tokenizer, limit, task_input.text, task_input.question)
        else:
            windows = [pair_window(tokenizer, limit, task_input.text, task_input.pair_start)]
        if not self.options.gold:
            return windows
        if (gold := self._gold_class(task_input)) is None:
            raise GazelensError(
                f"the right label is missing or is not one of the model's ({some(self._labels)}). "
                f"You can map your labels to those with {spell('labels', {'DATA': 'MODEL'})}"
            )
        return [replace(window, target=(gold,)) for window in windows]

    def fix_targets(self, task_input: TaskInput, windows: list[Window]) -> TargetedWindows:
        """All windows of a long text explain the same class: the one that they choose together."""
        if len(windows) == 1 and not self.options.gold:
            return TargetedWindows(windows)
        logits = torch.stack(self._logits(windows)).mean(dim=0)
        predicted = replace(windows[0], target=self.predict(logits, windows[0]))
        targeted = [replace(window, target=window.target or predicted.target) for window in windows]
        return TargetedWindows(
            targeted, self.decode(predicted, [float(logits[predicted.target[0]])])
        )

    def predict(self, logits: Tensor, window: Window) -> Target:
        return (int(logits.argmax()),)

    def score(self, logits: Tensor, windows: Sequence[Window]) -> Tensor:
        return logits[torch.arange(len(windows)), [window.target[0] for window in windows]]

    def decode(self, window: Window, scores: Sequence[float]) -> str:
        is_regression = len(self._labels) <= 1
        return f"{np.mean(scores):.4g}" if is_regression else self._labels[window.target[0]]

    def evidence(self, logits: Tensor, windows: Sequence[Window]) -> Tensor:
        return logits

    def probability(self, evidence: Tensor, window: Window) -> Tensor:
        if self.adapter.model.config.problem_type == "multi_label_classification":
            return evidence[:, window.target[0]].sigmoid()
        if len(self._labels) == 1:
            name = self.adapter.name
            raise GazelensError(
                f"The test of faithfulness needs probabilities, but {name} is a regressor, which "
                "predicts a number."
            )
        return evidence.softmax(dim=-1)[:, window.target[0]]

    def f1(self, task_input: TaskInput, prediction: str) -> float | None:
        gold = self._gold_class(task_input)
        return None if gold is None else float(self._labels[gold] == prediction)

    def attending(self, window: Window) -> slice | list[int]:
        """A decoder's head reads only its last token."""
        last = slice(len(window) - 1, len(window))
        return last if self.adapter.is_decoder else window.text_tokens
