"""Format estimates and names for reports."""

from collections.abc import Collection, Mapping, Sequence

from gazelens.analysis.estimates import ROUNDING, Estimate
from gazelens.analysis.tables import Row
from gazelens.errors import count
from gazelens.study.languages import UNKNOWN, is_known
from gazelens.study.schema import INFORMATION_SEEKING
from gazelens.study.scores import source_label
from gazelens.study.trackers import POINTERS

NORMALISATIONS = {
    "softmax": "after a softmax, as published",
    "positive": "from positive scores, scale-free",
}
SIMULATED = "The gaze in this study is simulated. These results say nothing about real readers."


def pointer_notes(kind: str, tasks: Collection[str | None]) -> list[str]:
    """What a reader of results from a mouse or a keyboard must know. Empty for other kinds."""
    if kind not in POINTERS:
        return []
    note = (
        f"Readers moved a clear window over a blurred text with the {kind.replace('+', ' or the ')}"
        ". Gaze here means the window's dwells on words, and no eye movement was recorded."
    )
    if INFORMATION_SEEKING in tasks:
        note += " Nobody has yet validated this method with the question shown first."
    return [note]


def number(value: float | None, digits: int = 2, *, signed: bool = False) -> str:
    if value is None:
        return "n/a"
    return f"{value:{'+' if signed else ''}z.{digits}f}".replace("-", "−")


def format_interval(estimate: Estimate, digits: int = 2, *, signed: bool = False) -> str:
    """Such as `[0.56, 0.66]`."""
    if estimate.interval is None:
        return "" if estimate.value is None else "[no interval]"
    low, high = (_interval_end(end, digits, signed=signed) for end in estimate.interval)
    return f"[{low}, {high}]" + (" (uninformative)" if estimate.uninformative else "")


def _interval_end(end: float, digits: int, *, signed: bool) -> str:
    """An end just below zero keeps its sign, which tells whether the interval holds zero.

    >>> _interval_end(-0.03, 1, signed=True), _interval_end(0.03, 1, signed=True)
    ('−0.0', '+0.0')
    """
    if end < -ROUNDING:
        return "−" + number(-end, digits)
    return number(end, digits, signed=signed)


def format_estimate(estimate: Estimate, digits: int = 2, *, signed: bool = False) -> str:
    """Such as `0.61 [0.56, 0.66]`."""
    value = number(estimate.value, digits, signed=signed)
    return f"{value} {format_interval(estimate, digits, signed=signed)}".strip()


def format_percent(share: Estimate) -> str:
    """Such as `13.9% [8.3, 19.5]`."""
    percent = share.in_percent()
    return f"{number(percent.value, 1)}% {format_interval(percent, 1)}".strip()


def format_points(difference: Estimate) -> str:
    """A difference of shares in percentage points, such as `+3.1 points [−2.0, +8.2]`."""
    points = difference.in_percent()
    interval = format_interval(points, 1, signed=True)
    return f"{number(points.value, 1, signed=True)} points {interval}"


def comparison_verb(difference: Estimate) -> str:
    """Such as `is ahead of`. A wide interval is never taken for a sign of no effect."""
    if difference.interval is None or difference.uninformative:
        return "has too few data to be compared with"
    if difference.direction == 0:
        return "is not clearly different from"
    doubt = "probably " if difference.is_borderline else ""
    return f"is {doubt}{'ahead of' if difference.direction > 0 else 'behind'}"


def comparisons(leads: Mapping[str, Estimate]) -> list[str]:
    """Sentences on one source's lead over each of these. Those with the same outcome share one."""
    by_verb: dict[str, list[str]] = {}
    for other, lead in leads.items():
        text = f"{in_sentence(other)} ({format_estimate(lead, 3, signed=True)})"
        by_verb.setdefault(comparison_verb(lead), []).append(text)
    return [f"It {verb} {listing(names)}." for verb, names in by_verb.items()]


def in_sentence(source: str) -> str:
    """A source's name after the start of a sentence."""
    label = source_label(source)
    is_users_name = label == source
    is_proper_name = not label[1:].islower()
    return label if is_users_name or is_proper_name else label[0].lower() + label[1:]


def listing(parts: Sequence[str], word: str = "and") -> str:
    """Such as `a, b and c`."""
    *leading, last = parts
    return f"{', '.join(leading)} {word} {last}" if leading else last


def language_name(code: str) -> str:
    import langcodes

    if code == UNKNOWN or not is_known(code):
        return code
    return langcodes.Language.get(code).display_name()


def filters_used(settings: Row) -> str:
    """The filters of an audit or a check, such as `task: reading; correct answers only`."""
    parts = [
        f"{name.removesuffix('s')}: {', '.join(settings[name])}"
        for name in ("languages", "tasks", "cohorts", "trackers")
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
        parts.append("any readers with unfit gaze are left out")
    if settings.get("limit"):
        parts.append(f"at most {count(settings['limit'], 'item')}")
    return "; ".join(parts) or "none"
