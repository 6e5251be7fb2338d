"""What a classifier is to predict: one of some classes, or a number."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import groupby

from gazelens.errors import GazelensError, count, some
from gazelens.formats.examples import Example
from gazelens.formats.values import plain_name
from gazelens.options import spell

NO_LABEL = (-1, -100)
"""What Hugging Face's datasets and `transformers` write where a row has no label."""
_SEVERAL = re.compile(r"[#|;,+]")
# Among the labels 0 and 1, -1 counts as a class if it has at least this share of the rarer label's
# rows.
_SHARE_OF_A_CLASS = 2 / 3


def is_unlabelled(example: Example) -> bool:
    return _number(example.label or "") in NO_LABEL


def has_negative_labels(examples: Sequence[Example]) -> bool:
    """If a model was trained on negative labels, it later treats -1 as a label too."""
    return any((_number(example.label or "") or 0) < 0 for example in examples)


def keeps_minus_one(examples: Sequence[Example]) -> tuple[bool, list[str]]:
    """Decide whether -1 is a real label or marks rows without one. If in doubt, add a note.

    It is a label if there are other negative values, or if it is one of only two classes. It is not
    a label if the others are names, or numbers above 1. If the others are 0 and 1, the number and
    the order of the rows decide.
    """
    marked = [example for example in examples if is_unlabelled(example)]
    others = [_class_key(example.label or "") for example in examples if not is_unlabelled(example)]
    sizes = Counter(others)
    numbers = [key for key in sizes if isinstance(key, float)]
    if not marked or len(sizes) == 1 or min(numbers, default=0) < 0:
        return True, []
    has_minus_one = any(_number(example.label or "") == -1 for example in marked)
    if not has_minus_one or len(numbers) < len(sizes) or max(numbers, default=2) > 1:
        return False, []
    # One block of -1 among unsorted labels suggests that an unlabelled test split was appended.
    blocks = [is_marked for is_marked, _ in groupby(map(is_unlabelled, examples))]
    if blocks.count(True) == 1 and len(list(groupby(others))) > len(sizes):
        return False, []
    if len(sizes) == 2 and len(marked) >= _SHARE_OF_A_CLASS * min(sizes.values()):
        return True, [
            "The label -1 is treated as a class, as in a scale of -1, 0 and 1. If it marks rows "
            f"without a label, pass {spell('keep_minus_one', False)}."
        ]
    raise GazelensError(
        f"{marked[0].place}: the label -1 ({count(len(marked), 'row')}) may be the low end of a "
        "scale from -1 to 1, or may mark rows without a label, as in Hugging Face's datasets. Pass "
        f"{spell('keep_minus_one', True)} to train on it, or {spell('keep_minus_one', False)} to "
        "leave those rows out."
    )


def choose_classes(
    examples: Sequence[Example], regression: bool | None
) -> tuple[list[str], list[str]]:
    """The classes (none for regression), and notes on labels that were taken as the same.

    If `regression` is None, it is chosen when most labels are numbers and some are not whole.
    """
    labels = Counter(example.label or "" for example in examples)
    numbers = [_number(label) for label in labels]
    if regression is None:
        _check_one_label_each(examples, labels)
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
            f"({some(labels, 3)}), which is too many for classes. If the labels are numbers to "
            f"predict, pass {spell('regression', True)}. If this is the wrong column, choose the "
            f"right one with {spell('label_column')}."
        )
    notes = [
        f"The labels {some(map(repr, variants))} count as one class, '{variants[0]}'."
        for variants in spellings.values()
        if len(variants) > 1
    ]
    classes = [variants[0] for variants in spellings.values()]
    return sorted(classes, key=lambda name: (_number(name) or 0, name.casefold())), notes


def _check_one_label_each(examples: Sequence[Example], labels: Counter[str]) -> None:
    """Raise an error if a cell lists several labels.

    A name such as `FOOD#PRICE` or `Science, Technology` is one class, as long as its parts never
    occur alone and never change places.
    """
    parts_of = {label: _parts(label) for label in labels}
    firsts = {parts[0] for parts in parts_of.values() if len(parts) > 1}
    lasts = {parts[-1] for parts in parts_of.values() if len(parts) > 1}
    free = {parts[0] for parts in parts_of.values() if len(parts) == 1} | (firsts & lasts)
    several = {label for label, parts in parts_of.items() if len(parts) > 1 and free & set(parts)}
    if several:
        first = next(example for example in examples if example.label in several)
        raise GazelensError(
            f"{first.place}: '{first.label}' contains several labels "
            f"({count(sum(labels[label] for label in several), 'row')} in all), but a classifier "
            "predicts one label for each text. Keep one label for each text, or train a classifier "
            f"for each label. To make each combination a class, pass {spell('regression', False)}."
        )


def _parts(label: str) -> list[str]:
    """The labels in a cell such as `joy#fear`, or in a list as Python prints it."""
    if _number(label) is not None:
        return [plain_name(label)]
    parts = (plain_name(part.strip("[](){}'\" ")) for part in _SEVERAL.split(label))
    return [part for part in parts if part]


def absent_classes(classes: Sequence[str], targets: Sequence[float], where: str) -> list[str]:
    """A note about any classes that do not occur among the texts that were scored."""
    present = set(targets)
    absent = [repr(name) for index, name in enumerate(classes) if index not in present]
    if not absent:
        return []
    which = "the class" if len(absent) == 1 else "any of the classes"
    return [
        f"No {where} text has {which} {some(absent)}. The scores cannot show how well the model "
        "recognises such a class, and macro F1 leaves it out unless the model predicts it."
    ]


def targets_of(
    examples: Sequence[Example], classes: Sequence[str], *, by_index: bool = False
) -> list[float]:
    """Each label as the index of its class or, without classes, as a number.

    With `by_index`, a label may also be that index, unless the classes' names are numbers.
    """
    indices = {_class_key(name): float(index) for index, name in enumerate(classes)}
    if by_index and all(_number(name) is None for name in classes):
        indices |= {index: index for index in indices.values()}
    targets = []
    for example in examples:
        label = example.label
        if label is None:
            raise GazelensError(f"{example.place}: this text has no label.")
        target = indices.get(_class_key(label)) if classes else _number(label)
        if target is None:
            unseen = f"was not seen in training, where the classes were {some(classes, 8)}"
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
