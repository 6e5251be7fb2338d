"""What an experiment shows: its items, each with its task and its choices."""

import hashlib
import itertools
import unicodedata
from collections import Counter
from pathlib import Path
from typing import Any

import polars as pl

from gazelens.collect.settings import CollectionSettings, ExtraItem
from gazelens.datasets import is_study, load
from gazelens.errors import GazelensError, some
from gazelens.files import UTF8
from gazelens.formats.items import read_items, tasks_of
from gazelens.formats.receipt import FileReceipt
from gazelens.formats.values import plain_name
from gazelens.study import Study
from gazelens.study.languages import UNKNOWN, is_right_to_left, language_code
from gazelens.study.passages import Passage, passages
from gazelens.study.schema import CLASSIFICATION, INFORMATION_SEEKING, NORMAL_READING

TASKS = (INFORMATION_SEEKING, NORMAL_READING, CLASSIFICATION)
MOST_WORDS, MOST_QUESTION_CHARACTERS, MOST_CHOICES = 2000, 500, 12
_FURTHER = {"choices": "choices options", "condition": "condition", "set": "set item_set"}


def open_items(source: str, language: str | None) -> tuple[Study, list[str]]:
    """The texts and items of a file or a study, and notes on what was not used."""
    entry = FileReceipt()
    if is_study(source):
        own = load(source, language=language)
        about: dict[str, Any] = {"licence": own.licence, "citation": own.citation}
        study = Study(own.name, texts=own.texts, words=own.words, items=own.items, **about)
    else:
        found = read_items(Path(source), language_code(language), UTF8, {}, entry, _FURTHER)
        texts, items = (pl.DataFrame(rows, infer_schema_length=None) for rows in found)
        study = Study(Path(source).stem, texts=texts, items=items)
    if study.items.is_empty():
        raise GazelensError(f"{source} has no items.")
    unused = f"These columns of {source} are not used: {some(entry.ignored, 20)}."
    return study, [unused] if entry.ignored else []


class Design:
    """`study` has the items that are analysed. Practice and checks are only among `passages`."""

    def __init__(self, study: Study, settings: CollectionSettings) -> None:
        self.study, self.settings = study, settings
        self.passages = passages(study)
        self._analysed = set(self.passages)
        self.tasks = tasks_of(study.items)
        if settings.task:
            self.tasks = dict.fromkeys(self.tasks, settings.task.lower().replace("-", "_"))
        self.choices = self._choices()
        self.practice = self._add("practice", settings.practice)
        self.checks = self._add("check", settings.checks)
        for item, passage in self.passages.items():
            if why := self._fault(item, passage):
                raise GazelensError(f"{study.name}, item '{item}': {why}.")

    def column(self, name: str) -> dict[str, str]:
        """Each item's value in a further column, if it has one."""
        items = self.study.items
        return dict(items["item", name].drop_nulls().rows()) if name in items.columns else {}

    def _choices(self) -> dict[str, list[str]]:
        classified = [item for item, task in self.tasks.items() if task == CLASSIFICATION]
        labels = [self.passages[item].label for item in classified]
        spellings = {plain_name(label): label for label in reversed(labels) if label}
        classes = list(dict.fromkeys(self.settings.choices)) or sorted(spellings.values())
        own = {
            item: [choice.strip() for choice in listed.split("|") if choice.strip()]
            for item, listed in self.column("choices").items()
        }
        return {item: [] for item in self.passages} | dict.fromkeys(classified, classes) | own

    def _add(self, kind: str, extras: list[ExtraItem]) -> list[str]:
        """They are read as the first item is, as far as their question or choices allow."""
        names = [f"({kind} {number})" for number in range(1, len(extras) + 1)]
        if not names:
            return []
        first = self.study.items["item"][0]
        texts = {"text": names, "string": [extra.text for extra in extras]}
        rows = [
            {"item": name, "text": name, "question": extra.question, "answer": extra.answer}
            for name, extra in zip(names, extras, strict=True)
        ]
        languages = [self.passages[first].language] * len(names)
        self.passages |= passages(Study(kind, texts=texts | {"language": languages}, items=rows))
        for name, extra in zip(names, extras, strict=True):
            task = self.tasks[first]
            self.choices[name] = extra.choices or (
                self.choices[first] if task == CLASSIFICATION and not extra.question else []
            )
            fits = self.choices[name] if task == CLASSIFICATION else extra.question
            self.tasks[name] = task if fits else NORMAL_READING
        return names

    def right_answer(self, item: str) -> str | None:
        passage = self.passages[item]
        if self.tasks[item] == CLASSIFICATION:
            return passage.label if item in self._analysed else passage.answer
        return passage.answer or (passage.label if self.choices[item] else None)

    def _fault(self, item: str, passage: Passage) -> str | None:
        task, choices, right = self.tasks[item], self.choices[item], self.right_answer(item)
        if task not in TASKS:
            return f"there is no task '{task}'. Choose from {', '.join(TASKS)}"
        if len(passage.words) > MOST_WORDS:
            return f"its text has {len(passage.words):,} words, and the limit is {MOST_WORDS:,}"
        if len(passage.question or "") > MOST_QUESTION_CHARACTERS:
            return f"its question is over the limit of {MOST_QUESTION_CHARACTERS} characters"
        if task == INFORMATION_SEEKING and not passage.question:
            return "information seeking needs a question"
        if task == CLASSIFICATION and not 2 <= len(choices) <= MOST_CHOICES:
            known = some(choices) or "none"
            return f"classification needs 2 to {MOST_CHOICES} labels ({known}). Use --choice"
        if choices and not 2 <= len(choices) <= MOST_CHOICES:
            return f"it needs 2 to {MOST_CHOICES} choices, with | between them"
        if choices and right and plain_name(right) not in map(plain_name, choices):
            return f"its right answer '{right}' is not among the choices"
        if item in self.checks and not (right and (choices or passage.question)):
            return "an attention check needs an answer, and a question or choices"
        return None

    def digest(self, item: str) -> str:
        """Of what a reader is shown. Answers and labels may be corrected at any time."""
        passage = self.passages[item]
        shown = [passage.text, passage.words.tolist(), passage.question, self.tasks[item]]
        return hashlib.sha256(ascii(shown).encode()).hexdigest()[:16]

    def shown(self, item: str) -> dict[str, Any]:
        """What the browser gets: not the item's id or answer, nor whether it is a check."""
        passage = self.passages[item]
        text, spans = passage.text, passage.words.tolist()
        after = [text[end:start] for (_, end), (start, _) in itertools.pairwise(spans)] + [""]
        return {
            "item": self.digest(item),
            "task": self.tasks[item],
            "practice": item in self.practice,
            "question": passage.question,
            "choices": self.choices[item],
            "words": list(zip(passage.strings, after, strict=True)),
            "language": passage.language,
            "direction": direction(text, passage.language),
        }


def direction(text: str, language: str = UNKNOWN) -> str:
    """That of its language or else of most letters, since a text may hold names in other scripts.

    >>> direction("اشتريت iPhone 15 Pro Max", "ar"), direction("The word שלום means peace")
    ('rtl', 'ltr')
    """
    kinds = Counter(map(unicodedata.bidirectional, text))
    leftward = kinds["R"] + kinds["AL"]
    return "rtl" if leftward > kinds["L"] or (leftward and is_right_to_left(language)) else "ltr"
