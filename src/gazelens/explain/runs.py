"""One model on a whole study, through the cache."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from gazelens.errors import GazelensError, count, some
from gazelens.explain.cache import ExplanationCache
from gazelens.explain.engine import ExplainedText
from gazelens.explain.explainer import choose_methods, explainer_of, precision_notes, refusals
from gazelens.explain.faithfulness import SHARES, faithfulness
from gazelens.explain.methods import is_built_in, refusal
from gazelens.explain.methods.base import Method
from gazelens.explain.methods.integrated_gradients import COMPLETENESS_ERROR, IntegratedGradients
from gazelens.explain.options import RunOptions
from gazelens.explain.study_items import labels_for, reads_questions, requests_of
from gazelens.explain.tasks import TaskOptions, task_for
from gazelens.explain.tasks.generation import LONGEST_ANSWER
from gazelens.explain.workers import workers_for
from gazelens.models.windows import Window
from gazelens.progress import track
from gazelens.study import Study
from gazelens.study.scores import FAITHFULNESS, PREDICTIONS, RANDOM, Explanations, ScoreKey

CacheEntry = dict[str, Any]
"""What is kept of one item: its `prediction`, whether that `is_cut`, the `window` and `target`
that were explained, the `scores` of each method, and their `checks`."""

_LARGE_ERROR = 0.05
_MANY = 20


class ExplanationRun:
    def __init__(
        self, name: str, model: Any, study: Study, whole: Study, options: RunOptions
    ) -> None:
        """`study` has the items to explain. Those of the `whole` say what kind of data they are."""
        explainer = explainer_of(model, options)
        self.name, adapter = name, explainer._adapter
        prompt = explainer._prompt if options.prompt is None else options.prompt
        labels = labels_for(adapter, whole, options.labels)
        self.task = task_for(adapter, TaskOptions(options.gold, prompt, labels))
        self.methods, self._notes = choose_methods(self.task, options.methods)
        with_questions, on_pairs = reads_questions(adapter, whole, options.pairs)
        self._notes += filter(None, [on_pairs, *precision_notes(self.task, self.methods)])
        if options.prompt is not None and adapter.head != "generation":
            self._notes.append(f"{name} is a {adapter.head} model, and does not use the prompt.")

        self._options = options
        self._requests = requests_of(study, with_questions)
        self._cache = ExplanationCache(adapter.fingerprint())
        self._windows: dict[str, list[Window]] = {}
        self._entries: dict[str, CacheEntry] = {}
        self._left_out: dict[str, list[str]] = defaultdict(list)

    def explain(self) -> Explanations:
        """Explain every item. One that the model cannot take is left out, and named in a note."""
        for item, request in self._requests.items():
            try:
                self._windows[item] = self.task.encode(request)
            except GazelensError as error:
                self._left_out[str(error)].append(item)
        self._fill_entries()

        notes = [
            f"{self.name} leaves out {count(len(items), 'item')} because {why}: {some(items)}."
            for why, items in self._left_out.items()
        ]
        if not self._entries:
            raise GazelensError(" ".join([f"{self.name} can explain no item.", *notes]))
        if self._cache.damaged:
            notes.append(
                f"{count(self._cache.damaged, 'cached result')} of {self.name} had been damaged "
                "and had to be computed again."
            )
        if self._cache.unwritable:
            notes.append(
                f"The results of {self.name} are not cached ({self._cache.unwritable}), so a "
                "second run computes them again. GAZELENS_CACHE names another folder."
            )
        entries = {item: self._entries[item] for item in self._requests if item in self._entries}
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
                self.task.mark(self._requests[item], entry["prediction"]),
            )
            for item, entry in entries.items()
        ]
        predictions = pl.DataFrame(rows, PREDICTIONS, orient="row")
        notes = refusals(self.task, self.methods) + notes + self._remarks(predictions)
        return Explanations(scores, predictions, notes + self._notes)

    def _remarks(self, predictions: pl.DataFrame) -> list[str]:
        notes, entries = [], self._entries.values()
        if unmarked := predictions["f1"].null_count():
            note = (
                f"{self.name} is a {self.task.head} model, and {count(unmarked, 'item')} had no "
                "answer, or no label that it knows, to mark its prediction against."
            )
            unknown = predictions.filter(pl.col("f1").is_null())["item"]
            labels = sorted({self._requests[item].label or "" for item in unknown} - {""})
            if labels and self.task.head == "classification":
                ours = self.task.adapter.labels
                note += f" Map {some(labels)} to {some(ours)} with --label THEIRS=OURS."
            notes.append(note)
        picked = predictions["prediction"].unique()
        if (
            self.task.head != "question answering"
            and len(picked) == 1
            and len(predictions) >= _MANY
        ):
            notes.append(f"{self.name} predicts '{picked[0]}' for every item, whatever its text.")
        if cut := sum(entry["is_cut"] for entry in entries):
            notes.append(
                f"{count(cut, 'answer')} of {self.name} did not end within {LONGEST_ANSWER} tokens."
            )
        if any(isinstance(method, IntegratedGradients) for method in self.methods):
            checks = [check for entry in entries for check in entry["checks"].values()]
            errors = np.array([c[COMPLETENESS_ERROR] for c in checks if COMPLETENESS_ERROR in c])
            large = count(int((errors > _LARGE_ERROR).sum()), "item")
            notes.append(
                f"The completeness error of integrated gradients on {self.name} has a median of "
                f"{np.median(errors):.1%}, and is over {_LARGE_ERROR:.0%} on {large}."
            )
        return notes

    def faithfulness(self, scores: Mapping[ScoreKey, np.ndarray], seed: int) -> pl.DataFrame:
        """Measure word scores on this model, each beside a random order of the words.

        Scores without a run, such as gaze, are reported under this one.
        """
        by_item: dict[str, dict[tuple[str, str], np.ndarray]] = defaultdict(dict)
        for key, values in scores.items():
            if key.item in self._entries:
                by_item[key.item][key.run or self.name, key.source] = values

        found, keys, jobs = {}, {}, {}
        for item, given in by_item.items():
            request = self._requests[item]
            generator = np.random.default_rng([seed, *request.text.encode()])
            chance = generator.random(len(request.words))
            given |= {(run, RANDOM): chance for run, _ in list(given)}
            numbered = {str(number): values for number, values in enumerate(given.values())}
            keys[item] = ["faithfulness", numbered, *self._key(item)]
            found[item] = self._cache.get(keys[item])
            if found[item] is None:
                jobs[item] = (self._deciding(item), request.words, numbered, chance)

        if items := list(jobs):
            sources = max(len(by_item[item]) for item in items)
            texts = [(self._requests[item], self._windows[item]) for item in items]
            with workers_for(self.task, self._options) as workers:
                workers.announce(texts, [], further_passes=2 * len(SHARES) * sources)
                ended = workers.map(faithfulness, list(jobs.values()))
                for number, result in track(ended, f"Faithfulness of {self.name}", len(items)):
                    found[items[number]] = result
                    self._cache.put(keys[items[number]], result)

        rows = [
            (item, run, source, measure, value)
            for item, given in by_item.items()
            for (run, source), measures in zip(given, found[item].values(), strict=True)
            for measure, value in measures.items()
        ]
        return pl.DataFrame(rows, FAITHFULNESS, orient="row")

    def _deciding(self, item: str) -> list[Window]:
        """The windows that made an item's prediction, with its target."""
        entry, windows = self._entries[item], self._windows[item]
        windows = windows if self.task.pools_windows else [windows[entry["window"]]]
        return [self.task.with_target(window, tuple(entry["target"])) for window in windows]

    def _fill_entries(self) -> None:
        """Items that ask the same of the same text share one computation."""
        work: dict[tuple[Method, ...], dict[str, list[str]]] = defaultdict(
            lambda: defaultdict(list)
        )
        for item in self._windows:
            key = self._key(item)
            if (entry := self._cache.get(key)) is not None:
                self._entries[item] = entry
            cached = entry["scores"] if entry else {}
            if missing := tuple(
                m for m in self.methods if not (is_built_in(m) and m.name in cached)
            ):
                work[missing][self._cache.name_of(key)].append(item)

        for methods, alike in work.items():
            if not all(refusal(method, self.task.adapter) for method in methods):
                self._compute(list(alike.values()), methods)

    def _compute(self, groups: list[list[str]], methods: tuple[Method, ...]) -> None:
        texts = [(self._requests[items[0]], self._windows[items[0]]) for items in groups]
        with workers_for(self.task, self._options) as workers:
            workers.announce(texts, methods)
            found = workers.explain_texts(texts, methods)
            for number, explained in track(found, f"Explaining with {self.name}", len(groups)):
                self._keep(groups[number], explained, methods)

    def _keep(
        self,
        items: list[str],
        explained: ExplainedText | GazelensError,
        methods: tuple[Method, ...],
    ) -> None:
        if isinstance(explained, ExplainedText) and explained.is_finite:
            self._entries |= dict.fromkeys(items, self._stored(items[0], explained, methods))
        else:
            is_error = isinstance(explained, GazelensError)
            self._left_out[str(explained) if is_error else "its scores are not finite"] += items
            for item in items:
                self._entries.pop(item, None)

    def _stored(
        self, item: str, explained: ExplainedText, methods: tuple[Method, ...]
    ) -> CacheEntry:
        """An item's entry with these further methods. The cache gets all but a user's."""
        earlier = self._entries.get(item, {"scores": {}, "checks": {}})
        best, words = explained.results[explained.best], self._requests[item].words
        ran = [method for method in methods if explained.has(method)]
        entry: CacheEntry = {
            "prediction": explained.prediction(self.task),
            "is_cut": explained.settled.is_cut,
            "window": explained.best,
            "target": best.window.target,
            "scores": earlier["scores"] | {m.name: explained.word_scores(m, words) for m in ran},
            "checks": earlier["checks"] | best.checks,
        }
        users = {method.name for method in ran if not is_built_in(method)}
        lasting = {
            part: {name: value for name, value in entry[part].items() if name not in users}
            for part in ("scores", "checks")
        }
        self._cache.put(self._key(item), entry | lasting)
        return entry

    def _key(self, item: str) -> list[object]:
        """All that a result depends on beside the model. The windows stand for the tokenizer."""
        windows = [(w.inputs, w.offsets, w.target) for w in self._windows[item]]
        request = self._requests[item]
        return [windows, request.text, request.words, self.task.asks(request)]
