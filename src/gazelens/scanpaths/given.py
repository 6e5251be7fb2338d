"""Scanpaths that were made elsewhere, put on the words of a study's items."""

import os
import warnings
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from gazelens.datasets import is_study, load
from gazelens.errors import GazelensError, count, some
from gazelens.formats.tables import Table, path_or_table, read_table
from gazelens.formats.user_table import UserTable
from gazelens.formats.values import id_matcher, plain_names
from gazelens.gaze.by_tracker import of_one_tracker
from gazelens.gaze.sequences import Scanpath, recorded_scanpaths
from gazelens.scanpaths.provenance import text_digest
from gazelens.study import Study
from gazelens.study.alignment import align_words
from gazelens.study.passages import Passage, passages
from gazelens.study.words import word_of_tokens

_SCANPATH_COLUMNS = ("reader", "scanpath", "trial")
# People fixate the first word in most trials. If this many scanpaths all miss word 0, their words
# were probably counted from 1.
_FEWEST_TO_SUSPECT = 20


@dataclass(frozen=True)
class GivenScanpaths:
    name: str
    by_item: dict[str, list[Scanpath]]
    """For those of the study's items that have any. Either all have durations, or none."""


def given_scanpaths(
    source: Study | Table, study: Study, *, is_part: bool = False
) -> GivenScanpaths:
    """From another study, whose texts are matched by their wording; or from a table, by `item`.

    An item that the study lacks is an error in a table, unless the study `is_part` of a larger one.
    """
    if isinstance(source, Study) or (isinstance(source, str | os.PathLike) and is_study(source)):
        other = load(source)
        name, by_item = other.name, _of_study(other, study)
    else:
        table = read_table(path_or_table(source, "scanpaths"), ["word"])
        name, by_item = Path(table.path).stem, _of_table(table, study, is_part)
    durations = [path.durations for paths in by_item.values() for path in paths]
    if any(each is None or np.isnan(each.astype(float)).any() for each in durations):
        by_item = {item: [Scanpath(p.words) for p in paths] for item, paths in by_item.items()}
    return GivenScanpaths(name, by_item)


def _of_study(other: Study, study: Study) -> dict[str, list[Scanpath]]:
    other_passages = passages(other)
    by_text: dict[str, dict[str, list[Scanpath]]] = defaultdict(lambda: defaultdict(list))
    for recording in recorded_scanpaths(of_one_tracker(other)):
        digest = text_digest(other_passages[recording.item].text)
        by_text[digest][recording.item].append(recording.path)
    if not by_text:
        raise GazelensError(
            f"{other.name} has no fixations on words, so there are no scanpaths to take from it."
        )

    by_item: dict[str, list[Scanpath]] = defaultdict(list)
    for item, passage in passages(study).items():
        of_text = by_text.get(text_digest(passage.text), {})
        # Items may share a text, as a paragraph's questions do. Then the id decides, if it can.
        for other_item in [item] if item in of_text else of_text:
            word_of = _word_map(other_passages[other_item], passage)
            by_item[item] += [Scanpath(word_of[p.words], p.durations) for p in of_text[other_item]]
    if not by_item:
        raise GazelensError(
            f"None of the texts with scanpaths in {other.name} is also in {study.name}. Texts are "
            "matched by their wording, ignoring case, spacing and punctuation. Check that the "
            "scanpaths were made for this study's texts."
        )
    return dict(by_item)


def _word_map(other: Passage, passage: Passage) -> np.ndarray:
    """For each word of the same text as another tool split it, the word in which it starts."""
    if other.strings == passage.strings:
        return np.arange(len(passage.words))
    words = [(start, end) for start, end in passage.words.tolist()]
    spans = [words[0]]
    for span in align_words(other.strings, passage.text, words):
        spans.append(span or spans[-1])  # A mark that the text lacks goes with the word before.
    return word_of_tokens(passage.words, spans[1:])


def _of_table(table: UserTable, study: Study, is_part: bool) -> dict[str, list[Scanpath]]:
    """A row is a fixation. They are in the order of their `time`, or else of the rows."""
    columns = table.frame.columns
    owners = [name for name in _SCANPATH_COLUMNS if name in columns]
    if "item" not in columns or not owners:
        raise GazelensError(
            f"{table.path} must have a row for each fixation, with the columns 'item', 'word' and "
            "'reader', which distinguishes the scanpaths on one item. Its columns are "
            f"{some(columns, 12)}."
        )
    passage_of = passages(study)
    match = id_matcher(passage_of)
    item_of = {match(item): item for item in passage_of}
    written = table.strings("item", required=True)
    items = written.replace_strict(
        {name: item_of.get(match(name)) for name in written.unique()}, return_dtype=pl.String
    )
    if is_part and items.count():
        table, items = table.rows(items.is_not_null()), items.drop_nulls()
    table.refuse(
        items.is_null(),
        lambda row: (
            f"{study.name} has no item '{written[row]}'. Its items are {some(passage_of, 3)}"
        ),
    )
    words = table.numbers("word", whole=True)
    n_words = items.replace_strict({item: len(p.words) for item, p in passage_of.items()})
    table.refuse(
        (words < 0) | (words >= n_words),
        lambda row: (
            f"the item '{items[row]}' has no word {words[row]}. It has "
            f"{count(n_words[row], 'word')}, and positions are counted from 0"
        ),
    )
    durations = table.numbers("duration", required="duration" in columns)
    table.refuse(durations <= 0, lambda _: "a fixation's duration must be above 0")
    fixations = pl.DataFrame(
        {"item": items, "word": words, "duration": durations}
        | {"time": table.numbers("time", required="time" in columns)}
        | {name: plain_names(table.strings(name, required=True)) for name in owners}
    )
    paths = (
        fixations.drop_nulls("word")
        .group_by("item", *owners, maintain_order=True)
        .agg(pl.col("word", "duration").sort_by("time", maintain_order=True))
    )
    if paths.is_empty():
        raise GazelensError(f"{table.path} has no fixations on words: its column 'word' is empty.")
    if paths.height >= _FEWEST_TO_SUSPECT and not (words == 0).any():
        warnings.warn(
            f"No scanpath in {table.path} fixates word 0, which is the first word of a text. If "
            "your words are counted from 1, subtract 1 from the column 'word'.",
            stacklevel=2,
        )
    by_item: dict[str, list[Scanpath]] = defaultdict(list)
    for item, path, times in paths["item", "word", "duration"].rows():
        by_item[item].append(Scanpath(np.array(path), np.array(times, dtype=np.float64)))
    return dict(by_item)
