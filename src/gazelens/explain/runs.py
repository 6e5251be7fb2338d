"""One model on a whole study, through the cache."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from gazelens.compare.answers import answer_f1
from gazelens.errors import GazelensError, count, some
from gazelens.explain.cache import Cache
from gazelens.explain.engine import Explained, explain_texts
from gazelens.explain.explainer import choose_methods, subject_of
from gazelens.explain.faithfulness import faithfulness
from gazelens.explain.subject import Window
from gazelens.explain.windows import make_windows
from gazelens.progress import track
from gazelens.study import Study
from gazelens.study.passages import Passage, passages
from gazelens.study.scores import FAITHFULNESS, PREDICTIONS, Explanations, ScoreKey

Entry = dict[str, Any]
"""What is kept of one item: `prediction`, its `window` and `target`, and `scores` by method."""


class Run:
    def __init__(
        self, name: str, model: Any, study: Study, methods: Sequence[str] | None, device: str | None
    ) -> None:
        self.name, self.study = name, study
        self.subject = subject_of(model, device)
        self.methods, self._refused = choose_methods(self.subject, methods)
        self._passages = passages(self.study)
        self._cache = Cache(self.subject.fingerprint())
        self._windows: dict[str, list[Window]] = {}
        self._entries: dict[str, Entry] = {}
        self._left_out: dict[str, list[str]] = defaultdict(list)

    def explain(self) -> Explanations:
        """Explain every item. One that the model cannot take is left out, and named in a note."""
        for item, passage in self._passages.items():
            try:
                self._windows[item] = make_windows(self.subject, passage.text, passage.question)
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
        items = [item for item in self._passages if item in self._entries]
        scores = {
            ScoreKey(item, method, self.name): np.asarray(values, dtype=np.float64)
            for item in items
            for method, values in self._entries[item]["scores"].items()
        }
        predictions = pl.DataFrame(
            [(i, self.name, self._entries[i]["prediction"], self._f1(i)) for i in items],
            PREDICTIONS,
            orient="row",
        )
        if unmarked := predictions["f1"].null_count():
            notes.append(
                f"{self.name} is a {self.subject.task} model, and {count(unmarked, 'item')} had no "
                "answer, or no label that it knows, to mark its prediction against."
            )
        return Explanations(scores, predictions, self._refused + notes)

    def faithfulness(self, items: Sequence[str], seed: int) -> pl.DataFrame:
        """For some explained items, each method beside a random order of words."""
        rows = []
        for item in track(items, f"Faithfulness of {self.name}"):
            entry, words = self._entries[item], self._passages[item].words
            key = ["faithfulness", seed, *self._key(item)]
            if (found := self._cache.get(key)) is None:
                scores = {m: np.nan_to_num(values) for m, values in entry["scores"].items()}
                lots = np.random.default_rng([seed, *self._passages[item].text.encode()])
                scores["control_random"] = lots.random(len(words))
                windows = self._windows[item]
                if self.subject.task != "classification":
                    windows = [windows[entry["window"]]]
                found = faithfulness(self.subject, windows, entry["target"], words, scores)
                self._cache.put(key, found)
            for source, values in found.items():
                rows += [(item, self.name, source, *pair) for pair in values.items()]
        return pl.DataFrame(rows, FAITHFULNESS, orient="row")

    def _fill_entries(self) -> None:
        # Items that ask the same question of the same text share one computation.
        alike: dict[object, list[str]] = defaultdict(list)
        for item in self._windows:
            if (entry := self._cache.get(self._key(item))) is not None:
                self._entries[item] = entry
            else:
                passage = self._passages[item]
                alike[passage.text, passage.question, passage.words.tobytes()].append(item)

        groups = list(alike.values())
        texts = [self._windows[items[0]] for items in groups]
        work = explain_texts(self.subject, texts, self.methods)
        for number, explained in track(work, f"Explaining with {self.name}", len(groups)):
            items = groups[number]
            if explained.is_finite:
                entry = self._entry(explained, self._passages[items[0]])
                self._cache.put(self._key(items[0]), entry)
                self._entries |= dict.fromkeys(items, entry)
            else:
                self._left_out["its scores are not finite"] += items

    def _key(self, item: str) -> list[object]:
        """All that a result depends on beside the model. The windows stand for the tokenizer."""
        windows = [(window.inputs, window.offsets) for window in self._windows[item]]
        passage = self._passages[item]
        return [windows, passage.text, passage.words, self.methods]

    def _entry(self, explained: Explained, passage: Passage) -> Entry:
        return {
            "prediction": explained.prediction(self.subject, passage.text),
            "window": explained.best,
            "target": explained.results[explained.best].target,
            "scores": {m: explained.word_scores(m, passage.words) for m in self.methods},
        }

    def _f1(self, item: str) -> float | None:
        passage, prediction = self._passages[item], self._entries[item]["prediction"]
        if self.subject.task != "classification":
            return (
                answer_f1(prediction, passage.answer, passage.language) if passage.answer else None
            )
        # A study may name a class as the model does, in any case, or by its number.
        labels = self.subject.labels
        known = {str(number): label for number, label in enumerate(labels)}
        known |= {label.casefold(): label for label in labels}
        label = known.get((passage.label or "").strip().casefold()) if len(labels) > 1 else None
        return None if label is None else float(label == prediction)
