"""Write a report's folder."""

import json
from importlib.metadata import version
from pathlib import Path, PurePosixPath
from typing import Any

import polars as pl

from gazelens.compare.tables import TABLES
from gazelens.errors import GazelensError
from gazelens.files import read_json, write_text, writing
from gazelens.formats.writing import write_table
from gazelens.report.results import Results
from gazelens.report.verdict import verdict_sentences
from gazelens.study.scores import write_scores

FORMAT_VERSION = 1
_TABLE_NAMES = {*TABLES, "predictions", "exclusions", "unaligned"}


def write_report(results: Results, folder: Path) -> Path:
    """Replace an earlier report in the folder, and leave all other files alone."""
    from gazelens.report.figures import pictures
    from gazelens.report.page import render_page
    from gazelens.report.paper import paper_tables

    earlier = check_folder(folder)
    drawn = {language: pictures(results, language) for language in results.languages}
    figures = {f"figures/{p.name}.svg": p.svg for found in drawn.values() for p in found.values()}
    latex = {f"tables/{name}.tex": text for name, text in paper_tables(results).items()}
    tables = {f"tables/{name}.csv": rows for name, rows in results.tables.items() if rows.height}
    page = render_page(results, drawn)
    content = {
        "format_version": FORMAT_VERSION,
        "gazelens": version("gazelens"),
        "study": results.study,
        "settings": results.settings,
        "verdict": verdict_sentences(results),
        "notes": results.notes,
        "figures": list(figures),
        "table_files": [*tables, *latex],
    }

    # A file left from an earlier audit would pass for one of this audit's.
    for name in earlier:
        (folder / name).unlink(missing_ok=True)
    # This comes first, so that the files which it lists are known as ours even after a kill.
    _write_json(content, results.tables, folder / "results.json")
    write_scores(results.passages, results.scores, folder / "scores.parquet")
    for name, table in tables.items():
        marked = table.with_columns(simulated=True) if results.study["simulated"] else table
        write_table(marked, folder / name)
    for name, text in (figures | latex | {"report.html": page}).items():
        write_text(folder / name, text)
    return folder / "report.html"


def check_folder(folder: Path) -> list[str]:
    """The figures and tables of an earlier report. A user's table in our way is an error."""
    try:
        content = read_json(folder / "results.json")
        lists = {"figures": content["figures"], "tables": content.get("table_files", [])}
        earlier = [f"{part}/{PurePosixPath(n).name}" for part in lists for n in lists[part]]
    except (GazelensError, KeyError, TypeError):
        earlier = []
    for path in folder.glob("tables/*"):
        is_in_the_way = path.stem in _TABLE_NAMES and path.suffix in (".csv", ".tex")
        if is_in_the_way and f"tables/{path.name}" not in earlier:
            raise GazelensError(
                f"{path} is not from an earlier audit, and would be replaced. Move it, or choose "
                "another folder."
            )
    return earlier


def _write_json(content: dict[str, Any], tables: dict[str, pl.DataFrame], path: Path) -> None:
    """With a row of a table on each line. The largest have millions of values."""

    def encode(value: object) -> str:
        return json.dumps(value, ensure_ascii=False, allow_nan=False)

    with writing(path) as scratch, scratch.open("w", encoding="utf-8", newline="\n") as file:
        file.write("{\n")
        file.writelines(f" {encode(key)}: {encode(value)},\n" for key, value in content.items())
        file.write(' "tables": {')
        for place, (name, table) in enumerate(tables.items()):
            file.write(f"{',' if place else ''}\n  {encode(name)}: [")
            for number, row in enumerate(table.iter_rows(named=True)):
                file.write(f"{',' if number else ''}\n   {encode(row)}")
            file.write("]")
        file.write("\n }\n}\n")
