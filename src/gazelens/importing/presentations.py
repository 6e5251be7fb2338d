"""Find out which text each trial showed, and on which of its screens."""

import functools
import itertools
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Any

from rapidfuzz import fuzz

from gazelens.errors import count, some
from gazelens.importing import spelling, word_rows
from gazelens.importing.layouts import Layouts, NotLoadedError
from gazelens.importing.matching import SAME_TEXT, Catalogue
from gazelens.importing.screens import ScreenBoxes, later_trial
from gazelens.study.boxes import WordBox, are_letters
from gazelens.study.schema import PAUSE
from gazelens.study.words import Span, is_unspaced, split_words


@dataclass
class Presentation:
    """A trial, or the part of one that showed one text."""

    trial: dict[str, Any]
    screens: list[ScreenBoxes]
    labels: word_rows.Labels = field(default_factory=dict)
    text: str | None = None
    item: str | None = None
    spelt: str = ""
    """What its labels spell, if no given text is that and they can be believed."""
    of_several: bool = False
    """Whether the trial had several screens, so that each may show only a part of the text."""

    @property
    def name(self) -> str:
        return str(self.trial["stimulus"] or self.trial["name"])


class Problems:
    """What went wrong for which trials, as one note for each kind."""

    def __init__(self) -> None:
        self._names: dict[tuple[str, str], list[str]] = defaultdict(list)

    def add(self, showing: Presentation, what: str, advice: str = "") -> None:
        self._names[what, advice].append(showing.name)

    def notes(self) -> list[str]:
        return [
            f"{count(len(names), 'trial')} {what} ({some(dict.fromkeys(names))}). {advice}".strip()
            for (what, advice), names in self._names.items()
        ]


class TextFinder:
    def __init__(self, catalogue: Catalogue, layouts: Layouts, problems: Problems) -> None:
        self._catalogue, self.layouts, self._problems = catalogue, layouts, problems
        self._find = functools.cache(catalogue.find)
        self._has_words = functools.cache(lambda text: bool(split_words(text)))
        self.given_words: dict[str, list[Span]] = {}
        """For a text that a table of words spells, those words."""
        self.counts: Counter[str] = Counter()
        """How many trials found their text in each way."""

    def showings(
        self, trial: dict[str, Any], person: str, labels: word_rows.Labels
    ) -> list[Presentation]:
        if trial["task"] == PAUSE:
            return [Presentation(trial, [])]
        stimulus = trial["stimulus"] or ""
        named, item = self._find(stimulus, "") if len(stimulus) < 200 else (None, None)
        showing = Presentation(trial, [], labels)
        try:
            names = [name for name in (stimulus, item, named) if name]
            showing.screens = self.layouts.screens(trial, names, person)
        except NotLoadedError:
            self._problems.add(showing, "had a picture that was measured before it loaded")
        if len(showing.screens) > 1 and not labels:
            if parts := self._by_text(showing, named):
                return parts
            showing.screens = _pages(showing.screens)
        self._match(showing)
        return [showing]

    def _by_text(self, showing: Presentation, named: str | None) -> list[Presentation]:
        """Screens that show no given text, such as questions, are left out."""
        trial, found = showing.trial, []
        texts = [
            self._catalogue.with_page(spelling.spelt(own.boxes), named) for own in showing.screens
        ]
        matched = [pair for pair in zip(texts, showing.screens, strict=True) if pair[0]]
        for number, (text, run) in enumerate(
            itertools.groupby(matched, lambda pair: pair[0]), start=1
        ):
            own = trial if number == 1 else trial | {"trial": later_trial(trial["trial"], number)}
            item = self._find(trial["stimulus"], "")[1] if text == named else None
            item = item or self._catalogue.item_of(text, trial.get("question"))
            found.append(
                Presentation(own, [screen for _, screen in run], {}, text, item, of_several=True)
            )
        if found:
            self.counts["found a given text on their screens"] += len(found)
        return found

    def _match(self, showing: Presentation) -> None:
        boxes = [box for screen in showing.screens for box in screen.boxes]
        shown = " ".join(_distinct([spelling.spelt(screen.boxes) for screen in showing.screens]))
        strings = list(showing.labels.values())
        if any(strings) and are_letters(strings) and not is_unspaced("".join(strings)):
            boxes = boxes or [WordBox(label, 0, 0, 0, 0) for label in strings]
            shown = spelling.spelt(boxes)
        elif any(strings):
            boxes, (shown, words) = [], spelling.text_of_words(strings)
            self.given_words[shown] = words
        trial = showing.trial
        showing.text, showing.item = self._find(trial["stimulus"], shown, trial.get("question"))
        if showing.text:
            by_name = showing.text == self._find(trial["stimulus"], "")[0]
            self.counts[f"found a given text by {'its name' if by_name else 'its words'}"] += 1
            return
        if self._catalogue.strings:
            self._problems.add(
                showing, "matched no text by the name of the stimulus or by its words"
            )
        if spelling.lacks_spaces(boxes):
            what = "had a box for each letter, and nothing that says where words end"
            self._problems.add(showing, what, "Give their texts with --texts.")
        elif self._has_words(shown):
            showing.spelt, showing.of_several = shown, len(showing.screens) > 1
            self.counts["have the text that their labels spell"] += 1
            self._doubt(showing)
        elif showing.labels:
            self._problems.add(
                showing, "had measures of words, and no text", "Give it with --texts."
            )

    def _doubt(self, showing: Presentation) -> None:
        if spelling.is_garbled(showing.spelt):
            what = "had labels with garbled letters"
            self._problems.add(showing, what, "Name the right --encoding, or give --texts.")
        if showing.labels and word_rows.has_gaps(showing.labels):
            what = "lack some words in every reader's rows, so their texts have gaps"
            self._problems.add(showing, what, "Give them with --texts.")
        if showing.of_several:
            what = "showed several screens, which are taken as the pages of one text"
            self._problems.add(showing, what, "With --texts, only those that show a text count.")


def _pages(screens: list[ScreenBoxes]) -> list[ScreenBoxes]:
    """Those with words. A lone box is a button, and unlabelled pages cannot be placed."""
    pages = [screen for screen in screens if len(screen.boxes) > 1 and spelling.spelt(screen.boxes)]
    return pages or [max(screens, key=lambda screen: len(screen.boxes))]


def _distinct(pages: list[str]) -> list[str]:
    """A page may show again, or with a word changed."""
    kept: list[str] = []
    for page in reversed(pages):
        if all(fuzz.ratio(page, other) < SAME_TEXT for other in kept):
            kept.append(page)
    return kept[::-1]
