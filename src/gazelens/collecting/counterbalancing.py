"""Which items a new reader gets."""

import itertools
import random
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from gazelens.collecting.design import Design
from gazelens.errors import GazelensError, count, some


class Assignment(NamedTuple):
    list_number: int
    items: dict[str, str]
    """The digest of each item, in the order in which they are shown."""


class Needs(NamedTuple):
    """What the plan still needs, as of the last review of the trials."""

    wanted: Mapping[str, int] = {}
    """How often each item is still to be given out. It falls as its usable trials rise."""
    reviewed: Collection[tuple[int, str]] = ()
    """The reader and the item of each trial that was reviewed."""


class Counterbalancing:
    """Presentation lists, which take an item set's versions in turn, as in a Latin square.

    An item set is the items that share a value in the column `set` or, without one, a text.
    """

    def __init__(self, design: Design) -> None:
        """Raises if a set with several conditions lacks one of the others."""
        self.design = design
        self._text_of: dict[str, str] = dict(design.study.items["item", "text"].rows())
        self._condition_of = design.column("condition")
        named_sets = design.column("set")
        self._set_of = {item: named_sets.get(item, text) for item, text in self._text_of.items()}
        self.lists = self._latin_square()
        self.needs = Needs()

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
                    f"The set of item '{item}' has no version in "
                    f"{count(len(lacking), 'condition')} ({some(lacking)}). Add what is missing, "
                    "because a Latin square needs a version in every condition."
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

    def shares_of_visits(self) -> dict[str, float]:
        """For each item, the share of readers who get it while all items are equally wanted."""
        shares = dict.fromkeys(self._text_of, 0.0)
        for items in self.lists:
            by_condition = defaultdict(list)
            for item in items:
                by_condition[self._condition_of.get(item)].append(item)
            places: float = min(self.design.settings.per_reader, self._most_in_a_visit(items))
            smallest_first = sorted(by_condition.values(), key=self._most_in_a_visit)
            for served, group in enumerate(smallest_first):
                taken = min(self._most_in_a_visit(group), places / (len(by_condition) - served))
                places -= taken
                for item in group:
                    shares[item] += taken / len(group) / len(self.lists)
        return shares

    def _most_in_a_visit(self, items: list[str]) -> int:
        return min(len({of[item] for item in items}) for of in (self._text_of, self._set_of))

    def assign(
        self, expected: Iterable[tuple[int, str]], readers_per_list: Mapping[int, int]
    ) -> Assignment:
        """Choose the list and the items that most need usable trials, and mix in the checks.

        `expected` has the reader and the item of each trial that is done or under way.
        """
        wanted, reviewed = self.needs
        coming = Counter(item for reader, item in expected if (reader, item) not in reviewed)
        if_new = max(wanted.values(), default=0)
        supply = {item: coming[item] - wanted.get(item, if_new) for item in self._text_of}

        def supply_of_list(number: int) -> tuple[float, int]:
            items = self.lists[number]
            return sum(map(supply.__getitem__, items)) / len(items), readers_per_list.get(number, 0)

        list_number = min(range(len(self.lists)), key=supply_of_list)
        items = self._least_read(self.lists[list_number], supply)
        for check in self.design.checks:
            items.insert(random.randint(1, len(items)), check)
        items = [*self.design.practice, *items]
        return Assignment(list_number, {item: self.design.digest(item) for item in items})

    def _least_read(self, items: list[str], supply: Mapping[str, int]) -> list[str]:
        """Take items from each condition in turn, never two of a text or set, and shuffle them."""
        shuffled = random.sample(items, len(items))
        by_condition = defaultdict(list)
        for item in sorted(shuffled, key=supply.__getitem__):
            by_condition[self._condition_of.get(item)].append(item)
        interleaved = itertools.chain(*itertools.zip_longest(*by_condition.values()))
        assigned: list[str] = []
        used_texts_and_sets: set[str] = set()
        for item in filter(None, interleaved):
            if len(assigned) == self.design.settings.per_reader:
                break
            text_and_set = {self._text_of[item], self._set_of[item]}
            if used_texts_and_sets.isdisjoint(text_and_set):
                assigned.append(item)
                used_texts_and_sets |= text_and_set
        return random.sample(assigned, len(assigned))
