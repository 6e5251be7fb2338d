"""Tell the passes through a text apart, among rows that all have the same trial and stimulus.

The functions here take a table with the columns `key`, which numbers the groups of such rows, and
whichever of these the file has: `time`, `duration`, `label`, and `order` for the number of a word
or of a fixation. The rows are in the file's order. Reading a table uses `number_passes` to make
its trials, and the checks of an import use the same to judge a column that might separate them.
"""

import numpy as np
import polars as pl

from gazelens.study.boxes import are_letters

# If time or a number goes back at this share of rows or more, the rows are in no order.
_SHUFFLED_SHARE = 0.25
# If more than this share of a group's rows repeat a word, the text was read again.
_REREAD_SHARE = 0.3
# A pause of this many usual steps could hold another trial.
_STEPS_IN_A_PAUSE = 2.5
# So many words in a row, or so many letters, seldom come twice in one text.
_PHRASE_WORDS, _PHRASE_LETTERS = 3, 15

_KEY, _TIME, _ORDER = pl.col("key"), pl.col("time"), pl.col("order")


def number_passes(rows: pl.DataFrame, *, one_text: bool) -> pl.Series:
    """Number each row's pass, in the order in which they first appear.

    A new pass begins where the clock or the numbers start again, or where a group returns after
    another. Without either, it begins at each run of a group's rows.

    Args:
        rows: See above. The keys are numbered from 0 in the order in which they first appear.
        one_text: Whether a group is known to be one text, in which numbers may start again with
            each sentence.
    """
    if "time" in rows.columns:
        if not _may_hold_passes(rows):
            return rows["key"]
        rows = rows.with_columns(key=_numbered(rows, _restarts(rows)))
        return _numbered(rows, _returns(rows))
    if "order" in rows.columns and rows["order"].count():
        return _numbered(rows, _repetitions(rows, one_text))
    is_interleaved = rows["key"].rle().len() > rows.height / 2
    return rows["key"] if is_interleaved else _numbered(rows, _KEY.rle_id())


def clashes(rows: pl.DataFrame) -> pl.Series:
    """Which rows cannot belong to the same reading as the others of their key.

    Those are a fixation that begins in the first half of the one before, a second sample at one
    time, a word's number that comes again, and the words of a text that repeats itself.
    """
    if "time" in rows.columns:
        step = _TIME.diff().over("key")
        clash = step < pl.col("duration").shift() / 2 if "duration" in rows.columns else step == 0
        ordered = rows.with_row_index().sort("key", "time")
        return ordered.select("index", clash=clash.fill_null(False)).sort("index")["clash"]
    if "order" in rows.columns and rows["order"].count():
        repeated = ~pl.struct("key", "order").is_first_distinct() & _ORDER.is_not_null()
        return rows.select(repeated).to_series()
    if "label" not in rows.columns:
        return pl.repeat(False, rows.height, eager=True)
    label = pl.col("label")
    is_spelt = are_letters(rows["label"].head(1000).fill_null("").to_list())
    before = range(_PHRASE_LETTERS if is_spelt else _PHRASE_WORDS)
    phrases = rows.with_columns(
        *(label.shift(n).over("key").alias(f"{n} before") for n in before),
        copies=pl.len().over("key", "label"),
    )
    repeated = ~pl.struct("key", "^.* before$").is_first_distinct()
    always_twice = (pl.min("copies") > 1) & (label.n_unique() > 1) & (not is_spelt)
    is_reread = (repeated.mean() > _REREAD_SHARE) | always_twice
    return phrases.select(
        is_reread.over("key") & ~pl.struct("key", "label").is_first_distinct()
    ).to_series()


def keys_of(rows: pl.DataFrame) -> pl.Series:
    """Number the different rows from 0, in the order in which they first appear."""
    first_row = pl.first("index").over(rows.columns)
    return rows.with_row_index().select(key=first_row.rank("dense") - 1).to_series()


def _numbered(rows: pl.DataFrame, part: pl.Expr | pl.Series) -> pl.Series:
    """Number the parts of all groups."""
    return keys_of(rows.select("key", part=part))


def _may_hold_passes(rows: pl.DataFrame) -> bool:
    """A quick test, which spares a large and orderly table the sorting."""
    lengths = rows["key"].rle().struct.field("len")
    if len(lengths) > rows["key"].to_numpy().max() + 1:
        return True
    ends = lengths.cast(pl.Int64).cum_sum()
    groups = [rows["time"][end - length : end] for end, length in zip(ends, lengths, strict=True)]
    if not all(time.is_sorted() for time in groups):
        return True
    edges = np.sort([time[end] for time in groups for end in (0, -1) if time[end] is not None])
    for time in (time.to_numpy() for time in groups if len(time) > 2):
        steps = np.diff(time)
        longest = steps.argmax()
        is_pause = steps[longest] > _STEPS_IN_A_PAUSE * np.median(steps[:1000])
        before, after = time[longest : longest + 2]
        if is_pause and edges.searchsorted(before, "right") < edges.searchsorted(after):
            return True
    return False


def _restarts(rows: pl.DataFrame) -> pl.Series:
    """How often time has fallen back to near its start. Rows in no order are only to be sorted."""
    back = (_TIME.diff() < 0).over("key")
    if rows.select(back.mean() >= _SHUFFLED_SHARE).item():
        return pl.zeros(rows.height, pl.UInt32, eager=True)
    early = _TIME - _TIME.min() < (_TIME.shift() - _TIME.min()) / 2
    restart = ((_TIME.diff() < 0) & early).fill_null(False)
    # Rows that were merely put in another order do not cover the same time twice.
    parts = rows.with_columns(part=restart.cum_sum().over("key"))
    if "duration" in rows.columns:
        overlaps = pl.lit(clashes(rows))
    else:
        spans = parts.group_by("key", "part").agg(span=_TIME.max() - _TIME.min())
        whole = rows.group_by("key").agg(whole=_TIME.max() - _TIME.min())
        doubled = spans.group_by("key").agg(pl.sum("span")).join(whole, on="key")
        overlaps = _KEY.is_in(doubled.filter(pl.col("span") > pl.col("whole"))["key"].implode())
    part = pl.when(pl.col("overlaps").any().over("key")).then("part").otherwise(0)
    return parts.with_columns(overlaps=overlaps).select(part).to_series()


def _returns(rows: pl.DataFrame) -> pl.Series:
    """Each row's run in the order of time, if one clock runs through all groups.

    If the clock starts anew in each group, their rows alternate in that order, and all get 0.
    """
    ordered = rows.select("key", "time").with_row_index().sort("time", "key")
    ordered = ordered.with_columns(run=_KEY.rle_id())
    runs = ordered.group_by("run", maintain_order=True).agg(pl.first("key"), pl.len())
    if (runs["len"] == 1).sum() > max(1, runs.height / 5):
        return pl.zeros(rows.height, pl.UInt32, eager=True)
    # A single row of another group, as with a mistyped name, does not end a pass.
    long = runs.filter(pl.col("len") > 1).select("run", part=_KEY.rle_id())
    parts = ordered.join(long, on="run", how="left", maintain_order="left")
    part = pl.col("part").forward_fill().backward_fill().over("key").fill_null(0)
    return parts.select("index", part).sort("index")["part"]


def _repetitions(rows: pl.DataFrame, one_text: bool) -> pl.Series:
    """How often a row's group has been through its numbers before that row."""
    same = ["key", "order", *(["label"] if one_text and "label" in rows.columns else [])]
    step = _ORDER.diff().over("key")
    rows = rows.with_columns(seen=pl.int_range(pl.len()).over(same), step=step)
    is_reread = ((pl.col("seen") > 0).mean() > _REREAD_SHARE).over("key")
    in_order = (pl.col("step") <= 0).mean() < _SHUFFLED_SHARE + 0.1
    restarts = (pl.col("step") <= 0).fill_null(False).cum_sum().over("key")
    part = pl.when(in_order & (not one_text)).then(restarts).otherwise("seen")
    return rows.select(pl.when(is_reread).then(part).otherwise(0)).to_series()
