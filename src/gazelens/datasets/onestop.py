"""OneStop: English paragraphs from the news, read in a lab with or without their question.

pymovements' definition of the dataset gives the addresses and checksums of its two reports.
"""

import warnings
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from gazelens.datasets.corpus import Corpus, parsing, readers_of, texts_of_labels
from gazelens.datasets.download import archive_folder, fetch_archive, provided
from gazelens.datasets.parsed import parsed_once
from gazelens.errors import GazelensError
from gazelens.files import cache_folder
from gazelens.formats.word_spans import in_word_spans
from gazelens.study import Study
from gazelens.study.schema import (
    CONDITION,
    INFORMATION_SEEKING,
    MEASURES,
    NORMAL_READING,
    without_skipped_first_passes,
)

CITATION = (
    "Berzak, Malmaud, Shubi, Meiri, Lion and Levy (2025). OneStop: a 360-participant English eye "
    "tracking dataset with different reading regimes."
)
SIZE = "5.6 GB"
REPEATED_READING = "repeated_reading"
_WORDS, _FIXATIONS = "ia_Paragraph.csv", "fixations_Paragraph.csv"
_MEASURES = {
    "first_fixation": "IA_FIRST_FIXATION_DURATION",
    "gaze_duration": "IA_FIRST_RUN_DWELL_TIME",
    "go_past": "IA_REGRESSION_PATH_DURATION",
    "total_time": "IA_DWELL_TIME",
    "fixations": "IA_FIXATION_COUNT",
    "regressions_in": "IA_REGRESSION_IN_COUNT",
    "regressions_out": "IA_REGRESSION_OUT_COUNT",
}
_TRIAL = pl.concat_str("participant_id", "TRIAL_INDEX", separator="/")


def load(_languages: Sequence[str]) -> Study:
    reports = _find_reports()
    return parsed_once("onestop", [path for path in reports if path], lambda: _parse(*reports))


def _parse(word_report: Path, fixation_report: Path | None) -> Study:
    with parsing(word_report):
        rows, labels = _assign_words(_read_words(word_report))
    fixations = None
    if fixation_report:
        with parsing(fixation_report):
            fixations = _read_fixations(fixation_report, rows)

    texts, spans = texts_of_labels(labels, ["paragraph"])
    question_number = pl.col("question").rank("dense").over("text")
    trials = rows.unique("trial", keep="first", maintain_order=True)
    trials = trials.with_columns(item=pl.format("{}/q{}", "text", question_number))
    return Study(
        "OneStop",
        texts=texts.with_columns(language=pl.lit("en")),
        words=spans,
        items=_items(trials, rows, spans),
        readers=readers_of(trials, "lab").with_columns(tracker=pl.lit("EyeLink")),
        trials=trials.select("trial", "reader", "item", "task", "correct", f"^{CONDITION}.*$"),
        measures=without_skipped_first_passes(rows.select("trial", "word", "label", *MEASURES)),
        fixations=fixations,
        licence="Gaze CC BY 4.0; texts CC BY-SA 4.0.",
        citation=CITATION,
        notes=[
            "OneStop's reading measures are those that EyeLink Data Viewer computed, except that "
            "a skipped word has no first-pass measures. Practice trials are left out. An item's "
            "answer is the right one of four choices, and is seldom a quotation from the text, so "
            "a model's own answer will seldom match it."
        ],
    )


def _find_reports() -> tuple[Path, Path | None]:
    """The reports of words and of fixations. In `GAZELENS_DATA`, the second may be absent."""
    if word_report := provided(f"onestop/{_WORDS}"):
        return word_report, provided(f"onestop/{_FIXATIONS}")
    if folder := provided("onestop"):
        raise GazelensError(f"The file {_WORDS} is missing from {folder}.")
    fixation_report = _fetch(_FIXATIONS)
    return _fetch(_WORDS), fixation_report


def _fetch(name: str) -> Path:
    import pymovements

    resources = pymovements.DatasetLibrary.get("OneStop").resources
    source = next(resource.source for resource in resources if resource.filename_pattern == name)
    if not archive_folder("onestop", source.md5).is_dir():
        warnings.warn(
            f"OneStop is a download of {SIZE}, and needs more space once it is unpacked. It will "
            f"be stored in {cache_folder()}. To use another folder, set the environment variable "
            "GAZELENS_CACHE.",
            stacklevel=2,
        )
    folder = fetch_archive(
        "onestop", source.url, source.md5, lambda member: member == name, f"md5:{source.md5}"
    )
    return folder / name


def _is_true(column: str) -> pl.Expr:
    return pl.col(column).str.to_lowercase().is_in(["true", "1"])


def _read_words(path: Path) -> pl.DataFrame:
    report = pl.scan_csv(path, infer_schema=False, glob=False)
    columns = report.collect_schema().names()
    if "practice_trial" in columns:
        report = report.filter(~_is_true("practice_trial"))
    # `answer_1` to `answer_4` are in the order of the screen, whose positions count from 0.
    answer = pl.lit(None, pl.String)
    if "answer_1" in columns:
        position = pl.col("correct_answer_position").cast(pl.Float64, strict=False)
        answer = pl.coalesce(pl.when(position == n).then(f"answer_{n + 1}") for n in range(4))
    task = (
        pl.when(_is_true("repeated_reading_trial"))
        .then(pl.lit(REPEATED_READING))
        .when(_is_true("question_preview"))
        .then(pl.lit(INFORMATION_SEEKING))
    )
    rows = report.select(
        "question",
        pl.col("difficulty_level", "question_preview").name.prefix(CONDITION),
        trial=_TRIAL,
        reader="participant_id",
        paragraph=pl.concat_str("article_batch", "article_id", "paragraph_id", separator="_"),
        task=task.otherwise(pl.lit(NORMAL_READING)),
        correct=_is_true("is_correct"),
        area=pl.col("IA_ID").cast(pl.Int64),
        label="IA_LABEL",
        answer=answer,
        # The publisher's `auxiliary_span_type` compares these with ids from 1, and is a word early.
        spans="critical_span_indices",
        top=pl.col("IA_TOP").cast(pl.Float64, strict=False)
        if "IA_TOP" in columns
        else pl.lit(None, pl.Float64),
        skipped=_is_true("IA_SKIP"),
        **{
            name: pl.col(column).cast(pl.Float64, strict=False)
            for name, column in _MEASURES.items()
        },
    ).collect(engine="streaming")
    rows = rows.with_columns(area=pl.col("area").rank("dense").over("trial").cast(pl.Int64))
    return rows.drop_nulls("label").sort("trial", "area")


def _assign_words(rows: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Give each row its `text` and `word`. Also returns the texts' labels.

    A line break cuts a word in two for some readers. So a text takes its words from the trial
    that has the fewest, and other trials' rows are matched to those by their first letter's offset.
    """
    size = pl.col("label").str.len_chars().cast(pl.Int64)
    rows = rows.with_columns(offset=(size.cum_sum() - size).over("trial"))
    name = pl.concat_str("paragraph", f"{CONDITION}difficulty_level", separator="_").first()
    trials = rows.group_by("trial").agg(pl.len(), name=name, letters=pl.col("label").str.join(""))
    version = pl.col("letters").rank("dense").over("name")
    text = pl.when(version > 1).then(pl.format("{}_v{}", "name", version)).otherwise("name")
    trials = trials.with_columns(text=text).sort("len", "trial")
    rows = rows.join(trials.select("trial", "text"), on="trial", maintain_order="left")
    labels = rows.join(
        trials.unique("text", keep="first"), on="trial", how="semi", maintain_order="left"
    )
    labels = labels.with_columns(word=pl.int_range(pl.len()).over("text"))
    starts = labels.select("text", "offset", "word").sort("offset")
    rows = rows.sort("offset").join_asof(starts, on="offset", by="text", check_sortedness=False)
    return rows.sort("trial", "area"), labels


def _items(trials: pl.DataFrame, rows: pl.DataFrame, words: pl.DataFrame) -> pl.DataFrame:
    """A question's rationale is the span that the corpus marks as critical for its answer."""
    items = trials.unique("item", keep="first", maintain_order=True)[
        "item", "text", "question", "answer", "trial"
    ]
    marked = rows.join(items.select("item", "trial"), on="trial", maintain_order="left")
    marked = marked.with_columns(in_answer=in_word_spans(marked))
    spans = (
        marked.with_columns(run=pl.struct("item", "in_answer").rle_id())
        .filter("in_answer")
        .join(words, on=["text", "word"], maintain_order="left")
        .group_by("item", "run", maintain_order=True)
        .agg(pl.min("start"), pl.max("end"))
        .group_by("item")
        .agg(rationale=pl.struct("start", "end"))
    )
    return items.drop("trial").join(spans, on="item", how="left", maintain_order="left")


def _read_fixations(path: Path, rows: pl.DataFrame) -> pl.DataFrame:
    """Read the fixations. Their interest areas count from 1, even if the word report's do not."""
    fixations = pl.scan_csv(path, infer_schema=False, glob=False).select(
        trial=_TRIAL,
        time=pl.col("CURRENT_FIX_START").cast(pl.Float64),
        duration=pl.col("CURRENT_FIX_DURATION").cast(pl.Float64),
        area=pl.col("CURRENT_FIX_INTEREST_AREA_ID").cast(pl.Int64, strict=False),
    )
    return (
        fixations.collect(engine="streaming")
        .join(rows, on="trial", how="semi", maintain_order="left")
        .join(
            rows["trial", "area", "word"], on=["trial", "area"], how="left", maintain_order="left"
        )
        .drop("area")
    )


CORPUS = Corpus(load, f"Lab gaze on English paragraphs with questions (a download of {SIZE})")
