"""Add a file's texts and items to a study's. No gaze moves to another text, and no edit is lost."""

import hashlib
from collections.abc import Collection
from typing import Any

import polars as pl

from gazelens.errors import GazelensError
from gazelens.formats.annotations import rows_of_marks, take_marks
from gazelens.formats.items import KnownItem
from gazelens.formats.receipt import FileReceipt
from gazelens.formats.squad import Rows
from gazelens.formats.values import id_matcher, shortened
from gazelens.importing.internal import DIGEST, IS_INFERRED, with_cells, with_rows
from gazelens.options import spell
from gazelens.study.checks import Tables
from gazelens.study.languages import UNKNOWN


def with_items(
    tables: Tables,
    texts: Rows,
    items: Rows,
    entry: FileReceipt,
    fixed: Collection[str],
    *,
    replace: bool,
) -> tuple[Tables, Rows]:
    """The tables `texts`, `items` and `words` with a file's texts and items; and its marks.

    If the file's row for a stored item is the same as in an earlier import, the item stays as it is
    now. Otherwise its empty cells are filled, and a difference in any other cell is an error unless
    the user passed `replace`. Even then, it is an error to give a `fixed` item another text.
    """
    stored = tables["items"].join(
        tables["texts"].select("text", "string"), on="text", maintain_order="left"
    )
    strings = {text["text"]: text["string"] for text in texts}
    marks = take_marks(items)
    if "id" not in entry.took:
        _number_items(items, stored, strings, entry, any_id=any(marks))
    match = id_matcher([item["item"] for item in items])
    by_plain_id = {match(row["item"]): row for row in stored.iter_rows(named=True)}
    by_id = stored.rows_by_key("item", named=True, unique=True, include_key=True)
    new, cells = [], {}
    for item, item_marks in zip(items, marks, strict=True):
        item[DIGEST] = hashlib.sha256(repr(sorted(item.items())).encode()).hexdigest()[:12]
        old = by_id.get(item["item"]) or by_plain_id.get(match(item["item"]))
        if old is None:
            new.append(item)
            continue
        string, item["item"] = strings[item["text"]], old["item"]
        if old[DIGEST] != item[DIGEST] or replace:
            cells[old["item"]] = _changes(old, item, string, entry, fixed, replace)
        if string != old["string"] and string.split() == old["string"].split():
            for mark in item_marks:
                mark["rationale"] = _respaced(mark["rationale"], string, old["string"])
    if len(new) < len(items):
        entry.found["items that were already in the study"] += len(items) - len(new)

    all_items = with_rows("items", with_cells("items", tables["items"], "item", cells), new)
    replaced = stored.join(all_items, on="text", how="anti")
    kept = tables["texts"].join(replaced, on="text", how="anti", maintain_order="left")
    needed = set(all_items["text"]) - set(kept["text"])
    added = [text for text in texts if text["text"] in needed]
    stored_language = dict(kept["text", "language"].rows())
    languages = {
        text["text"]: {"language": text["language"]}
        for text in texts
        if text["language"] != UNKNOWN and text["text"] in stored_language
        if stored_language[text["text"]] == UNKNOWN
        or (replace and text["language"] != stored_language[text["text"]])
    }
    all_texts = with_rows("texts", with_cells("texts", kept, "text", languages), added)
    words = tables["words"].join(kept, on="text", how="semi", maintain_order="left")
    return {"texts": all_texts, "items": all_items, "words": words}, rows_of_marks(items, marks)


def item_finder(tables: Tables) -> KnownItem:
    """Finds an item by its id or its `source_id`. One that was inferred is given that name."""
    items = tables["items"].join(tables["texts"]["text", "string"], on="text")
    given = items.filter(~IS_INFERRED)
    by_source = items.drop_nulls("source_id").filter(pl.col("source_id").is_unique())
    named = pl.when(IS_INFERRED).then("source_id").otherwise("item")
    rows = [
        *by_source.select("source_id", named.alias("id"), "string").rows(),
        *given.select("item", pl.col("item").alias("id"), "string").rows(),
    ]
    match = id_matcher(given["item"].to_list())
    found = {match(name): (item, string) for name, item, string in rows}
    return lambda name: found.get(match(name))


def _changes(
    old: dict[str, Any],
    item: dict[str, Any],
    string: str,
    entry: FileReceipt,
    fixed: Collection[str],
    replace: bool,
) -> dict[str, Any]:
    """The cells of a stored item that a file's row changes."""
    name = old["item"]
    is_same_text = string.split() == old["string"].split()
    if not is_same_text and (name in fixed or not replace):
        other_way = "import into a new study" if name in fixed else f"pass {spell('replace', True)}"
        raise GazelensError(
            f"{entry.file}: the id '{name}' already belongs to the text "
            f"“{shortened(old['string'])}”, but this file uses it for “{shortened(string)}”. "
            f"Give the new text a different id, or {other_way}."
        )
    given = {column: value for column, value in item.items() if column not in ("item", DIGEST)}
    if is_same_text:
        del given["text"]
        given = {column: value for column, value in given.items() if value is not None}
        if string != old["string"] and "rationale" in given:
            given["rationale"] = _respaced(given["rationale"], string, old["string"])
    changes = {column: value for column, value in given.items() if value != old.get(column)}
    differing = [column for column in changes if old.get(column) is not None]
    if differing and not replace:
        raise GazelensError(
            f"{entry.file}: the item '{name}' has a different {differing[0]} in the study than in "
            "this file. Nothing was imported. To use the file's version, pass "
            f"{spell('replace', True)}."
        )
    return changes | {DIGEST: item[DIGEST]} if changes else {}


def _respaced(spans: Rows, string: str, stored: str) -> Rows:
    """Spans of a text, in the stored text that differs from it only in its spaces."""
    places = [
        [place for place, character in enumerate(text) if not character.isspace()]
        for text in (string, stored)
    ]
    moved = dict(zip(*places, strict=True))
    return [{"start": moved[span["start"]], "end": moved[span["end"] - 1] + 1} for span in spans]


def _number_items(
    items: Rows,
    old_items: pl.DataFrame,
    strings: dict[str, str],
    entry: FileReceipt,
    *,
    any_id: bool,
) -> None:
    """An item that is there already keeps its number, and the others go on from the highest.

    With `any_id`, an item is also recognised if its id in the study is not a number.
    """
    ids_of_content: dict[tuple[str, str | None], list[str]] = {}
    numbered = old_items.filter(pl.col("item").str.contains(r"^[0-9]+$"))
    candidates = old_items.filter(~IS_INFERRED) if any_id else numbered
    for item, string, question in candidates["item", "string", "question"].iter_rows():
        ids_of_content.setdefault((" ".join(string.split()), question), []).append(item)
    old_highest = max(map(int, numbered["item"]), default=0)
    highest = old_highest
    for item in items:
        if ids := ids_of_content.get((" ".join(strings[item["text"]].split()), item["question"])):
            item["item"] = ids.pop(0)
        else:
            highest += 1
            item["item"] = str(highest)
    if highest == old_highest:
        return
    entry.guess(f"no column contains ids, so the new texts are numbered from {old_highest + 1}")
    if old_highest:
        entry.notes.append(
            f"{entry.file} has no ids, and the study's texts are numbered up to {old_highest}, so "
            f"the new texts are numbered from {old_highest + 1}. If your recordings use other ids "
            "for these texts, add a column 'id' to the file."
        )
