"""Explain many texts at once, and put each text's windows back together."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import torch
from numpy.typing import NDArray

from gazelens.errors import GazelensError
from gazelens.explain.methods import refusal
from gazelens.explain.methods.base import Method, needs_of
from gazelens.explain.needs import GRADIENTS, RERUNS, RULES
from gazelens.explain.probe import Probe, SharedPass
from gazelens.explain.tasks import Task, TaskInput
from gazelens.explain.tasks.base import TargetedWindows
from gazelens.models.batching import by_budget
from gazelens.models.windows import Window
from gazelens.study.words import Spans, pool, token_words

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
    by_word: dict[str, Floats] = field(default_factory=dict)
    """Each method is in one of these two."""
    checks: dict[str, dict[str, float]] = field(default_factory=dict)
    """By method."""


@dataclass(frozen=True)
class ExplainedText:
    """All windows of one text."""

    settled: TargetedWindows
    results: Sequence[WindowResult]

    @property
    def best(self) -> int:
        """The window that holds the target: with a right answer, one of those that hold it."""
        pairs = zip(self.settled.windows, self.results, strict=True)
        keys = [(bool(window.target), result.score) for window, result in pairs]
        return keys.index(max(keys))

    @property
    def is_finite(self) -> bool:
        return all(
            np.isfinite(values).all()
            for result in self.results
            for values in (
                np.array(result.score),
                *result.by_token.values(),
                *result.by_word.values(),
            )
        )

    def has(self, method: Method) -> bool:
        return all(method.name in r.by_token or method.name in r.by_word for r in self.results)

    def prediction(self, task: Task) -> str:
        if self.settled.prediction is not None:
            return self.settled.prediction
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
        if method.pooling == "max":
            return pool(words, offsets, scores)
        touches = token_words(words, offsets)
        return np.where(touches.any(axis=0), scores / touches.sum(axis=1) @ touches, np.nan)

    def _stitched(self, parts: list[tuple[int, Floats]], size: int) -> Floats:
        """Join each window's values, given with the place of its first.

        What is in several windows takes its value from the best, or else from the one in which it
        is furthest from an edge.
        """
        joined, claim, best = np.full(size, np.nan), np.full(size, -1), self.best
        for number, (first, values) in enumerate(parts):
            place = np.arange(len(values))
            margin = np.minimum(place, place[::-1]) + (size if number == best else 0)
            better = place[margin > claim[first + place]]
            claim[first + better], joined[first + better] = margin[better], values[better]
        return joined


def batches_of(texts: Texts, budget: int) -> list[list[tuple[int, int]]]:
    """For each batch, its windows: the text's place in the list, and the window's in the text."""
    places = [(text, n) for text, (_, windows) in enumerate(texts) for n in range(len(windows))]
    lengths = [len(window) for _, windows in texts for window in windows]
    return [[places[index] for index in chosen] for chosen in by_budget(lengths, budget)]


def explain_texts(
    task: Task, texts: Texts, methods: Sequence[Method]
) -> Iterator[tuple[int, ExplainedText | GazelensError]]:
    """Yield each text's place in the list with its result, or why it has none, once that is known.

    A method that the model turns out to lack something for is absent from the results.
    """
    adapter = task.adapter
    settled: dict[int, TargetedWindows | None] = {}
    results: dict[int, list[WindowResult]] = {}
    for places in batches_of(texts, adapter.batch_tokens):
        batch: list[tuple[int, TargetedWindows, Window]] = []
        for text, number in places:
            if text not in settled:
                try:
                    with adapter.prepared():
                        settled[text] = task.settle(*texts[text])
                except GazelensError as error:
                    settled[text] = None
                    yield text, error
            if known := settled[text]:
                batch.append((text, known, known.windows[number]))
        found = _explain_batch(task, [(texts[text][0], w) for text, _, w in batch], methods)
        # A text's windows are equally long, so they keep their order through the sorting.
        for (text, known, _), result in zip(batch, found, strict=True):
            results.setdefault(text, []).append(result)
            if len(results[text]) == len(known.windows):
                yield text, ExplainedText(known, results.pop(text))


def _explain_batch(
    task: Task, batch: Sequence[tuple[TaskInput, Window]], methods: Sequence[Method]
) -> list[WindowResult]:
    if not batch:
        return []
    adapter = task.adapter
    methods = [method for method in methods if not refusal(method, adapter)]
    needs = {need for method in methods for need in needs_of(method)} - adapter.lacks.keys()
    with adapter.prepared(gradients=GRADIENTS in needs or RULES in needs):
        trace = adapter.trace([window for _, window in batch], needs)
        windows = [
            window if window.target else replace(window, target=task.predict(row.cpu(), window))
            for row, (_, window) in zip(trace.logits.detach(), batch, strict=True)
        ]
        shared = SharedPass(trace, task.score(trace.logits, windows), needs)
        probes = [Probe(task, batch[row][0], w, shared, row) for row, w in enumerate(windows)]
        results = [
            WindowResult(window, probe.score, probe.word_range)
            for window, probe in zip(windows, probes, strict=True)
        ]
        # The shared pass is freed before the methods that only rerun, which need the memory.
        for method in sorted(methods, key=lambda method: needs_of(method) == {RERUNS}):
            if needs_of(method) == {RERUNS}:
                shared.release()
            if not refusal(method, adapter):
                for probe, result in zip(probes, results, strict=True):
                    _apply(method, probe, result)
    return results


def _apply(method: Method, probe: Probe, result: WindowResult) -> None:
    probe.checks = result.checks[method.name] = {}
    given = method.explain(probe)
    size, unit = (len(result.window), "token") if method.pooling else (len(probe.words), "word")
    try:
        values = given.detach().cpu().double().numpy() if isinstance(given, torch.Tensor) else given
        scores = np.array(values, dtype=np.float64)
    except (TypeError, ValueError):
        scores = np.empty(())
    if scores.shape != (size,):
        gave = f"the shape {scores.shape}" if scores.ndim else f"a {type(given).__name__}"
        raise GazelensError(
            f"The method '{method.name}' must give a number for each of {size} {unit}s, and gave "
            f"{gave}."
        )
    (result.by_token if method.pooling else result.by_word)[method.name] = scores
