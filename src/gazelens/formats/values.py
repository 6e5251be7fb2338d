"""What a cell means, in any format: whether it is missing, true or false, and whom it names."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from typing import Any, Literal

import polars as pl

Kind = Literal["prose", "label", "id", "number"]
"""What a column holds. That decides which cells count as missing: "null" is a word in prose."""

_NO_LABEL = ["#n/a", "undefinednull"]
_NO_ID = [*_NO_LABEL, "nan", "null", "."]
_MISSING: dict[Kind, list[str]] = {
    "prose": [],
    "label": _NO_LABEL,
    "id": _NO_ID,
    "number": [*_NO_ID, "na", "n/a", "none", "-"],
}
_WHOLE = re.compile(r"^(\d+)\.0$")
_TRUTH = dict.fromkeys(["true", "1", "yes"], True) | dict.fromkeys(["false", "0", "no"], False)


def present(cells: pl.Series, kind: Kind) -> pl.Series:
    """A column's text without spaces around it, and null where it is missing.

    R's `NA` is missing, except in prose and among codes like it, such as `EU`.

    >>> present(pl.Series(["NA", " mild "]), "label").to_list()
    [None, 'mild']
    >>> present(pl.Series(["NA", "EU", ""]), "label").to_list()
    ['NA', 'EU', None]
    """
    values = cells.cast(pl.String).str.strip_chars()
    missing = values == ""
    if kind != "prose":
        missing |= values.str.to_lowercase().is_in(_MISSING[kind])
        is_na = values == "NA"
        if is_na.any() and not values.filter(~is_na).str.contains(r"^[A-Z]{2,4}$").any():
            missing |= is_na
    return values.set(missing.fill_null(False), None)


def present_values(rows: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    """Rows of any values without the missing ones. Each key is judged as a column of ids.

    >>> present_values([{"a": "NA", "b": "NA", "c": [1]}, {"a": "EU", "b": "x", "c": float("nan")}])
    [{'a': 'NA', 'c': [1]}, {'a': 'EU', 'b': 'x'}]
    """
    kept = [{k: v for k, v in row.items() if v is not None and v == v} for row in rows]
    for key in {key for row in kept for key in row}:
        with_text = [row for row in kept if isinstance(row.get(key), str)]
        # JSON can hold half of a character, which Polars refuses.
        cells = pl.Series([row[key].encode(errors="replace") for row in with_text], dtype=pl.Binary)
        for place in present(cells, "id").is_null().arg_true():
            del with_text[place][key]
    return kept


def shortened(text: str, length: int = 40) -> str:
    """The start of a text, to quote in a message."""
    return text if len(text) <= length else text[:length] + "…"


def plain_name(name: object) -> str:
    """An id or a label without differences of case, width, accents' encoding or spacing.

    >>> plain_name(" Anna  B "), plain_name("3.0")
    ('anna b', '3')
    """
    folded = unicodedata.normalize("NFKC", str(name)).casefold()
    return _WHOLE.sub(r"\1", " ".join(folded.split()))


def id_matcher(ids: Collection[str]) -> Callable[[str], str]:
    """A function like `plain_name`, except that it keeps apart `ids` such as `1a` and `1A`.

    >>> match = id_matcher(["1a", "1A", "Owls"])
    >>> match("1A"), match("1a"), match("OWLS")
    ('1A', '1a', 'owls')
    """
    spellings = Counter(map(plain_name, set(ids)))
    twins = {name for name in ids if spellings[plain_name(name)] > 1}
    return lambda name: name if name in twins else plain_name(name)


def plain_names(names: pl.Series, ids: Collection[str] = ()) -> pl.Series:
    """A column of names, as `id_matcher` gives them."""
    match = id_matcher(ids)
    return names.replace({name: match(name) for name in names.drop_nulls().unique()})


def parse_bool(value: object) -> bool | None:
    """True for `true`, `1` and `yes`; False for their opposites; otherwise None.

    >>> parse_bool("1.0"), parse_bool("0,0"), parse_bool("0,5")
    (True, False, None)
    """
    return _TRUTH.get(plain_name(value).removesuffix(",0"))
