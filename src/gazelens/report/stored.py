"""Tables of results, and `results.json`, in which a report stores them."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any, Generic, Self, TypeVar

import polars as pl

from gazelens.analysis.tables import Row
from gazelens.errors import GazelensError, first_line
from gazelens.files import read_json
from gazelens.formats.writing import write_table
from gazelens.options import spell_job
from gazelens.report.caveats import table_caveats
from gazelens.report.finding import Finding
from gazelens.saving import writing
from gazelens.study import Study
from gazelens.study.trackers import POINTERS, stacked_by_tracker
from gazelens.versions import check_version

FORMAT_VERSION = 1
FILE = "results.json"


@cache
def installed_versions() -> dict[str, str]:
    return {name: version(name) for name in ("gazelens", "torch", "transformers")}


@dataclass(frozen=True)
class ResultTables:
    study: dict[str, Any]
    settings: dict[str, Any]
    tables: dict[str, pl.DataFrame]
    notes: list[str]
    versions: dict[str, str] = field(default_factory=installed_versions, kw_only=True)
    """Of the packages that computed the results, which a later release may save again."""

    @property
    def tracker(self) -> str:
        """The kind of tracker. It is empty without gaze, and in reports of earlier releases."""
        return str(self.settings.get("tracker", ""))

    @property
    def is_pointer(self) -> bool:
        """Whether a mouse or a keyboard stood in for gaze. The first note then says so."""
        return self.tracker in POINTERS

    @property
    def study_notes(self) -> list[str]:
        """Those of the `notes` that concern the whole study, and not one kind of tracker."""
        return list(self.study.get("notes", ()))

    def titled(self) -> Self:
        """With the tracker in the study's name, so that every title and caption has it."""
        return replace(self, study=self.study | {"name": f"{self.study['name']} ({self.tracker})"})

    def rows(self, table: str, **values: object) -> list[Row]:
        """A table's rows in which the named columns have these values, None included."""
        matches = [pl.col(column).eq_missing(pl.lit(value)) for column, value in values.items()]
        return self.tables[table].filter(True, *matches).to_dicts()


R = TypeVar("R", bound=ResultTables)


class StoredResult(Generic[R]):
    """What the results of `audit` and `align` both offer. They have a part for each tracker."""

    def __init__(self, parts: Sequence[R], inputs: Sequence[Path] = ()) -> None:
        self._parts, self._inputs = list(parts), inputs

    @property
    def notes(self) -> list[str]:
        """Sentences that say what was left out or assumed, and why."""
        first, *others = (part.notes for part in self._parts)
        shared = [note for note in first if all(note in notes for notes in others)]
        return shared + self._sentences(lambda part: [n for n in part.notes if n not in shared])

    @cached_property
    def _tables(self) -> dict[str, pl.DataFrame]:
        return tables_by_tracker(self._parts)

    @property
    def tables(self) -> dict[str, pl.DataFrame]:
        """Every table of `results.json`, by name. The manual describes each one."""
        return dict(self._tables)

    @property
    def by_tracker(self) -> dict[str, Self]:
        """For each kind of tracker, such as `webcam` or `mouse`, a result that has only that kind.

        Where there are several, every table of this result has a column `tracker`.
        """
        return {
            part.tracker: type(self)([part], self._inputs) for part in self._parts if part.tracker
        }

    def _records(self, of_part: Callable[[R], list[Row]]) -> list[Row]:
        return records_by_tracker(self._parts, of_part)

    def _sentences(self, of_part: Callable[[R], list[str]]) -> list[str]:
        """Where there are several kinds of tracker, each sentence names its own."""
        if len(self._parts) == 1:
            return of_part(self._parts[0])
        return [f"With the {p.tracker}: {text}" for p in self._parts for text in of_part(p)]


def records_by_tracker(parts: Sequence[R], of_part: Callable[[R], list[Row]]) -> list[Row]:
    """Where there are several kinds of tracker, each record names its own."""
    if len(parts) == 1:
        return of_part(parts[0])
    return [{"tracker": part.tracker} | record for part in parts for record in of_part(part)]


def tables_by_tracker(parts: Sequence[ResultTables]) -> dict[str, pl.DataFrame]:
    return {
        name: stacked_by_tracker({part.tracker: part.tables[name] for part in parts})
        for name in parts[0].tables
    }


def about_study(study: Study) -> dict[str, Any]:
    """What a report records of its study."""
    return {key: getattr(study, key) for key in ("name", "simulated", "licence", "citation")}


def write_results(results: ResultTables, job: str, folder: Path, **further: Any) -> None:
    """Write `results.json`, and each table that has rows as CSV. `job` is the function's name."""
    content = {"format_version": FORMAT_VERSION, "gazelens": version("gazelens"), "job": job}
    content |= {"study": results.study, "settings": results.settings, "notes": results.notes}
    content["versions"] = results.versions
    _write_json(content | further, results.tables, folder / FILE)
    for name, table in results.tables.items():
        if table.height:
            caveats = table_caveats(results, name)
            write_csv(table, folder / f"tables/{name}.csv", results.study["simulated"], caveats)


def write_csv(table: pl.DataFrame, path: Path, simulated: bool, caveats: str = "") -> None:
    """Every row says what the table's reader must know, so that a copied row says so too."""
    if simulated:
        table = table.with_columns(simulated=True)
    write_table(table.with_columns(caveats=pl.lit(caveats)) if caveats else table, path)


def write_conclusions(findings: Sequence[Finding], job: str, folder: Path) -> None:
    """Write a `results.json` for a job that keeps its tables elsewhere."""
    content = {"format_version": FORMAT_VERSION, "gazelens": version("gazelens"), "job": job}
    _write_json(content | {"conclusions": [one.record() for one in findings]}, {}, folder / FILE)


def _write_json(content: dict[str, Any], tables: dict[str, pl.DataFrame], path: Path) -> None:
    """With a row of a table on each line. The largest have millions of values."""

    def encode(value: object) -> str:
        return json.dumps(value, ensure_ascii=False, allow_nan=False)

    with writing(path) as scratch, scratch.open("w", encoding="utf-8", newline="\n") as file:
        file.write("{\n")
        file.writelines(f" {encode(key)}: {encode(value)},\n" for key, value in content.items())
        file.write(' "tables": {')
        for index, (name, table) in enumerate(tables.items()):
            file.write(f"{',' if index else ''}\n  {encode(name)}: [")
            for number, row in enumerate(table.iter_rows(named=True)):
                file.write(f"{',' if number else ''}\n   {encode(row)}")
            file.write("]")
        file.write("\n }\n}\n")


@contextmanager
def reading_results(
    folder: Path, job: str, schemas: Mapping[str, pl.Schema]
) -> Iterator[tuple[ResultTables, dict[str, Any]]]:
    """Yield the results and all of `results.json`. A part that the block lacks is called damage."""
    path = folder / FILE
    if not path.is_file():
        raise GazelensError(f"{folder} is not a report of {spell_job(job)}: it has no {FILE}.")
    content = read_json(path)
    try:
        check_version(path, content.get("format_version"), FORMAT_VERSION)
        if (written_by := content.get("job", "audit")) != job:
            raise GazelensError(f"{folder} has a report of '{written_by}', not of '{job}'.")
        stored = {name: [] for name in schemas} | content["tables"]
        tables = {
            name: _table(schemas.get(name, pl.Schema()), rows) for name, rows in stored.items()
        }
        versions = content.get("versions") or {"gazelens": content["gazelens"]}
        parts = content["study"], content["settings"], tables, content["notes"]
        yield ResultTables(*parts, versions=versions), content
    except (AttributeError, KeyError, TypeError, pl.exceptions.PolarsError) as error:
        raise GazelensError(f"The report in {folder} is damaged: {first_line(error)}") from error


def _table(schema: pl.Schema, rows: list[dict[str, Any]]) -> pl.DataFrame:
    """A column that an earlier release lacked is null, and one that only it had is kept."""
    empty = schema.to_frame()
    if not rows:
        return empty
    known = {column: kind for column, kind in schema.items() if column in rows[0]}
    frame = pl.DataFrame(rows, schema_overrides=known, infer_schema_length=None)
    return pl.concat([empty, frame], how="diagonal")
