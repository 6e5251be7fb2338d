"""Find the item that a trial showed, by its stimulus's name or by the words that it showed."""

import functools
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import polars as pl
from rapidfuzz import fuzz, process

from gazelens.formats.values import id_matcher
from gazelens.study.alignment import fold
from gazelens.study.words import split_words

# The least similarity, from 0 to 100, at which a string counts as a text, a part or a page of one.
SAME_TEXT = 90
PART_OF_TEXT = 75
PAGE_OF_TEXT = 85
# In characters.
_SHORTEST_PAGE = 10
_LONGEST_PLAIN_NAME = 20


class TextMatch(NamedTuple):
    text: str | None
    item: str | None
    """This is also None if the text is known but has several items."""


class Catalogue:
    """The texts and items that a user gave."""

    def __init__(self, texts: pl.DataFrame, items: pl.DataFrame) -> None:
        self.strings: dict[str, str] = dict(texts["text", "string"].rows())
        self.text_of: dict[str, str] = dict(items["item", "text"].rows())
        self._items_of: dict[str, list[str]] = defaultdict(list)
        self.match = id_matcher(list(self.text_of))
        """Gives a name the form in which it is compared."""
        self._item_by_name: dict[str, str] = {}
        for item, text, source_id in items["item", "text", "source_id"].rows():
            self._items_of[text].append(item)
            self._item_by_name.setdefault(self.match(source_id or item), item)
        self._item_by_name |= {self.match(item): item for item in self.text_of}
        self._text_by_name = {self.match(text): text for text in self.strings}
        self._questions = {
            item: fold(question or "") for item, question in items["item", "question"].rows()
        }

    @functools.cached_property
    def _folded(self) -> dict[str, str]:
        return {text: fold(string) for text, string in self.strings.items()}

    def has_name(self, stimulus: str) -> bool:
        """Whether it is the id of an item or a text."""
        name = self.match(stimulus)
        return name in self._item_by_name or name in self._text_by_name

    def find(self, stimulus: str | None, shown: str, question: str | None = None) -> TextMatch:
        """`shown` is what the trial's boxes spell, if anything. It overrules a stimulus's name."""
        name = self.match(stimulus or "")
        item = self._item_by_name.get(name)
        text = self.text_of[item] if item else self._text_by_name.get(name)
        if text and shown and fuzz.partial_ratio(fold(shown), self._folded[text]) < PART_OF_TEXT:
            text, item = None, None
        if not shown and (len(name) > _LONGEST_PLAIN_NAME or " " in name):
            # Some experiments store the sentence itself as the stimulus, with ^ or _ for spaces.
            shown = name.replace("^", " ").replace("_", " ")
        if text is None and shown:
            text = _closest(fold(shown), self._folded, SAME_TEXT)
        return TextMatch(text, item or self.item_of(text, question))

    def find_on_page(self, page_text: str) -> TextMatch:
        """The text that a web page shows, perhaps with a prompt that is shorter than the text."""
        page = fold(page_text)
        within = {
            text: string
            for text, string in self._folded.items()
            if 2 * len(string) > len(page) and string in page
        }
        text = _closest(page, within) or _closest(page, self._folded, SAME_TEXT)
        return TextMatch(text, self.item_of(text, None))

    @functools.cached_property
    def _places(self) -> dict[str, set[tuple[str, int]]]:
        """For each word, the texts that have it, and where."""
        places = defaultdict(set)
        for text, string in self.strings.items():
            for place, (start, end) in enumerate(split_words(string)):
                places[fold(string[start:end])].add((text, place))
        return places

    def text_with(self, labels: Mapping[int, str]) -> str | None:
        """The only text that has these words as far apart as their numbers are."""
        words = [(number, self._places.get(fold(word), set())) for number, word in labels.items()]
        rarest, places = min(words, key=lambda word: len(word[1]))
        texts = {
            text
            for text, place in places
            if all((text, place + number - rarest) in others for number, others in words)
        }
        return texts.pop() if len(texts) == 1 and len(labels) > 2 else None

    def has_in_order(self, text: str, labels: Iterable[str]) -> bool:
        """Whether a text has all these words in this order, with any others between them."""
        letters = iter(self._folded[text])
        return all(letter in letters for letter in fold("".join(labels)))

    def item_of(self, text: str | None, question: str | None) -> str | None:
        """The text's only item, or its only one with that question."""
        items = self._items_of.get(text or "", [])
        if question and any(self._questions[item] for item in items):
            items = [item for item in items if self._questions[item] == fold(question)]
        return items[0] if len(items) == 1 else None

    def text_of_page(self, page: str, expected: str | None) -> str | None:
        """The text that this is a page of: the `expected` one, or else the closest."""
        page = fold(page)
        if expected and is_page_of(page, self._folded[expected]):
            return expected
        if len(page) < _SHORTEST_PAGE:
            return None
        fitting = {
            text: string for text, string in self._folded.items() if is_page_of(page, string)
        }
        return _closest(page, fitting)


def _closest(string: str, strings: dict[str, str], at_least: int | None = None) -> str | None:
    """The key of the most similar of `strings`."""
    best = process.extractOne(string, strings, scorer=fuzz.ratio, score_cutoff=at_least)
    if best is None:
        return None
    _, _, key = best
    return key


def is_page_of(page: str, text: str) -> bool:
    """Both are folded. A question that quotes the whole text is too long to be a page of it."""
    if not page or len(page) * SAME_TEXT > len(text) * 100:
        return False
    return fuzz.partial_ratio(page, text, score_cutoff=PAGE_OF_TEXT) > 0
