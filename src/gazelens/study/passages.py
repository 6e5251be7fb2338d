"""An item joined to its text and words: the input of everything that scores words."""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np
import polars as pl
from numpy.typing import NDArray

from gazelens.study.study import Study


@dataclass(frozen=True)
class Passage:
    text: str
    words: NDArray[np.int64]
    """One row for each word: its start and end, in characters."""
    language: str
    paragraph: str
    question: str | None
    answer: str | None
    label: str | None
    pair_start: int | None = None
    """Where the second text begins, if this is a pair such as a premise and a hypothesis."""

    @property
    def strings(self) -> list[str]:
        return [self.text[start:end] for start, end in self.words.tolist()]


# For each study, the tables from which its passages were made, and those passages.
_MADE: WeakKeyDictionary[Study, tuple[list[pl.DataFrame], dict[str, Passage]]] = WeakKeyDictionary()


def passages(study: Study) -> dict[str, Passage]:
    """Each item's passage, in the order of the items. They are made anew if a table changed."""
    tables = [study.items, study.texts, study.words]
    if study not in _MADE or not all(map(pl.DataFrame.equals, tables, _MADE[study][0])):
        _MADE[study] = [table.clone() for table in tables], _make_passages(study)
    return dict(_MADE[study][1])


def _make_passages(study: Study) -> dict[str, Passage]:
    spans = study.words.select("start", "end").to_numpy()
    sizes = study.words.group_by("text", maintain_order=True).len()
    spans_of_texts = np.split(spans, sizes["len"].cum_sum().to_numpy())
    words = dict(zip(sizes["text"], spans_of_texts, strict=False))
    texts = study.texts.rows_by_key("text", named=True, unique=True)
    by_item = {}
    for item in study.items.iter_rows(named=True):
        text = texts[item["text"]]
        by_item[item["item"]] = Passage(
            text=text["string"],
            words=words[item["text"]],
            language=text["language"],
            paragraph=text["paragraph"],
            question=item["question"],
            answer=item["answer"],
            label=item["label"],
            pair_start=item.get("pair_start"),
        )
    return by_item


def trials_with_texts(study: Study) -> pl.DataFrame:
    """Each `trial` of an item, in order: its `reader`, `item`, `layout`, `text` and `n_words`."""
    return (
        study.trials.select("trial", "reader", "item", "layout")
        .join(study.items.select("item", "text"), on="item", maintain_order="left")
        .join(study.words.group_by("text").len("n_words"), on="text", maintain_order="left")
    )


def written_words(study: Study) -> pl.DataFrame:
    """Each `word` of each `text`, in order, with its `string`."""
    string = pl.col("string").str.slice("start", pl.col("end") - pl.col("start"))
    words = study.words.join(study.texts, on="text", maintain_order="left")
    return words.select("text", "word", string)
