"""Figures and names as people read them."""

from collections.abc import Sequence

from gazelens.report.results import Row
from gazelens.study.scores import source_label

LANGUAGES = {
    "ar": "Arabic",
    "de": "German",
    "el": "Greek",
    "en": "English",
    "es": "Spanish",
    "hi": "Hindi",
    "ro": "Romanian",
    "ru": "Russian",
    "th": "Thai",
    "tr": "Turkish",
    "vi": "Vietnamese",
    "zh": "Chinese",
}
NORMALISATIONS = {"softmax": "softmax, as in the paper", "positive": "positive part, scale-free"}


def number(value: float | None, digits: int = 2, *, signed: bool = False) -> str:
    if value is None:
        return "n/a"
    return f"{value:{'+' if signed else ''}z.{digits}f}".replace("-", "−")


def bounds(row: Row, digits: int = 2, *, signed: bool = False) -> str:
    if row["low"] is None:
        return "" if row["estimate"] is None else "[no interval]"
    low, high = (number(row[end], digits, signed=signed) for end in ("low", "high"))
    return f"[{low}, {high}]"


def figure(row: Row, digits: int = 2, *, signed: bool = False) -> str:
    """An estimate with its interval, such as `0.61 [0.56, 0.66]`."""
    estimate = number(row["estimate"], digits, signed=signed)
    return f"{estimate} {bounds(row, digits, signed=signed)}".strip()


def gap_of(row: Row, name: str = "gap") -> Row:
    """A paired test's difference, as an estimate with its interval."""
    return {"estimate": row[name], "low": row[f"{name}_low"], "high": row[f"{name}_high"]}


def direction(row: Row) -> int:
    """1 or -1 if a difference's whole interval is on that side of zero, and otherwise 0."""
    return 0 if row["low"] is None else (row["low"] > 0) - (row["high"] < 0)


def in_sentence(source: str) -> str:
    """A source's name after the start of a sentence."""
    label = source_label(source)
    return label[0].lower() + label[1:] if label != source and label[1:].islower() else label


def listing(parts: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))


def language_name(code: str) -> str:
    return LANGUAGES.get(code, code)
