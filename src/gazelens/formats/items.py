"""What people were given to read: a table, or JSON as SQuAD, ERASER or HateXplain lay it out."""

import ast
import hashlib
from collections.abc import Callable, Mapping
from dataclasses import replace
from operator import itemgetter
from pathlib import Path
from typing import Any

import polars as pl

from gazelens.errors import GazelensError, count, some
from gazelens.files import suffix_of
from gazelens.formats import annotations, hatexplain
from gazelens.formats.annotations import MARKS
from gazelens.formats.eraser import read_eraser
from gazelens.formats.header import column_name
from gazelens.formats.rationales import (
    CellError,
    Doubts,
    as_list,
    holds_bits,
    occurs_again,
    rationales_in,
)
from gazelens.formats.receipt import FileReceipt
from gazelens.formats.roles import ColumnAliases, Roles, all_names, find_roles, stimulus_name
from gazelens.formats.squad import Rows, read_squad
from gazelens.formats.tables import JSON_SUFFIXES, read_records, read_table
from gazelens.formats.user_table import UserTable
from gazelens.formats.values import plain_name
from gazelens.options import spell
from gazelens.study.languages import language_code
from gazelens.study.schema import CLASSIFICATION, INFORMATION_SEEKING, NORMAL_READING
from gazelens.study.words import locate_answer, split_words

NAMES: ColumnAliases = {
    "text": "string text context premise sentence1 question1 text_a sentence passage",
    "text_pair": "text_pair hypothesis sentence2 question2 text_b",
    "id": "item id item_id stimulus text_id trial_name name",
    "question": "question questions",
    "answer": "answer correct_answer",
    **{name: name for name in ("answer_start", "answers", "label")},
    **{name: name for name in ("rationale", "language", "task", "paragraph")},
    "tokens": "tokens post_tokens",
    **annotations.NAMES,
}
_FIRST_OF_PAIR = {"hypothesis": "premise", "question2": "question1"}
"""These columns are a pair's second text only if the first text has the matching name."""
TABLE = "table of texts"
_MALFORMED = (ValueError, SyntaxError, KeyError, TypeError, AttributeError, RecursionError)
_PROSE = ("text", "text_pair", "question", "answer")
KnownItem = Callable[[str], tuple[str, str] | None]
"""For an id in a file, the id and the text of the study's item that it names."""


def read_items(
    source: Path | UserTable,
    language: str,
    encoding: str,
    columns: Mapping[str, str] | None,
    receipt: FileReceipt,
    extra_roles: ColumnAliases | None = None,
    known: KnownItem = lambda _: None,
) -> tuple[Rows, Rows]:
    """Rows for the tables `texts` and `items`. Items without an id get their row's number.

    The `columns` are those that the user named, or None if the job has no option for that. Items
    from a table also get its columns for the `extra_roles`, as text. Items with several annotators
    have `MARKS`. A table of marks needs no texts for items that are `known`.
    """
    path = source if isinstance(source, Path) else source.path
    records = read_records(path, encoding)[0] if suffix_of(path) in JSON_SUFFIXES else {}
    first = next(iter(records.values()), None)
    if isinstance(first, dict) and "evidences" in first:
        receipt.format = "ERASER"
        texts, items = read_eraser(path, language, encoding, receipt)
    elif isinstance(first, dict) and "data" in first:
        receipt.format = "SQuAD"
        texts, items = _named_by_content(*read_squad(path, language, encoding))
    elif posts := hatexplain.posts_of(records):
        receipt.format = "HateXplain"
        texts, items = hatexplain.read_posts(path, posts, language, receipt)
    else:
        receipt.format = TABLE
        table = read_table(source, ["text", *all_names(NAMES, columns or {})], encoding)
        roles = _find_text_roles(table, {**NAMES, **(extra_roles or {})}, columns, receipt)
        extras = [role for role in extra_roles or () if role in roles]
        if "text" not in roles:
            table, roles = _with_texts(table, roles, known)
        texts, items = _items_from_table(table, roles, language, receipt, extras)
    if receipt.format != TABLE:
        receipt.took["id"] = "the ids in the file"
        receipt.used.add("language")
    receipt.found.update(texts=len(texts), items=len(items))
    if marks := sum(len(item.get(MARKS, [])) for item in items):
        receipt.found["annotations"] += marks
    unmarked = [item for item in items if not (item["rationale"] or item.get(MARKS))]
    if unplaced := sum(bool(item.get("answer")) for item in unmarked):
        receipt.found["answers that are not in their text"] += unplaced
    return texts, items


def _find_text_roles(
    table: UserTable, names: ColumnAliases, named: Mapping[str, str] | None, receipt: FileReceipt
) -> Roles:
    """If there is no column of ids, the column that the user named for `stimulus` is used."""
    user_columns = named or {}
    columns = table.frame.columns
    has_ids = "id" in user_columns or not set(NAMES["id"].split()).isdisjoint(columns)
    stimulus = column_name(user_columns.get("stimulus", ""))
    if not has_ids and stimulus in columns and stimulus not in NAMES["text"].split():
        user_columns = {**user_columns, "id": stimulus}
        receipt.used.add("column stimulus")
    roles = find_roles(columns, names, user_columns, receipt)
    pair = _FIRST_OF_PAIR.get(roles.get("text_pair", ""))
    if pair and roles.get("text") != pair and "text_pair" not in user_columns:
        del roles["text_pair"]
    roles = _with_roles_of_marks(table, roles, user_columns)
    if not ({"text", "tokens"} & roles.keys() or {"id", "annotator"} <= roles.keys()):
        raise GazelensError(no_column(table.path, "text", columns, can_be_named=named is not None))
    receipt.take_columns(roles, table.written)
    return roles


def _with_roles_of_marks(table: UserTable, roles: Roles, user_columns: Mapping[str, str]) -> Roles:
    """Use annotators only with rationales, and tokens only with rationales or as the text."""
    roles = dict(roles)
    if "rationale" not in roles and "rationale" not in user_columns:
        for name in annotations.RATIONALE_NAMES.split():
            cells = (
                table.frame.get_column(name, default=pl.Series()).drop_nulls().head(20).to_list()
            )
            if cells and ("annotator" in roles or any(map(holds_bits, cells))):
                roles.setdefault("rationale", name)
    if "rationale" not in roles:
        if "annotator" in roles and "annotator" in user_columns:
            raise GazelensError(no_column(table.path, "rationale", table.frame.columns))
        roles.pop("annotator", None)
        if "text" in roles:
            roles.pop("tokens", None)
    if "annotator" not in roles:
        roles.pop("gold_label", None)
    return roles


def no_column(path: object, role: str, columns: list[str], *, can_be_named: bool = True) -> str:
    option = f", or choose it with {spell('columns', {role: 'NAME'})}" if can_be_named else ""
    return (
        f"{path} lacks the column '{role}'. Its columns are {some(columns, 12)}. Rename the right "
        f"one to '{role}'{option}."
    )


def _with_texts(table: UserTable, roles: Roles, known: KnownItem) -> tuple[UserTable, Roles]:
    """Add a column of texts, by joining each row's tokens or by looking up its id."""
    if "tokens" in roles:
        texts = [" ".join(tokens or []) for tokens in _tokens(table, roles)]
        further = {"text": pl.Series(texts)}
    else:
        names = table.strings(roles["id"], "prose", required=True)
        items = [known(stimulus_name(name) or name) for name in names]
        table.refuse(
            pl.Series([item is None for item in items]),
            lambda row: (
                f"there is no item '{names[row]}' in the study. Correct the id, or add a column "
                "'text' with each item's text"
            ),
        )
        ids, texts = map(list, zip(*filter(None, items), strict=True))
        further = {"text": pl.Series(texts), roles["id"]: pl.Series(ids)}
    return replace(table, frame=table.frame.with_columns(**further)), roles | {"text": "text"}


def _tokens(table: UserTable, roles: Roles) -> list[list[str] | None]:
    """Each row's tokens, from a list or from a string with spaces between them."""
    if "tokens" not in roles:
        return [None] * table.frame.height
    cells = table.frame[roles["tokens"]].to_list()
    return [list(map(str, as_list(cell) or str(cell or "").split())) for cell in cells]


def _values_by_role(table: UserTable, roles: Roles, extra_roles: list[str]) -> dict[str, pl.Series]:
    """A role that has no column is all null."""
    if "answers" in roles and "answer" not in roles:
        table = _with_first_answer(table, roles["answers"])
        roles = roles | {"answer": "answer", "answer_start": "answer_start"}
    columns = {}
    for role in _PROSE:
        columns[role] = table.strings(roles.get(role), "prose", required=role == "text")
    columns["annotator"] = table.strings(roles.get("annotator"), required="annotator" in roles)
    for role in ("label", "gold_label", "language", "task", "paragraph"):
        columns[role] = table.strings(roles.get(role), "label")
    columns["id"] = table.strings(roles.get("id"), "prose", required="id" in roles)
    columns["answer_start"] = table.numbers(roles.get("answer_start"), whole=True)
    for role in extra_roles:
        lists_joined = table.frame.with_columns(pl.col(pl.List(pl.String)).list.join("|"))
        columns[role] = replace(table, frame=lists_joined).strings(roles[role], "prose")
    return columns


def _items_from_table(
    table: UserTable, roles: Roles, language: str, receipt: FileReceipt, extras: list[str]
) -> tuple[Rows, Rows]:
    columns = _values_by_role(table, roles, extras)
    if columns["language"].null_count():
        receipt.used.add("language")

    texts: dict[str, dict[str, Any]] = {}
    items: Rows = []
    names: set[str] = set()
    first_spellings: dict[str, str] = {}
    rationales = _Rationales(table, roles)
    for number, row in enumerate(pl.DataFrame(columns).iter_rows(named=True)):
        row["string"] = "\n".join(filter(None, [row["text"], row["text_pair"]]))
        name = stimulus_name(row["id"]) or str(number + 1)
        if name in names and "annotator" not in roles:
            raise table.error(
                number, f"an earlier row also has the id '{name}'. Each item needs an id of its own"
            )
        names.add(name)
        if not split_words(row["string"]):
            raise table.error(number, "the text contains only invisible characters")
        text = text_id(row["string"])
        texts[text] = {
            "text": text,
            "string": row["string"],
            "paragraph": row["paragraph"],
            "language": language_code(row["language"] or language),
        }
        label, gold_label = (
            value and first_spellings.setdefault(plain_name(value), value)
            for value in (row["label"], row["gold_label"])
        )
        item = {
            **{role: row[role] for role in ("question", "answer", "task", *extras)},
            "label": label,
            "item": name,
            "text": text,
            "rationale": None,
        }
        first, *others = rationales.of_row(number, row["string"])
        if "annotator" in roles:
            if others:
                raise table.error(
                    number,
                    "the row has one annotator but several lists of marks. Put each annotator's "
                    "list in a row of its own",
                )
            mark = {"annotator": row["annotator"], "rationale": first, "label": label}
            item |= {MARKS: [mark], "label": gold_label}
        elif others:
            item[MARKS] = [{"rationale": rationale} for rationale in (first, *others)]
        else:
            item["rationale"] = first or _place_of_answer(row, receipt)
        if row["text_pair"]:
            item["pair_start"] = len(row["text"]) + 1
        items.append(item)
    receipt.notes += rationales.notes()
    if "annotator" in roles:
        key = itemgetter("item") if "id" in roles else itemgetter("text", "question")
        items = annotations.merged_by_item(table, items, key)
    if "id" not in roles:
        items = [item | {"item": str(number)} for number, item in enumerate(items, start=1)]
    return list(texts.values()), items


def _with_first_answer(table: UserTable, column: str) -> UserTable:
    """Hugging Face keeps a list of answers and one of their starts; SQuAD, a list of both."""
    answers = []
    for row, cell in enumerate(table.frame[column].to_list()):
        try:
            cell = ast.literal_eval(cell) if isinstance(cell, str) else cell
            if isinstance(cell, dict):
                starts = cell.get("answer_start") or [None]
                cell = [{"text": text, "answer_start": starts[0]} for text in cell["text"] or []]
            first = cell[0] if cell else {}
            answers.append((first.get("text"), first.get("answer_start")))
        except _MALFORMED as error:
            why = (
                f"'{column}' must contain answers in SQuAD's layout, with the keys 'text' and "
                "'answer_start'"
            )
            raise table.error(row, why) from error
    first_answers = pl.DataFrame(
        answers, dict.fromkeys(["answer", "answer_start"], pl.String), orient="row"
    )
    return replace(table, frame=table.frame.with_columns(first_answers))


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
    """Give texts ids from their content: SQuAD's positions would collide with another file's."""
    ids = {text["text"]: text_id(text["string"]) for text in texts}
    renamed = {}
    for text in texts:
        new_id = ids[text["text"]]
        renamed[new_id] = text | {"text": new_id, "paragraph": None}
    items = [item | {"text": ids[item["text"]], "item": item["source_id"]} for item in items]
    return list(renamed.values()), items


class _Rationales:
    """Reads a table's rationales, and collects those that may not mark what their author meant."""

    def __init__(self, table: UserTable, roles: Roles) -> None:
        column = roles.get("rationale")
        is_nested = column is not None and table.frame[column].dtype.is_nested()
        cells = table.frame[str(column)] if is_nested else table.strings(column, "prose")
        self._table, self._cells, self._tokens = table, cells.to_list(), _tokens(table, roles)
        self._cases: dict[str, list[str]] = {}

    def of_row(self, number: int, text: str) -> list[Rows]:
        doubts: Doubts = {}
        try:
            rationales = rationales_in(self._cells[number], text, self._tokens[number], doubts)
        except CellError as error:
            raise self._table.error(number, str(error)) from error
        for advice, case in doubts.items():
            self._cases.setdefault(advice, []).append(f"{self._table.place(number)}: {case}")
        return rationales

    def notes(self) -> list[str]:
        """One note for each kind of doubt, with the first row that has it."""
        notes = []
        for advice, (first, *others) in self._cases.items():
            more = (
                f" There is a similar case in {count(len(others), 'other row')}." if others else ""
            )
            notes.append(f"{first}.{more} {advice}")
        return notes


def _place_of_answer(row: dict[str, Any], receipt: FileReceipt) -> Rows | None:
    span = locate_answer(row["string"], row["answer"] or "", row["answer_start"])
    if span and row["answer_start"] is None and occurs_again(row["string"], span):
        receipt.found[
            "answers that occur more than once in their text, and are marked at their first "
            "occurrence because they have no 'answer_start'"
        ] += 1
    return [{"start": span[0], "end": span[1]}] if span else None
