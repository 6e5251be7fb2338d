"""Explanations made elsewhere: scores for character spans, or for lists of tokens."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from gazelens.errors import GazelensError, count, some
from gazelens.formats.tables import checked, read_table, table_of_data
from gazelens.formats.tokens import token_spans
from gazelens.formats.user_table import UserTable
from gazelens.study import Study
from gazelens.study.languages import language_code
from gazelens.study.passages import passages
from gazelens.study.scores import (
    FORMAT_VERSION,
    PREDICTIONS,
    VERSION_KEY,
    Explanations,
    ScoreKey,
    is_known,
    is_reserved,
)
from gazelens.study.words import Span, pool
from gazelens.versions import check_version

_ID_COLUMNS = ("item", "source_id", "xquad_id", "id")
_ABOUT = ("language", "run", "model", "seed", "prediction", "f1", "answer_f1", "source")
_MODEL_INPUT = re.compile(r"(.*_)?(ids|mask|offsets|offset_mapping|positions|labels)")

Scored = tuple[ScoreKey, NDArray[np.float64]]


def read_explanations(given: Any, study: Study, model: str | None = None) -> Explanations:
    """Word scores for the study's items. Rows for other items are counted in a note.

    Args:
        given: The path of a file, or a data frame.
        study: Whose items the rows name.
        model: The run of rows that name none. By default, the file's name.
    """
    table = _table(given)
    path = table.path
    # A row for each word says the same about its item many times over. It is read once.
    about = [name for name in (*_ID_COLUMNS, *_ABOUT) if name in table.frame.columns]
    in_tokens = "tokens" in table.frame.columns
    blocks = pl.int_range(pl.len()) if in_tokens else pl.struct(about).rle_id()
    block_of = table.frame.select(blocks).to_series().to_numpy()
    starts = np.unique(block_of, return_index=True)[1]
    heads = table.rows(pl.Series(starts))
    rows = _labelled_rows(heads, model or path.stem)
    matched = _match(heads, rows, study)
    notes = []
    if others := rows.join(matched, on="row", how="anti")["id"].unique().sort().to_list():
        notes.append(
            f"{path.name} also names {count(len(others), 'item')} outside this audit: "
            f"{some(others, 3)}."
        )

    if in_tokens:
        if inputs := [name for name in table.frame.columns if _MODEL_INPUT.fullmatch(name)]:
            notes.append(
                f"In {path.name}, these are a model's inputs, and no methods: {some(inputs)}."
            )
        table = replace(table, frame=table.frame.drop(inputs))
        scores = dict(_from_tokens(table, matched, study))
    else:
        scores = dict(_from_spans(table, heads, np.append(starts, len(block_of)), matched, study))
    if not scores:
        raise GazelensError(f"{path} holds no explanations, only gaze, rationales or controls.")
    explained = pl.DataFrame([(k.item, k.run) for k in scores], ["item", "run"], orient="row")
    predictions = (
        matched.join(explained, on=["item", "run"], how="semi", maintain_order="left")
        .group_by("item", "run", maintain_order=True)
        .agg(pl.col("prediction", "f1").drop_nulls().first())
    )
    return Explanations(scores, predictions.select(*PREDICTIONS), notes)


def _table(given: Any) -> UserTable:
    if not isinstance(given, str | os.PathLike):
        return checked(table_of_data(given, "explanations"), _ID_COLUMNS)
    path = Path(given)
    table = read_table(path, _ID_COLUMNS)
    if path.suffix.lower() == ".parquet":
        version = pl.read_parquet_metadata(path).get(VERSION_KEY, "1")
        check_version(path, int(version) if version.isdigit() else None, FORMAT_VERSION)
    return table


def _labelled_rows(table: UserTable, unnamed: str) -> pl.DataFrame:
    """For each row, whom it is about and who made it."""
    columns = table.frame.columns
    f1 = table.numbers("f1") if "f1" in columns else table.numbers("answer_f1") / 100
    table.refuse(
        ~f1.is_between(0, 1), lambda _: "'f1' runs from 0 to 1, and 'answer_f1' from 0 to 100"
    )
    rows = pl.DataFrame(
        {
            "id": table.strings(next(c for c in _ID_COLUMNS if c in columns), required=True),
            "f1": f1,
            "prediction": table.strings("prediction", "label"),
            **{c: table.strings(c) for c in ("language", "run", "model", "seed")},
        }
    ).with_row_index("row")
    model = pl.coalesce("run", "model", pl.lit(unnamed))
    return rows.with_columns(run=pl.concat_str(model, "seed", separator="#", ignore_nulls=True))


def _match(table: UserTable, rows: pl.DataFrame, study: Study) -> pl.DataFrame:
    """The rows that are about the study, once for each `item` that they name."""
    items = study.items.join(study.texts, on="text", maintain_order="left")
    names = pl.concat(
        items.select("item", id=column, text_language="language")
        for column in ("item", "source_id")
    ).unique(maintain_order=True)
    written = {*rows["language"].drop_nulls(), *study.languages}
    theirs, ours = (
        pl.col(column).replace({name: language_code(name) for name in written})
        for column in ("language", "text_language")
    )
    matched = rows.join(names, on="id", maintain_order="left_right").filter(
        theirs.is_null() | (theirs == ours)
    )
    if matched.is_empty():
        named = some(rows["id"].unique(maintain_order=True), 3)
        raise GazelensError(
            f"{table.path} names none of this audit's items. It has {named}; "
            f"the audit has {some(study.items['item'], 3)}."
        )
    unclear = matched.filter(pl.col("text_language").n_unique().over("row") > 1)
    if unclear.height:
        raise table.error(
            unclear["row"][0],
            f"the item '{unclear['id'][0]}' exists in several languages. Add a 'language' column, "
            "or audit one language",
        )
    return matched


def _from_spans(
    table: UserTable, heads: UserTable, edges: np.ndarray, matched: pl.DataFrame, study: Study
) -> Iterator[Scored]:
    """`heads` has the first row of each block. Block n runs from `edges[n]` to `edges[n + 1]`."""
    columns = table.frame.columns
    by_span = "start" in columns or "end" in columns or "word" not in columns
    place = ("start", "end") if by_span else ("word",)
    for column in ("source", *place, "score"):
        if column not in columns:
            raise GazelensError(
                f"{table.path} lacks the column '{column}'. It has {some(columns, 12)}."
            )
    source = heads.strings("source", required=True)
    known = {s: s.lower() for s in source.unique() if is_known(s.lower())}
    blocks = matched.with_columns(source=source.replace(known).gather(matched["row"]))
    scores = table.numbers("score", required=True).to_numpy()
    places = [table.numbers(column, required=True, whole=True).to_numpy() for column in place]

    shown = passages(study)
    groups = blocks.group_by("item", "source", "run", maintain_order=True).agg("row")
    for item, name, run, members in groups.iter_rows():
        if is_reserved(name):
            continue  # An audit's own scores.parquet holds these too; they are made anew.
        words, length = shown[item].words, len(shown[item].text)
        numbers = np.concatenate([np.arange(edges[n], edges[n + 1]) for n in members])
        spans = np.column_stack([column[numbers] for column in places])
        if by_span:
            wrong = (spans[:, 0] < 0) | (spans[:, 1] < spans[:, 0]) | (spans[:, 1] > length)
            why = f"the span is not within the {length} characters of the text of '{item}'"
        else:
            wrong = (spans[:, 0] < 0) | (spans[:, 0] >= len(words))
            why = f"the words of '{item}' are numbered from 0 to {len(words) - 1}"
        if wrong.any():
            raise table.error(int(numbers[wrong.argmax()]), why)
        # Neighbouring tokens may share a character's span. Any other repeat is a second run.
        repeated = np.ones(len(spans), dtype=bool)
        repeated[np.unique(spans[:, 0] * (length + 1) + spans[:, -1], return_index=True)[1]] = False
        if by_span:
            repeated[1:] &= (spans[1:] != spans[:-1]).any(axis=1)
        if repeated.any():
            why = f"this place in '{item}' came before. Name each run under 'run'"
            raise table.error(int(numbers[repeated.argmax()]), why)
        spans = spans if by_span else words[spans[:, 0]]
        yield ScoreKey(item, name, run), pool(words, spans, scores[numbers])


def _from_tokens(table: UserTable, matched: pl.DataFrame, study: Study) -> Iterator[Scored]:
    frame = table.frame
    lists = [
        name
        for name, kind in frame.schema.items()
        if isinstance(kind, pl.List) and kind.inner.is_numeric()
    ]
    if frame["tokens"].dtype != pl.List(pl.String) or not lists:
        raise GazelensError(
            f"{table.path} must hold a list of strings under 'tokens', and a list of numbers for "
            "each method. Use Parquet or JSON Lines for lists."
        )
    sources = {name: name for name in lists}
    # Brandl et al. saved rollout through the first layer too; their rankings use the last.
    from_brandl = {"rollout_first", "rollout_last"} <= sources.keys()
    if from_brandl:
        del sources["rollout_first"]
        sources["rollout_last"] = "rollout"
    for name in sources:
        if is_reserved(name):
            raise GazelensError(f"{table.path}: the name '{name}' is reserved. Rename that column.")
    repeated = matched.filter(~pl.struct("item", "run").is_first_distinct())
    if repeated.height:
        raise table.error(repeated["row"][0], "this item came before. Name each run under 'run'")

    shown = passages(study)
    aligned: dict[str, dict[tuple[str, ...], list[Span | None] | None]] = defaultdict(dict)
    for number, item, run in matched.select("row", "item", "run").iter_rows():
        row, text = frame.row(number, named=True), shown[item].text
        tokens = tuple(token or "" for token in row["tokens"] or ())
        if tokens not in aligned[text]:
            aligned[text][tokens] = token_spans(tokens, text)
        if (spans := aligned[text][tokens]) is None:
            raise table.error(number, f"the tokens do not spell the text of '{item}', and only it")
        found = [index for index, span in enumerate(spans) if span]
        for column, source in sources.items():
            scores = np.array(row[column] or [], dtype=np.float64)
            if len(scores) != len(tokens) or not np.isfinite(scores).all():
                raise table.error(number, f"'{column}' needs a finite number for each token")
            if from_brandl and source in ("attention_first", "attention_last", "rollout"):
                scores = _before_softmax(scores)
            pooled = pool(shown[item].words, list(filter(None, spans)), scores[found])
            yield ScoreKey(item, source, run), pooled


def _before_softmax(shares: NDArray[np.float64]) -> NDArray[np.float64]:
    """Undo a softmax. That leaves a constant open, so the least attended token is put at 0."""
    logs = np.log(np.maximum(shares, np.finfo(np.float32).smallest_subnormal))
    return np.asarray(logs - logs.min())
