"""Give imported trials their item, their screens and their word boxes.

This is done anew for all of them on each import, so texts and boxes may come at any time.
"""

import hashlib
from collections import Counter, defaultdict
from typing import Any

import polars as pl

from gazelens.errors import some
from gazelens.formats.items import tasks_of, text_id
from gazelens.importing import spelling, word_rows
from gazelens.importing.layouts import OWN, PAGE, Layouts, on_part_of_text, on_text
from gazelens.importing.matching import Catalogue
from gazelens.importing.presentations import Presentation, Problems, TextFinder
from gazelens.importing.screens import divided
from gazelens.study.checks import Tables
from gazelens.study.languages import UNKNOWN
from gazelens.study.schema import NORMAL_READING, PAUSE, conform
from gazelens.study.words import Span, split_words

SHOWN = "shown-"
"""How the items begin whose texts were spelt by labels."""


class Linker:
    def __init__(self, tables: Tables, language: str) -> None:
        self._tables, self._language = tables, language
        trials, items = tables["trials"], tables["items"]
        imported = pl.col("name").is_not_null() if "name" in trials.columns else pl.lit(False)
        self._trials, self._others = trials.filter(imported), trials.filter(~imported)
        spelt = items.filter(pl.col("item").str.starts_with(SHOWN))
        self._items = items.join(spelt, on="item", how="anti", maintain_order="left")
        only_spelt = spelt.join(self._items, on="text", how="anti")
        self._texts = tables["texts"].join(only_spelt, on="text", how="anti", maintain_order="left")
        self._catalogue = Catalogue(self._texts, self._items)
        self._strings = dict(self._catalogue.strings)
        self._words: dict[str, list[Span]] = defaultdict(list)
        for text, start, end in tables["words"]["text", "start", "end"].iter_rows():
            self._words[text].append((start, end))
        self._problems = Problems()
        self.finder = TextFinder(self._catalogue, Layouts(tables), self._problems)
        self._by_word = set(tables["fixations"].filter(pl.col("x").is_null())["trial"].unique())
        self._new_items: dict[str, dict[str, Any]] = {}
        self._placed: dict[str, list[dict[str, Any]]] = {}

    def link(self) -> tuple[Tables, list[str]]:
        """The tables, and notes on what could not be linked."""
        people = dict(self._tables["readers"]["reader", "person"].rows())
        labels = word_rows.labels_of_trials(self._tables)
        showings = [
            showing
            for trial in self._trials.iter_rows(named=True)
            for showing in self.finder.showings(
                trial, people[trial["reader"]], labels.get(trial["trial"], {})
            )
        ]
        spellings = spelling.usual_spellings(showing.spelt for showing in showings if showing.spelt)
        for showing in showings:
            self._make_item(showing, spellings)
        measures = self._measures(showings)
        layouts = [self._layout(showing) for showing in showings]
        tables = self._tables | self._catalogued() | {"measures": measures}
        tables |= self._with_trials(tables, showings, layouts)

        notes = self._problems.notes()
        if self._trials.height and (unused := self.finder.layouts.unused()):
            notes.append(f"No trial has shown a stimulus that some boxes name ({some(unused)}).")
        return tables, notes

    def _make_item(self, showing: Presentation, spellings: dict[str, str]) -> None:
        question = showing.trial.get("question")
        if showing.spelt:
            string = spellings[showing.spelt]
            showing.text = text_id(string)
            self._strings[showing.text] = string
            if string in self.finder.given_words:
                self._words.setdefault(showing.text, self.finder.given_words[string])
        elif showing.text and not showing.item and not question:
            self._problems.add(showing, "showed a text that has several questions, and named none")
        if showing.text and showing.text not in self._words:
            self._words[showing.text] = split_words(self._strings[showing.text])
        if showing.text and not showing.item:
            content = text_id(f"{showing.text}\n{question}") if question else showing.text
            showing.item = SHOWN + content.removeprefix("text-")
            item = {"item": showing.item, "text": showing.text, "question": question}
            known = self._new_items.setdefault(showing.item, item | {"names": set()})
            known["names"].add(showing.trial["stimulus"])

    def _measures(self, showings: list[Presentation]) -> pl.DataFrame:
        """The rows of tables of words, each with its word. Their marks make an item's rationale."""
        measures, rows = self._tables["measures"], []
        if "area" not in measures.columns:
            return measures
        marks = (
            measures.filter("in_answer") if "in_answer" in measures.columns else measures.clear()
        )
        marked = dict(marks.group_by("trial").agg("area").iter_rows())
        placed: dict[object, dict[int, int]] = {}
        for showing in showings:
            if not (showing.labels and showing.text):
                continue
            trial, words = showing.trial["trial"], self._words[showing.text]
            if (key := (showing.text, *showing.labels.items())) not in placed:
                placed[key] = word_rows.words_of_areas(
                    showing.labels, self._strings[showing.text], words
                )
            word_of = placed[key]
            rows.append((trial, list(word_of), list(word_of.values())))
            if any(
                label or not word_of
                for area, label in showing.labels.items()
                if area not in word_of
            ):
                self._problems.add(
                    showing, "had rows that are not one word of the text, and do not count"
                )
            if showing.item in self._new_items and trial in marked:
                answer = [word_of[area] for area in marked[trial] if area in word_of]
                self._new_items[showing.item]["rationale"] = word_rows.marked_spans(answer, words)
        schema = pl.Schema(
            {"trial": pl.String} | dict.fromkeys(["area", "placed"], pl.List(pl.Int64))
        )
        found = pl.DataFrame(rows, schema, orient="row").explode("area", "placed")
        measures = measures.join(found, on=["trial", "area"], how="left", maintain_order="left")
        word = pl.when(pl.col("area").is_null()).then("word").otherwise("placed")
        return measures.with_columns(word=word).drop("placed")

    def _layout(self, showing: Presentation) -> str | None:
        text, pages = showing.text, [screen.boxes for screen in showing.screens]
        if not any(pages):
            if text and not showing.labels and showing.trial["trial"] not in self._by_word:
                self._problems.add(showing, "had a text and no word boxes")
            return None
        content = [text, *([box[:5] for box in boxes] for boxes in pages)]
        layout = PAGE + hashlib.sha256(repr(content).encode()).hexdigest()[:10]
        if layout not in self._placed:
            place = on_part_of_text if showing.of_several else on_text
            if text:
                pages = [place(boxes, self._strings[text], self._words[text]) for boxes in pages]
            self._placed[layout] = [
                box._asdict() | {"layout": layout} | ({"page": page} if len(pages) > 1 else {})
                for page, boxes in enumerate(pages)
                for box in boxes
            ]
        if text and all(box["word"] is None for box in self._placed[layout]):
            self._problems.add(showing, "had boxes that do not fit the words of the text")
        return layout

    def _catalogued(self) -> Tables:
        """Texts, words and items, with those that labels spelt."""
        earlier = dict(self._tables["texts"]["text", "language"].rows())
        texts = []
        for text in [text for text in self._strings if text not in self._catalogue.strings]:
            language = earlier.get(text, UNKNOWN) if self._language == UNKNOWN else self._language
            texts.append({"text": text, "string": self._strings[text], "language": language})
        # Explanations from elsewhere name an item by its stimulus, if that is its alone.
        named = Counter(name for item in self._new_items.values() for name in item["names"])
        for item in self._new_items.values():
            name, *others = item.pop("names")
            item["source_id"] = name if not others and named[name] == 1 else None
        stored = set(self._tables["words"]["text"].unique())
        words = [
            {"text": text, "word": word, "start": start, "end": end}
            for text, spans in self._words.items()
            if text not in stored
            for word, (start, end) in enumerate(spans)
        ]
        kept = self._tables["words"].filter(pl.col("text").is_in(list(self._strings)))
        return {
            "texts": _with(self._texts, "texts", texts),
            "words": _with(kept, "words", words),
            "items": _with(self._items, "items", list(self._new_items.values())),
        }

    def _with_trials(
        self, tables: Tables, showings: list[Presentation], layouts: list[str | None]
    ) -> Tables:
        tasks, links, screens, starts = tasks_of(tables["items"]), [], [], []
        recorded = self._trials["trial"].to_list()
        row_of, row = {trial: row for row, trial in enumerate(recorded)}, 0
        for showing, layout in zip(showings, layouts, strict=True):
            trial = showing.trial["trial"]
            row = row_of.get(trial, row)
            if trial not in row_of:
                starts.append((recorded[row], showing.screens[0].spans[0][0] or 0.0, trial))
            links.append((row, trial, showing.item, layout, _task(showing, tasks)))
            screens += [
                {"trial": trial, "start": start, "end": end, "page": page}
                for page, screen in enumerate(showing.screens)
                for start, end in screen.spans
            ]
        schema = {"row": pl.Int64} | dict.fromkeys(["trial", "item", "layout", "task"], pl.String)
        linked = pl.DataFrame(links, schema, orient="row")
        trials = self._trials[linked["row"]].with_columns(linked.drop("row"))
        others = tables["screens"].join(self._others, on="trial", how="semi", maintain_order="left")
        found = {
            "trials": pl.concat([self._others, trials]),
            "boxes": _with(
                _lasting(tables["boxes"]),
                "boxes",
                [box for own in self._placed.values() for box in own],
            ),
            "screens": _with(others, "screens", screens),
        }
        return divided(tables | found, starts)


def _task(showing: Presentation, tasks: dict[str, str]) -> str | None:
    """A question that came only after the text did not guide its reading."""
    if showing.trial["task"] == PAUSE:
        return PAUSE
    if showing.trial.get("question_first") is False:
        return NORMAL_READING
    return tasks.get(showing.item or "")


def _lasting(boxes: pl.DataFrame) -> pl.DataFrame:
    """A trial's own boxes can be had back from the placed ones, unless it had several screens."""
    layout = pl.col("layout")
    several = pl.col("onset").is_not_null() if "onset" in boxes.columns else pl.lit(False)
    return boxes.filter(~layout.str.starts_with(PAGE), ~layout.str.starts_with(OWN) | several)


def _with(table: pl.DataFrame, name: str, rows: list[dict[str, Any]]) -> pl.DataFrame:
    added = conform(name, pl.DataFrame(rows, infer_schema_length=None))
    return pl.concat([table, added], how="diagonal_relaxed")
