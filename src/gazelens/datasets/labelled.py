"""Choose which labelled texts to train on, and which can be scored fairly."""

import hashlib
import json
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import compress

from gazelens.datasets.texts import Texts
from gazelens.errors import GazelensError, count, some
from gazelens.formats.examples import Example
from gazelens.formats.labels import choose_classes, is_unlabelled, keeps_minus_one
from gazelens.options import spell


def to_learn_from(
    texts: Texts, regression: bool | None, keep_minus_one: bool | None
) -> tuple[Texts, list[str]]:
    """The texts that have a label, with notes on what was done; and the classes, if any."""
    notes: list[str] = []
    if keep_minus_one is None:
        keep_minus_one, notes = keeps_minus_one(texts.examples)
    if not keep_minus_one:
        labelled = without_unlabelled(texts)
        if len(labelled.examples) < len(texts.examples):
            labelled.notes[-1] += (
                f" If that is a real label in your data, pass {spell('keep_minus_one', True)}."
            )
        texts = labelled
    classes, class_notes = choose_classes(texts.examples, regression)
    return replace(texts, notes=[*texts.notes, *notes, *class_notes]), classes


def without_unlabelled(texts: Texts) -> Texts:
    """Leave out the rows that are marked -1, with a note."""
    is_marked = [is_unlabelled(example) for example in texts.examples]
    marked = list(compress(texts.examples, is_marked))
    if not marked:
        return texts
    label = marked[0].label
    if all(is_marked):
        raise GazelensError(
            f"Every label in {texts.name} is {label}, which marks a row without a label."
        )
    note = (
        f"Left out {count(len(marked), 'row')} with {label} as the label ({_places(marked)}), "
        "because that value normally marks a row without a label."
    )
    return replace(texts.where([not mark for mark in is_marked]), notes=[*texts.notes, note])


def example_digest(example: Example) -> str:
    return hashlib.sha256(json.dumps(example.wording).encode()).hexdigest()[:16]


def repeats_of(examples: Sequence[Example], trained_on: Collection[str]) -> tuple[list[bool], str]:
    """Whether each example's digest is among those `trained_on`, and a sentence on those."""
    is_repeat = [example_digest(example) in trained_on for example in examples]
    repeats = list(compress(examples, is_repeat))
    return is_repeat, (
        f"The training data also contains {len(repeats):,} of the "
        f"{count(len(examples), 'text')} to be scored ({_places(repeats)}). A score on "
        "training texts would not be a fair test."
    )


def _places(examples: Sequence[Example]) -> str:
    """Such as `t.csv, line 3, line 8 and 2 more`."""
    places = [example.place for example in examples]
    source = "".join(places[:1]).rpartition(", ")[0]
    return some([*places[:1], *(place.removeprefix(f"{source}, ") for place in places[1:])])
