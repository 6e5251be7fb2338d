"""Find the item that a trial showed, by its stimulus's name or by the words in its boxes."""

import functools
from collections import defaultdict

import polars as pl
from rapidfuzz import fuzz, process

from gazelens.formats.values import plain_name
from gazelens.study.alignment import fold

SAME_TEXT = 90
PART_OF_TEXT = 75
PAGE_OF_TEXT = 85
_SHORTEST_PAGE = 10


class Catalogue:
    """The texts and items that a user gave."""

    def __init__(self, texts: pl.DataFrame, items: pl.DataFrame) -> None:
        self.strings: dict[str, str] = dict(texts["text", "string"].rows())
        self.text_of: dict[str, str] = dict(items["item", "text"].rows())
        self._items_of: dict[str, list[str]] = defaultdict(list)
        self._named: dict[str, str] = {}
        for item, text, source_id in items["item", "text", "source_id"].rows():
            self._items_of[text].append(item)
            self._named.setdefault(plain_name(source_id or item), item)
        self._named |= {plain_name(item): item for item in self.text_of}
        self._questions = {item: fold(own or "") for item, own in items["item", "question"].rows()}
        self._texts = {plain_name(text): text for text in self.strings}

    @functools.cached_property
    def _folded(self) -> dict[str, str]:
        return {text: fold(string) for text, string in self.strings.items()}

    def find(
        self, stimulus: str | None, shown: str, question: str | None = None
    ) -> tuple[str | None, str | None]:
        """The text and the item. `shown` is what the boxes spell, and overrules a name.

        The item is None if only the text is known, and that has several.
        """
        name = plain_name(stimulus or "")
        item = self._named.get(name)
        text = self.text_of[item] if item else self._texts.get(name)
        if text and shown and fuzz.partial_ratio(fold(shown), self._folded[text]) < PART_OF_TEXT:
            text, item = None, None
        # Some experiments store the sentence itself as the stimulus, with ^ or _ for spaces.
        spelt = shown or (name.replace("^", " ").replace("_", " ") if len(name) > 20 else "")
        if text is None and spelt:
            best = process.extractOne(
                fold(spelt), self._folded, scorer=fuzz.ratio, score_cutoff=SAME_TEXT
            )
            text = best[2] if best else None
        return text, item or self.item_of(text, question)

    def item_of(self, text: str | None, question: str | None) -> str | None:
        """The text's only item, or its only one with that question."""
        own = self._items_of.get(text or "", [])
        if question and any(self._questions[item] for item in own):
            own = [item for item in own if self._questions[item] == fold(question)]
        return own[0] if len(own) == 1 else None

    def with_page(self, page: str, expected: str | None) -> str | None:
        """The text that this is a page of: the `expected` one, or else the closest."""
        folded = fold(page)
        if expected and is_page_of(folded, self._folded[expected]):
            return expected
        texts = self._folded if len(folded) >= _SHORTEST_PAGE else {}
        fitting = {text: own for text, own in texts.items() if is_page_of(folded, own)}
        best = process.extractOne(folded, fitting, scorer=fuzz.ratio)
        return best[2] if best else None


def is_page_of(page: str, text: str) -> bool:
    """Both are folded. A question that quotes the whole text is no part of it."""
    fits = 0 < len(page) * SAME_TEXT <= len(text) * 100
    return fits and bool(fuzz.partial_ratio(page, text, score_cutoff=PAGE_OF_TEXT))
