"""Rationales from gaze: the spans that people looked at most."""

from pathlib import Path
from typing import Annotated

import numpy as np
import polars as pl

from gazelens.analysis.estimates import Estimate
from gazelens.analysis.panel import ScorePanel, ScoreSource
from gazelens.analysis.spans import MEASURES, span_scores, top_spans
from gazelens.auditing.options import GazeScoring, RecipeName
from gazelens.auditing.people import measure_gaze
from gazelens.controls import text_controls
from gazelens.datasets import load
from gazelens.errors import GazelensError, count
from gazelens.files import PathLike
from gazelens.formats.eraser import write_eraser
from gazelens.formats.writing import write_table
from gazelens.gaze.by_tracker import check_one_kind, for_each_selection
from gazelens.gaze.filters import DropUnfit, Tasks, TrialFilters, check_has_gaze
from gazelens.options import Flag, Languages, Overwrite, Seed, spell, with_options
from gazelens.report.wording import (
    SIMULATED,
    format_estimate,
    language_name,
    listing,
    pointer_notes,
)
from gazelens.saving import FolderLayout, OutputFolder
from gazelens.study import Study
from gazelens.study.notebook import summary_html
from gazelens.study.passages import passages
from gazelens.study.scores import GAZE, rationale_scores, source_label
from gazelens.study.trackers import Trackers

LAYOUT = FolderLayout("rationales", ["rationales.jsonl", "docs.jsonl", "spans.csv", "scores.csv"])
_SPANS = pl.Schema(
    {"item": pl.String, "text": pl.String}
    | dict.fromkeys(["rank", "start_word", "end_word", "start", "end"], pl.Int64)
)


class Rationales:
    """The result of `gaze_rationales`: for each item, the spans of text that drew most gaze.

    Call `gaze_rationales` instead of creating this class.

    Args:
        study: The items and trials that the spans come from.

    Attributes:
        spans: A table with a row for each span. It has the span's `item`, its `text`, and its
            `rank` within the item, where 1 drew most gaze. `start_word` and `end_word` give its
            position in words, and `start` and `end` in characters. The ends are exclusive.
        scores: A table of how well the spans match the rationales that people marked. It is empty
            if the study has none. Each row has one `measure` over words (`precision`, `recall` or
            `f1`) for one `source`, with its 95% interval. The sources are gaze and the controls,
            such as word length. For a control, `lead` is the score of gaze minus that of the
            control.
        notes: Sentences that say what was assumed or left out.
    """

    def __init__(self, study: Study, spans: pl.DataFrame, scores: pl.DataFrame, notes: list[str]):
        self._study = study
        self.spans = spans
        self.scores = scores
        self.notes = notes

    def save(self, folder: PathLike, *, overwrite: bool = False) -> None:
        """Write the spans in the format of the ERASER benchmark, and both tables as CSV.

        The files are `rationales.jsonl`, `docs.jsonl`, `spans.csv` and, if there are scores,
        `scores.csv`.

        Args:
            folder: The folder to write to. If it contains earlier rationales, they are replaced.
            overwrite: Also replace files in the folder that gazelens did not write, or that were
                changed since it wrote them.
        """
        spans: dict[str, list[tuple[int, int]]] = {}
        for item, first, stop in self.spans["item", "start_word", "end_word"].rows():
            spans.setdefault(item, []).append((first, stop))
        origin = "simulated gaze" if self._study.simulated else "gaze"
        with OutputFolder(Path(folder), LAYOUT, overwrite).writing() as scratch:
            write_eraser(scratch / "rationales.jsonl", passages(self._study), spans, origin)
            for name, table in (("spans", self.spans), ("scores", self.scores)):
                if table.height:
                    labelled = table.with_columns(simulated=self._study.simulated)
                    write_table(labelled, scratch / f"{name}.csv")

    def _cells(self) -> list[list[str]]:
        """The scores as a header, and a row for each source."""
        cells = [["", *MEASURES]]
        for (source,), measures in self.scores.group_by("source", maintain_order=True):
            estimates = [format_estimate(Estimate.from_row(row), 3) for row in measures.to_dicts()]
            cells.append([source_label(str(source)), *estimates])
        return cells

    def __str__(self) -> str:
        return f"Rationales for {count(self.spans['item'].n_unique(), 'item')}"

    def __repr__(self) -> str:
        return f"<{self} of {self._study.name}>"

    def _repr_html_(self) -> str:
        caption = "Word-level agreement with the marked rationales, with 95% intervals:"
        return summary_html(
            str(self), [caption] * bool(self.scores.height), self._cells(), self.notes
        )


@with_options
def gaze_rationales(
    study: Study | PathLike,
    *,
    out: PathLike | None = None,
    spans: Annotated[int, Flag("N")] = 2,
    words: Annotated[int, Flag("N")] = 5,
    language: Languages = None,
    task: Tasks = None,
    tracker: Trackers = None,
    drop_unfit: DropUnfit = None,
    recipe: RecipeName = None,
    seed: Seed = 0,
    overwrite: Overwrite = False,
) -> Rationales:
    """Make rationales from gaze: for each item, pick the spans that readers looked at most.

    A rationale is the set of words that justify an answer or a label.

    Args:
        study: A `Study`, a study's folder, or the name of a dataset.
        out: A folder in which to save the rationales, as `Rationales.save` does. By default nothing
            is saved.
        spans: How many spans to pick in each item. They never overlap.
        words: The length of each span, in words.

    Returns:
        The spans, and how well they match any rationales that people marked in the study.

    Raises:
        GazelensError: If the study has no gaze on any text, if it has several kinds of tracker and
            you chose none, or if `spans` or `words` is less than 1.
    """
    scoring = GazeScoring(recipe)
    for name, value in (("spans", spans), ("words", words)):
        if value < 1:
            raise GazelensError(f"{spell(name)} must be at least 1, not {value}.")
    if out is not None:
        OutputFolder(Path(out), LAYOUT, overwrite).check()
    loaded = load(study, language=language)
    check_has_gaze(loaded)
    filters = TrialFilters(task=task, tracker=tracker, drop_unfit=scoring.drops_unfit(drop_unfit))
    by_kind, failures = for_each_selection(
        loaded, filters, lambda selection: (measure_gaze(loaded, selection, scoring), selection)
    )
    sizes = {kind: gaze.study.trials.height for kind, (gaze, _) in by_kind.items()}
    check_one_kind(sizes, loaded.name, can_choose=True)
    ((gaze, selection),) = by_kind.values()
    gaze.notes += selection.notes + failures
    gaze.notes[:0] = pointer_notes(gaze.tracker, set(gaze.trials["task"]))
    selected = gaze.study
    passage_of = passages(selected)
    items = selected.items.join(selected.texts, on="text", maintain_order="left")
    text_scores = rationale_scores(selected) | text_controls(selected)
    panel = ScorePanel(
        items, gaze.trials, text_scores, gaze.scores, seed=abs(seed), count_skips=True
    )

    rows = []
    for number, item in enumerate(panel.items):
        passage = passage_of[item]
        measured = np.arange(len(passage.words))[panel.measured(number)].tolist()
        size = min(words, len(measured))
        scores = np.asarray(panel.scores(ScoreSource(GAZE), number))[0, 0]
        for rank, place in enumerate(top_spans(scores, spans, size).tolist(), start=1):
            if place >= 0:
                first, last = measured[place], measured[place + size - 1]
                start, end = int(passage.words[first, 0]), int(passage.words[last, 1])
                rows.append((item, passage.text[start:end], rank, first, last + 1, start, end))
    table = pl.DataFrame(rows, _SPANS, orient="row")
    if gaze.fitted_languages:
        languages = listing([language_name(code) for code in gaze.fitted_languages])
        gaze.notes.append(
            f"The {gaze.recipe.name} recipe was fitted on this study's {languages} rationales, "
            "so these scores are a little optimistic."
        )
    notes = [SIMULATED, *gaze.notes] if loaded.simulated else gaze.notes
    result = Rationales(selected, table, span_scores(panel, spans, words), notes)
    if out is not None:
        result.save(out, overwrite=overwrite)
    return result
