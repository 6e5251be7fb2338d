"""The classifiers that are compared, and their rows in a table."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any, NamedTuple

from gazelens.analysis.estimates import PERCENT, SIGNED_PERCENT, Bounds, Estimate
from gazelens.analysis.metrics import Floats
from gazelens.analysis.paired import PairedTest, mean_with_interval, paired_test
from gazelens.analysis.repeats import shared_noise, with_interval
from gazelens.analysis.tables import Row
from gazelens.experiments import costs, data
from gazelens.experiments.scales import Scale
from gazelens.experiments.store import Run, RunStore
from gazelens.report.outcomes import FindingTest, FurtherTests
from gazelens.scanpaths.arms import (
    GENERATED,
    GENERATOR_ARMS,
    INPUT,
    RATIONALES,
    SHUFFLED,
    SURFACE,
    TIME_SOURCES,
    TIME_USES,
    TimesArm,
)


class Arm(NamedTuple):
    """One of the classifiers that an experiment compares."""

    label: str
    options: dict[str, Any]
    """Arguments of `train_classifier`."""
    times: TimesArm | None = None


BASELINE = "none"
LEFT_TO_RIGHT = "left-to-right"
CONTROLS = (BASELINE, LEFT_TO_RIGHT, SHUFFLED)
ARMS = {
    "none": Arm("Text only", {"scanpaths": "none"}),
    "real": Arm("Real scanpaths", {"scanpaths": "real"}),
    "joint": Arm("Synthetic, joint", {"scanpaths": "joint"}),
    "frozen": Arm("Generator frozen", {"scanpaths": "frozen"}),
    "untrained": Arm("Generator not pretrained", {"scanpaths": "untrained"}),
    "left-to-right": Arm("Left to right", {"scanpaths": "left-to-right"}),
    "shuffled": Arm("Shuffled", {"scanpaths": "shuffled"}),
    "auxiliary": Arm("Auxiliary loss", {"scanpaths": "joint", "supervision_only": True}),
    "as-published": Arm("Joint, data repeated", {"scanpaths": "joint", "repeat_texts": True}),
}
"""Those of Deng et al. and their controls, which read along scanpaths."""


def _times_arms() -> Iterator[tuple[str, Arm]]:
    """Each use of each source of times, followed by its two controls."""
    suffixes = {None: "", SHUFFLED: ", shuffled", SURFACE: ", length and frequency"}
    for use, source, control in product(TIME_USES, TIME_SOURCES, suffixes):
        if (use, source) != (INPUT, RATIONALES):
            label = f"{use.capitalize()}: {TIME_SOURCES[source]}{suffixes[control]}"
            options = {"times_as": use, "times": source, "times_control": control}
            arm = Arm(label, {"scanpaths": "none"} | options, TimesArm(use, source, control))
            yield "-".join(filter(None, (use, source, control))), arm


ALL_ARMS = ARMS | dict(_times_arms())
ONE_SCANPATH_ARMS = ("none", "left-to-right")
FOLDS_OVERLAP = (
    "The intervals and paired tests are corrected for the overlap between the folds' training "
    "texts, but not for the number of comparisons."
)
_USUAL_EPOCHS = 6
_FEWEST_FOR_INTERVAL = 3

Scores = Mapping[str, Sequence[float | None]]
"""For each arm, its score in each fold or seed."""


def uses_generator(arm: str) -> bool:
    _, options, times = ALL_ARMS[arm]
    return times.source == GENERATED if times else options["scanpaths"] in GENERATOR_ARMS


def is_control(arm: str) -> bool:
    times = ALL_ARMS[arm].times
    return times.control is not None if times else arm in CONTROLS


def controls_of(arm: str) -> dict[str, str]:
    """The arms that it has to beat, each under the name of its kind."""
    if not ALL_ARMS[arm].times:
        return {control: control for control in CONTROLS}
    if is_control(arm):
        return {BASELINE: BASELINE}
    return {BASELINE: BASELINE, SHUFFLED: f"{arm}-{SHUFFLED}", SURFACE: f"{arm}-{SURFACE}"}


def classifier_run(
    where: str,
    arm: str,
    config: dict[str, Any],
    digest: str,
    words: float,
    generator: Run | None = None,
    waits_for: tuple[Run, ...] = (),
    places: Mapping[str, Any] | None = None,
    states: Run | None = None,
) -> Run:
    """`config` has the `split` and arguments of `train_classifier`; `words` counts one epoch's.

    With the run that makes the encoder's `states`, the encoder is frozen.
    """
    encoder = config["encoder"]
    generated = uses_generator(arm)
    name = f"{where} arm={arm}"
    n = 1
    if arm in ARMS and arm not in ONE_SCANPATH_ARMS:
        n = config["n"]
        name += f" n={n}"
    if ALL_ARMS[arm].options["scanpaths"] == "none":
        passes, paths = 1, 0
    elif arm == "as-published":
        passes, paths = n, 1
    else:
        passes, paths = 1, n
    words *= passes * min(config["epochs"], _USUAL_EPOCHS)
    config = config | ALL_ARMS[arm].options | {"n": n, "encoder": data.model_name(encoder)}
    needs = (generator,) if generator and generated else ()
    if states:
        operations = costs.screening_operations(words, paths, generated)
        return Run(name, "screened", config, digest, (states, *needs), operations)
    operations = costs.training_operations(encoder, words, paths, generated)
    places = {**(places or {}), "encoder": data.located(encoder)}
    return Run(name, "classifier", config, digest, needs, operations, waits_for, places)


def states_run(
    scale: Scale, name: str, splits: list[dict[str, Any]], digest: str, words: float
) -> Run | None:
    """If the scale freezes the encoder: the run that encodes the texts of all these splits."""
    if not scale.frozen:
        return None
    return Run(
        f"states {name}",
        "states",
        {"encoder": data.model_name(scale.encoder), "splits": splits},
        digest,
        operations=costs.training_operations(scale.encoder, words) / 3,
        places={"encoder": data.located(scale.encoder)},
    )


def encoder_used(scale: Scale) -> str:
    name = data.model_name(scale.encoder).rpartition("/")[2]
    return f"a {'frozen' if scale.frozen else 'fine-tuned'} {name}"


def encoder_note(scale: Scale) -> str:
    if scale.frozen:
        return f"This is a screen, which trains only small classifiers on {encoder_used(scale)}."
    return f"The encoder is {encoder_used(scale)}."


def scores_of(runs: Sequence[Run], store: RunStore, measure: str) -> list[float | None]:
    """In percent; None for a run that is not done."""
    scores = []
    for run in runs:
        result = store.result(run)
        score = result["test"].get(measure) if result else None
        scores.append(None if score is None else 100 * score)
    return scores


def bounds_of(measure: str) -> Bounds:
    return SIGNED_PERCENT if measure in ("matthews", "spearman") else PERCENT


@dataclass
class FoldScores:
    """Arms that have a score in each fold or seed, which Student's test compares."""

    arms: Scores
    overlap: float = 0.0
    bounds: Bounds = PERCENT

    def runs(self, arm: str) -> tuple[int, int]:
        """How many are done, and how many are planned."""
        return sum(score is not None for score in self.arms[arm]), len(self.arms[arm])

    def mean(self, arm: str) -> Estimate:
        done = [score for score in self.arms[arm] if score is not None]
        mean = mean_with_interval(done, self.overlap, self.bounds)
        # Student's interval for two scores is often wider than the whole scale.
        return mean.without_interval() if len(done) < _FEWEST_FOR_INTERVAL else mean

    def test(self, arm: str, other: str) -> PairedTest:
        test = paired_test(self.arms[arm], self.arms[other], self.overlap, self.bounds)
        if _too_early(*self.runs(arm)):
            return PairedTest(test.gap.without_interval(), p=None)
        return test


@dataclass
class ResampledScores:
    """Arms that have `resampled_scores` from repeats of all the folds, as in the screen."""

    arms: Mapping[str, Floats]
    folds: int
    bounds: Bounds = PERCENT

    @property
    def repeats(self) -> int:
        return int(next(iter(self.arms.values())).shape[1])

    def runs(self, arm: str) -> tuple[int, int]:
        n_runs = self.folds * self.repeats
        return n_runs, n_runs

    def mean(self, arm: str) -> Estimate:
        return with_interval(self.arms[arm], self.bounds, shared_noise(self.arms.values()))

    def test(self, arm: str, other: str) -> PairedTest:
        noise = shared_noise(self.arms.values())
        of_both = noise and noise._replace(variance=2 * noise.variance)
        return PairedTest(with_interval(self.arms[arm] - self.arms[other], noise=of_both), p=None)


ArmScores = FoldScores | ResampledScores


def arm_rows(
    scores: Scores,
    setting: str,
    measure: str,
    published: Mapping[str, float],
    overlap: float = 0.0,
    bounds: Bounds = PERCENT,
) -> Iterator[Row]:
    return rows_of(FoldScores(scores, overlap, bounds), setting, measure, published)


def rows_of(
    scores: ArmScores, setting: str, measure: str, published: Mapping[str, float]
) -> Iterator[Row]:
    """Each arm's mean, and its paired differences."""
    for arm in scores.arms:
        done, planned = scores.runs(arm)
        row: Row = {"setting": setting, "source": ALL_ARMS[arm].label, "measure": measure}
        row |= {"published": published.get(arm), "done": done, "planned": planned}
        yield row | scores.mean(arm).columns() | gap_columns(scores, arm)


def gap_columns(scores: ArmScores, arm: str) -> Row:
    """Against text only, and against the controls that are like the arm but have no gaze."""
    if arm == BASELINE:
        return {}
    columns = scores.test(arm, BASELINE).columns()
    for kind, control in controls_of(arm).items():
        if kind in (SHUFFLED, SURFACE) and control != arm and control in scores.arms:
            columns |= scores.test(arm, control).columns(f"{kind}_")
    return columns


def _too_early(done: int, planned: int) -> bool:
    """The first two gaps of an unfinished arm may agree by luck, and pass for a finding."""
    return done < min(_FEWEST_FOR_INTERVAL, planned)


def lead(
    first: Sequence[float | None], second: Sequence[float | None], overlap: float = 0.0
) -> FindingTest:
    """The paired difference in percent behind a finding."""
    pairs = sum(None not in pair for pair in zip(first, second, strict=True))
    gap = paired_test(first, second, overlap, PERCENT).gap
    if _too_early(pairs, len(first)):
        gap = gap.without_interval()
    return FindingTest(gap, is_partial=pairs < len(first))


def against_shuffled(
    arm: str, by_setting: Mapping[str, Scores], overlap: float = 0.0
) -> list[FurtherTests]:
    """The control for a gain over text only: one that shuffled words give too is not from gaze."""
    tests = [
        replace(lead(scores[arm], scores[SHUFFLED], overlap), label=setting)
        for setting, scores in by_setting.items()
    ]
    return [FurtherTests.of_lead("Reading along scanpaths", "reading in shuffled order", tests)]
