"""Read a report's folder back."""

from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from gazelens.analysis.tables import TABLES
from gazelens.errors import GazelensError, first_line
from gazelens.files import read_json
from gazelens.report.output import FORMAT_VERSION
from gazelens.report.results import Results
from gazelens.study.passages import Passage
from gazelens.study.scores import PREDICTIONS, ScoreKey, WordScores
from gazelens.study.selection import STEPS
from gazelens.study.storage import read_parquet
from gazelens.versions import check_version

_SCHEMAS = TABLES | {
    "predictions": pl.Schema({**PREDICTIONS, "kept": pl.Boolean()}),
    "exclusions": STEPS,
    "unaligned": pl.Schema({"layout": str, "text": str, "kind": str, "word": int, "label": str}),
}
_NO_TEXT = dict.fromkeys(["text", "language", "paragraph", "question", "answer", "label"], "")


def read_report(folder: Path) -> tuple[Results, list[str]]:
    """The results, and their verdict as it was written.

    Reports of the first two releases lack the texts, so their `passages` have only words.
    """
    path = folder / "results.json"
    if not path.is_file():
        raise GazelensError(f"{folder} is not the report of an audit: it has no results.json.")
    content = read_json(path)
    try:
        check_version(path, content.get("format_version"), FORMAT_VERSION)
        stored = {name: [] for name in _SCHEMAS} | content["tables"]
        tables = {name: _table(name, rows) for name, rows in stored.items()}
        by_key = _scores_by_key(folder / "scores.parquet")
        words = {key.item: spans for key, (spans, _) in by_key.items()}
        scores: WordScores = {key: values for key, (_, values) in by_key.items()}
        texts = content.get("items") or dict.fromkeys(words, _NO_TEXT)
        item_passages = {
            item: Passage(words=words.get(item, np.empty((0, 2), np.int64)), **fields)
            for item, fields in texts.items()
        }
        study, settings, notes = (content[key] for key in ("study", "settings", "notes"))
        results = Results(study, settings, tables, notes, item_passages, scores)
        return results, content["verdict"]
    except (AttributeError, KeyError, TypeError, pl.exceptions.PolarsError) as error:
        raise GazelensError(f"{folder} holds a damaged report: {first_line(error)}") from error


def _table(name: str, rows: list[dict[str, Any]]) -> pl.DataFrame:
    """A column that an earlier release lacked is null, and one that only it had is kept."""
    empty = _SCHEMAS.get(name, pl.Schema()).to_frame()
    if not rows:
        return empty
    known = {column: kind for column, kind in empty.schema.items() if column in rows[0]}
    frame = pl.DataFrame(rows, schema_overrides=known, infer_schema_length=None)
    return pl.concat([empty, frame], how="diagonal")


def _scores_by_key(path: Path) -> dict[ScoreKey, tuple[np.ndarray, np.ndarray]]:
    """For each key, the spans of its words and their scores."""
    table = read_parquet(path)
    keys = table.group_by(*ScoreKey._fields, maintain_order=True).len()
    ends = keys["len"].cum_sum().to_numpy()
    spans = np.split(table["start", "end"].to_numpy(), ends)
    values = np.split(table["score"].to_numpy(), ends)
    names = map(ScoreKey._make, keys.drop("len").iter_rows())
    return dict(zip(names, zip(spans, values, strict=True), strict=False))
