"""What an experiment shows: its items, each with its task and its choices."""

import hashlib
import itertools
import unicodedata
from collections import Counter
from typing import TypedDict

import polars as pl

from gazelens.collecting.settings import CollectionSettings, ExtraItem
from gazelens.errors import GazelensError, some
from gazelens.formats.items import tasks_of
from gazelens.formats.values import plain_name
from gazelens.options import spell
from gazelens.study import Study
from gazelens.study.languages import UNKNOWN, is_right_to_left
from gazelens.study.passages import Passage, passages
from gazelens.study.schema import CLASSIFICATION, INFORMATION_SEEKING, NORMAL_READING

TASKS = (INFORMATION_SEEKING, NORMAL_READING, CLASSIFICATION)
MAX_WORDS, MAX_QUESTION_CHARACTERS, MAX_CHOICES = 2000, 500, 12
# For each further column of a table of items, the names that it may have.
EXTRA_COLUMNS = {"choices": "choices options", "condition": "condition", "set": "set item_set"}


class ItemForBrowser(TypedDict):
    """It has neither the item's id nor its answer, and does not say whether it is a check."""

    item: str
    """The item's digest."""
    task: str
    practice: bool
    question: str | None
    choices: list[str]
    words: list[tuple[str, str]]
    """Each word, with the characters between it and the next."""
    language: str
    direction: str


def without_gaze(study: Study, items: pl.DataFrame | None = None) -> Study:
    """A study's texts and items alone. `items` replace the study's."""
    return Study(
        study.name,
        texts=study.texts,
        words=study.words,
        items=study.items if items is None else items,
        licence=study.licence,
        citation=study.citation,
    )


class Design:
    """An experiment's items and settings.

    `study` has only the items that are analysed. `passages` also has practice and attention checks.
    """

    def __init__(self, study: Study, settings: CollectionSettings) -> None:
        self.study = study
        self.settings = settings
        self.passages = passages(study)
        self._analysed = set(self.passages)
        self.tasks = tasks_of(study.items)
        if settings.task:
            self.tasks = dict.fromkeys(self.tasks, settings.task.lower().replace("-", "_"))
        self.choices = self._choices()
        self.practice = self._add_extra_items("practice", settings.practice)
        self.checks = self._add_extra_items("check", settings.checks)
        for item, passage in self.passages.items():
            if problem := self._problem(item, passage):
                raise GazelensError(f"Item '{item}' of {study.name} cannot be shown. {problem}")

    def column(self, name: str) -> dict[str, str]:
        """Each item's value in a further column, if it has one."""
        items = self.study.items
        return dict(items["item", name].drop_nulls().rows()) if name in items.columns else {}

    def _choices(self) -> dict[str, list[str]]:
        """Those in an item's column `choices` or else, for classification, the classes."""
        classified = [item for item, task in self.tasks.items() if task == CLASSIFICATION]
        first_spellings: dict[str, str] = {}
        for item in classified:
            if label := self.passages[item].label:
                first_spellings.setdefault(plain_name(label), label)
        classes = list(dict.fromkeys(self.settings.choices)) or sorted(first_spellings.values())

        choices: dict[str, list[str]] = {item: [] for item in self.passages}
        choices.update(dict.fromkeys(classified, classes))
        for item, cell in self.column("choices").items():
            choices[item] = [choice.strip() for choice in cell.split("|") if choice.strip()]
        return choices

    def _add_extra_items(self, kind: str, extras: list[ExtraItem]) -> list[str]:
        """Add practice texts or attention checks, and return their ids.

        They have the first item's task, as far as their question or choices allow.
        """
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
        task = self.tasks[first]
        for name, extra in zip(names, extras, strict=True):
            choices = extra.choices
            if task == CLASSIFICATION and not choices and not extra.question:
                choices = self.choices[first]
            suits_task = bool(choices if task == CLASSIFICATION else extra.question)
            self.choices[name] = choices
            self.tasks[name] = task if suits_task else NORMAL_READING
        return names

    def correct_answer(self, item: str) -> str | None:
        passage = self.passages[item]
        if self.tasks[item] == CLASSIFICATION:
            return passage.label if item in self._analysed else passage.answer
        return passage.answer or (passage.label if self.choices[item] else None)

    def _problem(self, item: str, passage: Passage) -> str | None:
        """Why the item cannot be shown, if so."""
        task = self.tasks[item]
        choices = self.choices[item]
        answer = self.correct_answer(item)
        if task not in TASKS:
            return f"There is no task '{task}'. Choose from {', '.join(TASKS)}."
        if len(passage.words) > MAX_WORDS:
            return (
                f"Its text has {len(passage.words):,} words, and the limit is {MAX_WORDS:,}. "
                "Shorten it, or split it into several items."
            )
        if len(passage.question or "") > MAX_QUESTION_CHARACTERS:
            return f"Its question has more than {MAX_QUESTION_CHARACTERS} characters. Shorten it."
        if task == INFORMATION_SEEKING and not passage.question:
            return f"The task {task} needs a question. Add one, or choose another task."
        if (choices or task == CLASSIFICATION) and not 2 <= len(choices) <= MAX_CHOICES:
            has = f"{len(choices)} ({some(choices)})" if choices else "none"
            fix = self._where_to_list_choices(item)
            return f"It needs 2 to {MAX_CHOICES} choices, but has {has}. {fix}"
        if choices and answer and plain_name(answer) not in map(plain_name, choices):
            return (
                f"Its correct answer '{answer}' is not among the choices "
                f"({some(choices, MAX_CHOICES)}). Correct the answer or the choices."
            )
        if item in self.checks and not (answer and (choices or passage.question)):
            return "An attention check needs an answer, and either a question or choices."
        return None

    def _where_to_list_choices(self, item: str) -> str:
        if item not in self._analysed:
            return "List them under its 'choices' in the design file."
        if item in self.column("choices"):
            return "List them in its column 'choices', with | between them."
        return f"List them with {spell('choices')}."

    def digest(self, item: str) -> str:
        """A hash of what a reader sees. It omits answers and labels, so they can be corrected."""
        passage = self.passages[item]
        shown = [passage.text, passage.words.tolist(), passage.question, self.tasks[item]]
        return hashlib.sha256(ascii(shown).encode()).hexdigest()[:16]

    def for_browser(self, item: str) -> ItemForBrowser:
        passage = self.passages[item]
        text, spans = passage.text, passage.words.tolist()
        gaps = [text[end:start] for (_, end), (start, _) in itertools.pairwise(spans)] + [""]
        return {
            "item": self.digest(item),
            "task": self.tasks[item],
            "practice": item in self.practice,
            "question": passage.question,
            "choices": self.choices[item],
            "words": list(zip(passage.strings, gaps, strict=True)),
            "language": passage.language,
            "direction": direction(text, passage.language),
        }


def direction(text: str, language: str = UNKNOWN) -> str:
    """A text's direction, by its language or most of its letters, so foreign names do not count.

    >>> direction("اشتريت iPhone 15 Pro Max", "ar"), direction("The word שלום means peace")
    ('rtl', 'ltr')
    """
    classes = Counter(map(unicodedata.bidirectional, text))
    rtl_letters, ltr_letters = classes["R"] + classes["AL"], classes["L"]
    if rtl_letters > ltr_letters or (rtl_letters > 0 and is_right_to_left(language)):
        return "rtl"
    return "ltr"
