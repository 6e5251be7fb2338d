"""Add a file's texts and items to a study's, without moving anyone's gaze onto another text."""

import polars as pl

from gazelens.errors import GazelensError
from gazelens.formats.receipt import FileReceipt
from gazelens.formats.squad import Rows
from gazelens.formats.values import plain_name
from gazelens.study.checks import Tables
from gazelens.study.schema import conform


def with_items(
    tables: Tables, texts: Rows, items: Rows, entry: FileReceipt, fixed: set[str]
) -> Tables:
    """Items and texts replace any of the same id, but the `fixed` items keep their texts."""
    old = tables["items"].join(
        tables["texts"].select("text", "string"), on="text", maintain_order="left"
    )
    strings = {text["text"]: text["string"] for text in texts}
    if "id" not in entry.took:
        _number(items, old, strings, entry)
    shown = {plain_name(item["item"]): strings[item["text"]] for item in items}
    for item, text, string in old["item", "text", "string"].iter_rows():
        new = shown.get(plain_name(item), strings.get(text, string))
        if item in fixed and new.split() != string.split():
            raise GazelensError(
                f"{entry.file}: the id '{item}' stands for “{_opening(string)}” already, and would "
                f"become “{_opening(new)}”. Give this text another id, or import into a new study."
            )
    if replaced := old.filter(pl.col("item").is_in([item["item"] for item in items])).height:
        entry.found["items that replace one of the same id"] += replaced

    found = {}
    for name, key, rows in (("texts", "text", texts), ("items", "item", items)):
        added = conform(name, pl.DataFrame(rows, infer_schema_length=None))
        kept = tables[name].join(added, on=key, how="anti", maintain_order="left")
        found[name] = pl.concat([kept, added], how="diagonal_relaxed")
    found["texts"] = found["texts"].join(
        found["items"], on="text", how="semi", maintain_order="left"
    )
    same = found["texts"].join(tables["texts"], on=["text", "string"], how="semi")
    return found | {
        "words": tables["words"].join(same, on="text", how="semi", maintain_order="left")
    }


def _number(items: Rows, old: pl.DataFrame, strings: dict[str, str], entry: FileReceipt) -> None:
    """An item that is there already keeps its number, and the others go on from the highest."""
    known: dict[tuple[str, str | None], list[str]] = {}
    numbered = old.filter(pl.col("item").str.contains(r"^[0-9]+$"))
    for item, string, question in numbered["item", "string", "question"].iter_rows():
        known.setdefault((string, question), []).append(item)
    first = last = max(map(int, numbered["item"]), default=0)
    for item in items:
        if same := known.get((strings[item["text"]], item["question"])):
            item["item"] = same.pop(0)
        else:
            last += 1
            item["item"] = str(last)
    if last > first:
        entry.guess(f"no column holds ids, so new texts are numbered from {first + 1}")
    if last > first > 0:
        entry.notes.append(
            f"{entry.file} has no ids, and the study has texts up to {first}. So its new texts are "
            f"numbered from {first + 1}. If trials name them otherwise, add a column 'id'."
        )


def _opening(text: str) -> str:
    return text if len(text) <= 40 else text[:40] + "…"
