"""Find out which text each trial showed, and on which of its screens."""

import functools
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from rapidfuzz import fuzz

from gazelens.errors import count, some
from gazelens.importing import spelling, word_rows
from gazelens.importing.layouts import Layouts, PictureNotLoadedError, TrialRow
from gazelens.importing.matching import SAME_TEXT, Catalogue, TextMatch
from gazelens.importing.screens import ScreenBoxes, later_trial
from gazelens.study.boxes import WordBox, are_letters
from gazelens.study.schema import PAUSE
from gazelens.study.words import Span, is_unspaced, split_words

# A stimulus of this many characters is the content of a page, and is not looked up as a name.
_TOO_LONG_FOR_A_NAME = 200


@dataclass
class Presentation:
    """A trial, or the part of one that showed one text."""

    trial: TrialRow
    screens: list[ScreenBoxes]
    labels: word_rows.Labels = field(default_factory=dict)
    """From the trial's rows in a table of words."""
    text: str | None = None
    item: str | None = None
    label_text: str = ""
    """The text that its labels spell, if that is usable and is none of the user's texts."""
    is_paged: bool = False
    """Whether the trial had several screens, so that each may show only a part of the text."""

    @property
    def name(self) -> str:
        return str(self.trial["stimulus"] or self.trial["name"])


class Problems:
    """What went wrong for which trials, as one note for each kind."""

    def __init__(self) -> None:
        self._names: dict[tuple[str, str], list[str]] = defaultdict(list)

    def add(self, presentation: Presentation, problem: str, advice: str = "") -> None:
        self._names[problem, advice].append(presentation.name)

    def notes(self) -> list[str]:
        notes = []
        for (problem, advice), names in self._names.items():
            note = f"{count(len(names), 'trial')} {problem} ({some(dict.fromkeys(names))})."
            notes.append(f"{note} {advice}" if advice else note)
        return notes


class TextFinder:
    """Matches trials to the user's texts or, failing that, reads a text off their labels."""

    def __init__(self, catalogue: Catalogue, layouts: Layouts, problems: Problems) -> None:
        self.layouts = layouts
        self._catalogue = catalogue
        self._problems = problems
        self._find = functools.cache(catalogue.find)
        self._has_words = functools.cache(lambda text: bool(split_words(text)))
        self.table_words: dict[str, list[Span]] = {}
        """For a text that a table of words spells, those words."""
        self.counts: Counter[str] = Counter()
        """How many trials found their text in each way."""

    def presentations(
        self, trial: TrialRow, person: str, labels: word_rows.Labels
    ) -> list[Presentation]:
        """One for each text that the trial showed, and at least one."""
        if trial["task"] == PAUSE:
            return [Presentation(trial, [])]
        stimulus = trial["stimulus"] or ""
        by_name = TextMatch(None, None)
        if len(stimulus) < _TOO_LONG_FOR_A_NAME:
            by_name = self._find(stimulus, "")
        names = [name for name in (stimulus, by_name.item, by_name.text) if name]
        presentation = Presentation(trial, [], labels)
        try:
            presentation.screens = self.layouts.screens(trial, names, person)
        except PictureNotLoadedError:
            self._problems.add(presentation, "had a picture that was measured before it loaded")
        if len(presentation.screens) > 1 and not labels:
            if parts := self._split_by_text(presentation, by_name.text):
                return parts
            presentation.screens = _screens_with_words(presentation.screens)
        self._match(presentation)
        return [presentation]

    def _split_by_text(self, whole: Presentation, named_text: str | None) -> list[Presentation]:
        """A part for each run of screens that show one of the user's texts.

        Other screens, such as questions, are left out.
        """
        runs: list[tuple[str, list[ScreenBoxes]]] = []
        for screen in whole.screens:
            text = self._catalogue.text_of_page(spelling.text_of_boxes(screen.boxes), named_text)
            if text and runs and runs[-1][0] == text:
                runs[-1][1].append(screen)
            elif text:
                runs.append((text, [screen]))

        parts = []
        for number, (text, screens) in enumerate(runs, start=1):
            trial = whole.trial
            if number > 1:
                trial = trial | {"trial": later_trial(trial["trial"], number)}
            item = self._find(trial["stimulus"], "").item if text == named_text else None
            item = item or self._catalogue.item_of(text, trial.get("question"))
            parts.append(Presentation(trial, screens, text=text, item=item, is_paged=True))
            self.counts["found a given text on their screens"] += 1
        return parts

    def _match(self, presentation: Presentation) -> None:
        """Set its `text` and `item`, or else its `label_text`."""
        shown, boxes = self._read_labels(presentation)
        trial = presentation.trial
        match = self._find(trial["stimulus"], shown, trial.get("question"))
        presentation.text, presentation.item = match
        if match.text:
            by_name = match.text == self._find(trial["stimulus"], "").text
            self.counts[f"found a given text by {'its name' if by_name else 'its words'}"] += 1
            return
        if self._catalogue.strings:
            problem = "matched no text by the name of the stimulus or by its words"
            advice = "If a column holds the texts' ids, name it with --column stimulus=NAME."
            self._problems.add(presentation, problem, advice)
        if spelling.lacks_spaces(boxes):
            problem = "had a box for each letter, and nothing that says where words end"
            self._problems.add(presentation, problem, "Give their texts with --texts.")
        elif self._has_words(shown):
            presentation.label_text = shown
            presentation.is_paged = len(presentation.screens) > 1
            self.counts["have the text that their labels spell"] += 1
            self._check_label_text(presentation)
        elif presentation.labels:
            problem = "had measures of words, and no text"
            self._problems.add(presentation, problem, "Give it with --texts.")

    def _read_labels(self, presentation: Presentation) -> tuple[str, list[WordBox]]:
        """The text that its labels spell, and the boxes, if any, that it was read from."""
        boxes = [box for screen in presentation.screens for box in screen.boxes]
        labels = list(presentation.labels.values())
        if not any(labels):
            pages = [spelling.text_of_boxes(screen.boxes) for screen in presentation.screens]
            return " ".join(_without_repeats(pages)), boxes
        if are_letters(labels) and not is_unspaced("".join(labels)):
            boxes = boxes or [WordBox(label, 0, 0, 0, 0) for label in labels]
            return spelling.text_of_boxes(boxes), boxes
        text, words = spelling.text_of_words(labels)
        self.table_words[text] = words
        return text, []

    def _check_label_text(self, presentation: Presentation) -> None:
        if spelling.is_garbled(presentation.label_text):
            problem = "had labels with garbled letters"
            self._problems.add(presentation, problem, "Name the right --encoding, or give --texts.")
        if presentation.labels and word_rows.has_gaps(presentation.labels):
            problem = "lack some words in every reader's rows, so their texts have gaps"
            self._problems.add(presentation, problem, "Give them with --texts.")
        if presentation.is_paged:
            problem = "showed several screens, which are taken as the pages of one text"
            advice = "With --texts, only those that show a text count."
            self._problems.add(presentation, problem, advice)


def _screens_with_words(screens: list[ScreenBoxes]) -> list[ScreenBoxes]:
    """A lone box is a button, and unlabelled pages cannot be placed. At least one is kept."""
    pages = [
        screen
        for screen in screens
        if len(screen.boxes) > 1 and spelling.text_of_boxes(screen.boxes)
    ]
    return pages or [max(screens, key=lambda screen: len(screen.boxes))]


def _without_repeats(pages: list[str]) -> list[str]:
    """A page may show again, perhaps with a word changed. Its last version is kept."""
    kept: list[str] = []
    for page in reversed(pages):
        if all(fuzz.ratio(page, other) < SAME_TEXT for other in kept):
            kept.append(page)
    return kept[::-1]
