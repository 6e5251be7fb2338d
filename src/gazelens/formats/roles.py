"""Which column of a user's table plays which role."""

import re
from collections.abc import Mapping, Sequence

from gazelens.formats.delimited import column_name, without_unit
from gazelens.formats.receipt import FileReceipt

Names = Mapping[str, str]
"""For each role, the names that its column may have, separated by spaces. The first wins."""

READER = (
    "reader participant participant_id participant_name subject subject_id subject_nr subj "
    "prolific_pid worker_id workerid recording_session_label"
)
STIMULUS = "item item_id stimulus_name stimulus_id text_id trial_name page_name stimulus text"
_UNITS = {"s": "s", "sec": "s", "seconds": "s", "ms": "ms", "msec": "ms", "us": "us", "μs": "us"}
_UNIT = re.compile(rf"(?:_|_?[\[(])({'|'.join(_UNITS)})[\])]?$")
_FILE_NAME = re.compile(r"(?:.*[/\\])?([^/\\<>]+)\.(png|jpe?g|bmp|gif|svg|webp|tiff?|txt)", re.I)


def all_names(names: Names, chosen: Mapping[str, str]) -> list[str]:
    """Every name by which a header may be known."""
    known = [name for own in names.values() for name in own.split()]
    timed = [f"{name}_{unit}" for name in known for unit in _UNITS]
    return [*known, *timed, *map(column_name, chosen.values())]


def find_roles(
    has: Sequence[str], names: Names, chosen: Mapping[str, str], entry: FileReceipt
) -> dict[str, str]:
    """The column for each role that has one. A name may end in its unit.

    A `chosen` name may be meant for another file, so `entry` only records whether it is here.
    """
    plain = {_UNIT.sub("", without_unit(name)): name for name in reversed(has)}
    plain |= {name: name for name in has}
    roles = {}
    for role, name in chosen.items():
        if role in names and column_name(name) in plain:
            roles[role] = plain[column_name(name)]
            entry.used.add(f"column {role}")
        elif role in names:
            entry.lacked[role] = list(has)
    for role, own in names.items():
        free = [plain[n] for n in own.split() if n in plain and plain[n] not in roles.values()]
        if free:
            roles.setdefault(role, free[0])
    return {role: roles[role] for role in names if role in roles}


def stated_unit(column: str) -> str | None:
    """`s`, `ms` or `us`, if the column's name ends in a unit of time."""
    return _UNITS[match[1]] if (match := _UNIT.search(column)) else None


def is_file_name(written: str) -> bool:
    """Whether it names a picture or a text file."""
    return bool(_FILE_NAME.fullmatch(written.strip()))


def stimulus_name(written: object) -> str | None:
    """A picture goes by its file's name. A page of HTML has no name.

    >>> stimulus_name("/static/images/page_1.PNG"), stimulus_name(3.0), stimulus_name("<p>Hi</p>")
    ('page_1', '3', None)
    """
    name = "" if written is None else str(written).strip()
    if match := _FILE_NAME.fullmatch(name):
        return match[1]
    if isinstance(written, float):
        name = name.removesuffix(".0")
    return name if name and "<" not in name and not name.startswith(("blob:", "data:")) else None
