"""Which examples are trained on, and which decide when to stop."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from gazelens.datasets.labelled import example_digest, repeats_of
from gazelens.datasets.texts import Texts
from gazelens.errors import GazelensError, count
from gazelens.formats.examples import Example

VALIDATION_SHARE = 0.1
MIN_VALIDATION_TEXTS, MAX_VALIDATION_TEXTS = 2, 1000
MIN_TRAINING_TEXTS = 2


class TrainingSplit(NamedTuple):
    """Indices of examples."""

    training: list[int]
    validation: list[int]


def split_examples(
    datasets: Sequence[Texts], classes: Sequence[float] | None, max_examples: int | None, seed: int
) -> TrainingSplit:
    """Split the examples of one dataset or two, which are counted through both.

    A second dataset is the validation set. Without one, part of the first is held out: copies of
    a text stay on one side, and `classes` (each example's, unless this is a regression) keep their
    shares. At most `max_examples` are trained on.
    """
    if max_examples is not None and max_examples < MIN_TRAINING_TEXTS:
        raise GazelensError(
            f"Training needs at least {MIN_TRAINING_TEXTS} examples, not {max_examples}."
        )
    examples = datasets[0].examples
    groups = sampling_order(examples, classes, seed)

    if len(datasets) > 1:
        validation = list(range(len(examples), len(examples) + len(datasets[1].examples)))
    else:
        # The order starts with one text of every class, and those are kept for training.
        n_reserved = len({classes[group[0]] for group in groups}) if classes else MIN_TRAINING_TEXTS
        n_spare = len(groups) - n_reserved
        if n_spare < 1:
            raise GazelensError(
                f"{datasets[0].name} has only {count(len(groups), 'different text')}, which is "
                "too few to hold one out for validation. Add more texts."
            )
        n_wanted = max(MIN_VALIDATION_TEXTS, round(VALIDATION_SHARE * len(groups)))
        n_validation = min(n_wanted, n_spare, MAX_VALIDATION_TEXTS)
        validation = list(chain.from_iterable(groups[-n_validation:]))
        groups = groups[:-n_validation]
    return TrainingSplit(list(chain.from_iterable(groups))[:max_examples], validation)


def sampling_order(
    examples: Sequence[Example], classes: Sequence[float] | None, seed: int
) -> list[list[int]]:
    """The copies of each text, in a random order. Any start of it keeps the classes' shares."""
    copies: dict[tuple[str, ...], list[int]] = defaultdict(list)
    for index in np.random.default_rng(seed).permutation(len(examples)).tolist():
        copies[examples[index].wording].append(index)
    groups = list(copies.values())
    return groups if classes is None else _stratified_order(groups, classes)


def without_repeats(
    split: TrainingSplit, examples: Sequence[Example]
) -> tuple[TrainingSplit, list[str]]:
    """Validate only on texts that are not trained on, if there are any. Also returns a note."""
    trained_on = {example_digest(examples[index]) for index in split.training}
    is_repeat, problem = repeats_of([examples[index] for index in split.validation], trained_on)
    if not any(is_repeat):
        return split, []
    problem = f"Some validation texts are also training texts. {problem}"
    if all(is_repeat):
        return split, [
            f"{problem} There are no other validation texts, so these still decide when training "
            "stops."
        ]
    kept = [index for index, repeat in zip(split.validation, is_repeat, strict=True) if not repeat]
    return split._replace(validation=kept), [f"{problem} Only the other texts are scored."]


def _stratified_order(groups: list[list[int]], classes: Sequence[float]) -> list[list[int]]:
    """Spread each class evenly along the list, after one group of each at the front."""
    labels = [classes[group[0]] for group in groups]
    class_sizes = Counter(labels)
    n_placed: Counter[float] = Counter()
    positions = []
    for label in labels:
        rank = n_placed[label]
        positions.append(0.0 if rank == 0 else (rank + 0.5) / class_sizes[label])
        n_placed[label] += 1
    return [groups[index] for index in np.argsort(positions, kind="stable")]
