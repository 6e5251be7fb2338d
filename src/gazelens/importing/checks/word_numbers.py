"""The numbers of words fit their text. They count from 0 or from 1, or run on through all texts.

The numbering that fits gives the word of each fixation or row that has only such a number.
"""

from collections.abc import Mapping
from typing import NamedTuple

import polars as pl

from gazelens.errors import count, some
from gazelens.formats.recordings.naming import suggests
from gazelens.formats.recordings.profile import Profile
from gazelens.importing.checks.fault import Fault
from gazelens.importing.loaded import LoadedFile
from gazelens.options import spell
from gazelens.study.alignment import fold

_LEAST_AGREEMENT = 0.9
# Some labs give the numbers after a text's last word to a button or to the margin.
_MOST_PAST_THE_END = 0.05


class Numbering(NamedTuple):
    name: str
    firsts: Mapping[str, int]
    """For each text, the number of its first word."""

    def words(self) -> pl.Expr:
        """Each row's word, from its `number`, `text` and `size`. Null if it is outside the text."""
        word = pl.col("number") - pl.col("text").replace_strict(self.firsts, return_dtype=pl.Int64)
        return pl.when(word.is_between(0, pl.col("size") - 1)).then(word)


def fitting_numberings(rows: pl.DataFrame, strings: Mapping[str, list[str]]) -> list[Numbering]:
    """The numberings that fit some rows best.

    Args:
        rows: With the columns `trial`, `text`, `size` (its number of words), `number`, and any of
            `label`, `looked_at` (the word whose box the fixation is in), `first` (the number of
            the first word, if the user said so) and `is_area`.
        strings: The words of each text, in the order of the texts.
    """
    candidates = _candidates(rows, strings)
    if (first := rows["first"].drop_nulls().first()) is not None:
        candidates = [numbering for numbering in candidates if numbering.name.endswith(str(first))]
    if rows["label"].count():
        labelled = rows.drop_nulls("label")
        shares = [_label_agreement(labelled, numbering, strings) for numbering in candidates]
        return _best(shares, candidates, _LEAST_AGREEMENT)
    if rows["looked_at"].count() > rows.height / 2:
        placed = rows.drop_nulls("looked_at")
        agreements = (n.words().eq_missing(pl.col("looked_at")).mean() for n in candidates)
        shares = [placed.select(agreement).item() for agreement in agreements]
        if agreeing := _best(shares, candidates, 0.5):
            return agreeing
    if fitting := [n for n in candidates if not rows.select(n.words().has_nulls()).item()]:
        return _distinct(fitting, rows)
    return _fitting_but_for_codes(rows, candidates[:2])


def _candidates(rows: pl.DataFrame, strings: Mapping[str, list[str]]) -> list[Numbering]:
    sizes = pl.Series([len(words) for words in strings.values()])
    before = dict(zip(strings, sizes.cum_sum() - sizes, strict=True))
    candidates = [Numbering(f"from {first}", dict.fromkeys(strings, first)) for first in (0, 1)]
    for first in (0, 1):
        firsts = {text: words + first for text, words in before.items()}
        candidates.append(Numbering(f"continuously across all texts, from {first}", firsts))
    ranges = rows.group_by("text").agg(
        low=pl.min("number"), high=pl.max("number"), size=pl.first("size")
    )
    if (ranges["high"] - ranges["low"] + 1 == ranges["size"]).all():
        candidates.append(
            Numbering("onwards from text to text", dict(ranges["text", "low"].rows()))
        )
    return candidates


def _label_agreement(
    rows: pl.DataFrame, numbering: Numbering, strings: Mapping[str, list[str]]
) -> float:
    """Labels often lack a word's punctuation."""

    def letters(word: str) -> str:
        return "".join(filter(str.isalnum, fold(word)))

    pairs = rows.group_by("text", "label", word=numbering.words()).len()
    agreeing = sum(
        size
        for text, label, word, size in pairs.iter_rows()
        if word is not None and letters(label) == letters(strings[text][word])
    )
    return float(agreeing / rows.height)


def _best(shares: list[float], candidates: list[Numbering], least: float) -> list[Numbering]:
    best = max(shares)
    return [candidates[shares.index(best)]] if best >= least else []


def _distinct(numberings: list[Numbering], rows: pl.DataFrame) -> list[Numbering]:
    """Without those that give these texts the same first numbers as an earlier one."""
    texts = rows["text"].unique()
    by_firsts = {tuple(n.firsts[text] for text in texts): n for n in reversed(numberings)}
    return [numbering for numbering in numberings if numbering in by_firsts.values()]


def _fitting_but_for_codes(rows: pl.DataFrame, candidates: list[Numbering]) -> list[Numbering]:
    """A few numbers may stand for no word: high ones, and 0 where words count from 1."""
    number, size = pl.col("number"), pl.col("size")
    if rows.select((number > size).mean() > _MOST_PAST_THE_END).item():
        return []
    firsts = rows.group_by("trial").agg(number.first())["number"]
    starts_at_zero = (firsts == 0).sum() > len(firsts) / 2
    has_zero, has_size = rows.select((number == 0).any(), size=(number == size).any()).row(0)
    if has_zero and has_size and starts_at_zero:
        return []
    allowed = {"from 0": not has_size, "from 1": has_size or not has_zero}
    return [numbering for numbering in candidates if allowed.get(numbering.name)]


def counts_within_parts(file: LoadedFile, rows: pl.DataFrame) -> Fault | None:
    """Numbers that start again in each line or sentence fit a text too, but never reach its end."""
    parts = [name for name in file.receipt.ignored if suggests(name, "part")]
    reached = rows.group_by("trial").agg(share=pl.max("number") / pl.first("size"))["share"]
    if not parts or rows["label"].count() or rows["looked_at"].count() or (reached > 0.8).any():
        return None
    return Fault(
        "no reader comes near the end of a text, so the word numbers seem to start again in each "
        f"'{parts[0]}'",
        advice="Add a column that numbers the words through the whole text, and pass it with "
        f"{spell('columns', {'word': 'NAME'})}.",
        check="positions",
    )


def numbering_fault(rows: pl.DataFrame, numberings: list[Numbering]) -> Fault:
    """The refusal for rows that no numbering fits, or that several do."""
    if numberings:
        return Fault(
            "the word numbers fit the texts equally well whether they count from 0 or from 1",
            [Profile(first_word=0), Profile(first_word=1)],
        )
    beyond = rows.filter(pl.col("number") > pl.col("size"))
    why = "the words in the file differ from the words at those places in the texts"
    if beyond.height:
        number, size = beyond["number", "size"].row(0)
        why = f"the number {number:,} occurs in a text that has only {count(size, 'word')}"
    elif not rows["label"].count():
        why = "they run from 0 up to the number of words in a text, which is one number too many"
    items = some((beyond if beyond.height else rows)["item"].unique(maintain_order=True))
    return Fault(
        f"the word numbers do not fit the texts ({items}): {why}",
        advice="Check that the texts are the right ones. If the numbers count letters or regions, "
        "or if the texts were split into words differently, pass those interest areas with "
        f"{spell('boxes')}.",
    )
