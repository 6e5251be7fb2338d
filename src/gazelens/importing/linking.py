"""Work out for imported trials their item, their screens and their word boxes."""

import hashlib
from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Any

import polars as pl

from gazelens.errors import count, some
from gazelens.formats.items import tasks_of, text_id
from gazelens.formats.recordings.recording import AREA, IN_ANSWER, NUMBER
from gazelens.formats.squad import Rows
from gazelens.importing import spelling, word_rows
from gazelens.importing.internal import (
    INFERRED_ITEM,
    IS_INFERRED,
    QUESTION,
    QUESTION_FIRST,
    with_cells,
    with_rows,
)
from gazelens.importing.layouts import PLACED_ON_TEXT, Layouts, place_on_part_of_text, place_on_text
from gazelens.importing.matching import Catalogue
from gazelens.importing.presentations import Presentation, TextFinder
from gazelens.importing.receipt import Receipt
from gazelens.options import spell
from gazelens.study.checks import Tables
from gazelens.study.languages import UNKNOWN
from gazelens.study.marks import marked_spans
from gazelens.study.schema import INFORMATION_SEEKING, NORMAL_READING, PAUSE
from gazelens.study.trackers import pointer_trials
from gazelens.study.words import Span, split_words


@dataclass
class Link:
    """What a trial showed. A recorded trial has several links if it showed several texts.

    Attributes:
        trial: Its id in the study.
        item: None if no text was found.
        layout: None if it has no boxes.
        task: The task that its item implies, or a pause.
        screens: Rows for the table `screens`, without the trial.
        words: For a table of words with labels, the word of each row's number.
        presentation: Where all this came from.
    """

    trial: str
    item: str | None
    layout: str | None
    task: str | None
    screens: Rows
    words: dict[int, int] | None
    presentation: Presentation


class Linker:
    """Links some trials to what they showed, without changing any table."""

    def __init__(
        self, tables: Tables, trials: pl.DataFrame, language: str, trust_numbers: bool
    ) -> None:
        self._tables, self._trials, self._language = tables, trials, language
        items = tables["items"]
        given = items.filter(~IS_INFERRED)
        inferred_texts = items.join(given, on="text", how="anti")
        texts = tables["texts"].join(inferred_texts, on="text", how="anti", maintain_order="left")
        self._catalogue = Catalogue(texts, given)
        self._tasks = tasks_of(items)
        self._strings = dict(tables["texts"]["text", "string"].rows())
        self._words: dict[str, list[Span]] = defaultdict(list)
        for text, start, end in tables["words"]["text", "start", "end"].iter_rows():
            self._words[text].append((start, end))
        layouts = Layouts(tables, self._catalogue.match)
        self._finder = TextFinder(self._catalogue, layouts, trust_numbers)
        without_position = tables["fixations"].filter(pl.col("x").is_null())
        self._trials_without_positions = set(without_position["trial"].unique())
        if NUMBER in tables["samples"].columns:  # These name their words, and need no boxes.
            self._trials_without_positions.update(pointer_trials(trials, tables["readers"]))
        answers = tables["measures"].filter(IN_ANSWER).group_by("trial")
        self._answers = dict(answers.agg(pl.coalesce(AREA, NUMBER)).rows())
        shown = tables["trials"].select("item", "layout").join(items["item", "text"], on="item")
        self._text_of_layout = dict(shown["layout", "text"].rows())
        self._alignments: dict[object, dict[int, int]] = {}
        self._inferred_items: dict[str, dict[str, Any]] = {}
        self._stimuli_of_item: dict[str, set[str | None]] = defaultdict(set)
        self.layouts: dict[str, Rows] = {}
        """The boxes of each layout that a link has."""

    def link(self) -> dict[str, list[Link]]:
        """The links of each recorded trial."""
        tables = self._tables
        person_of = dict(tables["readers"]["reader", "person"].rows())
        reading = tables["trials"].filter(pl.col("task").ne_missing(PAUSE))
        trial_counts = dict(reading.group_by("reader").len().rows())
        labels_of = word_rows.labels_of_trials(tables)
        found = {}
        for trial in self._trials.iter_rows(named=True):
            reader, labels = trial["reader"], labels_of.get(trial["trial"], {})
            is_alone = trial_counts.get(reader) == 1
            found[trial["trial"]] = self._finder.presentations(
                trial, person_of[reader], labels, is_alone
            )
        spellings = spelling.usual_spellings(
            part.label_text for parts in found.values() for part in parts if part.label_text
        )
        return {
            trial: [self._link(part, spellings) for part in parts] for trial, parts in found.items()
        }

    def _link(self, presentation: Presentation, spellings: dict[str, str]) -> Link:
        self._infer_text_and_item(presentation, spellings)
        screens = [
            {"start": start, "end": end, "page": page}
            for page, screen in enumerate(presentation.screens)
            for start, end in screen.spans
        ]
        return Link(
            presentation.trial["trial"],
            presentation.item,
            self._layout(presentation),
            self._task(presentation),
            screens,
            self._words_of_rows(presentation),
            presentation,
        )

    def _infer_text_and_item(self, presentation: Presentation, spellings: dict[str, str]) -> None:
        """Make whichever of the two the user did not give."""
        question = presentation.trial[QUESTION]
        if presentation.label_text:
            string = spellings[presentation.label_text]
            presentation.text = text_id(string)
            self._strings.setdefault(presentation.text, string)
            if string in self._finder.table_words:
                self._words.setdefault(presentation.text, self._finder.table_words[string])
        elif presentation.text and not presentation.item and not question:
            presentation.add_problem(
                "showed a text that has several questions, and the recording does not say which "
                "question was asked"
            )

        text = presentation.text
        if not text:
            return
        if text not in self._words:
            self._words[text] = split_words(self._strings[text])
        if not presentation.item:
            content_id = text_id(f"{text}\n{question}") if question else text
            item = presentation.item = INFERRED_ITEM + content_id.removeprefix("text-")
            self._inferred_items.setdefault(
                item, {"item": item, "text": text, "question": question}
            )
            self._stimuli_of_item[item].add(presentation.trial["stimulus"] or presentation.found_by)

    def _task(self, presentation: Presentation) -> str | None:
        """A question that came only after the text did not guide its reading."""
        trial = presentation.trial
        if not presentation.item:
            return PAUSE if trial["task"] == PAUSE else None
        if trial[QUESTION_FIRST] is False:
            return NORMAL_READING
        implied = INFORMATION_SEEKING if trial[QUESTION] else NORMAL_READING
        return self._tasks.get(presentation.item, implied)

    def _words_of_rows(self, presentation: Presentation) -> dict[int, int] | None:
        """The word of each labelled row in a table of words. Rows in an answer are a rationale."""
        text, labels = presentation.text, presentation.labels
        if not any(labels.values()):
            return None
        if not text:
            return {}
        key, words = (text, *labels.items()), self._words[text]
        if key not in self._alignments:
            self._alignments[key] = word_rows.words_of_areas(labels, self._strings[text], words)
        word_of = self._alignments[key]
        if any(label for area, label in labels.items() if area not in word_of):
            presentation.add_problem(
                "had rows that do not match exactly one word of the text",
                "Those rows count for no word.",
            )
        answer = self._answers.get(presentation.trial["trial"])
        if answer and presentation.item in self._inferred_items:
            marked = [word_of[area] for area in answer if area in word_of]
            self._inferred_items[presentation.item]["rationale"] = marked_spans(marked, words)
        return word_of

    def _layout(self, presentation: Presentation) -> str | None:
        """The name of its layout. Presentations with the same text and boxes share one."""
        text = presentation.text
        pages = [screen.boxes for screen in presentation.screens]
        if not any(pages):
            has_positions = presentation.trial["trial"] not in self._trials_without_positions
            if text and has_positions and not presentation.labels:
                presentation.add_problem(
                    "had a text but no word boxes", f"Pass the boxes with {spell('boxes')}."
                )
            return None
        content: list[object] = [text]
        for boxes in pages:
            content.append([(box.label, box.x, box.y, box.width, box.height) for box in boxes])
        layout = PLACED_ON_TEXT + hashlib.sha256(repr(content).encode()).hexdigest()[:10]
        while self._text_of_layout.get(layout, text) != text:  # A user has changed its text.
            layout += "+"
        if layout not in self.layouts:
            self.layouts[layout] = self._box_rows(presentation, layout)
        if text and all(box["word"] is None for box in self.layouts[layout]):
            presentation.add_problem(
                "had word boxes that do not match the words of the text",
                "Check that the boxes and the text belong together.",
            )
        return layout

    def _box_rows(self, presentation: Presentation, layout: str) -> Rows:
        text = presentation.text
        place = place_on_part_of_text if presentation.is_paged else place_on_text
        rows = []
        for page, screen in enumerate(presentation.screens):
            boxes = screen.boxes
            if text:
                boxes = place(boxes, self._strings[text], self._words[text])
            columns: dict[str, object] = {"layout": layout}
            if len(presentation.screens) > 1:
                columns["page"] = page
            for box in boxes:
                row = box._asdict()
                rows.append({AREA: row.pop("area"), **row, **columns})
        return rows

    def inferred_items(self) -> Rows:
        """Imported explanations can name an item by its stimulus, if the two are one to one."""
        items_per_stimulus = Counter(
            stimulus for stimuli in self._stimuli_of_item.values() for stimulus in stimuli
        )
        rows = []
        for item, row in self._inferred_items.items():
            stimulus, *others = self._stimuli_of_item[item]
            is_one_to_one = not others and items_per_stimulus[stimulus] == 1
            rows.append(row | {"source_id": stimulus if is_one_to_one else None})
        return rows

    def with_texts_of(
        self, items: pl.DataFrame, texts: pl.DataFrame, words: pl.DataFrame
    ) -> Tables:
        """The texts and words, with those that the items need. Inferred ones get their language."""
        needed = items["text"].unique(maintain_order=True)
        new = [
            {"text": text, "string": self._strings[text], "language": self._language}
            for text in needed.filter(~needed.is_in(texts["text"].implode()))
        ]
        unknown = texts.filter(pl.lit(self._language != UNKNOWN), language=UNKNOWN)
        languages = {text: {"language": self._language} for text in unknown["text"]}
        texts = with_rows("texts", with_cells("texts", texts, "text", languages), new)
        unsplit = texts.join(words, on="text", how="anti", maintain_order="left")
        spans = [
            {"text": text, "word": word, "start": start, "end": end}
            for text, string in unsplit["text", "string"].rows()
            for word, (start, end) in enumerate(self._words.get(text) or split_words(string))
        ]
        return {"texts": texts, "words": with_rows("words", words, spans)}

    def report(self, links: list[Link], receipt: Receipt) -> None:
        """Say how these links were found, and what went wrong, with one note for each kind."""
        names: dict[tuple[str, str], list[str]] = defaultdict(list)
        for link in links:
            for problem in link.presentation.problems:
                names[problem].append(link.presentation.name)
        for (what, advice), trials in names.items():
            note = f"{count(len(trials), 'trial')} {what} ({some(dict.fromkeys(trials))})."
            receipt.notes.append(f"{note} {advice}".strip())
        ways = Counter(link.presentation.how for link in links if link.presentation.how)
        receipt.lines += [f"Trials that {how}: {number:,}." for how, number in ways.items()]
        layouts = self._finder.layouts
        if layouts.saw_picture or self._tables["trials"].is_empty():
            receipt.used.update(["picture_width", "boxes_on_screen"])
        is_all = self._trials.height == self._tables["trials"].height
        if links and is_all and (unused := layouts.unused_stimuli()):
            receipt.notes.append(
                "Some word boxes were not used, because no trial showed their stimulus "
                f"({some(unused)})."
            )
