"""The classifiers that are compared, and their rows in a table."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from gazelens.compare.estimates import PERCENT, SIGNED_PERCENT, Bounds
from gazelens.compare.paired import mean_with_interval, paired_test
from gazelens.experiments import costs, data
from gazelens.experiments.store import Run, RunStore
from gazelens.report.results import Row
from gazelens.report.wording import figure, gap_of

BASELINE, SHUFFLED = "none", "shuffled"
ARMS: dict[str, tuple[str, dict[str, Any]]] = {
    "none": ("Text only", {"scanpaths": "none"}),
    "real": ("Real scanpaths", {"scanpaths": "real"}),
    "joint": ("Synthetic, joint", {"scanpaths": "joint"}),
    "frozen": ("Generator frozen", {"scanpaths": "frozen"}),
    "untrained": ("Generator not pretrained", {"scanpaths": "untrained"}),
    "left-to-right": ("Left to right", {"scanpaths": "left-to-right"}),
    "shuffled": ("Shuffled", {"scanpaths": "shuffled"}),
    "auxiliary": ("Auxiliary loss", {"scanpaths": "joint", "supervision_only": True}),
    "as-published": ("Joint, data repeated", {"scanpaths": "joint", "repeat_texts": True}),
}
_USUAL_EPOCHS = 6

Scores = Mapping[str, Sequence[float | None]]
"""For each arm, its score in each fold or seed."""


def uses_generator(arm: str) -> bool:
    return ARMS[arm][1]["scanpaths"] in ("joint", "frozen", "untrained")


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
    encoder, generated = config["encoder"], uses_generator(arm)
    n = 1 if arm in ("none", "left-to-right") else config["n"]
    passes, paths = (n, 1) if arm == "as-published" else (1, n * (arm != "none"))
    words *= passes * min(config["epochs"], _USUAL_EPOCHS)
    return Run(
        f"{where} arm={arm}" + f" n={n}" * (arm not in ("none", "left-to-right")),
        "classifier",
        config | ARMS[arm][1] | {"n": n, "encoder": data.model_name(encoder)},
        digest,
        (generator,) if generator and generated else (),
        costs.training_operations(encoder, words, paths, generated),
        waits_for,
        {**(places or {}), "encoder": data.located(encoder)},
    )


def scores_of(runs: Sequence[Run], store: RunStore, measure: str) -> list[float | None]:
    """In percent; None for a run that is not done."""
    results = (store.result(run) or {"test": {}} for run in runs)
    return [None if measure not in own["test"] else 100 * own["test"][measure] for own in results]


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
    for arm, own in scores.items():
        done = [score for score in own if score is not None]
        row: Row = {"setting": setting, "source": ARMS[arm][0], "measure": measure}
        row |= {"published": published.get(arm), "done": len(done), "planned": len(own)}
        row |= mean_with_interval(done, overlap, bounds) | gaps(arm, scores, overlap, bounds)
        if len(done) < 3:
            # Student's interval for two scores is often wider than the whole scale.
            row |= {"low": None, "high": None}
        if len(done) < min(3, len(own)):
            # The first two gaps of an unfinished arm may agree by luck, and pass for a finding.
            row |= {name: None for name in row if name.endswith(("gap_low", "gap_high", "_p"))}
            row |= {"p": None}
        yield row


def gaps(arm: str, scores: Scores, overlap: float = 0.0, bounds: Bounds = PERCENT) -> Row:
    """From text only, and from shuffled words: as many scanpaths, with nothing of gaze in them."""
    if arm == BASELINE:
        return {}
    found = paired_test(scores[arm], scores[BASELINE], overlap, bounds)
    if arm != SHUFFLED and SHUFFLED in scores:
        test = paired_test(scores[arm], scores[SHUFFLED], overlap, bounds)
        found |= {f"shuffled_{name}": value for name, value in test.items()}
    return found


def lead(
    first: Sequence[float | None], second: Sequence[float | None], overlap: float = 0.0
) -> Row:
    """The paired difference in percent behind a finding. It is partial while runs are missing."""
    pairs = sum(None not in pair for pair in zip(first, second, strict=True))
    found = gap_of(paired_test(first, second, overlap, PERCENT))
    if pairs < min(3, len(first)):
        found |= {"low": None, "high": None}
    return found | {"is_partial": pairs < len(first)}


def against_shuffled(arm: str, scores: Scores, overlap: float = 0.0) -> str:
    """The caveat of a gain over text only: one that shuffled words give too is not from gaze."""
    found = lead(scores[arm], scores[SHUFFLED], overlap)
    if found["estimate"] is None:
        return ""
    return f"Against words in shuffled order: {figure(found, 1, signed=True)}."
