"""Deng et al. (2023) on ETSA: their Table 1, and Figures 2 and 3."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from gazelens.analysis.tables import Row
from gazelens.experiments import costs, data
from gazelens.experiments.arms import (
    ARMS,
    FOLDS_OVERLAP,
    Scores,
    against_shuffled,
    arm_rows,
    classifier_run,
    encoder_note,
    encoder_used,
    lead,
    scores_of,
    states_run,
)
from gazelens.experiments.experiment import Experiment
from gazelens.experiments.scales import Scale
from gazelens.experiments.splits import AUTHORS_SEED
from gazelens.experiments.store import Run, RunStore
from gazelens.report.outcomes import FurtherTests
from gazelens.report.tables import ExperimentTable
from gazelens.scanpaths.arms import SHUFFLED

SCANPATHS = 7
SIZES = (200, 400, 600)
# Their synthetic arms repeat the data for each scanpath, as only `as-published` does here.
PUBLISHED = {
    "f1": {"none": 82.93, "real": 85.81, "joint": 85.35, "frozen": 84.52, "untrained": 85.03},
    "roc_auc": {"none": 92.42, "real": 94.79, "joint": 94.90, "frozen": 94.50, "untrained": 94.77},
}
_TRAINING_SHARE = 0.85
_MEASURES = {"f1": "F1", "roc_auc": "ROC-AUC"}
_CONTROLLED = ("none", "joint", "left-to-right", "shuffled")


class Setting(NamedTuple):
    name: str
    arms: Sequence[str]
    scanpaths: int
    sentences: int | None = None
    """How many to train on. By default all."""


def generator_run(scale: Scale) -> Run:
    """UCL stands in for CELER, which needs a licence. A screen's generator has no encoder."""
    encoder = None if scale.frozen else scale.encoder
    config = {"corpus": "ucl", "encoder": encoder and data.model_name(encoder)}
    fixations = data.study("ucl").fixations.height * scale.generator_epochs
    weights = costs.GENERATOR_WEIGHTS if encoder else costs.GENERATOR_WEIGHTS / 10
    return Run(
        "generator corpus=ucl",
        "generator",
        config | {"epochs": scale.generator_epochs, "seed": AUTHORS_SEED},
        data.named_digest("ucl"),
        operations=9 * weights * fixations / 2,
        places={"encoder": encoder and data.located(encoder)},
    )


def _runs(scale: Scale, setting: Setting) -> dict[str, list[Run]]:
    _, arms, n, size = setting
    size_label = f" size={size}" if size else ""
    pool, generator = data.etsa(), generator_run(scale)
    config = {"encoder": scale.encoder, "epochs": scale.epochs, "learning_rate": scale.etsa_rate}
    config |= {"n": n, "examples": size, "truncate": False}
    if not scale.frozen:
        # As in the paper, the loss decides when to stop and the learning rate decays.
        config |= {"metric": "loss", "decay": True}
    split = {"data": "etsa", "folds": scale.folds}
    states = states_run(scale, "etsa", [split | {"fold": 0}], pool.digest, pool.words * len(pool))
    return {
        arm: [
            classifier_run(
                f"etsa fold={fold + 1}{size_label}",
                arm,
                config | {"seed": AUTHORS_SEED + fold, "split": split | {"fold": fold}},
                pool.digest,
                pool.words * (size or _TRAINING_SHARE * len(pool)),
                generator,
                states=states,
            )
            for fold in range(scale.folds)
        ]
        for arm in arms
    }


def _settings(name: str, scale: Scale) -> list[Setting]:
    if name == "scanpaths":
        return [
            Setting(f"{n} per sentence", ("none", "real", "joint", "shuffled"), n)
            for n in scale.sweep
        ]
    if name == "sentences":
        return [Setting(f"{size} sentences", _CONTROLLED, SCANPATHS, size) for size in SIZES]
    return [Setting("", list(ARMS), SCANPATHS)]


def _plan(name: str, scale: Scale, _: RunStore) -> list[Run]:
    """Fold by fold, so that an unfinished experiment has whole pairs."""
    arms = [runs for setting in _settings(name, scale) for runs in _runs(scale, setting).values()]
    return [run for fold in zip(*arms, strict=True) for run in fold]


def _table(name: str, scale: Scale, store: RunStore) -> ExperimentTable:
    rows: list[Row] = []
    f1: dict[str, Scores] = {}
    overlap = 1 / (scale.folds - 1)
    for setting in _settings(name, scale):
        by_arm = _runs(scale, setting)
        is_published = setting.scanpaths == SCANPATHS and setting.sentences is None
        for measure in _MEASURES if name == "arms" else ["f1"]:
            published = {}
            if is_published:
                published = PUBLISHED[measure] | {"as-published": PUBLISHED[measure]["joint"]}
            scores = {arm: scores_of(runs, store, measure) for arm, runs in by_arm.items()}
            rows += arm_rows(scores, setting.name, _MEASURES[measure], published, overlap)
            if measure == "f1":
                f1[setting.name] = scores
    notes = [
        f"{encoder_note(scale)} Scores are means over folds, in percent. The published "
        "figures are for bert-base-cased, with the data repeated for each scanpath. "
        f"{FOLDS_OVERLAP}"
    ]
    table = ExperimentTable(rows, notes, digits=1, against="text only", curve=name != "arms")
    table.model = encoder_used(scale)
    _add_tests(table, name, f1, overlap)
    return table


def _gains_over_shuffled(scores: Scores) -> list[float | None]:
    pairs = zip(scores["joint"], scores[SHUFFLED], strict=True)
    return [None if own is None or control is None else own - control for own, control in pairs]


def _add_tests(table: ExperimentTable, name: str, f1: dict[str, Scores], overlap: float) -> None:
    """`f1` has the scores of each setting."""
    if name == "scanpaths":
        joint = [scores["joint"] for scores in f1.values()]
        table.tests["more"] = [lead(joint[-1], joint[0], overlap)]
        gains = [_gains_over_shuffled(scores) for scores in f1.values()]
        test = lead(gains[-1], gains[0], overlap)
        table.further_tests["more"] = [
            FurtherTests.of_lead("Adding scanpaths", "adding shuffled orders", [test])
        ]
    elif name == "sentences":
        table.tests["joint-none"] = [
            replace(lead(scores["joint"], scores["none"], overlap), label=setting)
            for setting, scores in f1.items()
        ]
        table.further_tests["joint-none"] = against_shuffled("joint", f1, overlap)
    else:
        scores = f1[""]
        published = PUBLISHED["f1"]
        others = ("none", "real", "frozen", "untrained")
        for first, second in [("real", "none"), *(("joint", other) for other in others)]:
            test = lead(scores[first], scores[second], overlap)
            gain = published[first] - published[second]
            table.tests[f"{first}-{second}"] = [replace(test, published=gain)]
        for test_name, arm in (
            ("real-none", "real"),
            ("joint-none", "joint"),
            ("joint-real", "joint"),
        ):
            table.further_tests[test_name] = against_shuffled(arm, f1, overlap)


EXPERIMENTS = {
    f"deng-{key}": Experiment(summary, partial(_plan, name), partial(_table, name), has_screen=True)
    for key, name, summary in (
        ("etsa", "arms", "Sentiment analysis on the corpus ETSA (their Table 1)"),
        ("scanpaths", "scanpaths", "The effect of the number of scanpaths (their Figure 2)"),
        ("sentences", "sentences", "Training on 200, 400 or 600 sentences (their Figure 3)"),
    )
}
