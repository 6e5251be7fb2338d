"""Rationales from gaze: the spans that people looked at most."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

from gazelens.audit.people import measure_gaze
from gazelens.audit.recipes import check_recipe
from gazelens.compare.panel import ScorePanel, ScoreSource
from gazelens.compare.spans import span_scores, top_spans
from gazelens.controls import text_controls
from gazelens.datasets import opened
from gazelens.errors import GazelensError
from gazelens.files import PathLike, listed
from gazelens.formats.eraser import write_eraser
from gazelens.formats.writing import write_table
from gazelens.gaze.filters import select
from gazelens.saving import FolderLayout, OutputFolder
from gazelens.study import Study
from gazelens.study.passages import passages
from gazelens.study.scores import GAZE, rationale_scores

LAYOUT = FolderLayout("rationales", ["rationales.jsonl", "docs.jsonl", "spans.csv", "scores.csv"])
_SPANS = pl.Schema(
    {"item": pl.String, "text": pl.String}
    | dict.fromkeys(["rank", "start_word", "end_word", "start", "end"], pl.Int64)
)


class Rationales:
    """`spans` has a row for each span. `scores` compares them with marked rationales, if any."""

    def __init__(self, study: Study, spans: pl.DataFrame, scores: pl.DataFrame, notes: list[str]):
        self._study, self.spans, self.scores, self.notes = study, spans, scores, notes

    def save(self, folder: PathLike, *, overwrite: bool = False) -> None:
        """Write ERASER's `rationales.jsonl` and `docs.jsonl`, and both tables.

        Args:
            folder: Earlier rationales in it are replaced.
            overwrite: Also replace files there that this did not write.
        """
        spans: dict[str, list[tuple[int, int]]] = {}
        for item, first, stop in self.spans["item", "start_word", "end_word"].rows():
            spans.setdefault(item, []).append((first, stop))
        origin = "simulated gaze" if self._study.simulated else "gaze"
        with OutputFolder(Path(folder), LAYOUT, overwrite).writing() as scratch:
            write_eraser(scratch / "rationales.jsonl", passages(self._study), spans, origin)
            for name, table in (("spans", self.spans), ("scores", self.scores)):
                if table.height:
                    marked = table.with_columns(simulated=self._study.simulated)
                    write_table(marked, scratch / f"{name}.csv")


def gaze_rationales(
    study: Study | PathLike,
    *,
    spans: int = 2,
    words: int = 5,
    language: str | Sequence[str] | None = None,
    task: str | Sequence[str] | None = None,
    drop_unfit: bool = False,
    recipe: str | None = None,
    seed: int = 0,
) -> Rationales:
    """For each item, the `spans` runs of `words` words with the most gaze. They do not overlap.

    The other arguments are as in `audit`.
    """
    check_recipe(recipe)
    if min(spans, words) < 1:
        raise GazelensError("There must be at least one span, of at least one word.")
    whole = opened(study, language)
    if not whole.trials["item"].count():
        raise GazelensError(f"{whole.name} has no gaze on any text.")
    gaze = measure_gaze(whole, select(whole, tasks=listed(task), drop_unfit=drop_unfit), recipe)
    part, shown = gaze.study, passages(gaze.study)
    items = part.items.join(part.texts, on="text", maintain_order="left")
    fixed = rationale_scores(part) | text_controls(part)
    panel = ScorePanel(items, gaze.trials, fixed, gaze.scores, seed=abs(seed), count_skips=True)

    rows = []
    for number, item in enumerate(panel.items):
        passage, size = shown[item], min(words, len(shown[item].words))
        scores = np.asarray(panel.scores(ScoreSource(GAZE), number))[0, 0]
        for rank, first in enumerate(top_spans(scores, spans, size).tolist(), start=1):
            if first >= 0:
                start, end = int(passage.words[first, 0]), int(passage.words[first + size - 1, 1])
                rows.append((item, passage.text[start:end], rank, first, first + size, start, end))
    table = pl.DataFrame(rows, _SPANS, orient="row")
    if gaze.fitted_languages:
        gaze.notes.append(
            "The robust recipe was fitted on WebQAmGaze's English, Spanish and German rationales, "
            "so these figures are a little optimistic."
        )
    return Rationales(part, table, span_scores(panel, spans, words), gaze.notes)
