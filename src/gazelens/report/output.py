"""Write a report's folder."""

import json
from importlib.metadata import version
from pathlib import Path
from typing import Any

import polars as pl

from gazelens.formats.writing import write_table
from gazelens.report.results import Results
from gazelens.report.verdict import verdict_sentences
from gazelens.saving import OutputFolder, write_text, writing
from gazelens.study.scores import write_scores

FORMAT_VERSION = 1


def write_report(results: Results, out: OutputFolder) -> Path:
    """Replace an earlier report in the folder, and leave all other files alone."""
    from gazelens.report.figures import svg_figures
    from gazelens.report.page import render_page
    from gazelens.report.paper import paper_tables

    out.check()
    drawn = {language: svg_figures(results, language) for language in results.languages}
    figures = {
        f"figures/{figure.name}.svg": figure.svg
        for by_kind in drawn.values()
        for figure in by_kind.values()
    }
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
        "items": {
            item: {name: value for name, value in vars(passage).items() if name != "words"}
            for item, passage in results.passages.items()
        },
    }

    with out.writing() as folder:
        _write_json(content, results.tables, folder / "results.json")
        write_scores(results.passages, results.scores, results.explained, folder / "scores.parquet")
        for name, table in tables.items():
            labelled = table.with_columns(simulated=True) if results.study["simulated"] else table
            write_table(labelled, folder / name)
        for name, text in (figures | latex | {"report.html": page}).items():
            write_text(folder / name, text)
    return out.path / "report.html"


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
