"""Say whether the columns that tell readings apart hold texts, readers, sittings or blocks."""

import itertools
from collections.abc import Sequence

import polars as pl

from gazelens.errors import count, some
from gazelens.formats.recordings.naming import suggests
from gazelens.formats.recordings.profile import Profile
from gazelens.formats.recordings.recording import AREA, AREA_LABEL, NUMBER, ORDER
from gazelens.formats.values import plain_name, plain_names
from gazelens.importing.checks.attempt import Attempt
from gazelens.importing.checks.fault import Fault
from gazelens.importing.checks.separation import NAMES, Separation
from gazelens.importing.word_rows import pool_labels
from gazelens.options import spell

# Up to this share of a reader's trials may repeat a text.
_MOST_REPEATS = 0.2
_NOT_PEOPLE = ("group", "sitting", "block", "trial", "stimulus", "part", "condition")
_SPARE = "spare "

Columns = tuple[str, ...]


class Readings:
    """A row for each single reading, with the spare columns that keep one value throughout it."""

    def __init__(self, attempt: Attempt, separation: Separation | None) -> None:
        self._attempt = attempt
        self._separating = separation.columns if separation else ()
        rows = attempt.rows.with_columns(key=separation.keys if separation else "piece")
        rows = rows.with_columns(text=self._text(rows)).hstack(
            attempt.ids.select(pl.all().name.prefix(_SPARE))
        )
        spare = pl.col(f"^{_SPARE}.*$")
        levels = rows.group_by("key").agg(spare.n_unique())
        self._columns = [name for name in attempt.ids.columns if levels[_SPARE + name].max() == 1]
        self._table = rows.select("key", *NAMES, "text", spare).unique(
            "key", keep="first", maintain_order=True
        )
        self._has_reader = bool(attempt.recordings[0].person or attempt.options.reader)

    def _text(self, rows: pl.DataFrame) -> pl.Expr:
        """What stands for each row's text. It is null if nothing does."""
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
        columns = [*names, *(_SPARE + name for name in spare)]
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

    def _fault(
        self, problem: str, choices: Sequence[tuple[str, Columns]], doubt: str = ""
    ) -> Fault:
        """A choice is a role and its columns. With advice for a `doubt`, none is made unasked."""
        attempt, repairs = self._attempt, []
        for role, columns in choices:
            present = (
                [attempt.roles[role]]
                if role in ("trial", "sitting") and role in attempt.roles
                else []
            )
            repairs.append(Profile(columns={role: attempt.written(*columns, *present)}))
        return Fault(attempt.source.path, problem, repairs, is_certain=not doubt, advice=doubt)

    def _unnamed_stimulus(self) -> Fault | None:
        if self._table["stimulus"].count() or "stimulus" in self._attempt.options.profile.columns:
            return None
        named = [name for name in self._columns if suggests(name, "stimulus")]
        if not named:
            return None
        # A paragraph's number, say, may count anew in each article.
        levels = {name: self._table[_SPARE + name].n_unique() for name in named}
        finest = max(named, key=lambda name: levels[name])
        together = self._table.n_unique([_SPARE + name for name in named])
        columns = (finest,) if levels[finest] == together else tuple(named)
        is_known = self._has_reader and not self._repeats(*NAMES)
        is_reread = is_known and self._repeats("person", spare=columns) > _MOST_REPEATS
        if is_reread or not self._fits_labels(*self._attempt.ids[columns]):
            return None  # It is only a part of the text's name, and the trials need none.
        fault = self._fault("no column has a usual name for the text", [("stimulus", columns)])
        fault.is_guess = True
        return fault

    def _vaguely_named_reader(self) -> Fault | None:
        """A column such as `id` holds readers if it names neither the texts nor single trials."""
        table, options = self._table, self._attempt.options
        if self._has_reader or "reader" in options.profile.columns or not table["text"].count():
            return None
        texts = list(map(plain_name, options.stimuli))
        for column in (name for name in self._columns if suggests(name, "anybody")):
            ids = table[_SPARE + column].cast(pl.String)
            has_several_texts = table.n_unique([ids.name, "text"]) > ids.n_unique()
            is_a_text_s = plain_names(ids).is_in(texts).any() and not table["stimulus"].count()
            is_alone = ids.n_unique() == 1 and table["stimulus"].count()
            if (has_several_texts or is_alone) and not (is_a_text_s or ids.null_count()):
                fault = self._fault(
                    "no column has a usual name for the reader", [("reader", (column,))]
                )
                fault.is_guess = True
                return fault
        return None

    def _separators(self, text: str) -> list[Columns]:
        """Each different way to make groups that meet the same texts, and each about once."""
        table = self._table
        varying = [name for name in self._columns if table[_SPARE + name].n_unique() > 1]
        varying.sort(key=_likeness_to_people, reverse=True)
        most_groups = table.height if table[text].n_unique() == 1 else table.height / 1.3
        for size in (1, 2):
            ways: dict[tuple[int, ...], Columns] = {}
            for columns in itertools.combinations(varying[:20], size):
                group = pl.first("index").over("person", *(_SPARE + name for name in columns))
                groups = table.with_row_index().select(group).to_series()
                repeats = self._repeats("person", text, spare=columns)
                if (
                    repeats <= min(_MOST_REPEATS, self._repeats("person", text) / 3)
                    and groups.n_unique() <= most_groups
                ):
                    ways.setdefault(tuple(groups), columns)
            if ways:
                return list(ways.values())
        return []

    def _rereading(self) -> Fault | None:
        """The same texts come again and again, as they do when several people became one."""
        attempt = self._attempt
        problem = "the same texts come several times for one reader"
        ways = self._separators("text")
        people = [way for way in ways if any(suggests(name, "reader") for name in way)]
        if self._has_reader:
            return self._rereading_by_a_named_reader(problem, ways, people)
        people = people or [way for way in ways if self._is_like(way, "anybody")]
        unnamed = [way for way in ways if not self._is_like(way, "trait", *_NOT_PEOPLE)]
        if candidates := self._without_counters(people or unnamed):
            choices = [("reader", _of_people(way)) for way in candidates]
            if not people and self._may_be_paragraphs():
                choices.append(("stimulus", (*candidates[0], attempt.roles["stimulus"])))
            return self._fault(problem, choices)
        if attempt.skips("readers") or any(self._is_like(way, "block", "sitting") for way in ways):
            return self._accept_rereading(ways)
        counts = self._table.group_by("person", "text").len()["len"]
        if (counts == 1).sum() > len(counts) / 2 and not self._separating:
            return self._accept_rereading(ways)
        advice = (
            "No column names the reader. If these are several people, add one. If one person read "
            f"the texts again, pass {spell('reader')} with an id for that person."
        )
        choices = [("reader", way) for way in ways]
        return self._fault(problem, choices, advice)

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
        is_settled = not self._repeats(*NAMES) or attempt.skips("readers")
        if reader is None or attempt.skips("readers"):
            return self._accept_rereading(ways)
        if people and "reader" not in attempt.options.stated.columns:
            return self._fault(problem, [("reader", way) for way in people])
        if groups := [way for way in ways if self._is_like(way, "group")]:
            return self._fault(problem, [("reader", (*groups[0], reader))])
        is_explained = any(self._is_like(way, "block", "sitting", "trial") for way in ways)
        if is_settled or is_explained or not ways:
            return self._accept_rereading(ways)
        choices = [("reader", (*ways[0], reader)), ("sitting", ways[0])]
        problem += (
            f", once for each value of '{attempt.written(*ways[0])}'. That can be another person "
            "with the same id, or the same person again"
        )
        return self._fault(problem, choices)

    def _accept_rereading(self, ways: list[Columns]) -> Fault | None:
        """One person read again. Each reading still needs a trial of its own."""
        if sittings := [way for way in ways if self._is_like(way, "sitting")]:
            return self._fault(
                "a reader met the same texts in several sittings", [("sitting", sittings[0])]
            )
        if self._separating:
            return self._fault(
                "a reader's trials come more than once", [("trial", self._separating)]
            )
        again = round(self._repeats("person", "text") * self._table.height)
        self._attempt.options.receipt.notes.append(
            f"{self._attempt.source.path}: a reader reads a text again in {count(again, 'trial')}. "
            "Each reading is a trial of its own."
        )
        return None

    def _namesakes(self, knows_texts: bool) -> Fault | None:
        """Several readings have one trial's name, and are not known to be of one text."""
        attempt, columns = self._attempt, self._separating
        problem = (
            "several readings have the same trial"
            if self._table["name"].count()
            else "the rows hold several readings"
        )
        is_one_person = self._has_reader or knows_texts or attempt.skips("readers")
        if columns and (
            is_one_person or self._is_like(columns, "block", "sitting", "trial", "part")
        ):
            return self._fault(problem, [("trial", columns)])
        if columns:
            problem += (
                f", which '{attempt.written(*columns)}' separates. That can be several people, or "
                "one person's trials"
            )
            people = [("reader", (name,)) for name in columns]
            return self._fault(problem, [*people, ("trial", columns)])
        if (
            not is_one_person
            and self._table["name"].count()
            and self._repeats(*NAMES) > _MOST_REPEATS
        ):
            names = self._table.filter(~pl.col("name").is_first_distinct())["name"].unique(
                maintain_order=True
            )
            advice = (
                "No column names the reader. If these are several people, add one. If they are one "
                f"person's blocks, pass {spell('reader')} with an id for that person."
            )
            return Fault(
                attempt.source.path, f"the trials {some(names)} come several times", advice=advice
            )
        again = round(self._repeats(*NAMES) * self._table.height)
        attempt.options.receipt.notes.append(
            f"{attempt.source.path}: the clock or the count of words starts again "
            f"{count(again, 'time')}, and a new trial begins there."
        )
        return None

    def _is_like(self, columns: Columns, *roles: str) -> bool:
        return all(suggests(name, *roles) for name in columns)

    def _without_counters(self, ways: list[Columns]) -> list[Columns]:
        """With as many readers as texts, a trial's place in the order separates as an id does."""

        def counts_within(counter: Columns, groups: Columns) -> bool:
            numbers = pl.col(_SPARE + counter[0]).cast(pl.String).cast(pl.Int64, strict=False)
            group = pl.struct(_SPARE + name for name in groups)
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
    """Of the columns that make single readings together, those that are not blocks or sittings."""
    return (
        tuple(name for name in columns if not suggests(name, "block", "sitting", "trial"))
        or columns
    )
