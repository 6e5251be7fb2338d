"""Add a file's texts and items to a study's, without moving anyone's gaze onto another text."""

import polars as pl

from gazelens.errors import GazelensError
from gazelens.formats.receipt import FileReceipt
from gazelens.formats.squad import Rows
from gazelens.formats.values import plain_name
from gazelens.study.checks import Tables
from gazelens.study.schema import conform

_QUOTED_CHARACTERS = 40


def with_items(
    tables: Tables, texts: Rows, items: Rows, entry: FileReceipt, fixed: set[str]
) -> Tables:
    """The tables `texts`, `items` and `words`, with a file's texts and items added.

    These replace any of the same id, but it is an error to give one of the `fixed` items another
    text.
    """
    old_items = tables["items"].join(
        tables["texts"].select("text", "string"), on="text", maintain_order="left"
    )
    strings = {text["text"]: text["string"] for text in texts}
    if "id" not in entry.took:
        _number_items(items, old_items, strings, entry)
    new_string_of = {plain_name(item["item"]): strings[item["text"]] for item in items}
    for item, text, old in old_items["item", "text", "string"].iter_rows():
        new = new_string_of.get(plain_name(item), strings.get(text, old))
        if item in fixed and new.split() != old.split():
            raise GazelensError(
                f"{entry.file}: the id '{item}' stands for “{_shortened(old)}” already, and would "
                f"become “{_shortened(new)}”. Give this text another id, or import into a new "
                "study."
            )
    if replaced := old_items.filter(pl.col("item").is_in([item["item"] for item in items])).height:
        entry.found["items that replace one of the same id"] += replaced

    all_texts = _with_rows(tables["texts"], "texts", "text", texts)
    all_items = _with_rows(tables["items"], "items", "item", items)
    used_texts = all_texts.join(all_items, on="text", how="semi", maintain_order="left")
    unchanged = used_texts.join(tables["texts"], on=["text", "string"], how="semi")
    words = tables["words"].join(unchanged, on="text", how="semi", maintain_order="left")
    return {"texts": used_texts, "items": all_items, "words": words}


def _with_rows(table: pl.DataFrame, name: str, key: str, rows: Rows) -> pl.DataFrame:
    """The new rows replace those with the same `key`."""
    added = conform(name, pl.DataFrame(rows, infer_schema_length=None))
    kept = table.join(added, on=key, how="anti", maintain_order="left")
    return pl.concat([kept, added], how="diagonal_relaxed")


def _number_items(
    items: Rows, old_items: pl.DataFrame, strings: dict[str, str], entry: FileReceipt
) -> None:
    """An item that is there already keeps its number, and the others go on from the highest."""
    ids_of_content: dict[tuple[str, str | None], list[str]] = {}
    numbered = old_items.filter(pl.col("item").str.contains(r"^[0-9]+$"))
    for item, string, question in numbered["item", "string", "question"].iter_rows():
        ids_of_content.setdefault((string, question), []).append(item)
    old_highest = max(map(int, numbered["item"]), default=0)
    highest = old_highest
    for item in items:
        if ids := ids_of_content.get((strings[item["text"]], item["question"])):
            item["item"] = ids.pop(0)
        else:
            highest += 1
            item["item"] = str(highest)
    if highest == old_highest:
        return
    entry.guess(f"no column holds ids, so new texts are numbered from {old_highest + 1}")
    if old_highest:
        entry.notes.append(
            f"{entry.file} has no ids, and the study has texts up to {old_highest}. So its new "
            f"texts are numbered from {old_highest + 1}. If trials name them otherwise, add a "
            "column 'id'."
        )


def _shortened(text: str) -> str:
    return text if len(text) <= _QUOTED_CHARACTERS else text[:_QUOTED_CHARACTERS] + "…"
