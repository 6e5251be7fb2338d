"""A report on several kinds of tracker: a whole report for each, and a page that leads to them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from gazelens.errors import GazelensError
from gazelens.files import read_json
from gazelens.report.finding import Finding
from gazelens.report.methods.paragraph import MethodsParagraph
from gazelens.report.stored import (
    FILE,
    ResultTables,
    records_by_tracker,
    tables_by_tracker,
    write_results,
)
from gazelens.report.wording import SIMULATED
from gazelens.saving import FolderLayout, OutputFolder, write_text
from gazelens.study.trackers import KINDS, POOLED

PAGE = "report.html"
_FOLDERS = {kind: f"by-tracker/{kind.replace(' ', '-')}" for kind in (*KINDS, POOLED)}

R = TypeVar("R", bound=ResultTables)


def layout_with_trackers(command: str, patterns: Sequence[str]) -> FolderLayout:
    """The files of one report, and the same in each kind's folder."""
    inner = [f"{folder}/{pattern}" for folder in _FOLDERS.values() for pattern in patterns]
    return FolderLayout(command, [*patterns, *inner])


def write_reports(
    parts: Sequence[R],
    job: str,
    out: OutputFolder,
    write_report: Callable[[R, Path], None],
    findings_of: Callable[[R], list[Finding]],
    methods: MethodsParagraph,
) -> Path:
    """Replace an earlier report in the folder, and leave all other files alone."""
    from gazelens.report.page import render

    out.check()
    with out.writing() as folder:
        if len(parts) == 1:
            write_report(parts[0], folder)
            return out.path / PAGE
        for part in parts:
            own = [note for note in part.notes if note not in part.study_notes]
            write_report(replace(part, notes=own).titled(), folder / _FOLDERS[part.tracker])
        first = parts[0]
        settings = {"trackers": [part.tracker for part in parts]}
        whole = replace(
            first, settings=settings, tables=tables_by_tracker(parts), notes=first.study_notes
        )
        findings = {part.tracker: findings_of(part) for part in parts}
        conclusions = records_by_tracker(
            parts, lambda part: [f.record() for f in findings[part.tracker]]
        )
        write_results(whole, job, folder, by_tracker=settings["trackers"], conclusions=conclusions)
        reports = [
            (part, f"{_FOLDERS[part.tracker]}/{PAGE}", findings[part.tracker]) for part in parts
        ]
        page = render(
            "trackers.html",
            study=first.study,
            notes=whole.notes,
            reports=reports,
            methods=methods,
            simulated=SIMULATED,
        )
        for name, text in (methods.files | {PAGE: page}).items():
            write_text(folder / name, text)
    return out.path / PAGE


def read_reports(path: Path, read_report: Callable[[Path], R]) -> list[R]:
    """The results of each kind, from a report's folder or one of its files."""
    folder = path.parent if path.is_file() else path
    content = read_json(folder / FILE) if (folder / FILE).is_file() else None
    if not (isinstance(content, dict) and (kinds := content.get("by_tracker"))):
        return [read_report(folder)]
    if not isinstance(kinds, list) or any(str(kind) not in _FOLDERS for kind in kinds):
        raise GazelensError(f"The report in {folder} is damaged: it lists unknown trackers.")
    parts = [read_report(folder / _FOLDERS[kind]) for kind in kinds]
    return [_with_study(part, content.get("study", part.study)) for part in parts]


def _with_study(part: R, study: dict[str, Any]) -> R:
    """With the study's own name and notes, which only the top report has."""
    start = int(part.is_pointer)  # The note on the pointer stays first.
    notes = [*part.notes[:start], *part.study_notes, *part.notes[start:]]
    return replace(part, study=study, notes=notes)
