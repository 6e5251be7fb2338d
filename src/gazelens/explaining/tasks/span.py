"""Extractive question answering: the answer is a span of the text."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from gazelens.analysis.answers import answer_f1
from gazelens.errors import GazelensError
from gazelens.explaining.tasks.base import TargetedWindows, Task, TaskInput
from gazelens.models.windows import Target, Window, best_span, cut_windows


class SpanExtraction(Task):
    head = "question answering"

    def _windows(self, task_input: TaskInput) -> list[Window]:
        if not (task_input.question or "").strip():
            raise GazelensError("there is no question to answer")
        adapter = self.adapter
        windows = cut_windows(
            adapter.tokenizer, adapter.max_tokens, task_input.text, task_input.question
        )
        if self.options.gold:
            if task_input.answer_span is None:
                raise GazelensError("the right answer is missing or does not occur in the text")
            windows = [replace(w, target=_tokens_of(task_input.answer_span, w)) for w in windows]
            if not any(window.target for window in windows):
                raise GazelensError(
                    "the right answer does not fit into any one of the windows in which the model "
                    "reads the text"
                )
        return windows

    def fix_targets(self, task_input: TaskInput, windows: list[Window]) -> TargetedWindows:
        if not self.options.gold:
            return TargetedWindows(windows)
        predictions = []
        for logits, window in zip(self._logits(windows), windows, strict=True):
            predicted = replace(window, target=self.predict(logits, window))
            predictions.append((float(self.score(logits[None], [predicted])), predicted))
        _, best = max(predictions, key=lambda pair: pair[0])
        return TargetedWindows(windows, self.decode(best, ()))

    def predict(self, logits: Tensor, window: Window) -> Target:
        return best_span(logits, window.context)

    def score(self, logits: Tensor, windows: Sequence[Window]) -> Tensor:
        rows = torch.arange(len(windows))
        first, last = torch.tensor([window.target for window in windows]).T
        return logits[rows, first, 0] + logits[rows, last, 1]

    def decode(self, window: Window, scores: Sequence[float]) -> str:
        first, last = window.target
        return window.parts[-1][window.spans[first, 0] : window.spans[last, 1]].strip()

    def evidence(self, logits: Tensor, windows: Sequence[Window]) -> Tensor:
        context = windows[0].context
        first, last = windows[0].target
        probabilities = logits[:, context].softmax(dim=1)
        return (
            probabilities[:, first - context.start, 0] * probabilities[:, last - context.start, 1]
        )

    def probability(self, evidence: Tensor, window: Window) -> Tensor:
        return evidence

    def f1(self, task_input: TaskInput, prediction: str) -> float | None:
        return (
            answer_f1(prediction, task_input.answer, task_input.language)
            if task_input.answer
            else None
        )


def _tokens_of(answer: tuple[int, int], window: Window) -> Target:
    """Its first and last token, or nothing if the window lacks part of it."""
    starts, ends = window.offsets.T
    inside = np.flatnonzero((ends > answer[0]) & (starts < answer[1])) + window.context.start
    text = window.parts[-1]
    is_cut = text[answer[0] : starts[0]].strip() or text[ends[-1] : answer[1]].strip()
    return () if is_cut or not len(inside) else (int(inside[0]), int(inside[-1]))
