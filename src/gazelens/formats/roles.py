"""Which column of a user's table plays which role.

A role is what gazelens needs from a column, such as `time`, `x` or `reader`, whatever its name.
"""

import re
from collections.abc import Mapping, Sequence

from gazelens.formats.delimited import column_name, without_unit
from gazelens.formats.receipt import FileReceipt

ColumnAliases = Mapping[str, str]
"""For each role, the names that its column may have, separated by spaces. The first wins."""

READER = (
    "reader participant participant_id participant_name subject subject_id subject_nr subj "
    "prolific_pid worker_id workerid recording_session_label"
)
STIMULUS = "item item_id stimulus_name stimulus_id text_id trial_name page_name stimulus text"
_UNITS = {"s": "s", "sec": "s", "seconds": "s", "ms": "ms", "msec": "ms", "us": "us", "μs": "us"}
_UNIT = re.compile(rf"(?:_|_?[\[(])({'|'.join(_UNITS)})[\])]?$")
_FILE_NAME = re.compile(r"(?:.*[/\\])?([^/\\<>]+)\.(png|jpe?g|bmp|gif|svg|webp|tiff?|txt)", re.I)


def all_names(names: ColumnAliases, user_columns: Mapping[str, str]) -> list[str]:
    """Every name by which a header may be recognised: the usual ones, and the user's."""
    usual = [name for aliases in names.values() for name in aliases.split()]
    with_unit = [f"{name}_{unit}" for name in usual for unit in _UNITS]
    return [*usual, *with_unit, *map(column_name, user_columns.values())]


def find_roles(
    columns: Sequence[str],
    names: ColumnAliases,
    user_columns: Mapping[str, str],
    receipt: FileReceipt,
) -> dict[str, str]:
    """The column for each role that has one. A column's name may end in its unit.

    The `user_columns` win over the usual `names`. One of them may be meant for another file, so
    its absence is no error here; the `receipt` records it.
    """
    by_name = {_UNIT.sub("", without_unit(column)): column for column in reversed(columns)}
    by_name |= {column: column for column in columns}
    roles = {}
    for role, name in user_columns.items():
        if role in names and column_name(name) in by_name:
            roles[role] = by_name[column_name(name)]
            receipt.used.add(f"column {role}")
        elif role in names:
            receipt.lacked[role] = list(columns)
    for role, aliases in names.items():
        candidates = [by_name[alias] for alias in aliases.split() if alias in by_name]
        unclaimed = [column for column in candidates if column not in roles.values()]
        if unclaimed:
            roles.setdefault(role, unclaimed[0])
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
    is_content = "<" in name or name.startswith(("blob:", "data:"))
    return name if name and not is_content else None
