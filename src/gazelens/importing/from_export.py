"""Read the CSV files that `gazelens export` wrote as the study that they came from."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

import polars as pl

from gazelens.errors import GazelensError, first_line
from gazelens.files import encoding_of, first_lines, read_json
from gazelens.formats.header import column_name
from gazelens.formats.recordings.recording import GAZE_TABLES
from gazelens.formats.user_table import UserTable
from gazelens.formats.values import parse_bool
from gazelens.formats.writing import unescaped
from gazelens.importing.exporting import BY_WORD, DESCRIPTION, FILES, FORMAT_VERSION, GIVEN_MEASURES
from gazelens.limits import check_file
from gazelens.saving.folders import LIST
from gazelens.study import Study, storage
from gazelens.study.schema import CONDITION, MEASURES, TABLES
from gazelens.study.study import restrict
from gazelens.versions import check_version

_GAZE_FILES = (*GAZE_TABLES, GIVEN_MEASURES, BY_WORD)


def export_holding(path: Path) -> Path | None:
    """The folder of an export, if the path is one or is one of its files."""
    path = path.resolve()
    folder = path if path.is_dir() else path.parent
    may_be_part = path.is_dir() or path.name in (*FILES, DESCRIPTION)
    if not (may_be_part and (_file(folder, "texts") or _file(folder, "trials"))):
        return None
    with suppress(GazelensError, KeyError, TypeError):
        if "columns" in read_json(folder / DESCRIPTION):
            return folder
    with suppress(GazelensError, KeyError, TypeError):
        return folder if read_json(folder / LIST)["commands"]["export"] else None
    return None


def _file(folder: Path, table: str) -> set[Path]:
    return {path for end in ("", "-simulated") if (path := folder / f"{table}{end}.csv").exists()}


def read_export(folder: Path, named: set[str]) -> Study:
    """The whole study or, if only some files of gaze are `named`, the trials that are in those."""
    description: dict[str, Any] = {"simulated": any(folder.glob("*-simulated.csv"))}
    types: dict[str, dict[str, str]] = {}
    if (folder / DESCRIPTION).exists():
        content = read_json(folder / DESCRIPTION)
        check_version(folder / DESCRIPTION, content.get("format_version"), FORMAT_VERSION)
        description = {key: content[key] for key in storage.DESCRIPTION if key in content}
        types = content["columns"]
    wanted = [name for name in _GAZE_FILES if {path.name for path in _file(folder, name)} & named]

    def read(file: str, table: str) -> pl.DataFrame | None:
        paths = _file(folder, file)
        is_unwanted = file in _GAZE_FILES and wanted and file not in wanted
        return None if is_unwanted or not paths else _typed(min(paths), table, types.get(table, {}))

    tables = {name: read(name, name) for name in TABLES if name != "measures"}
    for name in ("samples", "fixations"):
        if (gaze := tables[name]) is not None:
            tables[name] = gaze.drop("reader", "item", strict=False)
    tables["measures"] = read(GIVEN_MEASURES, "measures")
    if tables["measures"] is None and (not types or {"measures", BY_WORD} & set(wanted)):
        tables["measures"] = _measures_without_gaze(
            read("measures", "measures"), read(BY_WORD, "measures"), tables
        )
    parts: dict[str, Any] = {"name": folder.name} | description | tables
    try:
        study = Study(**parts)
    except GazelensError as error:
        raise GazelensError(f"{folder}: {error}") from error
    trials = pl.concat(getattr(study, name)["trial"] for name in GAZE_TABLES)
    is_whole = not wanted or len(wanted) == sum(bool(_file(folder, name)) for name in _GAZE_FILES)
    return study if is_whole else restrict(study, trials=trials.unique())


def _measures_without_gaze(
    computed: pl.DataFrame | None,
    by_word: pl.DataFrame | None,
    tables: dict[str, pl.DataFrame | None],
) -> pl.DataFrame | None:
    """The measures of the trials that have no samples or fixations to compute them from."""
    measures = by_word if computed is None else computed
    if measures is None:
        return None
    for gaze in (tables["samples"], tables["fixations"]):
        if gaze is not None:
            measures = measures.filter(~pl.col("trial").is_in(gaze["trial"].unique().implode()))
    return measures.select("trial", "word", *MEASURES, label="string")


def _typed(path: Path, table: str, types: dict[str, str]) -> pl.DataFrame:
    """Read a file with its columns' types. It may have been saved again by a spreadsheet."""
    check_file(path, 4 << 30)
    encoding = encoding_of(path)
    header = "".join(first_lines(path, encoding, 1))
    try:
        cells = pl.read_csv(
            path,
            infer_schema=False,
            glob=False,
            separator=max(",;\t", key=header.count),
            encoding="utf8" if encoding.startswith("utf-8") else encoding,
        )
    except (UnicodeError, pl.exceptions.PolarsError) as error:
        raise GazelensError(f"Cannot read {path}: {first_line(error)}.") from error
    cells = cells.filter(~pl.all_horizontal(pl.all().is_null())).select(unescaped(pl.all()))
    known = {name: str(dtype.base_type()) for name, dtype in TABLES[table].columns.items()}
    names = pl.DataFrame({"name": cells.columns}).select(unescaped(pl.col("name"))).to_series()
    cells.columns = [
        name if name in types or column_name(name) not in known else column_name(name)
        for name in names
    ]
    rows = UserTable(path, cells, pl.int_range(2, cells.height + 2, eager=True), "row")
    return pl.DataFrame([_column(rows, name, (types | known).get(name)) for name in cells.columns])


def _column(rows: UserTable, name: str, kind: str | None) -> pl.Series:
    """Convert a column. If an export has no description, its `kind` is guessed from the values."""
    cells = rows.frame[name]
    kind = kind or _likely_kind(cells)
    if kind == "Boolean":
        meanings = {cell: parse_bool(cell) for cell in cells.drop_nulls().unique()}
        return cells.replace_strict(meanings, default=None, return_dtype=pl.Boolean)
    try:
        if kind in ("List", "Array", "Struct"):
            return pl.Series(name, [json.loads(cell or "null") for cell in cells], strict=False)
        if kind.startswith(("Int", "UInt", "Float")):
            plain = cells.cast(getattr(pl, kind), strict=False)
            if plain.null_count() == cells.null_count():
                return plain
            return rows.numbers(name, whole="Int" in kind).cast(plain.dtype)
        if kind in ("Date", "Datetime", "Time"):
            return cells.str.strptime(getattr(pl, kind))
    except (ValueError, RecursionError, AttributeError, pl.exceptions.PolarsError) as error:
        raise GazelensError(
            f"Cannot read the column '{name}' of {rows.path}: {first_line(error)}."
        ) from error
    if kind == "Null" and not cells.count():
        return pl.Series(name, [None] * len(cells))
    return cells.cast(pl.Categorical) if kind in ("Categorical", "Enum") else cells


def _likely_kind(cells: pl.Series) -> str:
    values = cells.drop_nulls()
    if cells.name == "name" or cells.name.startswith(CONDITION) or values.is_empty():
        return "String"
    for kind, pattern in (
        ("Boolean", "true|false"),
        ("Int64", r"-?(?:0|[1-9]\d{0,15})"),
        ("Float64", r"-?\d+\.\d+(?:e-?\d+)?"),
        ("List", r"\[\{.*\}\]"),
    ):
        if values.str.contains(f"^(?:{pattern})$").all():
            return kind
    return "String"
