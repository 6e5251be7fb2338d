"""Film reviews from the Stanford Sentiment Treebank, each marked by six annotators."""

import polars as pl

from gazelens.datasets.corpus import parsing, read_columns
from gazelens.datasets.download import fetch_file

FILE = "sst-rationales/annotations.csv"
URL = (
    "https://raw.githubusercontent.com/terne/Being_Right_for_Whose_Right_Reasons/"
    "bbdc49a9d61b54c9948f6fd8c036be4df6f091f1/data/all/SST_annot_after_processing.csv"
)
SHA256 = "2be75b22c59950814aa7efc023ebe8e47070f93b14e64a8abcad1b38879a5d3d"
CITATION = "Thorn Jakobsen, Cabello and Søgaard (2023). Being right for whose right reasons?"
_FIRST_ZUCO_ID = 300
"""The file numbers ZuCo's film reviews after its 300 Wikipedia sentences."""


def read_annotations() -> pl.DataFrame:
    """A row for each annotator and review. The annotators' demographics are not read.

    The columns are the review's `number` in ZuCo, its `string` and `label`; and the `annotator`,
    their own `answer`, and the `words` that they marked, counted from 0 at the spaces.
    """
    path = fetch_file(FILE, URL, SHA256)
    names = ["Zuco_id", "sentence", "original_label", "label", "rationale_index", "annotator_ID"]
    rows = read_columns(path, names)
    with parsing(path):
        return rows.select(
            number=pl.col("Zuco_id").cast(pl.Int64) - _FIRST_ZUCO_ID,
            string="sentence",
            label="original_label",
            annotator="annotator_ID",
            answer="label",
            words=pl.col("rationale_index").str.json_decode(pl.List(pl.Int64)),
        )
