"""Does gaze help on a user's labelled texts?"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from gazelens.datasets.texts import open_texts
from gazelens.errors import GazelensError
from gazelens.experiments import data
from gazelens.experiments.arms import (
    ARMS,
    BASELINE,
    CONTROLS,
    arm_rows,
    bounds_of,
    classifier_run,
    describe_gaps,
    lead,
    scores_of,
    uses_generator,
)
from gazelens.experiments.experiment import Experiment
from gazelens.experiments.scales import Scale
from gazelens.experiments.store import Run, RunStore
from gazelens.formats.examples import Columns
from gazelens.formats.labels import choose_classes, targets_of
from gazelens.report.tables import ExperimentTable
from gazelens.scanpaths.provenance import BUNDLED

_FEWEST_IN_A_FOLD = 4


@dataclass
class Comparison:
    texts: str
    columns: Columns
    arms: Sequence[str]
    folds: int
    generator: str | None
    regression: bool | None
    training: dict[str, object]
    """Further arguments of `train_classifier`."""

    def __post_init__(self) -> None:
        opened = open_texts(self.texts, self.columns, training=True)
        classes, _ = choose_classes(opened.examples, self.regression)
        targets_of(opened.examples, classes)
        self.regression = not classes
        self._name = opened.name
        self._pool = data.ExamplePool.of(opened)
        has_recordings = opened.study is not None and opened.study.fixations.height > 0
        available = [arm for arm in ARMS if arm != "real" or has_recordings]
        for arm in self.arms:
            if arm not in available:
                raise GazelensError(
                    f"There is no arm '{arm}' here. Choose from {', '.join(available)}."
                )
        wanted = {BASELINE, *(self.arms or available)}
        self.arms = [arm for arm in ARMS if arm in wanted]
        if not 2 <= self.folds <= len(self._pool) / _FEWEST_IN_A_FOLD:
            raise GazelensError(
                f"There must be at least 2 folds, of {_FEWEST_IN_A_FOLD} texts or more. "
                f"{self.texts} has {len(self._pool):,}."
            )

    @property
    def experiment(self) -> Experiment:
        return Experiment(f"Does gaze help on {self._name}?", self._plan, self._table)

    def _runs(self) -> dict[str, list[Run]]:
        split = {"data": "own", "folds": self.folds, "data_seed": self.training["seed"]}
        config = self.training | {"regression": self.regression}
        # The bundled generator goes by its content, since a release may bring another.
        name = self.generator or "default"
        name = str(BUNDLED[name]) if name == "default" and not Path(name).is_dir() else name
        path = data.located(self.generator) if self.generator else None
        places = {"texts": data.located(self.texts), "columns": vars(self.columns)}
        return {
            arm: [
                classifier_run(
                    f"{self._name} fold={fold + 1}",
                    arm,
                    config
                    | {"split": split | {"fold": fold}}
                    | {"generator": data.model_name(name) if uses_generator(arm) else None},
                    self._pool.digest,
                    self._pool.words * len(self._pool) * (1 - 1 / self.folds),
                    places=places | {"generator": path if uses_generator(arm) else None},
                )
                for fold in range(self.folds)
            ]
            for arm in self.arms
        }

    def _plan(self, _: Scale, __: RunStore) -> list[Run]:
        return [run for fold in zip(*self._runs().values(), strict=True) for run in fold]

    def _table(self, _: Scale, store: RunStore) -> ExperimentTable:
        measure, label = ("spearman", "Spearman") if self.regression else ("macro_f1", "Macro F1")
        scores = {arm: scores_of(runs, store, measure) for arm, runs in self._runs().items()}
        overlap = 1 / (self.folds - 1)
        note = (
            f"Means over {self.folds} folds, in percent. Intervals and paired tests allow for the "
            "overlap of folds, and not for the number of comparisons."
        )
        rows = list(arm_rows(scores, "", label, {}, overlap, bounds_of(measure)))
        return ExperimentTable(
            rows, [note], digits=1, against="text only", verdict=verdict(scores, overlap)
        )


def verdict(scores: dict[str, list[float | None]], overlap: float) -> str:
    """It rests on one arm, so that the best of many cannot pass for a finding."""
    arm = next((arm for arm in ("joint", *ARMS) if arm in scores and arm not in CONTROLS), None)
    if arm is None or any(None in scores[name] for name in (arm, *CONTROLS) if name in scores):
        return "There is no verdict until an arm with gaze and its controls have run on every fold."
    leads = {
        control: lead(scores[arm], scores[control], overlap).effect
        for control in CONTROLS
        if control in scores
    }
    controls_beaten = sum(gap.direction > 0 for gap in leads.values())
    if leads[BASELINE].uninformative:
        headline = "These folds cannot tell whether gaze helps here. Use more folds, or more texts."
    elif leads[BASELINE].direction < 0:
        headline = "Gaze does harm here."
    elif leads[BASELINE].direction == 0:
        headline = "There is no evidence that gaze helps here."
    elif controls_beaten == len(CONTROLS):
        headline = "Gaze helps here."
    else:
        headline = (
            "Reading along scanpaths helps here, but it is not shown that gaze is the reason."
        )
    return f"{headline} The arm “{ARMS[arm].label}” scores {describe_gaps(leads)}."
