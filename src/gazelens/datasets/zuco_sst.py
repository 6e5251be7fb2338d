"""ZuCo's film reviews, joined with the words that six annotators marked in each."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from gazelens.datasets import sst_rationales, zuco
from gazelens.datasets.corpus import Corpus
from gazelens.errors import count
from gazelens.study import Study
from gazelens.study.marks import marked_spans, numbered_annotators
from gazelens.study.passages import passages
from gazelens.study.study import parts_of


def load(_languages: Sequence[str]) -> Study:
    annotations = sst_rationales.read_annotations()
    files = [name for name in zuco.SHA256 if name.startswith(zuco.FILM_REVIEWS)]
    words = zuco.read_words(files, annotations).drop_nulls("number")
    study = zuco.study_of(words, "ZuCo-SST", f"{zuco.CITATION} {sst_rationales.CITATION}")

    passage_of = passages(study)
    annotations = annotations.with_columns(
        numbered_annotators(annotations["annotator"]),
        item=pl.format(f"{zuco.FILM_REVIEWS}/{{}}", "number"),
    )
    marks = [
        {
            "item": row["item"],
            "annotator": row["annotator"],
            "rationale": marked_spans(row["words"], passage_of[row["item"]].words.tolist()),
            "label": row["answer"],
        }
        for row in annotations.iter_rows(named=True)
        if row["item"] in passage_of
    ]
    description, tables = parts_of(study)
    unread = annotations["item"].n_unique() - len(passage_of)
    note = f"gazelens left out {count(unread, 'annotated review')} without any gaze."
    description["notes"].append(note)
    description["licence"] += " No licence is stated for the annotators' marks."
    parts: dict[str, Any] = description | tables | {"marks": marks}
    return Study(**parts)


CORPUS = Corpus(load, "ZuCo's film reviews, with labels and the words that six annotators marked")
