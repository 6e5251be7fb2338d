"""What runs read, with digests of its content."""

import functools
import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from gazelens.datasets import glue, load
from gazelens.datasets.download import provided
from gazelens.datasets.texts import Texts, languages_of, open_texts
from gazelens.formats.examples import Columns
from gazelens.scanpaths.provenance import BUNDLED
from gazelens.study import Study
from gazelens.study.languages import UNKNOWN
from gazelens.study.study import restrict

STAND_IN_ROWS = 1000


@dataclass
class ExamplePool:
    """Labelled texts, from which a run takes some by index."""

    rows: pl.DataFrame
    study: Study | None = None
    notes: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, texts: Texts) -> "ExamplePool":
        names = ["text", "text_pair"][: len(texts.examples[0].parts)]
        rows = [
            dict(zip(names, example.parts, strict=False))
            | {"label": example.label, "item": example.item}
            for example in texts.examples
        ]
        table = pl.DataFrame(rows, infer_schema_length=None)
        languages = pl.Series("language", languages_of(texts, None))
        if not texts.study and (languages != UNKNOWN).any():
            table = table.with_columns(languages)
        return cls(table, texts.study, texts.notes)

    def __len__(self) -> int:
        return self.rows.height

    def take(self, indices: Sequence[int] | np.ndarray) -> Any:
        rows = self.rows[np.asarray(indices)]
        return restrict(self.study, items=rows["item"]) if self.study else rows.drop("item")

    @functools.cached_property
    def digest(self) -> str:
        return study_digest(self.study) if self.study else _digest(self.rows.write_csv())

    @functools.cached_property
    def words(self) -> float:
        """The mean number in a row."""
        texts = self.rows.select(pl.col("^text.*$").str.count_matches(r"\S+"))
        return float(texts.sum_horizontal().to_numpy().mean())


@functools.lru_cache(maxsize=4)
def study(name: str, language: str | None = None) -> Study:
    return load(name, language=language)


@functools.cache
def named_digest(name: str, language: str | None = None) -> str:
    return study_digest(study(name, language))


@functools.cache
def etsa() -> ExamplePool:
    """In the order of the sentences' numbers, on which the authors drew their folds."""
    pool = ExamplePool.of(open_texts(study("etsa"), Columns(), training=True))
    return ExamplePool(pool.rows.sort(pl.col("item").cast(pl.Int64)), pool.study)


@functools.cache
def glue_task(name: str) -> tuple[ExamplePool, ExamplePool]:
    """The training set, and the development set that serves as the test."""
    task = glue.TASKS[name]
    training = ExamplePool.of(open_texts(f"glue/{name}", Columns(), training=True))
    if provided(f"glue/{task.folder}/train.tsv") and not provided(
        f"glue/{task.folder}/{task.development}"
    ):
        note = (
            f"This copy of {task.folder} has no development set. The last {STAND_IN_ROWS:,} "
            "training rows are used instead, so its figures cannot be compared with published ones."
        )
        stand_in = ExamplePool(training.rows[-STAND_IN_ROWS:], notes=[note])
        return ExamplePool(training.rows[:-STAND_IN_ROWS]), stand_in
    return training, ExamplePool.of(open_texts(f"glue/{name}", Columns()))


def study_digest(corpus: Study) -> str:
    """Gaze enters by its sums for each trial."""
    tables = [
        corpus.texts.select("text", "string").sort("text"),
        corpus.items.select("item", "text", "question", "answer", "label").sort("item"),
        corpus.trials.select("trial", "item", "correct").sort("trial"),
        corpus.boxes.select(pl.len(), pl.sum("word", "x", "y").round()),
        corpus.samples.group_by("trial").agg(pl.sum("time", "x", "y").round()).sort("trial"),
        corpus.fixations.group_by("trial").agg(pl.sum("duration", "word").round()).sort("trial"),
    ]
    return _digest("".join(table.write_csv() for table in tables))


def with_times_digest(digest: str, times: Mapping[str, np.ndarray]) -> str:
    """A study's digest does not cover its tables of words, its marks or its exclusions."""
    return _digest(digest + repr([(item, times[item].round(6).tolist()) for item in sorted(times)]))


def with_languages_digest(digest: str, corpus: Study) -> str:
    """Nor does it cover its languages. English is the default, and leaves the digest as it is."""
    others = corpus.texts.filter(~pl.col("language").is_in(["en", UNKNOWN]))
    if others.is_empty():
        return digest
    return _digest(digest + others.select("text", "language").sort("text").write_csv())


@functools.cache
def model_name(name: str) -> str:
    """A Hub id stands for itself. A folder goes by its name and its content."""
    if not Path(name).is_dir():
        return name
    digest = hashlib.sha256()
    for path in sorted(path for path in Path(name).iterdir() if path.is_file()):
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return f"{Path(name).resolve().name}@{digest.hexdigest()[:8]}"


def generator_name(name: str) -> str:
    """As `model_name`. The default one goes by its content too, since a release may change it."""
    is_bundled = name == "default" and not Path(name).is_dir()
    return model_name(str(BUNDLED[name]) if is_bundled else name)


def bundled_generator_name() -> str:
    return model_name(str(BUNDLED["default"]))


def located(name: str) -> str:
    """A name that means the same from any working folder."""
    return str(Path(name).resolve()) if Path(name).exists() else name


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]
