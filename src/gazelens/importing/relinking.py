"""Link new trials to their texts, and stored trials to texts or boxes that an import adds.

A stored trial whose item and layout stay the same keeps all its rows as they are, with any edits.
"""

from collections.abc import Collection

import polars as pl

from gazelens.formats.recordings.recording import AREA, NUMBER
from gazelens.importing.internal import (
    IS_INFERRED,
    LINK,
    ONSET,
    STORED_LINK,
    link_of,
    with_cells,
    with_rows,
)
from gazelens.importing.layouts import FROM_RECORDING, PLACED_ON_TEXT
from gazelens.importing.linking import Link, Linker
from gazelens.importing.receipt import Receipt
from gazelens.importing.screens import RECORDED_TRIAL, TrialCut, rejoin_trials, split_trials
from gazelens.study.checks import Tables


def relink(
    tables: Tables,
    new: Collection[str],
    language: str,
    receipt: Receipt,
    *,
    trust_numbers: bool,
    replace_boxes: bool,
) -> tuple[Tables, list[Link]]:
    """Link the new trials, and the stored ones whose text or boxes may still change.

    Args:
        tables: The study's tables, with all that the import adds.
        new: The trials that the import has added or replaced.
        language: The language of texts that are rebuilt from labels.
        receipt: The import's receipt, which gets notes on what could not be linked.
        trust_numbers: Whether the user said that the trials' own ids name their texts.
        replace_boxes: Whether trials that have boxes are to take new ones.

    Returns:
        The tables, and the links of the trials that are new, or have another item or layout.
    """
    linker = Linker(tables, _open_trials(tables, new, replace_boxes), language, trust_numbers)
    stored = {
        recorded: part["trial", "item", "layout"].rows()
        for (recorded,), part in tables["trials"].drop_nulls(LINK).group_by(RECORDED_TRIAL)
    }
    changed = {
        recorded: links
        for recorded, links in linker.link().items()
        if recorded in new or _differs(links, stored[recorded], replace_boxes)
    }
    links = [link for family in changed.values() for link in family]
    linker.report(links, receipt)
    before = tables["trials"]
    tables = _with_links(rejoin_trials(tables, list(changed)), changed, before)
    tables |= _with_inferred_texts(tables, linker)
    tables["boxes"] = _with_layouts(tables, linker, before, list(changed))
    tables["measures"] = _with_words(tables["measures"], links, pl.coalesce(AREA, NUMBER))
    if NUMBER in tables["samples"].columns:
        samples = tables["samples"]
        if "word" not in samples.columns:
            samples = samples.with_columns(word=pl.lit(None, pl.Int64))
        tables["samples"] = _with_words(samples, links, pl.col(NUMBER))
    return tables, links


def _open_trials(tables: Tables, new: Collection[str], replace_boxes: bool) -> pl.DataFrame:
    """The recorded trials that are new, or lack a given text or boxes, or had several screens.

    A trial whose item a user has changed is left alone, unless it still lacks boxes. In that case
    its item is used as its stimulus.
    """
    trial = pl.col("trial")
    timed = tables["boxes"].drop_nulls(ONSET)["layout"].unique()
    paged = tables["screens"].filter(pl.col("page") > 0)["trial"]
    has_screens = (FROM_RECORDING + trial).is_in(timed.implode()) | trial.is_in(paged.implode())
    is_new, is_given = trial.is_in(list(new)), ~IS_INFERRED.fill_null(True)
    is_settled = is_given & pl.col("layout").is_not_null() & ~has_screens & (not replace_boxes)
    is_edited = (pl.col(LINK) != STORED_LINK).any().over(RECORDED_TRIAL) & ~is_new
    is_pinned = is_edited & is_given & pl.col("layout").is_null()
    is_open = is_new | (~is_edited & ~is_settled) | is_pinned
    stimulus = pl.when(is_pinned).then("item").otherwise("stimulus")
    trials = tables["trials"].drop_nulls(LINK).with_columns(stimulus=stimulus)
    return trials.filter(is_open, trial == RECORDED_TRIAL)


def _differs(
    links: list[Link], stored: list[tuple[str, str | None, str | None]], replace_boxes: bool
) -> bool:
    if [(link.trial, link.item) for link in links] != [(trial, item) for trial, item, _ in stored]:
        return any(link.item for link in links)
    layouts = zip((link.layout for link in links), (layout for *_, layout in stored), strict=True)
    return any(new and new != old and (old is None or replace_boxes) for new, old in layouts)


def _with_links(tables: Tables, changed: dict[str, list[Link]], before: pl.DataFrame) -> Tables:
    """Make each link a trial, with its screens and its part of the gaze."""
    trials = tables["trials"]
    order, ids, cells, screens, cuts = [], [], {}, [], []
    for row, (trial, stimulus) in enumerate(trials["trial", "stimulus"].rows()):
        for link in changed.get(trial, [None]):
            order.append(row)
            ids.append(link.trial if link else trial)
            if link is None:
                continue
            cells[link.trial] = {"item": link.item, "layout": link.layout, "task": link.task}
            cells[link.trial] |= {
                LINK: link_of(link.item, link.layout),
                "stimulus": stimulus or link.presentation.found_by,
            }
            screens += [{"trial": link.trial, **screen} for screen in link.screens]
            if link.trial != trial:
                cuts.append(TrialCut(trial, link.screens[0]["start"] or 0.0, link.trial))
    if not cells:
        return tables
    trials = trials[order].with_columns(trial=pl.Series(ids))
    # A later part that was a trial before keeps what a user has written in its row.
    kept = before.filter(pl.col("trial") != RECORDED_TRIAL, pl.col("trial").is_in(list(cells)))
    trials = trials.update(kept, on="trial")
    other_screens = tables["screens"].filter(~RECORDED_TRIAL.is_in(list(changed)))
    linked = {
        "trials": with_cells("trials", trials, "trial", cells),
        "screens": with_rows("screens", other_screens, screens),
    }
    return split_trials(tables | linked, cuts)


def _with_inferred_texts(tables: Tables, linker: Linker) -> Tables:
    """Add the texts and items that trials now need, and drop inferred ones that none does.

    An inferred item to which a user has added a label, an answer or a column of their own stays.
    """
    items, used = tables["items"], tables["trials"]["item"].drop_nulls().unique()
    inferred_columns = ("item", "text", "question", "source_id", "rationale")
    has_edits = pl.any_horizontal(pl.all().exclude(inferred_columns).is_not_null())
    is_obsolete = IS_INFERRED & ~pl.col("item").is_in(used.implode()) & ~has_edits
    obsolete = items.filter(is_obsolete)
    lacking = set(used) - set(items["item"])
    new_items = [row for row in linker.inferred_items() if row["item"] in lacking]
    items = with_rows("items", items.filter(~is_obsolete), new_items)
    gone = obsolete.join(items, on="text", how="anti")["text"].implode()
    texts, words = (tables[name].filter(~pl.col("text").is_in(gone)) for name in ("texts", "words"))
    return {"items": items, **linker.with_texts_of(items, texts, words)}


def _with_layouts(
    tables: Tables, linker: Linker, before: pl.DataFrame, changed: list[str]
) -> pl.DataFrame:
    """Add the layouts that trials now have, and drop those that relinking has made useless.

    A recording's own boxes can be recovered from the placed ones, unless it had several screens.
    """
    boxes, used = tables["boxes"], set(tables["trials"]["layout"].drop_nulls())
    left = before.filter(RECORDED_TRIAL.is_in(changed))["layout"].drop_nulls()
    useless = [name for name in left if name.startswith(PLACED_ON_TEXT) and name not in used]
    own = [FROM_RECORDING + trial for trial in changed]
    is_recoverable = pl.col("layout").is_in(own) & pl.col(ONSET).is_null()
    present = set(boxes["layout"].unique())
    rows = [row for name, rows in linker.layouts.items() if name in used - present for row in rows]
    kept = boxes.filter(~pl.col("layout").is_in(useless), ~is_recoverable)
    return with_rows("boxes", kept, rows)


def _with_words(table: pl.DataFrame, links: list[Link], number: pl.Expr) -> pl.DataFrame:
    """Give each row of words, or each sample of a pointer, the word that its label stands for."""
    rows = [
        (link.trial, list(link.words), list(link.words.values()))
        for link in links
        if link.words is not None
    ]
    if not rows:
        return table
    numbers = pl.List(pl.Int64)
    schema = pl.Schema({"trial": pl.String(), "_number": numbers, "_word": numbers})
    words = pl.DataFrame(rows, schema, orient="row")
    joined = table.with_columns(_number=number).join(
        words.explode("_number", "_word"),
        on=["trial", "_number"],
        how="left",
        maintain_order="left",
    )
    word = pl.when(pl.col("trial").is_in(words["trial"].implode())).then("_word").otherwise("word")
    return joined.with_columns(word=word).drop("_number", "_word")
