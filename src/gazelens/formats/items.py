"""What people were given to read: a table, or JSON as SQuAD, ERASER or HateXplain lay it out."""

import ast
import hashlib
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from gazelens.errors import GazelensError, some
from gazelens.files import suffix_of
from gazelens.formats import hatexplain
from gazelens.formats.delimited import column_name
from gazelens.formats.eraser import read_eraser
from gazelens.formats.receipt import FileReceipt
from gazelens.formats.roles import Names, all_names, find_roles, stimulus_name
from gazelens.formats.squad import Rows, read_squad
from gazelens.formats.tables import JSON_SUFFIXES, check_file, read_records, read_table
from gazelens.formats.user_table import UserTable
from gazelens.formats.values import plain_name
from gazelens.study.languages import language_code
from gazelens.study.schema import CLASSIFICATION, INFORMATION_SEEKING, NORMAL_READING
from gazelens.study.words import locate_answer, split_words

NAMES: Names = {
    "text": "string text context premise sentence1 question1 text_a sentence passage",
    "text_pair": "text_pair hypothesis sentence2 question2 text_b",
    "id": "item id item_id stimulus text_id trial_name name",
    "question": "question questions",
    "answer": "answer correct_answer",
    **{name: name for name in ("answer_start", "answers", "label")},
    **{name: name for name in ("rationale", "language", "task", "paragraph")},
}
TABLE = "table of texts"
_PROSE = ("text", "text_pair", "question", "answer", "rationale")


def read_items(
    path: Path,
    language: str,
    encoding: str,
    columns: Mapping[str, str],
    entry: FileReceipt,
    further: Names | None = None,
) -> tuple[Rows, Rows]:
    """Rows for the tables `texts` and `items`. Items without an id get their row's number.

    From a table, items also get the `further` roles that it has, as text.
    """
    check_file(path)
    records = read_records(path, encoding)[0] if suffix_of(path) in JSON_SUFFIXES else {}
    first = next(iter(records.values()), None)
    if isinstance(first, dict) and "evidences" in first:
        entry.format = "ERASER"
        texts, items = read_eraser(path, language, encoding, entry)
    elif isinstance(first, dict) and "data" in first:
        entry.format = "SQuAD"
        texts, items = _named_by_content(*read_squad(path, language, encoding))
    elif posts := hatexplain.posts_of(records):
        entry.format = "HateXplain"
        texts, items = hatexplain.read_posts(path, posts, language, entry)
    else:
        entry.format = TABLE
        table = read_table(path, ["text", *all_names(NAMES, columns)], encoding)
        texts, items = _of_table(table, language, columns, entry, further or {})
    if entry.format != TABLE:
        entry.took["id"] = "the file's own"
        entry.used.add("language")
    entry.found.update(texts=len(texts), items=len(items))
    unplaced = sum(bool(item.get("answer")) and not item["rationale"] for item in items)
    entry.found.update({"answers that are not in their text": unplaced} if unplaced else {})
    return texts, items


def _of_table(
    table: UserTable, language: str, chosen: Mapping[str, str], entry: FileReceipt, further: Names
) -> tuple[Rows, Rows]:
    has_ids = set(NAMES["id"].split()) & set(table.frame.columns) or "id" in chosen
    stimulus = column_name(chosen.get("stimulus", ""))
    if not has_ids and stimulus in table.frame.columns and stimulus not in NAMES["text"].split():
        chosen = {**chosen, "id": stimulus}
        entry.used.add("column stimulus")
    roles = find_roles(table.frame.columns, {**NAMES, **further}, chosen, entry)
    if "text" not in roles:
        raise GazelensError(
            f"{table.path} lacks the column 'text'. It has {some(table.frame.columns)}. Name the "
            "right one with --column text=NAME."
        )
    entry.take_columns(roles, table.written)
    if "answers" in roles and "answer" not in roles:
        table = _with_first_answer(table, roles["answers"])
        roles |= {"answer": "answer", "answer_start": "answer_start"}
    columns = {
        role: table.strings(roles.get(role), "prose", required=role == "text") for role in _PROSE
    }
    columns |= {
        role: table.strings(roles.get(role), "label")
        for role in ("label", "language", "task", "paragraph")
    }
    columns["id"] = table.strings(roles.get("id"), "prose", required="id" in roles)
    columns["answer_start"] = table.numbers(roles.get("answer_start"), whole=True)
    added = [role for role in further if role in roles]
    lists = pl.col(pl.List(pl.String)).list.join("|")
    columns |= {
        role: replace(table, frame=table.frame.with_columns(lists)).strings(roles[role], "prose")
        for role in added
    }
    if columns["language"].null_count():
        entry.used.add("language")

    texts: dict[str, dict[str, Any]] = {}
    items: dict[str, dict[str, Any]] = {}
    labels: dict[str, str] = {}
    for number, values in enumerate(zip(*columns.values(), strict=True)):
        row = dict(zip(columns, values, strict=True))
        row["string"] = "\n".join(filter(None, [row["text"], row["text_pair"]]))
        name, text = stimulus_name(row["id"]) or str(number + 1), text_id(row["string"])
        if name in items:
            raise table.error(number, f"the id '{name}' came before")
        if not split_words(row["string"]):
            raise table.error(number, "the text holds only invisible characters")
        texts[text] = {"text": text, "string": row["string"], "paragraph": row["paragraph"]}
        texts[text]["language"] = language_code(row["language"] or language)
        items[name] = {key: row[key] for key in ("question", "answer", "task", *added)}
        items[name]["label"] = row["label"] and labels.setdefault(
            plain_name(row["label"]), row["label"]
        )
        items[name] |= {"item": name, "text": text, "rationale": _rationale(table, number, row)}
        if row["text_pair"]:
            items[name]["pair_start"] = len(row["text"]) + 1
    return list(texts.values()), list(items.values())


def _with_first_answer(table: UserTable, column: str) -> UserTable:
    """Hugging Face keeps a list of answers and one of their starts; SQuAD, a list of both."""
    answers = []
    for row, given in enumerate(table.frame[column].to_list()):
        try:
            given = ast.literal_eval(given) if isinstance(given, str) else given
            if isinstance(given, dict):
                starts = given.get("answer_start") or [None]
                given = [{"text": text, "answer_start": starts[0]} for text in given["text"] or []]
            first = given[0] if given else {}
            answers.append((first.get("text"), first.get("answer_start")))
        except (ValueError, SyntaxError, KeyError, TypeError, AttributeError) as error:
            why = f"'{column}' must hold a list under 'text' and one under 'answer_start'"
            raise table.error(row, why) from error
    found = pl.DataFrame(
        answers, dict.fromkeys(["answer", "answer_start"], pl.String), orient="row"
    )
    return replace(table, frame=table.frame.with_columns(found))


def tasks_of(items: pl.DataFrame) -> dict[str, str]:
    """The task that an item names or, failing that, the one that its columns imply."""
    implied = (
        pl.when(pl.col("label").is_not_null() & pl.col("answer").is_null())
        .then(pl.lit(CLASSIFICATION))
        .when(pl.col("question").is_not_null())
        .then(pl.lit(INFORMATION_SEEKING))
        .otherwise(pl.lit(NORMAL_READING))
    )
    named = items.get_column("task", default=pl.Series([None] * items.height)).cast(pl.String)
    named = named.str.to_lowercase().str.replace_all("[ -]", "_")
    return dict(items.select("item", task=pl.coalesce(named, implied)).rows())


def text_id(string: str) -> str:
    """Equal texts get the same id, from whichever file they come."""
    return "text-" + hashlib.sha256(string.encode(errors="replace")).hexdigest()[:10]


def _named_by_content(texts: Rows, items: Rows) -> tuple[Rows, Rows]:
    """SQuAD's paragraphs have only their places for names, and another file has the same."""
    ids = {text["text"]: text_id(text["string"]) for text in texts}
    renamed = {ids[t["text"]]: t | {"text": ids[t["text"]], "paragraph": None} for t in texts}
    items = [item | {"text": ids[item["text"]], "item": item["source_id"]} for item in items]
    return list(renamed.values()), items


def _rationale(table: UserTable, number: int, row: dict[str, Any]) -> Rows | None:
    """Quotations from the text, separated by bars; or else the answer, if it is in the text."""
    spans = []
    for quote in filter(str.strip, (row["rationale"] or "").split("|")):
        if not (span := locate_answer(row["string"], quote)):
            raise table.error(number, f"the rationale '{quote.strip()}' is not in the text")
        spans.append(span)
    if not spans and (
        span := locate_answer(row["string"], row["answer"] or "", row["answer_start"])
    ):
        spans.append(span)
    return [{"start": start, "end": end} for start, end in spans] or None
