"""Find out which text each trial showed, and on which of its screens."""

import functools
from dataclasses import dataclass, field

from rapidfuzz import fuzz

from gazelens.importing import spelling, word_rows
from gazelens.importing.internal import NAME, PAGE_TEXT, QUESTION
from gazelens.importing.layouts import Layouts, PictureNotLoadedError, TrialRow
from gazelens.importing.matching import SAME_TEXT, Catalogue, TextMatch
from gazelens.importing.screens import ScreenBoxes, later_trial
from gazelens.options import spell
from gazelens.study.boxes import WordBox, are_letters
from gazelens.study.schema import PAUSE
from gazelens.study.words import Span, is_unspaced, split_words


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
    found_by: str | None = None
    """The name under which it found its text or its boxes."""
    by_number: bool = False
    """Whether that is only the trial's own number, which may well be its place in the order."""
    how: str = ""
    """How it found its text, for the receipt."""
    problems: list[tuple[str, str]] = field(default_factory=list)
    """What went wrong, each with advice."""

    @property
    def name(self) -> str:
        return str(self.trial["stimulus"] or self.trial[NAME] or self.trial["trial"])

    def add_problem(self, problem: str, advice: str = "") -> None:
        self.problems.append((problem, advice))


class TextFinder:
    """Matches trials to the user's texts or, failing that, reads a text off their labels."""

    def __init__(self, catalogue: Catalogue, layouts: Layouts, trust_numbers: bool) -> None:
        self.layouts = layouts
        self._catalogue = catalogue
        self._trust_numbers = trust_numbers
        self._find = functools.cache(catalogue.find)
        self._find_on_page = functools.cache(catalogue.find_on_page)
        self._has_words = functools.cache(lambda text: bool(split_words(text)))
        self.table_words: dict[str, list[Span]] = {}
        """For a text that a table of words spells, those words."""
        stimuli = list(catalogue.text_of) or layouts.stimuli
        self._only_stimulus = stimuli[0] if len(stimuli) == 1 else None

    def presentations(
        self, trial: TrialRow, person: str, labels: word_rows.Labels, is_alone: bool
    ) -> list[Presentation]:
        """One for each text that the trial showed, and at least one.

        `is_alone` says that it is its reader's only trial. That one showed the only text, if
        nothing says otherwise.
        """
        if trial["task"] == PAUSE:
            return [Presentation(trial, [])]
        presentation = Presentation(trial, [], labels)
        name = trial["stimulus"] or trial[NAME] or ""
        has_own_words = any(labels.values()) or self.layouts.has_own_words(trial)
        is_number = not trial["stimulus"] and name.isdigit() and not self._trust_numbers
        if is_alone and self._only_stimulus and not (trial["stimulus"] or has_own_words):
            name, is_number = self._only_stimulus, False
        by_name = self._find(name, "")
        if trial[PAGE_TEXT] and not (by_name.text or has_own_words):
            by_name = self._find_on_page(trial[PAGE_TEXT])
        names = [] if is_number and has_own_words else list(filter(None, (name, *by_name[::-1])))
        try:
            presentation.screens, from_file = self.layouts.screens(trial, names, person)
        except PictureNotLoadedError:
            presentation.add_problem(
                "showed a picture whose size was recorded before it had loaded",
                "The word boxes cannot be placed on such a picture.",
            )
            from_file = False
        if is_number and self.layouts.are_personal(trial, person):
            is_number = bool(by_name.text) and not self._read_labels(presentation)[0]
        if names and (from_file or by_name.text):
            presentation.found_by, presentation.by_number = name or by_name.item, is_number
        if len(presentation.screens) > 1 and not labels:
            if parts := self._split_by_text(presentation, by_name):
                return parts
            presentation.screens = _screens_with_words(presentation.screens)
        self._match(presentation, name if names else None, by_name)
        return [presentation]

    def _split_by_text(self, whole: Presentation, by_name: TextMatch) -> list[Presentation]:
        """A part for each run of screens that show one of the user's texts.

        Other screens, such as questions, are left out.
        """
        runs: list[tuple[str, list[ScreenBoxes]]] = []
        for screen in whole.screens:
            text = self._catalogue.text_of_page(spelling.text_of_boxes(screen.boxes), by_name.text)
            if text and runs and runs[-1][0] == text:
                runs[-1][1].append(screen)
            elif text:
                runs.append((text, [screen]))

        parts = []
        for number, (text, screens) in enumerate(runs, start=1):
            trial = whole.trial
            if number > 1:
                trial = trial | {"trial": later_trial(trial["trial"], number)}
            item = by_name.item if text == by_name.text else None
            item = item or self._catalogue.item_of(text, trial[QUESTION])
            part = Presentation(trial, screens, text=text, item=item, is_paged=True)
            part.how = "were matched to one of your texts by the words on their screens"
            part.by_number = whole.by_number
            parts.append(part)
        return parts

    def _match(self, presentation: Presentation, name: str | None, by_name: TextMatch) -> None:
        """Set its `text` and `item`, or else its `label_text`.

        `by_name` is what its stimulus or its page matched. `name` is None if that is no evidence.
        """
        shown, boxes = self._read_labels(presentation)
        question, catalogue = presentation.trial[QUESTION], self._catalogue
        is_id = name is not None and catalogue.has_name(name)
        if name is not None and not is_id:
            name = by_name.item or by_name.text
        match = self._find(name, shown, question)
        # A table may have no rows for skipped words.
        if not match.text and any(presentation.labels.values()):
            text = catalogue.text_with(presentation.labels)
            if by_name.text and catalogue.has_in_order(by_name.text, presentation.labels.values()):
                text = by_name.text
            match = TextMatch(text, catalogue.item_of(text, question))
        presentation.text, presentation.item = match
        if match.text:
            is_named = match.text == by_name.text
            presentation.item = match.item or (by_name.item if is_named else None)
            clue = "id" if is_named and is_id else "wording"
            presentation.how = f"were matched to one of your texts by its {clue}"
            return
        if self._catalogue.strings:
            problem = "matched none of your texts, either by the stimulus's name or by the words"
            advice = (
                "If a column contains the texts' ids, pass it with "
                f"{spell('columns', {'stimulus': 'NAME'})}."
            )
            presentation.add_problem(problem, advice)
        if spelling.lacks_spaces(boxes):
            problem = "had a box for each letter, but nothing that shows where the words end"
            presentation.add_problem(problem, f"Pass the texts with {spell('texts')}.")
        elif self._has_words(shown):
            presentation.label_text = shown
            presentation.is_paged = len(presentation.screens) > 1
            presentation.how = "had their text rebuilt from the words in their boxes or rows"
            self._check_label_text(presentation)
        elif presentation.labels:
            problem = "had reading measures for numbered words, but no text"
            presentation.add_problem(problem, f"Pass the texts with {spell('texts')}.")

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
            problem = "had words with garbled letters"
            advice = (
                f"Pass the file's encoding with {spell('encoding')}, or pass the correct texts "
                f"with {spell('texts')}."
            )
            presentation.add_problem(problem, advice)
        if presentation.labels and word_rows.has_gaps(presentation.labels):
            problem = "had a text with gaps, because some words have no row for any reader"
            presentation.add_problem(problem, f"Pass the complete texts with {spell('texts')}.")
        if presentation.is_paged:
            problem = "showed several screens, which were taken as the pages of one text"
            advice = (
                "To leave out other screens, such as questions, pass the texts with "
                f"{spell('texts')}."
            )
            presentation.add_problem(problem, advice)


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
