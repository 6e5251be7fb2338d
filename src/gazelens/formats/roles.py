"""Which column of a user's table plays which role.

A role is what gazelens needs from a column, such as `time`, `x` or `reader`, whatever its name.
"""

import re
from collections.abc import Mapping, Sequence

from gazelens.formats.header import bare_name, column_name, without_unit
from gazelens.formats.receipt import FileReceipt

ColumnAliases = Mapping[str, str]
"""For each role, the names that its column may have, separated by spaces. The first wins."""
Roles = dict[str, str]
"""For each role that a table has, its column."""

AND = "+"
"""Joins the names of columns that play a role together, as in `part+trial`."""
READER = (
    "reader participant participant_id participant_name subject subject_id subject_nr subj "
    "prolific_pid worker_id workerid recording_session_label"
)
STIMULUS = "item item_id stimulus_name stimulus_id text_id trial_name page_name stimulus text"
_UNITS = {"s": "s", "sec": "s", "seconds": "s", "ms": "ms", "msec": "ms", "ns": "ns"}
_UNITS |= {"us": "us", "μs": "us"}
_UNIT = re.compile(rf"(?:_|_?[\[(])({'|'.join(_UNITS)})[\])]?$")
_FILE_NAME = re.compile(r"(?:.*[/\\])?([^/\\<>]+)\.(png|jpe?g|bmp|gif|svg|webp|tiff?|txt)", re.I)


def all_names(names: ColumnAliases, user_columns: Mapping[str, str]) -> list[str]:
    """Every name by which a header may be recognised: the usual ones, and the user's."""
    usual = [name for aliases in names.values() for name in aliases.split()]
    with_unit = [f"{name}_{unit}" for name in usual for unit in _UNITS]
    return [*usual, *with_unit, *map(column_name, user_columns.values())]


def plain_column(column: str) -> str:
    """A column's name with neither a unit nor separators.

    >>> plain_column("fixation_duration_[ms]"), plain_column("start_ms")
    ('fixationduration', 'start')
    """
    return bare_name(_UNIT.sub("", without_unit(column)))


class ColumnFinder:
    """Finds a table's column by a name that may differ in case, separators or a unit."""

    def __init__(self, columns: Sequence[str]) -> None:
        self._columns = list(columns)
        self._by_bare_name = {plain_column(column): column for column in reversed(columns)}
        self._by_bare_name |= {bare_name(column): column for column in reversed(columns)}

    def find(self, name: str) -> str | None:
        """`a+b` names two columns together, and `#4` the fourth column."""
        if column_name(name) in self._columns:
            return column_name(name)
        if place := re.fullmatch(r"#([1-9]\d*)", name):
            return dict(enumerate(self._columns, start=1)).get(int(place[1]))
        if AND in name:
            parts = [self.find(part) for part in name.split(AND)]
            return AND.join(filter(None, parts)) if all(parts) else None
        return self._by_bare_name.get(bare_name(name)) if name.strip() else None


def columns_of(roles: Roles, *wanted: str) -> list[str]:
    """The columns of those `wanted` roles that a table has."""
    return [roles[role] for role in wanted if role in roles]


def parts_of(column: str, columns: Sequence[str]) -> list[str]:
    """The columns behind a role's column, which may be several joined by `AND`."""
    return [column] if column in columns else column.split(AND)


def find_roles(
    columns: Sequence[str],
    names: ColumnAliases,
    user_columns: Mapping[str, str | list[str]],
    receipt: FileReceipt,
) -> Roles:
    """The column for each role that has one.

    The `user_columns` win over the usual `names`. One of them may be meant for another file, so
    its absence is no error here; the `receipt` records it. A list holds names of which none need
    exist, and an empty name or list leaves its role without a column.
    """
    finder = ColumnFinder(columns)
    roles = {}
    for role, given in user_columns.items():
        if role not in names:
            continue
        candidates = [given] if isinstance(given, str) else given
        if column := next(filter(None, map(finder.find, candidates)), None):
            roles[role] = column
        if column or not given:
            receipt.used.add(f"column {role}")
        elif isinstance(given, str):
            receipt.lacked[role] = list(columns)
    for role, aliases in names.items():
        if role not in roles and user_columns.get(role, role):
            found = filter(None, map(finder.find, aliases.split()))
            if column := next((name for name in found if name not in roles.values()), None):
                roles[role] = column
    return {role: roles[role] for role in names if role in roles}


def stated_unit(column: str) -> str | None:
    """`s`, `ms`, `us` or `ns`, if the column's name ends in a unit of time."""
    return _UNITS[match[1]] if (match := _UNIT.search(column)) else None


def is_file_name(written: str) -> bool:
    """Whether it names a picture or a text file."""
    return bool(_FILE_NAME.fullmatch(written.strip()))


def stimulus_name(written: object) -> str | None:
    """A stimulus's name. A picture is named after its file, and a page of HTML has no name.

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
