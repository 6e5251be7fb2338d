"""Plan how many people to recruit, for both the check of gaze and the researcher's page.

A trial is *usable* if it was not disturbed or cut off, the check does not advise dropping its
reader for that tracker, and the recipe finds gaze on its words.
"""

import copy
import math
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from gazelens.analysis.estimates import Estimate
from gazelens.analysis.metrics import neutral_where_unknown
from gazelens.analysis.subsampling import CURVE, WIDTH, X, reliability, shows_something
from gazelens.auditing.options import GazeScoring
from gazelens.auditing.people import NO_BOXES, HumanGaze, measure_gaze
from gazelens.controls import choose_other_trials
from gazelens.errors import GazelensError
from gazelens.files import listed
from gazelens.gaze import planning
from gazelens.gaze.advice import unfit_trials
from gazelens.gaze.filters import TrialFilters, select
from gazelens.gaze.planning import ReaderPlan, Recruitment, collected_design
from gazelens.options import Names, spell
from gazelens.study import Study
from gazelens.study.scores import GAZE, TrialScores

# If a collection has this many visits and no usable trial, more people would not help.
_VISITS_TO_GIVE_UP = 5
# Fewer readers than this may agree closely by luck, and so cannot show that they are enough.
_SMALLEST_PLAN = 6


@dataclass
class PlannedStudy:
    recruitment: Recruitment
    tasks: list[str]
    """The tasks whose trials count. An empty list means all tasks."""
    curve: pl.DataFrame = field(default_factory=CURVE.to_frame)
    gaze: dict[str, HumanGaze] = field(default_factory=dict)
    """For each kind of tracker that has usable trials."""


@dataclass
class _Agreement:
    """What the usable trials of one language and one kind of tracker show."""

    needed: Estimate = field(default_factory=Estimate)
    signal: bool | None = None
    curve: pl.DataFrame = field(default_factory=CURVE.to_frame)


def plan_study(
    study: Study,
    quality: pl.DataFrame,
    task: Names = None,
    scoring: GazeScoring | None = None,
    seed: int = 0,
) -> PlannedStudy:
    """`quality` is the study's `trial_quality`. By default all of a collection's tasks count."""
    design = collected_design(study)
    tasks = listed(task) if design else TrialFilters(task=task).tasks_in(study)
    if not design and not study.trials["item"].count():
        obstacle = (
            "No trial has a text yet. To add the texts, run "
            f"{spell('texts', job='import_recordings')}, and pass their word boxes too."
        )
        return PlannedStudy(Recruitment(obstacle=obstacle), tasks)
    trials, gaze, obstacles = _usable_trials(study, quality, tasks, scoring or GazeScoring())

    plans, curves, to_give = [], [CURVE.to_frame()], []
    for (language, kind), items in _items_to_plan(study, trials).items():
        usable = trials.filter("usable", language=language, tracker=kind)
        agreement = _agreement(usable, gaze[kind], seed) if usable.height else _Agreement()
        plan, items = _plan(study, trials, items, kind, agreement)
        plans.append(plan)
        curves.append(agreement.curve.with_columns(language=pl.lit(language), tracker=pl.lit(kind)))
        if plan.recruited_for:
            to_give.append((plan, items))

    # In a collection, the same people read all languages. Otherwise each plan needs its own people.
    pools = [items for plan, items in to_give if plan.outcome != planning.UNUSABLE]
    if design and pools:
        pools = [pl.concat(pools)]
    recruitment = Recruitment(
        people=sum(planning.visits_needed(pool, "wanted") for pool in pools),
        expected=sum(planning.visits_needed(pool, "expected") for pool in pools),
        finishing=_share_finishing(study) if design else None,
        plans=tuple(plans),
        obstacle=next((obstacles[p.tracker] for p, _ in to_give if p.tracker in obstacles), None),
        wanted={item: n for _, items in to_give for item, n in items["item", "wanted"].rows()},
    )
    return PlannedStudy(recruitment, tasks, pl.concat(curves), gaze)


def _usable_trials(
    study: Study, quality: pl.DataFrame, tasks: list[str], scoring: GazeScoring
) -> tuple[pl.DataFrame, dict[str, HumanGaze], dict[str, str]]:
    """The trials of these tasks, with `usable`; and each tracker's gaze, or why it has none."""
    tasks = tasks or study.trials["task"].unique().to_list()
    filters = TrialFilters(task=None if None in tasks else tasks)
    of_all_kinds = select(study, filters, keep_excluded=True)
    recorded = of_all_kinds.trials
    gaze, obstacles, usable = {}, {}, []
    unfit = unfit_trials(study, quality)["trial"].to_list() if quality.height else []
    for kind in recorded["tracker"].unique().sort():
        selection = copy.deepcopy(of_all_kinds)
        try:
            selection.keep_trackers(kind)
            selection.keep(~pl.col("trial").is_in(unfit), "unfit by the gaze check")
            selection.keep(~pl.col("disturbed"), "reread or disturbed")
            gaze[kind] = measure_gaze(study, selection, scoring, from_any_reader=True)
            usable += gaze[kind].trials.drop_nulls("reading_time")["trial"].to_list()
        except GazelensError as error:
            obstacles[kind] = str(error)
            if study.boxes.is_empty() and NO_BOXES in selection.steps["step"]:
                obstacles[kind] += (
                    f" To add the boxes, run {spell('boxes', job='import_recordings')}."
                )
    texts = study.items.join(study.texts["text", "paragraph", "language"], on="text")
    trials = recorded.join(texts["item", "paragraph", "language"], on="item", maintain_order="left")
    return trials.with_columns(usable=pl.col("trial").is_in(usable)), gaze, obstacles


def _items_to_plan(study: Study, trials: pl.DataFrame) -> dict[tuple[str, str], pl.DataFrame]:
    """For each language and kind of tracker, the items as `visits_needed` takes them."""
    if design := collected_design(study):
        none = pl.lit(None, pl.String)
        given = {n: pl.col(n) if n in study.items else none for n in ("condition", "set")}
        items = study.items.select(
            "item",
            "text",
            "share_of_visits",
            "empty_visits",
            condition=given["condition"],
            set=pl.coalesce(given["set"].cast(pl.String), "text"),
        ).join(study.texts["text", "language"], on="text", maintain_order="left")
        of_other_tasks = set(study.trials["item"]) - set(trials["item"])
        items = items.filter(~pl.col("item").is_in(of_other_tasks))
        groups = {(language, design.kinds[0]) for language in items["language"]}
        groups |= set(trials["language", "tracker"].rows())
        return {group: items.filter(language=group[0]) for group in sorted(groups)}
    by_group = trials.partition_by("language", "tracker", as_dict=True)
    # It is not known how items were assigned to readers, so one person may read any two items.
    return {
        (language, kind): part.group_by("item", maintain_order=True)
        .agg(share_of_visits=pl.n_unique("reader") / part["reader"].n_unique())
        .with_columns(text="item", set="item", condition=None, language=pl.lit(language))
        for (language, kind), part in sorted(by_group.items())
    }


def _agreement(usable: pl.DataFrame, gaze: HumanGaze, seed: int) -> _Agreement:
    scores = _on_measured_words(usable, gaze.scores | _layouts(gaze.study))
    found = reliability(usable, scores, abs(seed))
    needed = found.needed.get("beyond_layout", found.needed.get("whole", Estimate()))
    paragraph_of = dict(usable["trial", "paragraph"].iter_rows())
    other_trials = choose_other_trials(gaze.study, draw=0)
    borrowed = [paragraph_of.get(other_trials.get(trial, "")) for trial in usable["trial"]]
    signal = shows_something(
        usable.with_columns(other_paragraph=pl.Series(borrowed)), scores, needed
    )
    return _Agreement(needed, signal, found.curve)


def _layouts(study: Study) -> dict[str, TrialScores]:
    """The mean width and middle of each word's boxes. Without boxes, its width is its length."""
    width, x = pl.col("width"), pl.col("x")
    shown = study.trials["item", "layout"].unique().join(study.boxes, on="layout")
    boxed = shown.group_by("item", "word").agg(width.mean(), (x + width / 2).mean())
    words = study.items["item", "text"].join(study.words, on="text")
    words = words.join(boxed, on=["item", "word"], how="left").sort("item", "word")
    by_item = words.group_by("item").agg(
        pl.when(width.has_nulls()).then(pl.col("end") - pl.col("start")).otherwise(width),
        x.fill_null(strategy="mean").fill_null(0),
    )
    arrays = {item: np.round(rows, 3) for item, *rows in by_item.iter_rows()}
    return {
        name: {trial: arrays[item][row] for trial, item in study.trials["trial", "item"].rows()}
        for row, name in enumerate((WIDTH, X))
    }


def _on_measured_words(
    trials: pl.DataFrame, scores: dict[str, TrialScores]
) -> dict[str, TrialScores]:
    """Remove the words that were measured for no reader.

    A word that only some readers lack gets, for each of those, the mean score of their other words.
    """
    complete = {source: dict(by_trial) for source, by_trial in scores.items()}
    for names in trials.group_by("item").agg("trial")["trial"].to_list():
        is_unknown = np.isnan([scores[GAZE][name] for name in names])
        for by_trial in complete.values() if is_unknown.any() else ():
            for name in by_trial.keys() & names:
                by_trial[name] = neutral_where_unknown(by_trial[name][~is_unknown.all(axis=0)])
    return complete


def _plan(
    study: Study, trials: pl.DataFrame, items: pl.DataFrame, kind: str, agreement: _Agreement
) -> tuple[ReaderPlan, pl.DataFrame]:
    """The plan for one language's `items`, and those with the trials `wanted` and `expected`."""
    design, language = collected_design(study), items["language"][0]
    needed = agreement.needed.value
    if design and design.readers_an_item:
        planned, basis = design.readers_an_item, planning.DESIGN
    elif agreement.signal and needed is not None and math.isfinite(needed):
        planned, basis = max(int(needed), _SMALLEST_PLAN), planning.GAZE
    else:
        planned, basis = planning.RULES_OF_THUMB[kind].readers, planning.RULE_OF_THUMB

    usable_trials = trials.filter("usable", language=language, tracker=kind)
    people = dict(usable_trials.group_by("item").agg(pl.n_unique("person")).iter_rows())
    sizes = [people.get(item, 0) for item in items["item"]]
    usable, given = _visits(study, trials, items, kind)
    share = planning.usable_share(usable, given, planning.RULES_OF_THUMB[kind].usable)
    wanted = [planning.trials_to_give(planned - size, share) for size in sizes]
    expected = np.minimum((planned - np.array(sizes)) / share.mean, wanted)
    items = items.with_columns(wanted=pl.Series(wanted), expected=pl.Series(expected))

    # People who left before their first trial say nothing about the tracker.
    recorded = trials.filter(language=language, tracker=kind)["reader"].n_unique()
    if not people and (not design or recorded >= _VISITS_TO_GIVE_UP):
        outcome = planning.UNUSABLE
    elif agreement.signal is False:
        outcome = planning.NOTHING
    elif min(sizes) < planned:
        outcome = planning.RECRUIT
    elif agreement.signal and needed is not None and min(sizes) >= needed:
        outcome = planning.ENOUGH
    else:
        outcome = planning.REACHED
    low, high = agreement.needed.interval or (None, None)
    median = sorted(sizes)[len(sizes) // 2]
    texts = study.items.join(items, on="item", how="semi")["item", "text"].join(study.texts, "text")
    plan = ReaderPlan(
        language=language,
        tracker=kind,
        outcome=outcome,
        recruited_for=not design or kind == design.kinds[0],
        items=len(sizes),
        complete=sum(size >= planned for size in sizes),
        readers=median,
        fewest=min(sizes),
        most=max(sizes),
        signal=agreement.signal,
        needed=needed,
        needed_low=low,
        needed_high=high,
        planned=planned,
        basis=basis,
        more=max(planned - median, 0),
        sittings=None if outcome == planning.UNUSABLE else planning.visits_needed(items, "wanted"),
        items_a_sitting=round(_visit_size(items), 6),
        usable=round(usable.sum() / given.sum(), 9) if len(given) else None,
        texts=texts["paragraph"].n_unique(),
        lacking=sum(max(planned - size, 0) for size in sizes),
        assumed_usable=share.mean,
        expected=planning.visits_needed(items, "expected"),
    )
    return plan, items


def _visits(
    study: Study, trials: pl.DataFrame, items: pl.DataFrame, kind: str
) -> tuple[np.ndarray, np.ndarray]:
    """For each visit so far, its usable trials on these items, and those that it was given.

    A person who is recruited for a collection may leave, or fall back on another tracker. Either
    way, they give no usable trials for this tracker.
    """
    design = collected_design(study)
    is_recruited_for = design is not None and kind == design.kinds[0]
    kinds = design.kinds if design and is_recruited_for else (kind,)
    trials = trials.filter(pl.col("tracker").is_in(kinds))
    is_here = pl.col("language") == items["language"][0]
    is_usable = is_here & pl.col("usable") & (pl.col("tracker") == kind)
    visits = trials.group_by("reader", maintain_order=True).agg(
        usable=is_usable.sum(), given=is_here.sum()
    )
    if design and visits.height:
        part = _visit_size(items) / _visit_size(study.items)
        visits = visits.join(study.readers["reader", "unread"], on="reader", maintain_order="left")
        visits = visits.with_columns(pl.col("given") + pl.col("unread") * part)
    usable, given = visits.filter(pl.col("given") > 0)["usable", "given"].to_numpy().T
    empty = _empty_visits(items) if is_recruited_for else 0
    return np.r_[usable, np.zeros(empty)], np.r_[given, np.full(empty, _visit_size(items))]


def _visit_size(items: pl.DataFrame) -> float:
    """How many of these items a visit has."""
    return float(items["share_of_visits"].sum())


def _empty_visits(items: pl.DataFrame) -> int:
    return round(int(items["empty_visits"].sum()) / _visit_size(items))


def _share_finishing(study: Study) -> float | None:
    """The share of ended visits that were finished, or None if none was."""
    finished, left = 0, _empty_visits(study.items)
    if study.readers.height:
        finished = study.readers.filter("finished").height
        left += study.readers.filter(pl.col("unread") > 0).height
    return finished / (finished + left) if finished else None
