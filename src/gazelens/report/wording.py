"""Figures and names as people read them."""

from collections.abc import Sequence

from gazelens.compare.estimates import direction
from gazelens.errors import count
from gazelens.report.results import Row
from gazelens.study.languages import UNKNOWN, is_known
from gazelens.study.scores import source_label

NORMALISATIONS = {"softmax": "softmax, as in the paper", "positive": "positive part, scale-free"}
SIMULATED = "The gaze in this study is simulated. These figures say nothing about real readers."
_BORDER = 0.1


def number(value: float | None, digits: int = 2, *, signed: bool = False) -> str:
    if value is None:
        return "n/a"
    return f"{value:{'+' if signed else ''}z.{digits}f}".replace("-", "−")


def bounds(row: Row, digits: int = 2, *, signed: bool = False) -> str:
    if row["low"] is None:
        return "" if row["estimate"] is None else "[no interval]"
    low, high = (number(row[end], digits, signed=signed) for end in ("low", "high"))
    return f"[{low}, {high}]" + (" (uninformative)" if row.get("uninformative") else "")


def figure(row: Row, digits: int = 2, *, signed: bool = False) -> str:
    """An estimate with its interval, such as `0.61 [0.56, 0.66]`."""
    estimate = number(row["estimate"], digits, signed=signed)
    return f"{estimate} {bounds(row, digits, signed=signed)}".strip()


def in_percent(row: Row) -> Row:
    return row | {end: row[end] and 100 * row[end] for end in ("estimate", "low", "high")}


def percent(row: Row) -> str:
    """A share with its interval, such as `13.9% [8.3, 19.5]`."""
    row = in_percent(row)
    return f"{number(row['estimate'], 1)}% {bounds(row, 1)}".strip()


def points(row: Row) -> str:
    """A difference of shares, such as `+3.1 points [−2.0, +8.2]`."""
    row = in_percent(row)
    return f"{number(row['estimate'], 1, signed=True)} points {bounds(row, 1, signed=True)}"


def gap_of(row: Row, name: str = "gap") -> Row:
    """A row's second figure, such as a paired difference, as an estimate with its interval."""
    ends = {"estimate": row[name], "low": row[f"{name}_low"], "high": row[f"{name}_high"]}
    return ends | {"uninformative": row.get(f"{name}_uninformative")}


def negated(row: Row) -> Row:
    """A difference with its sides changed."""
    ends = {"estimate": row["estimate"], "low": row["high"], "high": row["low"]}
    return row | {end: value and -value for end, value in ends.items()}


def is_borderline(row: Row) -> bool:
    """Whether an interval ends so near zero that slightly other data would change the verdict."""
    if row["low"] is None:
        return False
    return bool(min(abs(row["low"]), abs(row["high"])) < _BORDER * (row["high"] - row["low"]))


def standing(difference: Row) -> str:
    """The verb for a difference, which never takes a wide interval for a sign of no effect."""
    if difference["low"] is None or difference.get("uninformative"):
        return "has too few data to be compared with"
    side = direction(difference)
    if side == 0:
        return "is not clearly different from"
    narrowly = "only just " if is_borderline(difference) else ""
    return f"is {narrowly}{'ahead of' if side > 0 else 'behind'}"


def in_sentence(source: str) -> str:
    """A source's name after the start of a sentence."""
    label = source_label(source)
    return label[0].lower() + label[1:] if label != source and label[1:].islower() else label


def listing(parts: Sequence[str], word: str = "and") -> str:
    return f" {word} ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))


def language_name(code: str) -> str:
    import langcodes

    return (
        langcodes.Language.get(code).display_name() if code != UNKNOWN and is_known(code) else code
    )


def filters_used(settings: Row) -> str:
    """The filters of an audit or a check, such as `task: reading; correct answers only`."""
    parts = [
        f"{name.removesuffix('s')}: {', '.join(settings[name])}"
        for name in ("languages", "tasks", "cohorts")
        if settings.get(name)
    ]
    if settings.get("measure", "total_time") != "total_time":
        parts.append(f"measure: {settings['measure'].replace('_', ' ')}")
    if settings.get("min_accuracy") is not None:
        parts.append(f"tracker accuracy above {settings['min_accuracy']:g}%")
    if settings.get("glasses") is not None:
        parts.append("with glasses" if settings["glasses"] else "without glasses")
    if settings.get("correct_only"):
        parts.append("correct answers only")
    if settings.get("undisturbed"):
        parts.append("undisturbed trials only")
    if settings.get("drop_unfit"):
        parts.append("without the readers to drop")
    if settings.get("limit"):
        parts.append(f"at most {count(settings['limit'], 'item')}")
    return "; ".join(parts) or "none"
