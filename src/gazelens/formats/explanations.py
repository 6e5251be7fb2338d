"""Explanations made elsewhere: scores for character spans, or for lists of tokens."""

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
from gazelens.formats.tables import path_or_table, read_table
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
    WordScores,
    is_known,
    is_reserved,
)
from gazelens.study.words import Span, max_pool_to_words
from gazelens.versions import check_version

_ID_COLUMNS = ("item", "source_id", "xquad_id", "id")
_RUN_COLUMNS = ("language", "run", "model", "seed", "prediction", "f1", "answer_f1", "source")
_MODEL_INPUT = re.compile(r"(.*_)?(ids|mask|offsets|offset_mapping|positions|labels)")
_SEVERAL_RUNS = "If the scores are from several models or seeds, name each in a column 'run'"

KeyedScores = tuple[ScoreKey, NDArray[np.float64]]


def read_explanations(data: Any, study: Study, model: str | None = None) -> Explanations:
    """Word scores for the study's items. Rows for other items are counted in a note.

    Args:
        data: The path of a file, or a data frame.
        study: The study whose items the rows refer to.
        model: The name of the run, for rows that do not name one. By default, the file's name.
    """
    table = _open_table(data)
    path = table.path
    # The rows of an item's words repeat its id and run, so only the first row of each block is
    # parsed.
    block_columns = [name for name in (*_ID_COLUMNS, *_RUN_COLUMNS) if name in table.frame.columns]
    in_tokens = "tokens" in table.frame.columns
    block_number = pl.int_range(pl.len()) if in_tokens else pl.struct(block_columns).rle_id()
    block_of_row = table.frame.select(block_number).to_series().to_numpy()
    starts = np.unique(block_of_row, return_index=True)[1]
    first_rows = table.rows(pl.Series(starts))
    rows = _items_and_runs(first_rows, model or path.stem)
    matched = _match_items(first_rows, rows, study)
    notes = []
    if unmatched := rows.join(matched, on="row", how="anti")["id"].unique().sort().to_list():
        notes.append(
            f"{path.name} also has scores for {count(len(unmatched), 'item')} outside this audit: "
            f"{some(unmatched, 3)}. Those scores are not used."
        )

    if in_tokens:
        if inputs := [name for name in table.frame.columns if _MODEL_INPUT.fullmatch(name)]:
            notes.append(
                f"In {path.name}, columns that are named like a model's inputs were not read as "
                f"explanation methods: {some(inputs)}."
            )
        table = replace(table, frame=table.frame.drop(inputs))
        scores = dict(_from_tokens(table, matched, study))
    else:
        scores = dict(
            _from_spans(table, first_rows, np.append(starts, len(block_of_row)), matched, study)
        )
    if not scores:
        raise GazelensError(
            f"{path} contains no explanations. It has only scores of gaze, rationales or controls, "
            "which an audit computes itself."
        )
    return Explanations(scores, _predictions(matched, scores), notes)


def _predictions(matched: pl.DataFrame, scores: WordScores) -> pl.DataFrame:
    """The prediction and F1 of each item and run that has scores."""
    explained = pl.DataFrame([(key.item, key.run) for key in scores], ["item", "run"], orient="row")
    return (
        matched.join(explained, on=["item", "run"], how="semi", maintain_order="left")
        .group_by("item", "run", maintain_order=True)
        .agg(pl.col("prediction", "f1").drop_nulls().first())
        .select(*PREDICTIONS)
    )


def _open_table(data: Any) -> UserTable:
    path = path_or_table(data, "explanations")
    table = read_table(path, _ID_COLUMNS)
    if isinstance(path, Path) and path.suffix.lower() == ".parquet":
        version = pl.read_parquet_metadata(path).get(VERSION_KEY, "1")
        check_version(path, int(version) if version.isdigit() else None, FORMAT_VERSION)
    return table


def _items_and_runs(table: UserTable, default_model: str) -> pl.DataFrame:
    """For each row, the id of its item, its language and run, and the run's prediction and F1."""
    columns = table.frame.columns
    f1 = table.numbers("f1") if "f1" in columns else table.numbers("answer_f1") / 100
    table.refuse(
        ~f1.is_between(0, 1),
        lambda _: (
            "the F1 score is out of range. 'f1' must be between 0 and 1, and 'answer_f1' between 0 "
            "and 100"
        ),
    )
    rows = pl.DataFrame(
        {
            "id": table.strings(
                next(name for name in _ID_COLUMNS if name in columns), required=True
            ),
            "f1": f1,
            "prediction": table.strings("prediction", "label"),
            **{name: table.strings(name) for name in ("language", "run", "model", "seed")},
        }
    ).with_row_index("row")
    model = pl.coalesce("run", "model", pl.lit(default_model))
    return rows.with_columns(run=pl.concat_str(model, "seed", separator="#", ignore_nulls=True))


def _match_items(table: UserTable, rows: pl.DataFrame, study: Study) -> pl.DataFrame:
    """The rows that are about the study, once for each `item` that they name."""
    items = study.items.join(study.texts, on="text", maintain_order="left")
    names = pl.concat(
        items.select("item", id=column, text_language="language")
        for column in ("item", "source_id")
    ).unique(maintain_order=True)
    written = {*rows["language"].drop_nulls(), *study.languages}
    row_language, text_language = (
        pl.col(column).replace({name: language_code(name) for name in written})
        for column in ("language", "text_language")
    )
    matched = rows.join(names, on="id", maintain_order="left_right").filter(
        row_language.is_null() | (row_language == text_language)
    )
    if matched.is_empty():
        named = some(rows["id"].unique(maintain_order=True), 3)
        raise GazelensError(
            f"{table.path} names none of this audit's items. The ids in the file are {named}, but "
            f"the audit's ids are {some(study.items['item'], 3)}. Check the ids, and the languages "
            "if the file has a 'language' column."
        )
    ambiguous = matched.filter(pl.col("text_language").n_unique().over("row") > 1)
    if ambiguous.height:
        raise table.error(
            ambiguous["row"][0],
            f"the item '{ambiguous['id'][0]}' exists in several languages. Add a 'language' column "
            "to the file, or audit one language at a time",
        )
    return matched


def _from_spans(
    table: UserTable, first_rows: UserTable, edges: np.ndarray, matched: pl.DataFrame, study: Study
) -> Iterator[KeyedScores]:
    """Word scores from a row for each span or word.

    Block n runs from `edges[n]` to `edges[n + 1]`, and `first_rows` has the first row of each.
    """
    columns = table.frame.columns
    by_span = "start" in columns or "end" in columns or "word" not in columns
    position_columns = ("start", "end") if by_span else ("word",)
    for column in ("source", *position_columns, "score"):
        if column not in columns:
            raise GazelensError(
                f"{table.path} lacks the column '{column}'. Its columns are {some(columns, 12)}. A "
                "table of explanations needs 'source' (the method), 'score', and either 'word' or "
                "both 'start' and 'end'."
            )
    source = first_rows.strings("source", required=True)
    standard_names = {name: name.lower() for name in source.unique() if is_known(name.lower())}
    blocks = matched.with_columns(source=source.replace(standard_names).gather(matched["row"]))
    scores = table.numbers("score", required=True).to_numpy()
    if not by_span:
        _refuse_spelled_words(table)
    positions = [
        table.numbers(column, required=True, whole=True).to_numpy() for column in position_columns
    ]

    item_passages = passages(study)
    groups = blocks.group_by("item", "source", "run", maintain_order=True).agg("row")
    for item, name, run, block_numbers in groups.iter_rows():
        if is_reserved(name):
            continue  # An audit's scores.parquet contains these too. They are computed again.
        words = item_passages[item].words
        length = len(item_passages[item].text)
        rows = np.concatenate([np.arange(edges[n], edges[n + 1]) for n in block_numbers])
        spans = np.column_stack([column[rows] for column in positions])
        if by_span:
            wrong = (spans[:, 0] < 0) | (spans[:, 1] < spans[:, 0]) | (spans[:, 1] > length)
            why = f"the span is not within the {length} characters of the text of '{item}'"
        else:
            wrong = (spans[:, 0] < 0) | (spans[:, 0] >= len(words))
            why = (
                f"the word number is out of range. The words of '{item}' are numbered from 0 to "
                f"{len(words) - 1}"
            )
        if wrong.any():
            raise table.error(int(rows[wrong.argmax()]), why)
        repeated = _repeats(spans, length, allow_adjacent=by_span)
        if repeated.any():
            why = (
                f"an earlier row already has a '{name}' score for this part of '{item}'. "
                f"{_SEVERAL_RUNS}"
            )
            raise table.error(int(rows[repeated.argmax()]), why)
        spans = spans if by_span else words[spans[:, 0]]
        yield ScoreKey(item, name, run), max_pool_to_words(words, spans, scores[rows])


def _refuse_spelled_words(table: UserTable) -> None:
    if table.frame["word"].dtype.is_numeric():
        return
    words = table.strings("word", "number")
    table.refuse(
        words.str.contains(r"\p{L}") & words.cast(pl.Float64, strict=False).is_null(),
        lambda row: (
            f"the column 'word' contains '{words[row]}', but it must contain the word's number, "
            "counted from 0. To give the words themselves, use a row for each item, with a list of "
            "them in the column 'tokens' and a list of scores in a column for each method"
        ),
    )


def _repeats(spans: np.ndarray, text_length: int, *, allow_adjacent: bool) -> NDArray[np.bool_]:
    """Which spans repeat an earlier one. That suggests that two runs share a name.

    With `allow_adjacent`, neighbours may be equal, as tokens that share a character are.
    """
    span_ids = spans[:, 0] * (text_length + 1) + spans[:, -1]
    _, first_occurrences = np.unique(span_ids, return_index=True)
    repeated = np.ones(len(spans), dtype=bool)
    repeated[first_occurrences] = False
    if allow_adjacent:
        repeated[1:] &= (spans[1:] != spans[:-1]).any(axis=1)
    return repeated


def _from_tokens(table: UserTable, matched: pl.DataFrame, study: Study) -> Iterator[KeyedScores]:
    """Word scores from a row for each item, with its `tokens` and a list for each method."""
    frame = table.frame
    method_columns = [
        name
        for name, kind in frame.schema.items()
        if isinstance(kind, pl.List) and kind.inner.is_numeric()
    ]
    if frame["tokens"].dtype != pl.List(pl.String) or not method_columns:
        raise GazelensError(
            f"{table.path} must have a list of strings in the column 'tokens', and a column with a "
            "list of numbers for each method. Save it as Parquet or JSON Lines, which can store "
            "lists."
        )
    sources = {name: name for name in method_columns}
    # Brandl et al. saved rollout through the first layer too; their rankings use the last.
    from_brandl = {"rollout_first", "rollout_last"} <= sources.keys()
    if from_brandl:
        del sources["rollout_first"]
        sources["rollout_last"] = "rollout"
    for name in sources:
        if is_reserved(name):
            raise GazelensError(
                f"{table.path}: the name '{name}' is reserved for scores that an audit computes "
                "itself. Rename that column."
            )
    repeated = matched.filter(~pl.struct("item", "run").is_first_distinct())
    if repeated.height:
        raise table.error(repeated["row"][0], f"an earlier row has the same item. {_SEVERAL_RUNS}")

    item_passages = passages(study)
    aligned: dict[str, dict[tuple[str, ...], list[Span | None] | None]] = defaultdict(dict)
    for number, item, run in matched.select("row", "item", "run").iter_rows():
        row = frame.row(number, named=True)
        text = item_passages[item].text
        tokens = tuple(token or "" for token in row["tokens"] or ())
        if tokens not in aligned[text]:
            aligned[text][tokens] = token_spans(tokens, text)
        if (spans := aligned[text][tokens]) is None:
            raise table.error(
                number,
                f"the tokens do not spell the text of '{item}'. List only the tokens of that text, "
                "without those of a question or prompt",
            )
        located = [index for index, span in enumerate(spans) if span]
        for column, source in sources.items():
            scores = np.array(row[column] or [], dtype=np.float64)
            if len(scores) != len(tokens) or not np.isfinite(scores).all():
                raise table.error(number, f"'{column}' must have one finite number for each token")
            if from_brandl and source in ("attention_first", "attention_last", "rollout"):
                scores = _before_softmax(scores)
            pooled = max_pool_to_words(
                item_passages[item].words, list(filter(None, spans)), scores[located]
            )
            yield ScoreKey(item, source, run), pooled


def _before_softmax(shares: NDArray[np.float64]) -> NDArray[np.float64]:
    """Undo a softmax, up to a constant. The token with the least attention gets 0."""
    logs = np.log(np.maximum(shares, np.finfo(np.float32).smallest_subnormal))
    return np.asarray(logs - logs.min())
