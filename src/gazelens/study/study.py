"""The study: texts, tasks on them, readers and their gaze."""

import copy
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import polars as pl

from gazelens.errors import GazelensError, count
from gazelens.files import PathLike, listed
from gazelens.options import Device, Flag, Languages, Names, Overwrite, with_options
from gazelens.study import checks, storage
from gazelens.study.languages import UNKNOWN
from gazelens.study.marks import agreed_cells, marks_of_readers
from gazelens.study.notebook import summary_html
from gazelens.study.points import in_time_order
from gazelens.study.receipt import ImportReceipt
from gazelens.study.schema import SPANS, TABLES, conform
from gazelens.study.selection import (
    ReaderFilters,
    TrialSelection,
    matching_languages,
    matching_values,
)
from gazelens.study.trackers import Trackers, tracker_kinds
from gazelens.study.words import locate_answer, split_words

UNNAMED = "recordings"
"""The name of a study that was imported without a folder to name it after."""


class Study:
    """A reading study: its texts, the tasks on them, its readers and their gaze, as Polars tables.

    You usually get a study from `gazelens.load` or `gazelens.import_recordings`. To build one
    yourself, pass each table as anything that `polars.DataFrame` accepts, and it will be checked.
    Every argument becomes an attribute with the same name. A table that you leave out is empty, an
    optional column that you leave out is null, and any extra columns are kept. Times are in
    milliseconds, and positions are in pixels from the top left.

    Args:
        name: The name of the study in reports.
        texts: A row for each text, with `text` (its id), `string` and `language`. The optional
            `paragraph` is an id that a text shares with its translations and repeats.
        words: A row for each word, with `text`, `word` (its number, from 0), and its `start` and
            `end` in characters. Texts that have no rows here are split into words for you.
        items: A row for each item, which is a text with its task, with `item` (its id) and `text`.
            Optional columns are `question`, `answer`, `label`, `source_id` (the item's id in its
            original dataset), `pair_start` (the character at which the second text of a pair
            begins) and `rationale` (the evidence for the answer or label, as a list of character
            spans such as `[{"start": 5, "end": 10}]`). If an item has an answer but no rationale,
            the answer's span in the text becomes its rationale.
        readers: A row for each recording session of a participant, with `reader` (its id). Optional
            columns are `person` (shared by one participant's sessions), `cohort` (a group recruited
            or recorded in the same way), `tracker`, `exclusion` (the reason for excluding the
            reader), `sample_rate`, `age`, `glasses`, and the results of the tracker's validation:
            `accuracy` (in percent), `error_degrees`, and `offset_x`, `offset_y` and `spread` (in
            pixels).
        trials: A row for each reading of an item, with `trial` (its id) and `reader`. Optional
            columns are `item`, `layout` (the set of boxes that was shown), `task`, `stimulus` (the
            recording's name for the text), `answer`, `correct`, `duration`, `estimated_times` (true
            if the recording lacked times) and `tracker` (if it differs from the reader's).
        boxes: A row for each word's rectangle on the screen (its interest area), with `layout`,
            `x`, `y`, `width` and `height`. Optional columns are `word` (its number) and `label`
            (what the box shows).
        samples: A row for each gaze sample, with `trial`, `time`, `x` and `y`. In a lost sample,
            `x` and `y` are null. If the tracker is `mouse` or `keyboard`, the optional `word` is
            the number of the word under the pointer.
        fixations: A row for each fixation, with `trial`, `time` (its start) and `duration`.
            Optional columns are `x`, `y` and `word`.
        screens: A row for each period in which a trial's text was visible, with `trial` and
            optionally `start`, `end` and `page`. If a trial has no rows here, its text was visible
            throughout.
        measures: Reading measures that were computed elsewhere, with a row for each word in each
            `trial`. Optional columns are `word`, `label`, `first_fixation`, `gaze_duration`,
            `go_past`, `total_time`, `fixations`, `regressions_in`, `regressions_out` and `skipped`.
            A word whose measures are all null counts as unmeasured, not as skipped.
        marks: A row for each annotator of an item, with `item` and `annotator` (a pseudonym, which
            equals their `person` if they were also a reader). Optional columns are the annotator's
            own `rationale` and `label`. An item that lacks a rationale or a label gets the one that
            its annotators agree on.
        licence: The licence of the data.
        citation: How to cite the data.
        simulated: Whether a program made up the gaze. If so, reports say that it is simulated.
        notes: Remarks about the data, which are saved with the study.

    Attributes:
        receipt: The summary of the import that returned this study, which says what was read from
            each file. It is not saved, so it is None for a study that you loaded or built.

    Raises:
        GazelensError: If a required column or value is missing, an id is repeated or unknown, or a
            position lies outside its text. The message names the table and the row.

    Example:
        >>> study = Study(
        ...     "tiny",
        ...     texts=[{"text": "t", "string": "Bees dance to guide others.", "language": "en"}],
        ...     items=[{"item": "q", "text": "t", "question": "They do what?", "answer": "dance"}],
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
    marks: pl.DataFrame
    receipt: ImportReceipt | None = None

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
        marks: Any = None,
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

        data = (texts, words, items, readers, trials, boxes, samples, fixations, screens, measures)
        given = zip(TABLES, (*data, marks), strict=True)
        tables = {name: conform(name, table) for name, table in given}
        if marks is None:
            tables["marks"] = marks_of_readers(tables["trials"], tables["readers"])
        checks.check_ids(tables)
        tables |= _fill_in_defaults(tables)
        checks.check_positions(tables)
        vars(self).update(tables)

    @property
    def languages(self) -> list[str]:
        """The codes of the texts' languages, sorted."""
        return self.texts["language"].unique().sort().to_list()

    def save(self, folder: PathLike) -> None:
        """Save the study in a folder, from which `gazelens.load` can read it.

        Args:
            folder: A new or empty folder. gazelens writes `study.json` into it, and a Parquet file
                for each table that has rows.

        Raises:
            GazelensError: If the folder is not empty, or cannot be written to.
        """
        storage.write_folder(Path(folder), *parts_of(self))

    @with_options
    def filter(
        self,
        *conditions: pl.Expr,
        language: Languages = None,
        item: Names | pl.Series = None,
        reader: Names | pl.Series = None,
        task: Names = None,
        filters: ReaderFilters,
    ) -> "Study":
        """Select a part of the study, and return it as a new study. This study is not changed.

        Everything that you do not filter on is kept. A filter excludes the readers for whom its
        value is unknown. An item is removed if it loses all of its trials. An item that stays keeps
        the marks of all its annotators.

        Args:
            *conditions: Polars expressions that a trial must satisfy. They may use the columns of
                `trials`, `readers` and `items`, as in `pl.col("age") < 40`.
            item: The ids of the items to keep.
            reader: The ids of the readers to keep.
            task: The reading tasks to keep, such as `normal_reading`.

        Returns:
            A study with the selected items and trials, and only their texts, readers and gaze. Its
                `notes` say which trials were removed, so that reports on it mention them.

        Raises:
            GazelensError: If you name a value that the study does not have, or no trial is left.
        """
        for name, wanted in (("item", item), ("reader", reader)):
            if wanted is not None and not listed(wanted):
                raise GazelensError(f"The list of {name}s to keep is empty.")
        part = self
        codes = matching_languages(self.name, self.languages, language)
        if codes and codes != self.languages:
            texts = self.texts.filter(pl.col("language").is_in(codes))
            part = restrict(part, items=self.items.join(texts, on="text", how="semi")["item"])
        if listed(item):
            items = matching_values(part.items["item"], listed(item))
            part = restrict(part, items=pl.Series(items))
        if not conditions and not listed(reader) and not task and filters == ReaderFilters():
            return part

        selection = TrialSelection(part.trials, part.readers, tracker_kinds(part))
        selection.keep_trackers(filters.tracker)
        for column, wanted in (("reader", reader), ("task", task), ("cohort", filters.cohort)):
            selection.keep_named(column, listed(wanted))
        selection.keep_known(filters)
        for condition in conditions:
            described = part.trials.join(part.readers, on="reader")
            if "tracker" in part.trials.columns:
                described = described.with_columns(pl.coalesce("tracker", "tracker_right"))
            passing = described.join(part.items, on="item", how="left").filter(condition)["trial"]
            selection.keep(pl.col("trial").is_in(passing.implode()), f"not {condition}")
        return _with_only(part, selection)

    @with_options
    def export(
        self,
        out: PathLike,
        *,
        language: Languages = None,
        tracker: Trackers = None,
        surprisal: Annotated[PathLike | None, Flag("MODEL")] = None,
        device: Device = None,
        overwrite: Overwrite = False,
    ) -> dict[str, pl.DataFrame]:
        """Export the study as CSV files for R or a spreadsheet, with a table for mixed models.

        Args:
            out: A folder for all of the tables, which `import_recordings` can read back as the same
                study. If you pass a file name that ends in `.csv`, `.tsv`, `.jsonl` or `.parquet`
                instead, only the table for mixed models is written. That table has a row for each
                reader and word.
            surprisal: Add each word's surprisal under this language model, such as gpt2. Surprisal
                is the negative logarithm of the word's probability, in bits.

        Returns:
            A dictionary from the name of each file that was written to its table.

        Raises:
            GazelensError: If the export would overwrite a file that gazelens did not write, or that
                was changed since.
        """
        from gazelens.importing.exporting import export

        part = self.filter(language=language, tracker=tracker)
        return export(part, Path(out), surprisal, device, overwrite)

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
            sizes.append(f"reading measures of {count(self.measures.height, 'word')}")
        if self.marks.height:
            sizes.append(f"marks of {count(self.marks['annotator'].n_unique(), 'annotator')}")
        simulated = "; simulated gaze" if self.simulated else ""
        languages = ["language unknown" if code == UNKNOWN else code for code in self.languages]
        return f"{', '.join(sizes)} ({', '.join(languages) or 'no texts'}){simulated}"

    def _repr_html_(self) -> str:
        first_items = self.items.head(5).join(self.texts, on="text", maintain_order="left")
        preview = first_items.select(
            "item",
            pl.coalesce("question", pl.lit("")),
            pl.coalesce("answer", "label", pl.lit("")),
            pl.col("string").str.replace(r"(?s)^(.{120}).+", "${1}…"),
        )
        cells = [("item", "question", "answer or label", "text"), *preview.rows()]
        notes = [*self.notes, f"{self.citation} {self.licence}".strip()]
        return summary_html(self.name, [self._summary()], cells, notes)


def _with_only(study: Study, selection: TrialSelection) -> Study:
    """The selected trials, and the items that did not lose all of theirs."""
    trials = selection.trials
    unread = study.trials.join(trials, on="item", how="anti")
    part = restrict(study, trials=trials["trial"])
    items = study.items.join(unread, on="item", how="anti")["item"]
    if len(items) < study.items.height:
        part = restrict(part, items=items)
    steps = selection.steps.filter(pl.col("trials_removed") > 0)["step", "trials_removed"]
    part.notes = study.notes + [
        f"A filter removed {count(removed, 'trial')} from this study: {step}."
        for step, removed in steps.iter_rows()
    ]
    return part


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
        keep("marks", "item", items)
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


def with_all_words(texts: pl.DataFrame, words: pl.DataFrame) -> pl.DataFrame:
    """The table of words, with those of the texts that have none yet."""
    unsplit = texts.join(words, on="text", how="anti", maintain_order="left")
    split = [
        (text, word, *span)
        for text, string in unsplit.select("text", "string").iter_rows()
        for word, span in enumerate(split_words(string))
    ]
    further = pl.DataFrame(split, TABLES["words"].columns, orient="row")
    return pl.concat([words, further], how="diagonal").sort("text", maintain_order=True)


def _fill_in_defaults(tables: checks.Tables) -> checks.Tables:
    """Fill in what follows from the rest, and put the rows of a text or trial together."""
    texts, items = tables["texts"], tables["items"]
    words = with_all_words(texts, tables["words"])
    marks = tables["marks"].with_columns(pl.col("rationale").fill_null([]))
    incomplete = items.filter(pl.any_horizontal(pl.col("rationale", "label").is_null()))
    agreed = agreed_cells(incomplete, words, marks)

    strings = dict(texts.select("text", "string").iter_rows())
    rationales, labels = [], []
    for item, text, answer, rationale, label in items[
        "item", "text", "answer", "rationale", "label"
    ].iter_rows():
        by_annotators = agreed.get(item, {})
        labels.append(by_annotators.get("label") if label is None else label)
        rationale = by_annotators.get("rationale") if rationale is None else rationale
        span = locate_answer(strings[text], answer) if answer and rationale is None else None
        rationales.append([{"start": span[0], "end": span[1]}] if span else rationale)

    return {
        "texts": texts.with_columns(
            pl.col("paragraph").fill_null(pl.col("text")), pl.col("language").str.to_lowercase()
        ),
        "words": words,
        "items": items.with_columns(
            rationale=pl.Series(rationales, dtype=SPANS), label=pl.Series(labels, dtype=pl.String)
        ),
        "marks": marks,
        "readers": tables["readers"].with_columns(pl.col("person").fill_null(pl.col("reader"))),
        "samples": in_time_order(tables["samples"]),
        "fixations": in_time_order(tables["fixations"]),
    }
