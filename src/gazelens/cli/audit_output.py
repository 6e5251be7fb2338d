"""An audit's answer on the terminal. All else is in the report."""

from collections.abc import Sequence
from pathlib import Path

from gazelens.auditing.result import AuditResult
from gazelens.cli.printing import plain_console, print_table
from gazelens.errors import count
from gazelens.report.answer import answers, summary_cells, summary_terms
from gazelens.report.finding import Finding
from gazelens.report.results import Results
from gazelens.report.terms import BRACKETS_MEAN
from gazelens.report.verdict import audit_findings, gaze_findings, how_to_rank
from gazelens.report.wording import SIMULATED

_MOST_NOTES = 3


def print_answer(result: AuditResult, page: Path) -> None:
    """The answer for each kind of tracker. Notes that all kinds share are printed once."""
    console, parts = plain_console(), result._parts
    shared = [note for note in result.notes if note in parts[0].notes]
    for results in parts:
        if len(parts) > 1:
            console.print(f"== With the {results.tracker} ==", style="bold", end="\n\n")
        _print_part(results)
        if own := [note for note in results.notes if note not in shared]:
            _print_notes(own)
            console.print()
    if shared and len(parts) > 1:
        console.print("== With every kind of tracker ==", style="bold", end="\n\n")
    _print_notes(shared)
    console.print(f"Report: {page}", soft_wrap=True)


def _say(text: str, style: str = "", end: str = "\n") -> None:
    console = plain_console()
    console.print(text, style=style, end=end, soft_wrap=not console.is_terminal)


def _print_notes(notes: Sequence[str]) -> None:
    for note in notes[:_MOST_NOTES]:
        _say(f"Note: {note}")
    if len(notes) > _MOST_NOTES:
        _say(f"The report has {count(len(notes) - _MOST_NOTES, 'more note')}.")


def _print_part(results: Results) -> None:
    def show(finding: Finding) -> None:
        _say(f"{finding.subject}: {finding.headline}", "bold", end="\n\n")
        for line in filter(None, [finding.scale, *finding.sentences]):
            _say(line, end="\n\n")

    if results.study["simulated"]:
        _say(SIMULATED, end="\n\n")
    model_answers = answers(results)
    if len(model_answers) > 1:
        header, *rows = summary_cells(model_answers, ("Answer", "Best on rationales"))
        print_table(header, rows)
        _say(" ".join(summary_terms(results)), end="\n\n")
    topics = ["annotators", *(["method", "faithfulness"] if len(model_answers) == 1 else [])]
    findings = [finding for finding in audit_findings(results) if finding.topic in topics]
    if not model_answers:
        findings += [gaze_findings(results, language)[0] for language in results.languages]
    for finding in findings:
        show(finding)
    if findings:
        _say(BRACKETS_MEAN, end="\n\n")
    if not model_answers:
        _say(how_to_rank(), end="\n\n")
