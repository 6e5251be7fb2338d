"""The classifiers that are compared, and their rows in a table."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from gazelens.analysis.estimates import PERCENT, SIGNED_PERCENT, Bounds, Estimate
from gazelens.analysis.paired import PairedTest, mean_with_interval, paired_test
from gazelens.analysis.tables import Row
from gazelens.experiments import costs, data
from gazelens.experiments.store import Run, RunStore
from gazelens.report.tables import FindingTest
from gazelens.report.wording import format_estimate, listing


class Arm(NamedTuple):
    """One of the classifiers that an experiment compares."""

    label: str
    options: dict[str, Any]
    """Arguments of `train_classifier`."""


BASELINE, SHUFFLED = "none", "shuffled"
CONTROLS = (BASELINE, "left-to-right", SHUFFLED)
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
ONE_SCANPATH_ARMS = ("none", "left-to-right")
_USUAL_EPOCHS = 6
_FEWEST_FOR_INTERVAL = 3

Scores = Mapping[str, Sequence[float | None]]
"""For each arm, its score in each fold or seed."""


def uses_generator(arm: str) -> bool:
    return ARMS[arm].options["scanpaths"] in ("joint", "frozen", "untrained")


def classifier_run(
    where: str,
    arm: str,
    config: dict[str, Any],
    digest: str,
    words: float,
    generator: Run | None = None,
    waits_for: tuple[Run, ...] = (),
    places: Mapping[str, Any] | None = None,
) -> Run:
    """`config` has the `split` and arguments of `train_classifier`; `words` counts one epoch's."""
    encoder = config["encoder"]
    generated = uses_generator(arm)
    name = f"{where} arm={arm}"
    n = 1
    if arm not in ONE_SCANPATH_ARMS:
        n = config["n"]
        name += f" n={n}"
    if arm == BASELINE:
        passes, paths = 1, 0
    elif arm == "as-published":
        passes, paths = n, 1
    else:
        passes, paths = 1, n
    words *= passes * min(config["epochs"], _USUAL_EPOCHS)
    return Run(
        name,
        "classifier",
        config | ARMS[arm].options | {"n": n, "encoder": data.model_name(encoder)},
        digest,
        (generator,) if generator and generated else (),
        costs.training_operations(encoder, words, paths, generated),
        waits_for,
        {**(places or {}), "encoder": data.located(encoder)},
    )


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


def arm_rows(
    scores: Scores,
    setting: str,
    measure: str,
    published: Mapping[str, float],
    overlap: float = 0.0,
    bounds: Bounds = PERCENT,
) -> Iterator[Row]:
    """Each arm's mean over folds or seeds, and its paired differences."""
    for arm, planned in scores.items():
        done = [score for score in planned if score is not None]
        row: Row = {"setting": setting, "source": ARMS[arm].label, "measure": measure}
        row |= {"published": published.get(arm), "done": len(done), "planned": len(planned)}
        mean = mean_with_interval(done, overlap, bounds)
        if len(done) < _FEWEST_FOR_INTERVAL:
            # Student's interval for two scores is often wider than the whole scale.
            mean = mean.without_interval()
        row |= mean.columns()
        for prefix, test in paired_tests(arm, scores, overlap, bounds).items():
            if _too_early(len(done), len(planned)):
                test = PairedTest(test.gap.without_interval(), p=None)
            row |= test.columns(prefix)
        yield row


def _too_early(done: int, planned: int) -> bool:
    """The first two gaps of an unfinished arm may agree by luck, and pass for a finding."""
    return done < min(_FEWEST_FOR_INTERVAL, planned)


def paired_tests(
    arm: str, scores: Scores, overlap: float = 0.0, bounds: Bounds = PERCENT
) -> dict[str, PairedTest]:
    """Against text only and against shuffled words, by the prefix of their columns in a table.

    Shuffled words give as many scanpaths, with nothing of gaze in them.
    """
    if arm == BASELINE:
        return {}
    tests = {"": paired_test(scores[arm], scores[BASELINE], overlap, bounds)}
    if arm != SHUFFLED and SHUFFLED in scores:
        tests["shuffled_"] = paired_test(scores[arm], scores[SHUFFLED], overlap, bounds)
    return tests


def lead(
    first: Sequence[float | None], second: Sequence[float | None], overlap: float = 0.0
) -> FindingTest:
    """The paired difference in percent behind a finding."""
    pairs = sum(None not in pair for pair in zip(first, second, strict=True))
    gap = paired_test(first, second, overlap, PERCENT).gap
    if _too_early(pairs, len(first)):
        gap = gap.without_interval()
    return FindingTest(gap, is_partial=pairs < len(first))


def against_shuffled(arm: str, scores: Scores, overlap: float = 0.0) -> str:
    """The caveat of a gain over text only: one that shuffled words give too is not from gaze."""
    gap = lead(scores[arm], scores[SHUFFLED], overlap).effect
    if gap.value is None:
        return ""
    return f"Against words in shuffled order: {format_estimate(gap, 1, signed=True)}."


def describe_gaps(gaps: Mapping[str, Estimate]) -> str:
    """An arm's differences from these other arms, as part of a sentence."""
    return listing(
        [
            f"{format_estimate(gap, 1, signed=True)} against {ARMS[other].label.lower()}"
            for other, gap in gaps.items()
        ]
    )
