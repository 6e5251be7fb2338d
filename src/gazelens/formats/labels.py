"""What a classifier is to predict: one of some classes, or a number."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence

from gazelens.errors import GazelensError, count, some
from gazelens.formats.examples import Example
from gazelens.formats.values import plain_name
from gazelens.options import spell


def choose_classes(
    examples: Sequence[Example], regression: bool | None
) -> tuple[list[str], list[str]]:
    """The classes (none for regression), and notes on labels that were taken as the same.

    Unless told, labels are a quantity if all are numbers and some are not whole.
    """
    labels = Counter(example.label or "" for example in examples)
    numbers = [_number(label) for label in labels]
    if regression is None and any(number is not None and number % 1 for number in numbers):
        regression = numbers.count(None) < len(numbers) / 2
    if len(set(map(_class_key, labels))) < 2:
        raise GazelensError(f"Every label is '{next(iter(labels))}', so there is nothing to learn.")
    if regression:
        return [], []

    spellings: dict[object, list[str]] = defaultdict(list)
    for label, _ in labels.most_common():
        spellings[_class_key(label)].append(label)
    if len(spellings) > max(2, len(examples) / 2):
        raise GazelensError(
            f"There are {len(spellings):,} different labels in {count(len(examples), 'row')} "
            f"({some(labels, 3)}). If they are a quantity, pass {spell('regression', True)}; if "
            f"that is the wrong column, name the right one with {spell('label_column')}."
        )
    notes = [
        f"The labels {some(map(repr, variants))} count as one class, '{variants[0]}'."
        for variants in spellings.values()
        if len(variants) > 1
    ]
    classes = [variants[0] for variants in spellings.values()]
    return sorted(classes, key=lambda name: (_number(name) or 0, name.casefold())), notes


def targets_of(examples: Sequence[Example], classes: Sequence[str]) -> list[float]:
    """Each label as the index of its class or, without classes, as a number."""
    indices = {_class_key(name): float(index) for index, name in enumerate(classes)}
    targets = []
    for example in examples:
        label = example.label
        if label is None:
            raise GazelensError(f"{example.place}: there is no label.")
        target = indices.get(_class_key(label)) if classes else _number(label)
        if target is None:
            unseen = f"was not seen in training, which had {some(classes, 8)}"
            why = unseen if classes else "is not a number"
            raise GazelensError(f"{example.place}: the label '{label}' {why}.")
        targets.append(target)
    return targets


def _class_key(label: str) -> object:
    """Equal for labels that differ only in spelling, such as `1` and `1.0`, or `Yes` and `yes`."""
    number = _number(label)
    return plain_name(label) if number is None else number


def _number(label: str) -> float | None:
    try:
        return float(label) if math.isfinite(float(label)) and "_" not in label else None
    except ValueError:
        return None
