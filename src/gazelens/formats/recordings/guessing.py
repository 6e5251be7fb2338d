"""First guesses at the roles of columns whose names are none of the usual ones.

A guess is based on a column's values and on what its name suggests. The import's checks test it.
"""

import re
from contextlib import suppress

import polars as pl

from gazelens.errors import GazelensError
from gazelens.formats.recordings.columns import EYES, clock_times, is_fixation, marks_of
from gazelens.formats.recordings.naming import suggests
from gazelens.formats.recordings.profile import Profile
from gazelens.formats.recordings.source import RecordingSource
from gazelens.formats.roles import Roles, plain_column

WORD_TIMES = ("total_time", "gaze_duration", "first_fixation", "go_past")

_NOT_GAZE = re.compile(
    r"pupil|diam|eyepos|eyecent|3d|origin|cam|head|vel|acc|disp|size|mouse|cursor|target|sacc|next|"
    r"prev|resol|width|dir|normal(?!i)|world|offset|error|std|min|max|box|word|aoi|roi"
)
_GAZE = re.compile("gaze|fix|por|pog|blick")
_NOT_THE_CLOCK = re.compile(
    "trial|total|reading|dwell|sacc|next|prev|blink|word|response|reaction|end|stim|session|pass"
)
_OTHER_EVENTS = re.compile(r"e?sacc?.*|sakk.*|e?blink.*|s|b|lid.*")
_MOST_KINDS = 12
_OF_A_ROW = ("reader", "trial", "stimulus", "label")


class Guesser:
    """Adds to the roles that were found by name, and notes each addition in the receipt."""

    def __init__(self, source: RecordingSource, roles: Roles) -> None:
        self._source = source
        self._rows = source.first_rows
        self.roles = dict(roles)

    def of_gaze(self) -> Roles:
        """The roles in a table of samples or fixations."""
        self._words(label_role="area_label")
        self._reader_and_trial()
        if self._source.shipped_profile:
            return self.roles
        self._positions()
        if {"x", *EYES}.isdisjoint(self.roles):
            self._areas(label_role="area_label")
        self._take("kind", [column for column in self._spare() if self._holds_kinds(column)])
        self._take("duration", self._numbers_like("duration"))
        if "duration" not in self.roles:
            self._take("end", self._numbers_like("end"))
        if "time" not in self.roles:
            self._take("fixation", self._numbers_like("fixation"))
            self._clock()
        if "duration" not in self.roles and "end" not in self.roles:
            for role in ("valid", "lost"):
                self._take(role, [name for name in self._like(role) if self._holds_marks(name)])
        return self.roles

    def of_words(self) -> Roles:
        """The roles in a table of words."""
        self._words(label_role="label")
        self._reader_and_trial()
        if not self._source.shipped_profile:
            for role in WORD_TIMES:
                self._take(role, self._numbers_like(role))
            self._areas(label_role="label")
            if "label" in self.roles and not {"word", "area"} & self.roles.keys():
                self._take("word", [name for name in self._spare() if self._counts_words(name)][:1])
        return self.roles

    def _spare(self) -> list[str]:
        return self._source.spare_columns(self.roles)

    def _like(self, role: str) -> list[str]:
        return [column for column in self._spare() if suggests(column, role)]

    def _numbers_like(self, role: str) -> list[str]:
        return [column for column in self._like(role) if self._numbers(column) is not None]

    def _numbers(self, column: str) -> pl.Series | None:
        with suppress(GazelensError):
            values = clock_times(self._rows, column)
            values = self._rows.numbers(column) if values is None else values
            return values if values.count() else None
        return None

    def _take(self, role: str, columns: list[str]) -> None:
        """Assign the only suitable column to a role that has none, unless the user forbade it."""
        is_open = role not in self.roles and self._source.options.profile.columns.get(role, role)
        if is_open and len(columns) == 1:
            self.roles[role] = columns[0]
            written = self._source.columns[columns[0]].strip()
            self._source.options.receipt.guess(f"the column '{written}' has the role '{role}'")

    def _reader_and_trial(self) -> None:
        known = self._source.options.earlier_columns.get("reader", [])
        readers = [column for column in self._spare() if column in known] or self._like("reader")
        self._take("reader", [name for name in readers if self._is_always_given(name)][:1])
        self._take("trial", [name for name in self._like("trial") if self._is_always_given(name)])

    def _is_always_given(self, column: str) -> bool:
        """An id has a value in every row, and few different ones."""
        values = self._rows.strings(column)
        return not values.null_count() and values.n_unique() <= max(1, len(values) // 2)

    def _words(self, label_role: str) -> None:
        """A column called `word` may hold the words or their numbers."""
        roles, rows = self.roles, self._rows
        if roles.get("word") in rows.frame.columns and not rows.holds_numbers(roles["word"]):
            roles.setdefault(label_role, roles.pop("word"))
        if "area" not in roles:
            numbers = [column for column in self._like("word") if rows.holds_numbers(column)]
            in_text = [name for name in numbers if re.search("text|trial", name)]
            self._take("word", in_text or numbers)
        labels = [column for column in self._like("label") if not rows.holds_numbers(column)]
        if label_role == "label" or {"word", "area"} & roles.keys():
            self._take(label_role, labels)

    def _areas(self, label_role: str) -> None:
        """Where nothing else names a word, the number of a region may."""
        if not {"word", "area"} & self.roles.keys():
            self._take("word", list(filter(self._rows.holds_numbers, self._like("area"))))
            self._words(label_role)

    def _counts_words(self, column: str) -> bool:
        """Whether a column numbers the words of each text, and does not just count the rows."""
        if not self._rows.holds_numbers(column):
            return False
        ids = {role: self._rows.strings(self.roles.get(role)) for role in _OF_A_ROW}
        rows = pl.DataFrame({**ids, "number": self._rows.numbers(column)})
        text, number = _OF_A_ROW[:-1], pl.col("number")
        counts_rows = rows.select((number.diff() == 1).all()).item()
        words = rows.unique().sort(*text, "number")
        steps = words.select(number.diff().over(text)).to_series().drop_nulls()
        is_dense = (steps == 1).sum() > len(steps) / 2 and (steps == 0).sum() <= len(steps) / 50
        return is_dense and not counts_rows

    def _positions(self) -> None:
        """Two columns of numbers whose names differ only in an x and a y are a position."""
        if {"x", "y", *EYES} & self.roles.keys():
            return
        spare = self._spare()
        pairs = [
            (column, twin)
            for column in spare
            for place in re.finditer("x", column)
            if (twin := f"{column[: place.start()]}y{column[place.end() :]}") in spare
            and not _NOT_GAZE.search(plain_column(column))
            and self._numbers(column) is not None
        ]
        pairs = [pair for pair in pairs if _GAZE.search(pair[0])] or pairs
        pairs = [pair for pair in pairs if not re.search("deg|mm|cm|angle", pair[0])] or pairs
        pairs = [pair for pair in pairs if re.search("px|pix", pair[0])] or pairs
        if len(pairs) == 2 and (eyes := _left_then_right(*pairs)):
            for role, column in zip(EYES, eyes, strict=True):
                self._take(role, [column])
        elif len(pairs) == 1:
            self._take("x", [pairs[0][0]])
            self._take("y", [pairs[0][1]])
        elif pairs and not {"word", "area"} & self.roles.keys():
            choices = [Profile(columns={"x": x, "y": y}).flags() for x, y in pairs[:4]]
            raise GazelensError(
                f"{self._source.path} has several pairs of columns that could be the gaze "
                f"position. To choose one, pass {', or '.join(choices)}."
            )

    def _clock(self) -> None:
        """The first column that is named like a time or, for samples, the only one that rises."""
        varying = {}
        for column in self._spare():
            values = self._numbers(column)
            is_clock = not _NOT_THE_CLOCK.search(plain_column(column))
            if is_clock and values is not None and values.n_unique() > max(1, len(values) // 50):
                varying[column] = values.diff().drop_nulls()
        named = [column for column in varying if suggests(column, "time")]
        rising = [
            column
            for column, steps in varying.items()
            if (steps > 0).sum() > 0.8 * len(steps) and steps.median() != 1
        ]
        # A clock may also stamp the frames of a video, or whole seconds, and so repeat itself.
        named.sort(key=lambda column: (varying[column] == 0).sum() > len(varying[column]) / 2)
        self._take("time", named[:1] or ([] if "duration" in self.roles else rising))

    def _holds_kinds(self, column: str) -> bool:
        """Whether its values are a few events, such as `Fixation` and `Saccade`."""
        levels = self._rows.strings(column).drop_nulls().str.to_lowercase().unique()
        has_fixations = 1 < len(levels) <= _MOST_KINDS and is_fixation(levels).any()
        return has_fixations and any(map(_OTHER_EVENTS.fullmatch, levels))

    def _holds_marks(self, column: str) -> bool:
        return marks_of(self._rows, column) is not None


def _left_then_right(first: tuple[str, str], second: tuple[str, str]) -> tuple[str, ...] | None:
    """The four columns, if the names of the two pairs differ only in the eye."""
    for left, right in ((first, second), (second, first)):
        spellings = [left[0].replace("left", "right"), left[0].replace("links", "rechts")]
        spellings += [
            f"{left[0][: m.start()]}r{left[0][m.end() :]}" for m in re.finditer("l", left[0])
        ]
        if right[0] in spellings:
            return *left, *right
    return None
