"""Find the word of each fixation, sample or row that identifies its word only by a number."""

from collections.abc import Mapping

import polars as pl

from gazelens.formats.recordings.profile import Profile
from gazelens.formats.recordings.recording import AREA, AREA_LABEL, NUMBER
from gazelens.gaze.reading import on_words
from gazelens.gaze.screens import fixations_shown
from gazelens.importing.checks.word_numbers import (
    Numbering,
    counts_within_parts,
    fitting_numberings,
    numbering_fault,
)
from gazelens.importing.internal import FIRST_WORD
from gazelens.importing.loaded import LoadedFile
from gazelens.study import Study
from gazelens.study.checks import Tables


def with_numbered_words(tables: Tables, by_file: Mapping[LoadedFile, list[str]]) -> Tables:
    """Find how each file counts its words, and set the words of these trials' rows.

    Raises:
        GazelensError: If a file's numbers do not fit its texts, or fit in several ways.
    """
    changed = [trial for trials in by_file.values() for trial in trials]
    sizes = tables["words"].group_by("text").agg(size=pl.len().cast(pl.Int64))
    trials = (
        tables["trials"]
        .filter(pl.col("trial").is_in(changed))
        .select("trial", "item", "layout", first=FIRST_WORD)
        .join(tables["items"]["item", "text"], on="item")
        .join(sizes, on="text")
    )
    numbered = dict(tables)
    has_pointers = NUMBER in tables["samples"].columns
    for name in ("fixations", "measures", *(["samples"] if has_pointers else [])):
        rows = _numbered_rows(tables, name, trials)
        if rows.is_empty():
            continue
        is_in_box = pl.col("is_area") & pl.col("layout").is_not_null() & (name == "fixations")
        words = [_by_boxes(rows.filter(is_in_box, ~pl.col("has_position")), tables["boxes"])]
        words += _by_numbering(rows.filter(~is_in_box), by_file, _word_strings(tables))
        found = pl.concat(words)
        word = tables[name]["word"].clone().scatter(rows["row"], None)
        numbered[name] = tables[name].with_columns(word.scatter(found["row"], found["word"]))
    return numbered


def _numbered_rows(tables: Tables, name: str, trials: pl.DataFrame) -> pl.DataFrame:
    """The rows that only a number ties to a word, as `fitting_numberings` takes them."""
    rows = tables[name].with_row_index("row")
    rows = rows.join(trials, on="trial", how="semi", maintain_order="left")
    if name == "samples":
        label = pl.col(AREA_LABEL) if AREA_LABEL in rows.columns else pl.lit(None, pl.String)
        rows = rows.with_columns(pl.lit(None, pl.Int64).alias(AREA), label=label)
    has_numbers = (pl.count(NUMBER) > 0).over("trial")
    rows = rows.with_columns(
        number=pl.when(has_numbers).then(NUMBER).otherwise(AREA), is_area=~has_numbers
    )
    if name != "fixations":
        rows = rows.filter((pl.count("label") == 0).over("trial"))
        rows = rows.with_columns(has_position=False, looked_at=pl.lit(None, pl.Int64))
    else:
        rows = rows.with_columns(label=AREA_LABEL, has_position=(pl.count("x") > 0).over("trial"))
        looked_at = _looked_at(tables, rows.drop_nulls(NUMBER))
        rows = rows.join(looked_at, on="row", how="left", maintain_order="left")
    columns = ("row", "trial", "number", "is_area", "label", "has_position", "looked_at")
    return rows.select(columns).drop_nulls("number").join(trials, on="trial", maintain_order="left")


def _looked_at(tables: Tables, fixations: pl.DataFrame) -> pl.DataFrame:
    """The word in whose box each fixation lies."""
    study = Study("boxes")
    study.trials, study.boxes = tables["trials"], tables["boxes"]
    points = fixations.select(
        "trial", "time", "duration", "x", "y", place="row", word=pl.lit(None, pl.Int64)
    )
    placed = on_words(study, fixations_shown(points, tables["screens"]))
    return placed.select(row="place", looked_at="word").unique("row")


def _word_strings(tables: Tables) -> dict[str, list[str]]:
    """Each text's words as they are written, in the order of the texts."""
    string = pl.col("string").str.slice("start", pl.col("end") - pl.col("start"))
    texts = tables["texts"]["text", "string"]
    words = texts.join(tables["words"], on="text", maintain_order="left_right")
    by_text = words.select("text", string).group_by("text", maintain_order=True)
    return dict(by_text.agg("string").rows())


def _by_numbering(
    rows: pl.DataFrame, by_file: Mapping[LoadedFile, list[str]], strings: dict[str, list[str]]
) -> list[pl.DataFrame]:
    """If a file's numbers fit in two ways, it is taken to count as the import's other files do."""
    parts = {file: rows.filter(pl.col("trial").is_in(trials)) for file, trials in by_file.items()}
    fitting = {
        file: fitting_numberings(part, strings) for file, part in parts.items() if part.height
    }
    settled = {numberings[0].name for numberings in fitting.values() if len(numberings) == 1}
    words = []
    for file, numberings in fitting.items():
        part = parts[file]
        is_checked = "positions" not in file.stated.skip_checks
        if is_checked and (fault := counts_within_parts(file, part)):
            raise file.refusal(fault)
        if len(numberings) > 1:
            usual = settled if len(settled) == 1 else {"from 1"} if part["is_area"].all() else set()
            numberings = [n for n in numberings if n.name in usual] or numberings
        if len(numberings) == 1:
            words.append(part.select("row", word=numberings[0].words()))
            _note_numbering(file, numberings[0], int(words[-1]["word"].null_count()))
        elif part["looked_at"].count() > part.height / 2:
            file.receipt.repaired.append(
                "The word numbers do not fit the texts, so the fixations were assigned to words by "
                "their positions instead."
            )
        else:
            raise file.refusal(numbering_fault(part, numberings))
    return words


def _note_numbering(file: LoadedFile, numbering: Numbering, outside: int) -> None:
    file.receipt.guess(f"words are numbered {numbering.name}, since that fits the texts")
    file.receipt.drop(outside, "word numbers that are outside their text (the rows are kept)")
    if numbering.name in ("from 0", "from 1"):
        file.profile |= Profile(first_word=0 if numbering.name == "from 0" else 1)


def _by_boxes(rows: pl.DataFrame, boxes: pl.DataFrame) -> pl.DataFrame:
    """For each area, the word of its first box."""
    area = pl.when(pl.count(AREA) > 0).then(AREA).otherwise(pl.int_range(1, pl.len() + 1))
    areas = boxes.select("layout", "word", box_label="label", area=area.over("layout"))
    areas = areas.unique(["layout", "area"], keep="first")
    used = areas.join(rows, on="layout", how="semi")

    def placed(shift: int) -> pl.DataFrame:
        shifted = rows.with_columns(area=pl.col("number") - shift)
        return shifted.join(areas, on=["layout", "area"], how="left")

    # The boxes and the fixations may count from different numbers. The labels decide, or else a 0.
    shift = int((used["area"] == 0).any()) - int((rows["number"] == 0).any())
    if rows["label"].count():
        is_same = pl.col("label").str.strip_chars() == pl.col("box_label")
        shift = max((shift, 0, 1, -1), key=lambda shift: placed(shift).select(is_same.sum()).item())
    return placed(shift).select("row", "word")
