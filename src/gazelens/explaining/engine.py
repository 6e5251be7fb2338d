"""Explain many texts at once, and put each text's windows back together."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import torch
from numpy.typing import NDArray

from gazelens.errors import GazelensError, count
from gazelens.explaining.methods import why_unsupported
from gazelens.explaining.methods.base import Method, needs_of
from gazelens.explaining.needs import GRADIENTS, RERUNS, RULES
from gazelens.explaining.probe import Probe, SharedPass
from gazelens.explaining.tasks import Task, TaskInput
from gazelens.explaining.tasks.base import TargetedWindows
from gazelens.models.batching import batches_by_length
from gazelens.models.windows import Window
from gazelens.study.words import Spans, max_pool_to_words, sum_pool_to_words

Floats = NDArray[np.float64]
Texts = Sequence[tuple[TaskInput, list[Window]]]


@dataclass
class WindowResult:
    window: Window
    """With the target that was explained."""
    score: float
    words: slice
    """Which of the text's words the window holds."""
    by_token: dict[str, Floats] = field(default_factory=dict)
    """The scores of the methods that score tokens, by name."""
    by_word: dict[str, Floats] = field(default_factory=dict)
    """Those of the methods that score words."""
    checks: dict[str, dict[str, float]] = field(default_factory=dict)
    """By method."""


@dataclass(frozen=True)
class ExplainedText:
    """All windows of one text."""

    targeted: TargetedWindows
    results: Sequence[WindowResult]

    @property
    def best(self) -> int:
        """The index of the highest-scoring window, among those with the right answer if any."""
        pairs = zip(self.targeted.windows, self.results, strict=True)
        # Windows that were given a target come first, and among those the highest score.
        keys = [(bool(window.target), result.score) for window, result in pairs]
        return keys.index(max(keys))

    @property
    def fault(self) -> str | None:
        """Which values are not finite, if any, as a clause that follows "because"."""
        if not all(np.isfinite(result.score) for result in self.results):
            return "the model's outputs are not finite numbers"
        for result in self.results:
            for name, scores in (result.by_token | result.by_word).items():
                if not np.isfinite(scores).all():
                    return f"the method '{name}' gives scores that are not finite"
        return None

    def has(self, method: Method) -> bool:
        return all(method.name in r.by_token or method.name in r.by_word for r in self.results)

    def prediction(self, task: Task) -> str:
        if self.targeted.prediction is not None:
            return self.targeted.prediction
        return task.decode(self.results[self.best].window, [r.score for r in self.results])

    def word_scores(self, method: Method, words: Spans) -> Floats:
        """A score for each word; NaN for one that the tokenizer drops."""
        if method.pooling is None:
            parts = [(result.words.start, result.by_word[method.name]) for result in self.results]
            return self._stitched(parts, len(words))
        windows = [result.window for result in self.results]
        size = windows[-1].first + len(windows[-1].offsets)
        offsets = np.empty((size, 2), dtype=np.int64)
        for window in windows:
            offsets[window.first : window.first + len(window.offsets)] = window.offsets
        scores = self._stitched(
            [(r.window.first, r.by_token[method.name][r.window.text_tokens]) for r in self.results],
            size,
        )
        pool = max_pool_to_words if method.pooling == "max" else sum_pool_to_words
        return pool(words, offsets, scores)

    def _stitched(self, parts: list[tuple[int, Floats]], size: int) -> Floats:
        """Join each window's values, given with the index of its first.

        What is in several windows takes its value from the best, or else from the one in which it
        is furthest from an edge.
        """
        joined = np.full(size, np.nan)
        highest_priority = np.full(size, -1)
        best = self.best
        for number, (first, values) in enumerate(parts):
            index = np.arange(len(values))
            priority = np.minimum(index, index[::-1])  # The distance from the nearer edge.
            if number == best:
                priority += size
            wins = index[priority > highest_priority[first + index]]
            highest_priority[first + wins] = priority[wins]
            joined[first + wins] = values[wins]
        return joined


def batches_of(texts: Texts, budget: int) -> list[list[tuple[int, int]]]:
    """For each batch, its windows: the text's index in the list, and the window's in the text."""
    indices = [(text, n) for text, (_, windows) in enumerate(texts) for n in range(len(windows))]
    lengths = [len(window) for _, windows in texts for window in windows]
    return [[indices[index] for index in batch] for batch in batches_by_length(lengths, budget)]


def explain_texts(
    task: Task, texts: Texts, methods: Sequence[Method]
) -> Iterator[tuple[int, ExplainedText | GazelensError]]:
    """Yield each text's index in the list with its result, or why it has none, once that is known.

    A method that the model turns out to lack something for is absent from the results.
    """
    adapter = task.adapter
    targeted: dict[int, TargetedWindows | None] = {}
    results: dict[int, list[WindowResult]] = {}
    for indices in batches_of(texts, adapter.batch_tokens):
        batch: list[tuple[int, TargetedWindows, Window]] = []
        for text, number in indices:
            if text not in targeted:
                try:
                    with adapter.prepared():
                        targeted[text] = task.fix_targets(*texts[text])
                except GazelensError as error:
                    targeted[text] = None
                    yield text, error
            if (text_windows := targeted[text]) is not None:
                batch.append((text, text_windows, text_windows.windows[number]))
        # A thought can make a window many times as long, and then the batch is split.
        for part in adapter.batches([window for *_, window in batch], 2 * adapter.batch_tokens):
            rows = [batch[index] for index in part]
            part_results = _explain_batch(
                task, [(texts[text][0], window) for text, _, window in rows], methods
            )
            # A text's windows are equally long, so they keep their order through the sorting.
            for (text, text_windows, _), result in zip(rows, part_results, strict=True):
                results.setdefault(text, []).append(result)
                if len(results[text]) == len(text_windows.windows):
                    explained = ExplainedText(text_windows, results.pop(text))
                    yield text, GazelensError(fault) if (fault := explained.fault) else explained


def _explain_batch(
    task: Task, batch: Sequence[tuple[TaskInput, Window]], methods: Sequence[Method]
) -> list[WindowResult]:
    adapter = task.adapter
    methods = [method for method in methods if not why_unsupported(method, adapter)]
    needs = {need for method in methods for need in needs_of(method)} - adapter.lacks.keys()
    with adapter.prepared(gradients=GRADIENTS in needs or RULES in needs):
        trace = adapter.trace([window for _, window in batch], needs)
        windows = [
            window if window.target else replace(window, target=task.predict(row.cpu(), window))
            for row, (_, window) in zip(trace.logits.detach(), batch, strict=True)
        ]
        shared = SharedPass(trace, task.score(trace.logits, windows), needs)
        probes = [
            Probe(task, batch[row][0], window, shared, row) for row, window in enumerate(windows)
        ]
        results = [
            WindowResult(window, probe.score, probe.word_range)
            for window, probe in zip(windows, probes, strict=True)
        ]
        # The shared pass is freed before the methods that only rerun, which need the memory.
        for method in sorted(methods, key=lambda method: needs_of(method) == {RERUNS}):
            if needs_of(method) == {RERUNS}:
                shared.release()
            if not why_unsupported(method, adapter):
                for probe, result in zip(probes, results, strict=True):
                    _run_method(method, probe, result)
    return results


def _run_method(method: Method, probe: Probe, result: WindowResult) -> None:
    probe.checks = result.checks[method.name] = {}
    returned = method.explain(probe)
    if method.pooling:
        size, unit, by_method = len(result.window), "token", result.by_token
    else:
        size, unit, by_method = len(probe.words), "word", result.by_word
    try:
        values = (
            returned.detach().cpu().double().numpy()
            if isinstance(returned, torch.Tensor)
            else returned
        )
        scores = np.array(values, dtype=np.float64)
    except (TypeError, ValueError):
        scores = np.empty(())
    if scores.shape != (size,):
        kind = type(returned).__name__
        got = f"an array of shape {scores.shape}" if scores.ndim else f"a value of type {kind}"
        raise GazelensError(
            f"The method '{method.name}' must return one number for each {unit}. This input has "
            f"{count(size, unit)}, but the method returned {got}."
        )
    by_method[method.name] = scores
