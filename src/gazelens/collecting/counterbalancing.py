"""Which items a new reader gets."""

import itertools
import random
from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from gazelens.collecting.design import Design
from gazelens.errors import GazelensError, some


class Assignment(NamedTuple):
    list_number: int
    items: dict[str, str]
    """The digest of each item, in the order in which they are shown."""


class Counterbalancing:
    """Presentation lists, which take an item set's versions in turn, as in a Latin square.

    An item set is the items that share a value in the column `set` or, without one, a text.
    """

    def __init__(self, design: Design) -> None:
        """Raises if a set with several conditions lacks one of the others."""
        self._design = design
        self._text_of: dict[str, str] = dict(design.study.items["item", "text"].rows())
        self._condition_of = design.column("condition")
        named_sets = design.column("set")
        self._set_of = {item: named_sets.get(item, text) for item, text in self._text_of.items()}
        self.lists = self._latin_square()

    def _latin_square(self) -> list[list[str]]:
        """A list for each condition. A set with fewer than two conditions is in every list."""
        conditions_of_set: dict[str, set[str]] = defaultdict(set)
        for item, condition in self._condition_of.items():
            conditions_of_set[self._set_of[item]].add(condition)
        crossed = [name for name in conditions_of_set if len(conditions_of_set[name]) > 1]
        conditions = sorted({level for name in crossed for level in conditions_of_set[name]})
        for name in crossed:
            if lacking := sorted(set(conditions) - conditions_of_set[name]):
                item = next(item for item, item_set in self._set_of.items() if item_set == name)
                raise GazelensError(
                    f"The set of item '{item}' lacks the condition {some(lacking)}."
                )

        lists = []
        for number in range(max(1, len(conditions))):
            condition_shown = {
                name: conditions[(row + number) % len(conditions)]
                for row, name in enumerate(crossed)
            }
            lists.append(
                [
                    item
                    for item, name in self._set_of.items()
                    if name not in condition_shown
                    or self._condition_of.get(item) == condition_shown[name]
                ]
            )
        return lists

    def assign(
        self, readers_per_item: Mapping[str, int], readers_per_list: Mapping[int, int]
    ) -> Assignment:
        """The list with the fewest readers. Checks lie among its items, after any practice."""
        list_number = min(range(len(self.lists)), key=lambda n: readers_per_list.get(n, 0))
        items = self._least_read(self.lists[list_number], readers_per_item)
        for check in self._design.checks:
            items.insert(random.randint(1, len(items)), check)
        items = [*self._design.practice, *items]
        return Assignment(list_number, {item: self._design.digest(item) for item in items})

    def _least_read(self, items: list[str], readers_per_item: Mapping[str, int]) -> list[str]:
        """From each condition in turn, in a random order, and never two of one text or set."""
        shuffled = random.sample(items, len(items))
        by_condition = defaultdict(list)
        for item in sorted(shuffled, key=lambda item: readers_per_item.get(item, 0)):
            by_condition[self._condition_of.get(item)].append(item)
        interleaved = itertools.chain(*itertools.zip_longest(*by_condition.values()))
        assigned: list[str] = []
        used_texts_and_sets: set[str] = set()
        for item in filter(None, interleaved):
            if len(assigned) == self._design.settings.per_reader:
                break
            text_and_set = {self._text_of[item], self._set_of[item]}
            if used_texts_and_sets.isdisjoint(text_and_set):
                assigned.append(item)
                used_texts_and_sets |= text_and_set
        return random.sample(assigned, len(assigned))
