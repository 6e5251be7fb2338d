"""The UCL corpus: 43 readers of short English sentences from novels."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from gazelens.datasets.corpus import Corpus, read_columns, study_of_fixations
from gazelens.datasets.download import existing, fetch_archive
from gazelens.errors import GazelensError, count
from gazelens.study import Study

URL = (
    "https://static-content.springer.com/esm/art%3A10.3758%2Fs13428-012-0313-y/MediaObjects/"
    "13428_2012_313_MOESM1_ESM.zip"
)
MD5 = "77e3c0cacccb0a074a55d23aa8531ca5"
CITATION = (
    "Frank, Fernandez Monsalve, Thompson and Vigliocco (2013). Reading time data for evaluating "
    "broad-coverage models of English sentence processing."
)
# The publisher's names, and those of the copy in the R package pangoling.
_FIXATION_FILES = ("eyetracking.fix.txt", "data_frank2013_et_fix.tsv")
_SENTENCE_FILES = ("stimuli.txt", "data_frank2013_stimuli.tsv")
_COLUMNS = {"subj": "subj_nr", "sent_id": "sent_nr", "word_n": "word_pos"}


def load(_languages: Sequence[str]) -> Study:
    folder = fetch_archive(
        "ucl", URL, MD5, lambda member: member in _FIXATION_FILES + _SENTENCE_FILES, f"md5:{MD5}"
    )
    texts = _read(folder, _SENTENCE_FILES, ["sent_nr", "sentence"]).select(
        text="sent_nr", string=pl.col("sentence").str.strip_chars(), language=pl.lit("en")
    )
    fixations = _read(
        folder, _FIXATION_FILES, ["subj_nr", "sent_nr", "word_pos", "fix_duration"]
    ).select(
        reader="subj_nr",
        item="sent_nr",
        word=pl.col("word_pos").cast(pl.Int64, strict=False) - 1,
        duration="fix_duration",
    )
    return study_of_fixations(
        "UCL",
        texts,
        fixations,
        licence="No licence is stated.",
        citation=CITATION,
        notes=[
            f"The UCL corpus has {count(fixations['word'].null_count(), 'fixation')} off the text."
        ],
    )


def _read(folder: Path, names: Sequence[str], columns: list[str]) -> pl.DataFrame:
    for name in names:
        if path := existing(folder / name):
            table = read_columns(path, None, separator="\t", quote_char=None)
            table = table.rename(_COLUMNS, strict=False)
            if missing := [column for column in columns if column not in table.columns]:
                raise GazelensError(f"{path} lacks the column '{missing[0]}'.")
            return table
    raise GazelensError(f"The file {names[0]} is missing from {folder}. You can find it in {URL}.")


CORPUS = Corpus(load, "University College London corpus: lab scanpaths on short English sentences")
