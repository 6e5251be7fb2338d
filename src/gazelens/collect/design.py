"""What an experiment shows, and how."""

import hashlib
import itertools
import unicodedata
import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import polars as pl

from gazelens.collect.wording import read_wording
from gazelens.datasets import is_study, load
from gazelens.errors import GazelensError, some
from gazelens.files import UTF8
from gazelens.formats.items import read_items, tasks_of
from gazelens.formats.receipt import Entry
from gazelens.study import Study
from gazelens.study.languages import language_code
from gazelens.study.passages import Passage, passages
from gazelens.study.schema import CLASSIFICATION, INFORMATION_SEEKING, NORMAL_READING

TASKS = (INFORMATION_SEEKING, NORMAL_READING, CLASSIFICATION)
MOST_WORDS, MOST_QUESTION_CHARACTERS, MOST_CHOICES = 2000, 500, 12


@dataclass(frozen=True)
class Settings:
    per_reader: int = 10
    max_readers: int = 1000
    recalibrate_every: int = 5
    min_accuracy: float = 40
    mark: bool = False
    id_parameter: str = "PROLIFIC_PID"
    completion_url: str | None = None
    wording: dict[str, str] = field(default_factory=lambda: read_wording(None))

    def __post_init__(self) -> None:
        if self.completion_url and not self.completion_url.startswith(("https://", "http://")):
            raise GazelensError("--completion-url must be a whole address, starting with https://")


class Design:
    """The items, each with its task."""

    def __init__(
        self, source: str, language: str | None, task: str | None, choices: Sequence[str]
    ) -> None:
        self.study = _opened(source, language)
        self.passages = passages(self.study)
        self.tasks = tasks_of(self.study.items)
        if task:
            self.tasks = dict.fromkeys(self.tasks, task.lower().replace("-", "_"))
        labels = [
            self.passages[item].label for item, own in self.tasks.items() if own == CLASSIFICATION
        ]
        spellings = {label.casefold(): label for label in reversed(labels) if label}
        self.choices = list(dict.fromkeys(choices)) or sorted(spellings.values())
        for item, passage in self.passages.items():
            if why := self._fault(passage, self.tasks[item]):
                raise GazelensError(f"{source}, item '{item}': {why}.")
        if "und" in self.study.languages:
            warnings.warn(
                "The texts' language is unknown, so an audit has no word-frequency control. Name "
                "it with --language.",
                stacklevel=2,
            )

    def _fault(self, passage: Passage, task: str) -> str | None:
        if task not in TASKS:
            return f"there is no task '{task}'. Choose from {', '.join(TASKS)}"
        if len(passage.words) > MOST_WORDS:
            return f"its text has {len(passage.words):,} words, and the limit is {MOST_WORDS:,}"
        if len(passage.question or "") > MOST_QUESTION_CHARACTERS:
            return f"its question is over the limit of {MOST_QUESTION_CHARACTERS} characters"
        if task == INFORMATION_SEEKING and not passage.question:
            return "information seeking needs a question"
        if task == CLASSIFICATION and not 2 <= len(self.choices) <= MOST_CHOICES:
            known = some(self.choices) or "none"
            return f"classification needs 2 to {MOST_CHOICES} labels ({known}). Use --choice"
        choices = [choice.casefold() for choice in self.choices]
        if task == CLASSIFICATION and passage.label and passage.label.casefold() not in choices:
            return f"its label '{passage.label}' is not among the choices"
        return None

    def digest(self, item: str) -> str:
        """Of what a reader is shown. Answers and labels may be corrected at any time."""
        passage = self.passages[item]
        shown = [passage.text, passage.words.tolist(), passage.question, self.tasks[item]]
        return hashlib.sha256(ascii(shown).encode()).hexdigest()[:16]

    def shown(self, item: str) -> dict[str, Any]:
        """What the browser gets: neither the item's id nor its answer."""
        passage = self.passages[item]
        text, spans = passage.text, passage.words.tolist()
        after = [text[end:start] for (_, end), (start, _) in itertools.pairwise(spans)] + [""]
        return {
            "task": self.tasks[item],
            "question": passage.question,
            "choices": self.choices if self.tasks[item] == CLASSIFICATION else [],
            "words": list(zip(passage.strings, after, strict=True)),
            "language": passage.language,
            "direction": direction(text),
        }


def direction(text: str) -> str:
    """That of most letters, since a text may open with a name in another script.

    >>> direction("NASA هي وكالة فضاء"), direction("The word שלום means peace")
    ('rtl', 'ltr')
    """
    kinds = Counter(map(unicodedata.bidirectional, text))
    return "rtl" if kinds["R"] + kinds["AL"] > kinds["L"] else "ltr"


def _opened(source: str, language: str | None) -> Study:
    if is_study(source):
        own = load(source, language=language)
        about: dict[str, Any] = {"licence": own.licence, "citation": own.citation}
        study = Study(own.name, texts=own.texts, words=own.words, items=own.items, **about)
    else:
        texts, items = (
            pl.DataFrame(rows, infer_schema_length=None)
            for rows in read_items(Path(source), language_code(language), UTF8, {}, Entry())
        )
        study = Study(Path(source).stem, texts=texts, items=items)
    if study.items.is_empty():
        raise GazelensError(f"{source} has no items.")
    return study
