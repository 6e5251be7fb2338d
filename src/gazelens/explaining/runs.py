"""Explain a whole study with one model, reusing cached results."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from functools import cached_property
from typing import Any, TypedDict

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from gazelens.cluster import Connection
from gazelens.errors import GazelensError, count, some
from gazelens.explaining.cache import ExplanationCache
from gazelens.explaining.decoding import LONGEST_ANSWER, Thought
from gazelens.explaining.engine import ExplainedText
from gazelens.explaining.explainer import (
    ModelLike,
    choose_methods,
    explainer_of,
    precision_notes,
    thinking_notes,
    unsupported_notes,
)
from gazelens.explaining.faithfulness import SHARES, faithfulness
from gazelens.explaining.methods import why_unsupported
from gazelens.explaining.methods.base import Method
from gazelens.explaining.methods.integrated_gradients import COMPLETENESS_ERROR, IntegratedGradients
from gazelens.explaining.options import RunOptions, label_names
from gazelens.explaining.study_items import labels_for, reads_questions, task_inputs
from gazelens.explaining.tasks import TaskOptions, task_for
from gazelens.explaining.workers import LocalWorker, RayWorkers, workers_for
from gazelens.models.windows import Window
from gazelens.options import spell
from gazelens.progress import track
from gazelens.study import Study
from gazelens.study.scores import FAITHFULNESS, PREDICTIONS, RANDOM, Explanations, ScoreKey

_LARGE_COMPLETENESS_ERROR = 0.05
_MANY_ITEMS = 20
"""With at least this many items, it is suspicious if all get the same prediction."""


class CacheEntry(TypedDict):
    """What is kept of one item, as JSON."""

    prediction: str
    is_cut: bool
    """Whether a generated answer was cut off."""
    thought: dict[str, Any]
    """The fields of the `Thought` before it."""
    window: int
    """The index of the window that holds the target."""
    target: Sequence[int]
    scores: dict[str, ArrayLike]
    """Each method's word scores."""
    checks: dict[str, dict[str, float]]
    code: dict[str, str | None]
    """For each method, a digest of the code that gave its scores."""


class ExplanationRun:
    """Explains a study's items with one model, and measures faithfulness on it."""

    def __init__(
        self,
        name: str,
        model: ModelLike,
        study: Study,
        whole: Study,
        options: RunOptions,
        connection: Connection | None,
    ) -> None:
        """`study` has the items to explain. The `whole` study decides the labels and pairs."""
        explainer = explainer_of(model, options)
        adapter = explainer._adapter
        self.name = name
        prompt = explainer._prompt if options.prompt is None else options.prompt
        labels = labels_for(adapter, whole, label_names(options.labels))
        self.task = task_for(
            adapter, TaskOptions(options.gold, prompt, labels, explainer._thinking)
        )
        self.methods, self._notes = choose_methods(self.task, options.methods)
        with_questions, pairs_note = reads_questions(adapter, whole, options.pairs)
        if pairs_note:
            self._notes.append(pairs_note)
        self._notes += precision_notes(self.task, self.methods)
        if options.prompt is not None and adapter.head != "generation":
            self._notes.append(f"{name} is a {adapter.head} model, and does not use the prompt.")

        self._options = options
        self._connection = connection
        self._inputs = task_inputs(study, with_questions)
        self._cache = ExplanationCache(adapter.fingerprint())
        self._windows: dict[str, list[Window]] = {}
        self._entries: dict[str, CacheEntry] = {}
        self._left_out: dict[str, list[str]] = defaultdict(list)

    @cached_property
    def _workers(self) -> LocalWorker | RayWorkers:
        """A cluster gets the model once, and only if something is not in the cache."""
        return workers_for(self.task, self._connection, self._options.device)

    def explain(self) -> Explanations:
        """Explain every item. One that the model cannot take is left out, and named in a note."""
        for item, task_input in self._inputs.items():
            try:
                self._windows[item] = self.task.encode(task_input)
            except GazelensError as error:
                self._left_out[str(error)].append(item)
        self._fill_entries()

        notes = [
            f"The explanations of {self.name} leave out {count(len(items), 'item')} "
            f"({some(items)}), because {reason}."
            for reason, items in self._left_out.items()
        ]
        if not self._entries:
            raise GazelensError(
                " ".join([f"{self.name} could not be explained on any item.", *notes])
            )
        notes += self._cache_notes()
        entries = {item: self._entries[item] for item in self._inputs if item in self._entries}
        scores = {
            ScoreKey(item, method.name, self.name): np.asarray(entry["scores"][method.name], float)
            for item, entry in entries.items()
            for method in self.methods
            if method.name in entry["scores"]
        }
        rows = [
            (
                item,
                self.name,
                entry["prediction"],
                self.task.f1(self._inputs[item], entry["prediction"]),
            )
            for item, entry in entries.items()
        ]
        predictions = pl.DataFrame(rows, PREDICTIONS, orient="row")
        notes = unsupported_notes(self.task, self.methods) + notes
        notes += self._prediction_notes(predictions) + self._completeness_notes()
        return Explanations(scores, predictions, notes + self._notes)

    def _cache_notes(self) -> list[str]:
        notes = []
        if self._cache.damaged:
            notes.append(
                f"The cache had {count(self._cache.damaged, 'damaged result')} of {self.name}, "
                "which gazelens computed again."
            )
        if self._cache.unwritable:
            notes.append(
                f"The results of {self.name} could not be cached ({self._cache.unwritable}), so a "
                "second run will compute them again. To cache them in another folder, set the "
                "environment variable GAZELENS_CACHE."
            )
        return notes

    def _prediction_notes(self, predictions: pl.DataFrame) -> list[str]:
        notes = []
        unscored = predictions.filter(pl.col("f1").is_null())["item"]
        if len(unscored):
            note = (
                f"The predictions of {self.name}, a {self.task.head} model, could not be checked "
                f"on {count(len(unscored), 'item')}. That needs a right answer, or a label that "
                "the model knows."
            )
            labels = sorted({label for item in unscored if (label := self._inputs[item].label)})
            if labels and self.task.head == "classification":
                model_labels = self.task.adapter.labels
                mapping = spell("labels", {"DATA": "MODEL"})
                note += (
                    f" Map the labels in your data ({some(labels)}) to those of the model "
                    f"({some(model_labels)}) with {mapping}."
                )
            notes.append(note)
        distinct = predictions["prediction"].unique()
        is_constant = len(distinct) == 1 and len(predictions) >= _MANY_ITEMS
        if is_constant and self.task.head != "question answering":
            notes.append(f"{self.name} predicts '{distinct[0]}' for every item, whatever its text.")
        if cut := sum(entry["is_cut"] for entry in self._entries.values()):
            notes.append(
                f"{count(cut, 'answer')} of {self.name} did not end within {LONGEST_ANSWER} tokens."
            )
        thoughts = [Thought(**entry["thought"]) for entry in self._entries.values()]
        if thinking := sum(bool(thought.text) for thought in thoughts):
            notes.append(
                f"{self.name} wrote out its reasoning before {count(thinking, 'answer')}. That "
                "reasoning was held fixed, so the scores leave out any effect that a word has "
                "through it."
            )
        return notes + thinking_notes(self.task, thoughts)

    def _completeness_notes(self) -> list[str]:
        if not any(isinstance(method, IntegratedGradients) for method in self.methods):
            return []
        errors = [
            checks[COMPLETENESS_ERROR]
            for entry in self._entries.values()
            for checks in entry["checks"].values()
            if COMPLETENESS_ERROR in checks
        ]
        large = count(sum(error > _LARGE_COMPLETENESS_ERROR for error in errors), "item")
        return [
            f"Integrated gradients should add up to the change in the output of {self.name} "
            "when the text is hidden. The gap, called the completeness error, has a median of "
            f"{np.median(errors):.1%}, and is over {_LARGE_COMPLETENESS_ERROR:.0%} on {large}."
        ]

    def faithfulness(self, scores: Mapping[ScoreKey, np.ndarray], seed: int) -> pl.DataFrame:
        """Measure how faithful word scores are to this model, and a random order for comparison.

        Scores that belong to no run, such as gaze, are reported under this run.
        """
        by_item: dict[str, dict[tuple[str, str], np.ndarray]] = defaultdict(dict)
        for key, values in scores.items():
            if key.item in self._entries:
                by_item[key.item][key.run or self.name, key.source] = values

        results, keys, jobs = {}, {}, {}
        for item, item_scores in by_item.items():
            task_input = self._inputs[item]
            rng = np.random.default_rng([seed, *task_input.text.encode()])
            random_scores = rng.random(len(task_input.words))
            item_scores |= {(run, RANDOM): random_scores for run, _ in list(item_scores)}
            numbered = {str(number): values for number, values in enumerate(item_scores.values())}
            keys[item] = ["faithfulness", numbered, *self._key(item)]
            results[item] = self._cache.get(keys[item])
            if results[item] is None:
                jobs[item] = (
                    self._deciding_windows(item),
                    task_input.words,
                    numbered,
                    random_scores,
                )

        if items := list(jobs):
            sources = max(len(by_item[item]) for item in items)
            texts = [(self._inputs[item], self._windows[item]) for item in items]
            self._workers.announce_run(texts, [], further_passes=2 * len(SHARES) * sources)
            finished = self._workers.map(faithfulness, list(jobs.values()))
            for number, result in track(finished, f"Faithfulness of {self.name}", len(items)):
                results[items[number]] = result
                self._cache.put(keys[items[number]], result)

        rows = [
            (item, run, source, measure, value)
            for item, item_scores in by_item.items()
            for (run, source), measures in zip(item_scores, results[item].values(), strict=True)
            for measure, value in measures.items()
        ]
        return pl.DataFrame(rows, FAITHFULNESS, orient="row")

    def _deciding_windows(self, item: str) -> list[Window]:
        """The windows that made an item's prediction, with its target."""
        entry, windows = self._entries[item], self._windows[item]
        windows = windows if self.task.pools_windows else [windows[entry["window"]]]
        target, thought = tuple(entry["target"]), entry["thought"]["ids"]
        return [self.task.with_target(window, target, thought) for window in windows]

    def _fill_entries(self) -> None:
        """Items that ask the same of the same text share one computation."""
        # For each set of methods that some items lack, those items by their cache key.
        work: dict[tuple[Method, ...], dict[str, list[str]]] = defaultdict(
            lambda: defaultdict(list)
        )
        for item in self._windows:
            key = self._key(item)
            if (entry := self._cache.get(key)) is not None:
                self._entries[item] = entry
            code = entry["code"] if entry else {}
            missing = tuple(
                method
                for method in self.methods
                if method._code is None or method._code != code.get(method.name)
            )
            if missing:
                work[missing][self._cache.name_of(key)].append(item)

        for methods, items_by_key in work.items():
            if not all(why_unsupported(method, self.task.adapter) for method in methods):
                self._compute(list(items_by_key.values()), methods)

    def _compute(self, groups: list[list[str]], methods: tuple[Method, ...]) -> None:
        texts = [(self._inputs[items[0]], self._windows[items[0]]) for items in groups]
        self._workers.announce_run(texts, methods)
        results = self._workers.explain_texts(texts, methods)
        for number, explained in track(results, f"Explaining with {self.name}", len(groups)):
            self._record(groups[number], explained, methods)

    def _record(
        self,
        items: list[str],
        explained: ExplainedText | GazelensError,
        methods: tuple[Method, ...],
    ) -> None:
        if isinstance(explained, ExplainedText):
            self._entries |= dict.fromkeys(items, self._store_entry(items[0], explained, methods))
        else:
            self._left_out[str(explained)] += items
            for item in items:
                self._entries.pop(item, None)

    def _store_entry(
        self, item: str, explained: ExplainedText, methods: tuple[Method, ...]
    ) -> CacheEntry:
        """Add these methods to an item's entry. Only methods with a code digest are cached."""
        earlier = self._entries.get(item)
        best = explained.results[explained.best]
        ran = [method for method in methods if explained.has(method)]
        scores = dict(earlier["scores"]) if earlier else {}
        for method in ran:
            scores[method.name] = explained.word_scores(method, self._inputs[item].words)
        entry = CacheEntry(
            prediction=explained.prediction(self.task),
            is_cut=explained.targeted.is_cut,
            thought=asdict(explained.targeted.thought),
            window=explained.best,
            target=best.window.target,
            scores=scores,
            checks=(earlier["checks"] if earlier else {}) | best.checks,
            code=(earlier["code"] if earlier else {}) | {m.name: m._code for m in ran},
        )
        custom = {name for name, digest in entry["code"].items() if digest is None}
        cached = entry.copy()
        cached["scores"] = {name: scores[name] for name in scores if name not in custom}
        cached["checks"] = {
            name: checks for name, checks in entry["checks"].items() if name not in custom
        }
        self._cache.put(self._key(item), cached)
        return entry

    def _key(self, item: str) -> list[object]:
        """What a result depends on besides the model. The windows reflect the tokenizer."""
        windows = [(w.inputs, w.offsets, w.target, w.language) for w in self._windows[item]]
        task_input = self._inputs[item]
        return [windows, task_input.text, task_input.words, self.task.cache_key(task_input)]
