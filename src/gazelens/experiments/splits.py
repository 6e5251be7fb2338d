"""Which texts a classifier's run trains, validates and tests on."""

from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np

from gazelens.experiments import data
from gazelens.experiments.data import ExamplePool
from gazelens.experiments.store import Run
from gazelens.formats.values import plain_name

AUTHORS_SEED = 42


class Fold(NamedTuple):
    """One split of a comparison's texts, by their indices."""

    repeat: int
    seed: int
    training: np.ndarray
    """In the order in which a learning curve takes them, so that its samples are nested."""
    tested: np.ndarray


def split_of(run: Run) -> tuple[Any, Any, Any]:
    """Training, validation and test texts.

    Validation is None where a tenth of the training texts is to serve.
    """
    split = run.config["split"]
    if split["data"] == "glue":
        training, test = data.glue_task(split["task"])
        order = np.random.default_rng(split["data_seed"]).permutation(len(training))
        size = min(split["size"] or len(order), len(order) - split["validation"])
        tested = np.random.default_rng(0).permutation(len(test))[: split["test"]]
        validated = order[size : size + split["validation"]]
        return training.take(order[:size]), training.take(validated), test.take(tested)
    if split["data"] == "etsa":
        pool = data.etsa()
        folds = authors_folds(len(pool), split["folds"])
    else:
        pool = run.places["pool"]
        folds = grouped_folds(pool, split["folds"], split["data_seed"], run.config["regression"])
    tested = folds == split["fold"]
    return pool.take(np.flatnonzero(~tested)), None, pool.take(np.flatnonzero(tested))


def authors_folds(size: int, folds: int) -> np.ndarray:
    """Each text's fold in the cross-validation of Deng et al."""
    from sklearn.model_selection import KFold

    fold_of = np.empty(size, dtype=int)
    splitter = KFold(folds, shuffle=True, random_state=AUTHORS_SEED)
    for fold, (_, tested) in enumerate(splitter.split(fold_of)):
        fold_of[tested] = fold
    return fold_of


def grouped_folds(pool: ExamplePool, folds: int, seed: int, regression: bool) -> np.ndarray:
    """Copies of a text share a fold, and each class is dealt out evenly."""
    copies = defaultdict(list)
    texts, labels = pool.rows.select("^text.*$").rows(), pool.rows["label"].to_list()
    for index in np.random.default_rng(seed).permutation(len(pool)).tolist():
        copies[tuple(map(plain_name, texts[index]))].append(index)
    groups = sorted(
        copies.values(), key=lambda group: "" if regression else labels[group[0]].casefold()
    )
    fold_of = np.empty(len(pool), dtype=int)
    for number, group in enumerate(groups):
        fold_of[group] = number % folds
    return fold_of
