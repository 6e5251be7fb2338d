"""Which items a new reader gets."""

import itertools
import random
from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from gazelens.collect.design import Design
from gazelens.errors import GazelensError, some


class Assignment(NamedTuple):
    list_number: int
    items: dict[str, str]
    """In their order, each with its digest."""


class Counterbalancing:
    """The versions of a `set`, or else of a text, go round their conditions in a Latin square."""

    def __init__(self, design: Design) -> None:
        self._design = design
        self._texts: dict[str, str] = dict(design.study.items["item", "text"].rows())
        self._conditions, named = design.column("condition"), design.column("set")
        self._sets = {item: named.get(item, text) for item, text in self._texts.items()}
        versions: dict[str, set[str]] = defaultdict(set)
        for item, condition in self._conditions.items():
            versions[self._sets[item]].add(condition)
        crossed = {name: own for name, own in versions.items() if len(own) > 1}
        conditions = sorted(set().union(*crossed.values()))
        for name, own in crossed.items():
            if lacking := sorted(set(conditions) - own):
                first = next(item for item, other in self._sets.items() if other == name)
                raise GazelensError(
                    f"The set of item '{first}' lacks the condition {some(lacking)}."
                )
        places = {name: place for place, name in enumerate(crossed)}
        self.lists = [
            [
                item
                for item, name in self._sets.items()
                if name not in places
                or self._conditions.get(item)
                == conditions[(places[name] + number) % len(conditions)]
            ]
            for number in range(max(1, len(conditions)))
        ]

    def __call__(self, of_item: Mapping[str, int], of_list: Mapping[int, int]) -> Assignment:
        """The list with the fewest readers. Checks lie among its items, after any practice."""
        number = min(range(len(self.lists)), key=lambda own: of_list.get(own, 0))
        items = self._least_read(self.lists[number], of_item)
        for check in self._design.checks:
            items.insert(random.randint(1, len(items)), check)
        items = [*self._design.practice, *items]
        return Assignment(number, {item: self._design.digest(item) for item in items})

    def _least_read(self, items: list[str], readers: Mapping[str, int]) -> list[str]:
        """From each condition in turn, in a random order, and never two of one text or set."""
        by_condition = defaultdict(list)
        for item in sorted(random.sample(items, len(items)), key=lambda own: readers.get(own, 0)):
            by_condition[self._conditions.get(item)].append(item)
        chosen: list[str] = []
        taken: set[str] = set()
        for item in itertools.chain(*itertools.zip_longest(*by_condition.values())):
            if len(chosen) == self._design.settings.per_reader:
                break
            if item and not (own := {self._texts[item], self._sets[item]}) & taken:
                chosen.append(item)
                taken |= own
        return random.sample(chosen, len(chosen))
