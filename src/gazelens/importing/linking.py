"""Give imported trials their item, their screens and their word boxes.

This is done anew for all of them on each import, so texts and boxes may come at any time.
"""

import hashlib
from collections import Counter, defaultdict
from typing import Any

import polars as pl

from gazelens.errors import some
from gazelens.formats.items import tasks_of, text_id
from gazelens.formats.squad import Rows
from gazelens.importing import spelling, word_rows
from gazelens.importing.layouts import (
    FROM_RECORDING,
    PLACED_ON_TEXT,
    Layouts,
    place_on_part_of_text,
    place_on_text,
)
from gazelens.importing.matching import Catalogue
from gazelens.importing.presentations import Presentation, Problems, TextFinder
from gazelens.importing.screens import TrialCut, split_trials
from gazelens.study.checks import Tables
from gazelens.study.languages import UNKNOWN
from gazelens.study.schema import NORMAL_READING, PAUSE, conform
from gazelens.study.words import Span, split_words

INFERRED_ITEM = "shown-"
"""How the ids begin of items that the user did not give, and that were inferred from trials."""

_AREA_WORDS = pl.Schema(
    {"trial": pl.String(), "area": pl.List(pl.Int64), "area_word": pl.List(pl.Int64)}
)
_LINKS = {"row": pl.Int64} | dict.fromkeys(["trial", "item", "layout", "task"], pl.String)


class Linker:
    """Links a study's imported trials, which are those that have a `name`, to what they showed."""

    def __init__(self, tables: Tables, language: str) -> None:
        self._tables = tables
        self._language = language
        trials, items = tables["trials"], tables["items"]
        is_imported = pl.col("name").is_not_null() if "name" in trials.columns else pl.lit(False)
        self._imported_trials = trials.filter(is_imported)
        self._other_trials = trials.filter(~is_imported)

        # What an earlier import inferred is dropped, and inferred anew.
        inferred = items.filter(pl.col("item").str.starts_with(INFERRED_ITEM))
        self._items = items.join(inferred, on="item", how="anti", maintain_order="left")
        inferred_texts = inferred.join(self._items, on="text", how="anti")
        self._texts = tables["texts"].join(
            inferred_texts, on="text", how="anti", maintain_order="left"
        )

        self._catalogue = Catalogue(self._texts, self._items)
        self._strings = dict(self._catalogue.strings)
        self._words: dict[str, list[Span]] = defaultdict(list)
        for text, start, end in tables["words"]["text", "start", "end"].iter_rows():
            self._words[text].append((start, end))
        self._problems = Problems()
        self.finder = TextFinder(self._catalogue, Layouts(tables), self._problems)
        without_position = tables["fixations"].filter(pl.col("x").is_null())
        self._trials_without_positions = set(without_position["trial"].unique())
        self._inferred_items: dict[str, dict[str, Any]] = {}
        self._stimuli_of_item: dict[str, set[str | None]] = defaultdict(set)
        self._placed_boxes: dict[str, Rows] = {}

    def link(self) -> tuple[Tables, list[str]]:
        """The tables, and notes on what could not be linked."""
        presentations = self._presentations()
        spellings = spelling.usual_spellings(
            presentation.label_text for presentation in presentations if presentation.label_text
        )
        for presentation in presentations:
            self._infer_text_and_item(presentation, spellings)
        measures = self._measures_with_words(presentations)
        layouts = [self._layout(presentation) for presentation in presentations]
        tables = self._tables | self._text_tables() | {"measures": measures}
        tables = self._with_trials(tables, presentations, layouts)

        notes = self._problems.notes()
        if self._imported_trials.height and (unused := self.finder.layouts.unused_stimuli()):
            notes.append(f"No trial has shown a stimulus that some boxes name ({some(unused)}).")
        return tables, notes

    def _presentations(self) -> list[Presentation]:
        person_of = dict(self._tables["readers"]["reader", "person"].rows())
        labels_of = word_rows.labels_of_trials(self._tables)
        presentations = []
        for trial in self._imported_trials.iter_rows(named=True):
            labels = labels_of.get(trial["trial"], {})
            presentations += self.finder.presentations(trial, person_of[trial["reader"]], labels)
        return presentations

    def _infer_text_and_item(self, presentation: Presentation, spellings: dict[str, str]) -> None:
        """Make whichever of the two the user did not give."""
        question = presentation.trial.get("question")
        if presentation.label_text:
            string = spellings[presentation.label_text]
            presentation.text = text_id(string)
            self._strings[presentation.text] = string
            if string in self.finder.table_words:
                self._words.setdefault(presentation.text, self.finder.table_words[string])
        elif presentation.text and not presentation.item and not question:
            problem = "showed a text that has several questions, and named none"
            self._problems.add(presentation, problem)

        text = presentation.text
        if not text:
            return
        if text not in self._words:
            self._words[text] = split_words(self._strings[text])
        if not presentation.item:
            content_id = text_id(f"{text}\n{question}") if question else text
            item = INFERRED_ITEM + content_id.removeprefix("text-")
            presentation.item = item
            self._inferred_items.setdefault(
                item, {"item": item, "text": text, "question": question}
            )
            self._stimuli_of_item[item].add(presentation.trial["stimulus"])

    def _measures_with_words(self, presentations: list[Presentation]) -> pl.DataFrame:
        """Give each row of a table of words its word. Rows `in_answer` make an item's rationale."""
        measures = self._tables["measures"]
        if "area" not in measures.columns:
            return measures
        answer_areas = {}
        if "in_answer" in measures.columns:
            answer_areas = dict(measures.filter("in_answer").group_by("trial").agg("area").rows())

        rows = []
        alignments: dict[object, dict[int, int]] = {}
        for presentation in presentations:
            text, labels = presentation.text, presentation.labels
            if not (labels and text):
                continue
            trial, words = presentation.trial["trial"], self._words[text]
            key = (text, *labels.items())
            if key not in alignments:
                alignments[key] = word_rows.words_of_areas(labels, self._strings[text], words)
            word_of = alignments[key]
            rows.append((trial, list(word_of), list(word_of.values())))
            if not word_of or any(label for area, label in labels.items() if area not in word_of):
                problem = "had rows that are not one word of the text, and do not count"
                self._problems.add(presentation, problem)
            if presentation.item in self._inferred_items and trial in answer_areas:
                answer = [word_of[area] for area in answer_areas[trial] if area in word_of]
                rationale = word_rows.marked_spans(answer, words)
                self._inferred_items[presentation.item]["rationale"] = rationale

        area_words = pl.DataFrame(rows, _AREA_WORDS, orient="row").explode("area", "area_word")
        measures = measures.join(
            area_words, on=["trial", "area"], how="left", maintain_order="left"
        )
        word = pl.when(pl.col("area").is_null()).then("word").otherwise("area_word")
        return measures.with_columns(word=word).drop("area_word")

    def _layout(self, presentation: Presentation) -> str | None:
        """The name of its layout. Presentations with the same text and boxes share one."""
        text = presentation.text
        pages = [screen.boxes for screen in presentation.screens]
        if not any(pages):
            has_positions = presentation.trial["trial"] not in self._trials_without_positions
            if text and has_positions and not presentation.labels:
                self._problems.add(presentation, "had a text and no word boxes")
            return None
        content: list[object] = [text]
        for boxes in pages:
            content.append([(box.label, box.x, box.y, box.width, box.height) for box in boxes])
        layout = PLACED_ON_TEXT + hashlib.sha256(repr(content).encode()).hexdigest()[:10]
        if layout not in self._placed_boxes:
            self._placed_boxes[layout] = self._box_rows(presentation, layout)
        if text and all(box["word"] is None for box in self._placed_boxes[layout]):
            self._problems.add(presentation, "had boxes that do not fit the words of the text")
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
            rows += [box._asdict() | columns for box in boxes]
        return rows

    def _text_tables(self) -> Tables:
        """Texts, words and items, with those that were inferred."""
        stored_language = dict(self._tables["texts"]["text", "language"].rows())
        texts = []
        for text, string in self._strings.items():
            if text in self._catalogue.strings:
                continue
            language = self._language
            if language == UNKNOWN:
                language = stored_language.get(text, UNKNOWN)
            texts.append({"text": text, "string": string, "language": language})
        texts_with_words = set(self._tables["words"]["text"].unique())
        words = [
            {"text": text, "word": word, "start": start, "end": end}
            for text, spans in self._words.items()
            if text not in texts_with_words
            for word, (start, end) in enumerate(spans)
        ]
        kept_words = self._tables["words"].filter(pl.col("text").is_in(list(self._strings)))
        return {
            "texts": _with_rows(self._texts, "texts", texts),
            "words": _with_rows(kept_words, "words", words),
            "items": _with_rows(self._items, "items", self._inferred_item_rows()),
        }

    def _inferred_item_rows(self) -> Rows:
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

    def _with_trials(
        self, tables: Tables, presentations: list[Presentation], layouts: list[str | None]
    ) -> Tables:
        """Make each presentation a trial, with its screens, its boxes and its part of the gaze."""
        tasks = tasks_of(tables["items"])
        recorded = self._imported_trials["trial"].to_list()
        row_of = {trial: row for row, trial in enumerate(recorded)}
        links, screens, cuts = [], [], []
        row = 0
        for presentation, layout in zip(presentations, layouts, strict=True):
            trial = presentation.trial["trial"]
            if trial in row_of:
                row = row_of[trial]
            else:  # A later text of the recorded trial in `row`.
                onset, _ = presentation.screens[0].spans[0]
                cuts.append(TrialCut(recorded[row], onset or 0.0, trial))
            links.append((row, trial, presentation.item, layout, _task(presentation, tasks)))
            screens += [
                {"trial": trial, "start": start, "end": end, "page": page}
                for page, screen in enumerate(presentation.screens)
                for start, end in screen.spans
            ]
        linked = pl.DataFrame(links, _LINKS, orient="row")
        trials = self._imported_trials[linked["row"]].with_columns(linked.drop("row"))
        other_screens = tables["screens"].join(
            self._other_trials, on="trial", how="semi", maintain_order="left"
        )
        placed = [box for boxes in self._placed_boxes.values() for box in boxes]
        changed = {
            "trials": pl.concat([self._other_trials, trials]),
            "boxes": _with_rows(_boxes_to_keep(tables["boxes"]), "boxes", placed),
            "screens": _with_rows(other_screens, "screens", screens),
        }
        return split_trials(tables | changed, cuts)


def _task(presentation: Presentation, tasks: dict[str, str]) -> str | None:
    """A question that came only after the text did not guide its reading."""
    if presentation.trial["task"] == PAUSE:
        return PAUSE
    if presentation.trial.get("question_first") is False:
        return NORMAL_READING
    return tasks.get(presentation.item or "")


def _boxes_to_keep(boxes: pl.DataFrame) -> pl.DataFrame:
    """Those that the next import needs beside the placed ones, which are made anew each time.

    A recording's boxes can be recovered from the placed ones, unless it had several screens.
    """
    layout = pl.col("layout")
    has_screens = pl.col("onset").is_not_null() if "onset" in boxes.columns else pl.lit(False)
    return boxes.filter(
        ~layout.str.starts_with(PLACED_ON_TEXT),
        ~layout.str.starts_with(FROM_RECORDING) | has_screens,
    )


def _with_rows(table: pl.DataFrame, name: str, rows: Rows) -> pl.DataFrame:
    added = conform(name, pl.DataFrame(rows, infer_schema_length=None))
    return pl.concat([table, added], how="diagonal_relaxed")
