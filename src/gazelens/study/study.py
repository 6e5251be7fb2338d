"""The study: texts, tasks on them, readers and their gaze."""

import copy
from collections.abc import Sequence
from html import escape
from pathlib import Path
from typing import Any

import polars as pl

from gazelens.errors import GazelensError, count
from gazelens.files import PathLike
from gazelens.study import checks, storage
from gazelens.study.schema import SPANS, TABLES, conform
from gazelens.study.words import locate_answer, split_words


class Study:
    """Texts, tasks on them, readers and their gaze, as checked Polars tables.

    Each table may be given as anything that `polars.DataFrame` accepts; `docs/studies.md` lists
    the columns. A table that is not given is empty. Texts without rows in `words` are split into
    words, and an item with an answer and no rationale gets the answer's place in its text.

    >>> study = Study(
    ...     "tiny",
    ...     texts=[{"text": "t", "string": "Bees dance to give directions.", "language": "en"}],
    ...     items=[{"item": "q", "text": "t", "question": "What do bees do?", "answer": "dance"}],
    ... )
    >>> study.items["rationale"].to_list()
    [[{'start': 5, 'end': 10}]]
    """

    texts: pl.DataFrame
    words: pl.DataFrame
    items: pl.DataFrame
    readers: pl.DataFrame
    trials: pl.DataFrame
    boxes: pl.DataFrame
    samples: pl.DataFrame
    fixations: pl.DataFrame
    screens: pl.DataFrame
    measures: pl.DataFrame

    def __init__(
        self,
        name: str,
        *,
        texts: Any = None,
        words: Any = None,
        items: Any = None,
        readers: Any = None,
        trials: Any = None,
        boxes: Any = None,
        samples: Any = None,
        fixations: Any = None,
        screens: Any = None,
        measures: Any = None,
        licence: str = "",
        citation: str = "",
        simulated: bool = False,
        notes: Sequence[str] = (),
    ) -> None:
        self.name = name
        self.licence = licence
        self.citation = citation
        self.simulated = simulated
        self.notes = list(notes)

        given = (texts, words, items, readers, trials, boxes, samples, fixations, screens, measures)
        tables = {name: conform(name, table) for name, table in zip(TABLES, given, strict=True)}
        checks.check_ids(tables)
        tables |= _completed(tables)
        checks.check_positions(tables)
        vars(self).update(tables)

    @property
    def languages(self) -> list[str]:
        return self.texts["language"].unique().sort().to_list()

    def save(self, folder: PathLike) -> None:
        """Write the study to a new or empty folder, from which `gazelens.load` reads it."""
        storage.write_folder(Path(folder), *parts_of(self))

    def __repr__(self) -> str:
        return f"<Study {self}>"

    def __str__(self) -> str:
        return f"{self.name}: {self._summary()}"

    def _summary(self) -> str:
        sizes = [
            count(getattr(self, name).height, name.removesuffix("s"))
            for name in ("texts", "items", "readers", "trials", "samples", "fixations")
            if getattr(self, name).height
        ]
        if self.measures.height:
            sizes.append(f"measures of {count(self.measures.height, 'word')}")
        simulated = "; simulated gaze" if self.simulated else ""
        return f"{', '.join(sizes)} ({', '.join(self.languages) or 'no texts'}){simulated}"

    def _repr_html_(self) -> str:
        first = self.items.head(5).join(self.texts, on="text", maintain_order="left")
        rows = "".join(
            "<tr>"
            + "".join(f'<td dir="auto" style="text-align:start">{escape(c)}</td>' for c in row)
            + "</tr>"
            for row in first.select(
                "item",
                pl.coalesce("question", pl.lit("")),
                pl.coalesce("answer", "label", pl.lit("")),
                pl.col("string").str.replace(r"(?s)^(.{120}).+", "${1}…"),
            ).iter_rows()
        )
        return (
            f"<p><b>{escape(self.name)}</b>: {escape(self._summary())}</p><table><tr><th>item</th>"
            f"<th>question</th><th>answer or label</th><th>text</th></tr>{rows}</table>"
            f"<p><small>{escape(self.citation)} {escape(self.licence)}</small></p>"
        )


def parts_of(study: Study) -> tuple[dict[str, Any], dict[str, pl.DataFrame]]:
    """A study's description and its tables. Together they are the arguments that make it."""
    description = {key: getattr(study, key) for key in storage.DESCRIPTION}
    return description, {name: getattr(study, name) for name in TABLES}


def open_study(folder: Path) -> Study:
    arguments = storage.read_folder(folder)
    try:
        return Study(**arguments)
    except GazelensError as error:
        raise GazelensError(f"{folder}: {error}") from error


def restrict(
    study: Study, *, items: pl.Series | None = None, trials: pl.Series | None = None
) -> Study:
    """The part of a study that belongs to some items and trials. It needs no second check."""
    part = copy.copy(study)

    def keep(table: str, column: str, values: pl.Series) -> None:
        kept = getattr(part, table).filter(pl.col(column).is_in(values.implode()))
        setattr(part, table, kept)

    if items is not None:
        keep("items", "item", items)
        keep("trials", "item", items)
        keep("texts", "text", part.items["text"])
        keep("words", "text", part.items["text"])
    if trials is not None:
        keep("trials", "trial", trials)
    if part.trials.height < study.trials.height:
        keep("readers", "reader", part.trials["reader"])
        keep("boxes", "layout", part.trials["layout"])
        for table in ("samples", "fixations", "screens", "measures"):
            keep(table, "trial", part.trials["trial"])
    return part


def _completed(tables: checks.Tables) -> checks.Tables:
    """Fill in what follows from the rest, and put the rows of a text or trial together."""
    texts, items = tables["texts"], tables["items"]
    unsplit = texts.join(tables["words"], on="text", how="anti", maintain_order="left")
    split = [
        (text, word, *span)
        for text, string in unsplit.select("text", "string").iter_rows()
        for word, span in enumerate(split_words(string))
    ]
    words = pl.DataFrame(split, TABLES["words"].columns, orient="row")

    strings = dict(texts.select("text", "string").iter_rows())
    rationales = []
    for text, answer, rationale in items.select("text", "answer", "rationale").iter_rows():
        span = locate_answer(strings[text], answer) if answer and rationale is None else None
        rationales.append([{"start": span[0], "end": span[1]}] if span else rationale)

    return {
        "texts": texts.with_columns(
            pl.col("paragraph").fill_null(pl.col("text")), pl.col("language").str.to_lowercase()
        ),
        "words": pl.concat([tables["words"], words], how="diagonal").sort(
            "text", maintain_order=True
        ),
        "items": items.with_columns(rationale=pl.Series(rationales, dtype=SPANS)),
        "readers": tables["readers"].with_columns(pl.col("person").fill_null(pl.col("reader"))),
        "samples": _in_time_order(tables["samples"]),
        "fixations": _in_time_order(tables["fixations"]),
    }


def _in_time_order(gaze: pl.DataFrame) -> pl.DataFrame:
    """Recordings nearly always are, and checking that costs far less than sorting."""
    rows = rows_of_trials(gaze)
    together = sum(own.stop - own.start for own in rows.values()) == gaze.height
    times = gaze["time"]
    if together and all(times[own].is_sorted() for own in rows.values()):
        return gaze
    return gaze.sort("trial", "time", maintain_order=True)


def rows_of_trials(gaze: pl.DataFrame) -> dict[Any, slice]:
    """Where each trial's rows are. A study keeps them together."""
    sizes, names = gaze["trial"].rle().struct.unnest()
    ends = sizes.cast(pl.Int64).cum_sum()
    return {n: slice(end - size, end) for n, size, end in zip(names, sizes, ends, strict=True)}
