"""Decide whether the columns that separate readings contain texts, readers, sessions or blocks."""

import itertools
from collections.abc import Sequence

import polars as pl

from gazelens.errors import count, some
from gazelens.formats.recordings.naming import suggests
from gazelens.formats.recordings.passes import keys_of
from gazelens.formats.recordings.profile import Profile
from gazelens.formats.recordings.recording import AREA, AREA_LABEL, NUMBER, ORDER
from gazelens.formats.roles import columns_of
from gazelens.formats.values import plain_name, plain_names
from gazelens.importing.checks.attempt import Attempt
from gazelens.importing.checks.fault import Fault
from gazelens.importing.checks.separation import NAMES, SPARE, Separation
from gazelens.importing.word_rows import pool_labels
from gazelens.options import spell

# Up to this share of a reader's trials may repeat a text.
_MOST_REPEATS = 0.2
_NOT_PEOPLE = ("group", "sitting", "block", "trial", "stimulus", "part", "condition")

_NO_READER = (
    "No column identifies the reader. If the file contains several people, add such a column."
)

Columns = tuple[str, ...]


class Readings:
    """A row for each single reading, with the spare columns that keep one value throughout it."""

    def __init__(self, attempt: Attempt, separation: Separation | None) -> None:
        self._attempt = attempt
        self._separating = separation.columns if separation else ()
        rows = attempt.rows.with_columns(key=separation.keys if separation else "piece")
        rows = rows.with_columns(text=self._text(rows))
        rows = rows.hstack(attempt.ids.select(pl.all().name.prefix(SPARE)))
        spare = pl.col(f"^{SPARE}.*$")
        levels = rows.group_by("key").agg(spare.n_unique())
        self._columns = [name for name in attempt.ids.columns if levels[SPARE + name].max() == 1]
        first_rows = rows.filter(pl.col("key").is_first_distinct())
        self._table = first_rows.select("key", *NAMES, "text", spare)
        self._has_reader = bool(attempt.recordings[0].person or attempt.options.reader)

    def _text(self, rows: pl.DataFrame) -> pl.Expr:
        """What identifies each row's text. It is null if nothing does."""
        if rows["stimulus"].count() and self._fits_labels(rows["stimulus"]):
            return pl.col("stimulus").cast(pl.String)
        if self._attempt.kind == "measures" and rows["label"].count():
            place = pl.coalesce(ORDER, pl.int_range(pl.len()))
            readings = rows.group_by("key", maintain_order=True).agg(place, "label")
            texts, _ = pool_labels([dict(zip(*row[1:], strict=True)) for row in readings.rows()])
            return pl.col("key").replace_strict(readings["key"], texts).cast(pl.String)
        is_only_text = len(set(map(plain_name, self._attempt.options.stimuli))) == 1
        return pl.lit("the only text" if is_only_text else None, pl.String)

    def _fits_labels(self, *names: pl.Series) -> bool:
        """Whether rows with the same names and number have the same label, as one text's do."""
        rows = self._attempt.rows
        labels = [name for name in ("label", AREA_LABEL) if name in rows.columns]
        numbers = [name for name in (NUMBER, AREA) if name in rows.columns]
        if not (labels and numbers):
            return True
        words = rows.select(text=pl.struct(names), number=pl.coalesce(numbers), label=labels[0])
        is_as_first = pl.col("label") == pl.first("label").over("text", "number")
        return bool(words.drop_nulls().select(is_as_first.mean().fill_null(1) > 0.7).item())

    def _repeats(self, *names: str, spare: Sequence[str] = ()) -> float:
        """The share of readings that equal an earlier one in these columns."""
        columns = [*names, *(SPARE + name for name in spare)]
        return 1 - self._table.n_unique(columns) / self._table.height

    def check(self) -> Fault | None:
        """The next role that a column must get, if there is one."""
        if fault := self._unnamed_stimulus() or self._vaguely_named_reader():
            return fault
        knows_texts = bool(self._table["text"].count())
        if knows_texts and self._repeats("person", "text") > _MOST_REPEATS:
            return self._rereading()
        if self._repeats(*NAMES):
            return self._namesakes(knows_texts)
        return None

    def _repair(self, role: str, columns: Columns) -> Profile:
        """Give a role to these columns. `trial` and `sitting` also keep their present columns."""
        attempt = self._attempt
        present = columns_of(attempt.roles, role) if role in ("trial", "sitting") else []
        return Profile(columns={role: attempt.written(*columns, *present)})

    def _unnamed_stimulus(self) -> Fault | None:
        if self._table["stimulus"].count() or "stimulus" in self._attempt.options.profile.columns:
            return None
        named = [name for name in self._columns if suggests(name, "stimulus")]
        if not named:
            return None
        # A paragraph's number, say, may count anew in each article.
        levels = {name: self._table[SPARE + name].n_unique() for name in named}
        finest = max(named, key=lambda name: levels[name])
        together = self._table.n_unique([SPARE + name for name in named])
        columns = (finest,) if levels[finest] == together else tuple(named)
        is_known = self._has_reader and not self._repeats(*NAMES)
        is_reread = is_known and self._repeats("person", spare=columns) > _MOST_REPEATS
        if is_reread or not self._fits_labels(*self._attempt.ids[columns]):
            return None  # It is only a part of the text's name, and the trials need none.
        repair = self._repair("stimulus", columns)
        return Fault(
            "no column has one of the usual names for a text's id", [repair], is_guess=True
        )

    def _vaguely_named_reader(self) -> Fault | None:
        """A column such as `id` holds readers if it names neither the texts nor single trials."""
        table, options = self._table, self._attempt.options
        if self._has_reader or "reader" in options.profile.columns or not table["text"].count():
            return None
        texts = list(map(plain_name, options.stimuli))
        for column in (name for name in self._columns if suggests(name, "anybody")):
            ids = table[SPARE + column].cast(pl.String)
            has_several_texts = table.n_unique([ids.name, "text"]) > ids.n_unique()
            is_a_text_s = plain_names(ids).is_in(texts).any() and not table["stimulus"].count()
            is_alone = ids.n_unique() == 1 and table["stimulus"].count()
            if (has_several_texts or is_alone) and not (is_a_text_s or ids.null_count()):
                repair = self._repair("reader", (column,))
                return Fault(
                    "no column has one of the usual names for a reader's id",
                    [repair],
                    is_guess=True,
                )
        return None

    def _separators(self) -> list[Columns]:
        """Each different way to make groups that meet the same texts, and each about once."""
        table = self._table
        varying = [name for name in self._columns if table[SPARE + name].n_unique() > 1]
        varying.sort(key=_likeness_to_people, reverse=True)
        most_groups = table.height if table["text"].n_unique() == 1 else table.height / 1.3
        most_repeats = min(_MOST_REPEATS, self._repeats("person", "text") / 3)
        for size in (1, 2):
            ways: dict[tuple[int, ...], Columns] = {}
            for columns in itertools.combinations(varying[:20], size):
                groups = keys_of(table.select("person", *(SPARE + name for name in columns)))
                repeats = self._repeats("person", "text", spare=columns)
                if repeats <= most_repeats and groups.n_unique() <= most_groups:
                    ways.setdefault(tuple(groups), columns)
            if ways:
                return list(ways.values())
        return []

    def _rereading(self) -> Fault | None:
        """The same texts occur repeatedly, as they do when several people are taken for one."""
        attempt = self._attempt
        problem = "one reader seems to read the same texts several times"
        ways = self._separators()
        people = [way for way in ways if any(suggests(name, "reader") for name in way)]
        if self._has_reader:
            return self._rereading_by_a_named_reader(problem, ways, people)
        people = people or [way for way in ways if self._is_like(way, "anybody")]
        unnamed = [way for way in ways if not self._is_like(way, "trait", *_NOT_PEOPLE)]
        if candidates := self._without_counters(people or unnamed):
            repairs = [self._repair("reader", _of_people(way)) for way in candidates]
            if not people and self._may_be_paragraphs():
                columns = (*candidates[0], attempt.roles["stimulus"])
                repairs.append(self._repair("stimulus", columns))
            return Fault(problem, repairs)
        if attempt.skips("readers") or any(self._is_like(way, "block", "sitting") for way in ways):
            return self._accept_rereading(ways)
        counts = self._table.group_by("person", "text").len()["len"]
        if (counts == 1).sum() > len(counts) / 2 and not self._separating:
            return self._accept_rereading(ways)
        advice = (
            f"{_NO_READER} If one person read the texts again, pass an id for that person with "
            f"{spell('reader')}."
        )
        repairs = [self._repair("reader", way) for way in ways]
        return Fault(problem, repairs, is_certain=False, advice=advice)

    def _may_be_paragraphs(self) -> bool:
        """Whether the stimulus may count anew in each article, with no texts to say otherwise."""
        column = self._attempt.roles.get("stimulus", "")
        return "paragraph" in column and not self._attempt.options.stimuli

    def _rereading_by_a_named_reader(
        self, problem: str, ways: list[Columns], people: list[Columns]
    ) -> Fault | None:
        """The column taken for the reader may be another, or its ids may count anew in groups."""
        attempt = self._attempt
        reader = attempt.roles.get("reader")
        if reader is None or attempt.skips("readers"):
            return self._accept_rereading(ways)
        if people and "reader" not in attempt.options.stated.columns:
            return Fault(problem, [self._repair("reader", way) for way in people])
        if groups := [way for way in ways if self._is_like(way, "group")]:
            return Fault(problem, [self._repair("reader", (*groups[0], reader))])
        is_explained = any(self._is_like(way, "block", "sitting", "trial") for way in ways)
        if not self._repeats(*NAMES) or is_explained or not ways:
            return self._accept_rereading(ways)
        repairs = [self._repair("reader", (*ways[0], reader)), self._repair("sitting", ways[0])]
        problem += (
            f", once for each value of the column '{attempt.written(*ways[0])}'. These could be "
            "different people with the same id, or one person in several recording sessions"
        )
        return Fault(problem, repairs)

    def _accept_rereading(self, ways: list[Columns]) -> Fault | None:
        """One person read again. Each reading still needs a trial of its own."""
        if sessions := [way for way in ways if self._is_like(way, "sitting")]:
            repair = self._repair("sitting", sessions[0])
            return Fault("a reader read the same texts in several recording sessions", [repair])
        if self._separating:
            repair = self._repair("trial", self._separating)
            return Fault("the same trials occur more than once for one reader", [repair])
        again = round(self._repeats("person", "text") * self._table.height)
        self._attempt.options.receipt.notes.append(
            f"{self._attempt.source.path}: in {count(again, 'trial')}, a reader reads a text that "
            "they have read before. Each reading is kept as a separate trial."
        )
        return None

    def _namesakes(self, knows_texts: bool) -> Fault | None:
        """Several readings have one trial's name, and are not known to be of one text."""
        attempt, columns = self._attempt, self._separating
        names = self._table["name"]
        problem = (
            "several readings of a text have the same trial id"
            if names.count()
            else "the rows contain several readings of a text"
        )
        is_one_person = self._has_reader or knows_texts or attempt.skips("readers")
        are_parts = self._is_like(columns, "block", "sitting", "trial", "part")
        if columns and (is_one_person or are_parts):
            return Fault(problem, [self._repair("trial", columns)])
        if columns:
            problem += (
                f", and the column '{attempt.written(*columns)}' separates them. They could be "
                "from several people, or be several trials of one person"
            )
            people = [self._repair("reader", (name,)) for name in columns]
            return Fault(problem, [*people, self._repair("trial", columns)])
        if not is_one_person and names.count() and self._repeats(*NAMES) > _MOST_REPEATS:
            repeated = names.filter(~names.is_first_distinct()).unique(maintain_order=True)
            advice = (
                f"{_NO_READER} If it contains several blocks of one person, pass an id for that "
                f"person with {spell('reader')}."
            )
            return Fault(f"some trial ids occur several times ({some(repeated)})", advice=advice)
        again = round(self._repeats(*NAMES) * self._table.height)
        attempt.options.receipt.notes.append(
            f"{attempt.source.path}: the clock or the word numbering restarts in "
            f"{count(again, 'place')}. Each restart was taken as the beginning of a new trial."
        )
        return None

    def _is_like(self, columns: Columns, *roles: str) -> bool:
        return all(suggests(name, *roles) for name in columns)

    def _without_counters(self, ways: list[Columns]) -> list[Columns]:
        """With as many readers as texts, a trial's place in the order separates as an id does."""

        def counts_within(counter: Columns, groups: Columns) -> bool:
            numbers = pl.col(SPARE + counter[0]).cast(pl.String).cast(pl.Int64, strict=False)
            group = pl.struct(SPARE + name for name in groups)
            is_in_blocks = group.rle_id().max() + 1 == group.n_unique()
            counts = (numbers.diff().over(group) == 1).all() & (numbers.null_count() == 0)
            return len(counter) == 1 and self._table.select(is_in_blocks & counts).item()

        return [
            way
            for way in ways
            if not any(counts_within(way, other) for other in ways if other != way)
        ]


def _likeness_to_people(column: str) -> tuple[bool, ...]:
    names_others = suggests(column, "trait", *_NOT_PEOPLE)
    return suggests(column, "reader"), suggests(column, "anybody"), not names_others


def _of_people(columns: Columns) -> Columns:
    """Of the columns that make single readings together, those that are not blocks or sessions."""
    others = tuple(name for name in columns if not suggests(name, "block", "sitting", "trial"))
    return others or columns
