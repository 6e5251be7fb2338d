"""Tables that have a row for each annotator of an item."""

from collections import Counter
from collections.abc import Callable
from typing import Any

from gazelens.formats.roles import ColumnAliases
from gazelens.formats.squad import Rows
from gazelens.formats.user_table import UserTable
from gazelens.formats.values import plain_name

MARKS = "marks"
"""While a file is read, this key of an item lists its annotators. Each has a `rationale`, and also
an `annotator` id and a `label` if the file contains them."""
NAMES: ColumnAliases = {
    "annotator": "annotator annotator_id annotator_name rater rater_id coder worker worker_id "
    "participant participant_id",
    "gold_label": "gold_label original_label true_label",
}
RATIONALE_NAMES = "rationales rationale_binary rationale_mask marks highlights highlight spans"
"""Other names for a column of rationales. Without annotators, it must contain 0s and 1s."""


def merged_by_item(
    table: UserTable, rows: Rows, key_of: Callable[[dict[str, Any]], object]
) -> Rows:
    """Merge rows that each have one annotator under `MARKS` into one row for each item.

    If the annotators gave answers of their own, the item gets the most frequent one.
    """
    numbers_of: dict[object, list[int]] = {}
    for number, row in enumerate(rows):
        numbers_of.setdefault(key_of(row), []).append(number)
    items = []
    for numbers in numbers_of.values():
        item = dict(rows[numbers[0]])
        marks: dict[str, dict[str, Any]] = {}
        for number in numbers:
            row = rows[number]
            for column, what in (
                ("text", "text"),
                ("question", "question"),
                ("label", "gold label"),
            ):
                if row[column] != item[column]:
                    raise table.error(
                        number,
                        f"an earlier row of the same item has another {what}. All rows of an item "
                        f"must have the same {what}",
                    )
            (mark,) = row[MARKS]
            first = marks.setdefault(plain_name(mark["annotator"]), mark)
            if (first["rationale"], first["label"]) != (mark["rationale"], mark["label"]):
                raise table.error(
                    number,
                    "this annotator has another row for the same item, with a different rationale "
                    "or label. Keep only one of the two rows",
                )
        answers = Counter(filter(None, (rows[number]["answer"] for number in numbers)))
        item["answer"] = max(answers, key=answers.__getitem__, default=None)
        items.append(item | {MARKS: list(marks.values())})
    return items


def take_marks(items: Rows) -> list[Rows]:
    """Each item's marks, which are removed from it."""
    return [item.pop(MARKS, []) for item in items]


def rows_of_marks(items: Rows, marks: list[Rows]) -> Rows:
    """Rows for the table `marks`. Annotators without an id are numbered within their item."""
    return [
        {
            "item": item["item"],
            "annotator": mark.get("annotator") or f"{item['item']}#{number}",
            "anonymous": "annotator" not in mark,
            "rationale": mark["rationale"],
            "label": mark.get("label"),
        }
        for item, of_item in zip(items, marks, strict=True)
        for number, mark in enumerate(of_item, start=1)
    ]
