"""Which files each kind of report has, and how one from the first release is recognised."""

from contextlib import suppress
from pathlib import Path

from gazelens.analysis.tables import TABLES
from gazelens.errors import GazelensError
from gazelens.files import read_json
from gazelens.saving import FolderLayout

_AUDIT_FILES = ["report.html", "results.json", "scores.parquet"]
_AUDIT_TABLES = [*TABLES, "predictions", "exclusions", "unaligned"]
_FIGURES = ["lift", "alignment", "decoding", "agreement", "faithfulness", "breakdowns"]
_CHECK_FILES = ["gaze.html", "readers.csv", "trials.csv", "measures.csv", "reliability.csv"]
_EXPERIMENT_FILES = ["report.html", "results.csv", "tables.tex", "tables.md"]
_POLICY = b"""<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src"""


def _is_our_page(page: Path, title: str) -> bool:
    with suppress(OSError), page.open("rb") as file:
        head = file.read(1000)
        return _POLICY in head and f"<title>{title}".encode() in head
    return False


def _audit_files(folder: Path) -> list[str]:
    if not _is_our_page(folder / "report.html", "Audit of "):
        return []
    try:
        content = read_json(folder / "results.json")
        return [*_AUDIT_FILES, *map(str, [*content["figures"], *content.get("table_files", [])])]
    except (GazelensError, KeyError, TypeError):
        return ["report.html"]


def _recognised_by_page(command: str, files: list[str], title: str, *later: str) -> FolderLayout:
    def unlisted(folder: Path) -> list[str]:
        return files if _is_our_page(folder / files[0], title) else []

    return FolderLayout(command, [*files, *later], unlisted)


AUDIT = FolderLayout(
    "audit",
    [
        *_AUDIT_FILES,
        *(f"figures/{name}-*.svg" for name in _FIGURES),
        *(f"tables/{name}.{kind}" for name in _AUDIT_TABLES for kind in ("csv", "tex")),
    ],
    _audit_files,
)
CHECK = _recognised_by_page("gaze", _CHECK_FILES, "Gaze in ", "plan.csv")
REPRODUCE = _recognised_by_page("reproduce", _EXPERIMENT_FILES, "The papers")
COMPARE = _recognised_by_page("compare", _EXPERIMENT_FILES, "Scanpaths against")
