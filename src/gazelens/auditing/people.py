"""The human side of an audit: who is in it, where they looked, and what they were meant to find."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from gazelens.auditing.options import GazeScoring
from gazelens.auditing.recipes import default_recipe, find_recipe
from gazelens.auditing.recipes.base import Recipe
from gazelens.controls import choose_other_trials
from gazelens.controls.other_text import further_other_trials
from gazelens.errors import count, some
from gazelens.gaze.by_tracker import check_one_kind, sizes_of_kinds
from gazelens.gaze.unmeasured import unmeasured_words, with_unmeasured
from gazelens.report.wording import language_name
from gazelens.study import Study
from gazelens.study.scores import (
    GAZE,
    OTHER_TEXT,
    OTHER_TEXTS,
    ScoreKey,
    TrialScores,
    WordScores,
    annotator_scores,
)
from gazelens.study.selection import TrialSelection
from gazelens.study.study import restrict
from gazelens.study.trackers import POINTERS

NO_BOXES = "no word boxes"
"""Why a trial with gaze was excluded, in the table of exclusions."""
_FURTHER_TEXTS = 3

# A language gets a note if it has fewer readers or paragraphs than this, or if at least this share
# of its words have no box.
_FEW_READERS = 4
_FEW_PARAGRAPHS = 6
_MANY_WITHOUT_A_BOX = 0.1


@dataclass
class HumanGaze:
    """Recorded gaze as word scores for each trial."""

    study: Study
    """The trials that have scores, and the items that they read. Without any gaze, every item."""
    trials: pl.DataFrame
    """All selected trials on those items, joined to their readers.

    Those without gaze have no `reading_time`. They still count for tracker and task accuracy.
    """
    scores: dict[str, TrialScores]
    """By source: gaze, and the controls from other texts' gaze. Unmeasured words are NaN."""
    recipe: type[Recipe]
    notes: list[str]

    @property
    def tracker(self) -> str:
        """The kind of tracker that recorded the trials, or the empty string if there are none."""
        return next(iter(self.trials["tracker"]), "")

    @property
    def fitted_languages(self) -> list[str]:
        """The study's languages whose rationales the recipe's parameters were fitted on."""
        fitted = self.recipe.fitted_on.get(self.study.name, ())
        return sorted(set(fitted) & set(self.study.languages))


def measure_gaze(
    whole_study: Study,
    selection: TrialSelection,
    scoring: GazeScoring,
    *,
    from_any_reader: bool = False,
    for_lift: bool = False,
) -> HumanGaze:
    """Apply a recipe to the selected trials. Trials without gaze are removed from the selection.

    Args:
        whole_study: The study. A recipe may use its other trials to recalibrate a reader.
        selection: The trials to score, which are all from one kind of tracker.
        scoring: The measure and the recipe. The default recipe is the one that suits the tracker.
        from_any_reader: Take another text's gaze from a random reader, instead of the same reader.
        for_lift: Also sum the gaze from several other texts, which gaze lift needs as a control.
    """
    study, candidates = whole_study, selection.trials
    check_one_kind(sizes_of_kinds(candidates), study.name)
    is_pointer = candidates["tracker"].is_in(POINTERS).any()
    if study.trials.height:
        study = restrict(study, items=candidates["item"], trials=candidates["trial"])
    recipe_class = scoring.chosen or find_recipe(default_recipe(study, scoring.measure))
    notes = []
    if is_pointer and recipe_class.corrects_gaze:
        notes.append(
            f"The recipe {recipe_class.name} corrects for a camera's error, which a mouse or a "
            "keyboard does not have. The recipe reading_time was therefore used instead."
        )
        recipe_class = find_recipe("reading_time")
    recipe = recipe_class(study, whole_study, scoring.measure)
    _drop_unscored_trials(selection, study, recipe)

    trials = selection.trials
    notes += recipe.notes
    if trials.height < candidates.height:
        unread = study.items.join(trials, on="item", how="anti", maintain_order="left")["item"]
        if len(unread):
            notes.append(
                f"The results leave out {count(len(unread), 'item')} with no usable gaze "
                f"({some(unread)})."
            )
        study = restrict(study, items=trials["item"], trials=trials["trial"])

    other_trials = choose_other_trials(study, draw=0 if from_any_reader else None)
    scores = {GAZE: recipe.scores, OTHER_TEXT: recipe.other_text_scores(study, other_trials)}
    if for_lift:
        scores[OTHER_TEXTS] = _sum_over_further_texts(recipe, study, other_trials)
    unmeasured = unmeasured_words(study, unboxed=not recipe.scores_unboxed_words)
    if unmeasured.height:
        scores = {name: with_unmeasured(study, s, unmeasured) for name, s in scores.items()}
        notes.append(_unmeasured_note(study, unmeasured))
    selected = candidates.join(study.items, on="item", how="semi", maintain_order="left")
    selected = selected.join(recipe.reading_times, on="trial", how="left", maintain_order="left")
    return HumanGaze(study, selected, scores, recipe_class, notes)


def _unmeasured_note(study: Study, unmeasured: pl.DataFrame) -> str:
    words = unmeasured.join(study.trials, on="trial")["item", "word"].unique()
    return (
        f"For some or all readers, nothing was recorded about {count(words.height, 'word')} in "
        f"{count(words['item'].n_unique(), 'item')}. Such a word counts as unmeasured, not as "
        "skipped. Models still see the whole text, but all comparisons use only the words that "
        "were measured for at least one reader."
    )


def _drop_unscored_trials(selection: TrialSelection, study: Study, recipe: Recipe) -> None:
    """Remove the trials that the recipe could not score, each under the first reason that holds."""

    def among(trials: pl.Series) -> pl.Expr:
        return pl.col("trial").is_in(trials.unique().implode())

    tracked_samples = study.samples.select("trial", "x", "y").drop_nulls()
    # A trial's samples lie together, so run lengths find the trials faster than `unique` does.
    trials_with_samples = tracked_samples["trial"].rle().struct.field("value")
    has_positions = among(pl.concat([trials_with_samples, study.fixations["trial"]]))
    has_measures = among(study.measures["trial"])
    has_boxes = pl.col("layout").is_not_null()
    is_scored = among(recipe.reading_times["trial"])

    selection.keep(is_scored | ~pl.col("tracker").is_in(POINTERS), "no dwell on any word")
    selection.keep(is_scored | has_positions | has_measures, "no gaze recorded")
    selection.keep(has_boxes | has_measures | is_scored, NO_BOXES)
    selection.keep(is_scored, recipe.exclusion_reason)


def _sum_over_further_texts(
    recipe: Recipe, study: Study, first_trials: dict[str, str]
) -> TrialScores:
    """Gaze from just one other text is as noisy as the trial's own, so it is a weak control."""
    sums: TrialScores = {}
    for other_trials in further_other_trials(study, first_trials, _FURTHER_TEXTS):
        for trial, scores in recipe.other_text_scores(study, other_trials).items():
            sums[trial] = sums[trial] + scores if trial in sums else scores
    return sums


def size_notes(gaze: HumanGaze) -> list[str]:
    """Name the languages that have too little gaze for firm conclusions."""
    study = gaze.study
    items = study.items.join(study.texts, on="text")
    trials = gaze.trials.drop_nulls("reading_time").join(items, on="item")
    words = trials.unique(["layout", "text"]).drop_nulls("layout").join(study.words, on="text")
    unboxed = words.join(study.boxes, on=["layout", "word"], how="anti")

    notes = []
    for code in study.languages:
        name = language_name(code)
        paragraphs = items.filter(language=code)["paragraph"].n_unique()
        if 1 < paragraphs < _FEW_PARAGRAPHS:
            notes.append(
                f"There are only {paragraphs} paragraphs in {name}, so the confidence intervals "
                "are wide."
            )
        people = trials.filter(language=code)["person"].n_unique()
        if 0 < people < _FEW_READERS:
            notes.append(
                f"The gaze in {name} comes from only {count(people, 'reader')}. That is too few to "
                "separate what readers have in common from their individual habits."
            )
        share = unboxed.filter(language=code).height / max(words.filter(language=code).height, 1)
        if share >= _MANY_WITHOUT_A_BOX:
            notes.append(
                f"In {name}, {share:.0%} of the words could not be matched to a word box on the "
                "screen, so no gaze was recorded on them."
            )
    return notes


def _tells_words_apart(marked: np.ndarray, item: str, own_gaze: WordScores) -> bool:
    """Whether some of an item's measured words are marked, and some are not."""
    is_measured = ~np.isnan(own_gaze.get(ScoreKey(item, GAZE), marked))
    return len(np.unique(marked[is_measured])) > 1


def annotator_notes(gaze: HumanGaze, own_gaze: WordScores) -> list[str]:
    """Name the items that cannot be compared with an annotator, and warn if readers also marked."""
    marks = gaze.study.marks
    if marks.is_empty():
        return []
    notes = []
    usable = {
        item
        for item, by_annotator in annotator_scores(gaze.study).items()
        if len(by_annotator) > 1
        and any(_tells_words_apart(marked, item, own_gaze) for marked in by_annotator.values())
    }
    if left_out := [item for item in gaze.study.items["item"] if item not in usable]:
        notes.append(
            f"The comparison with annotators leaves out {count(len(left_out), 'item')} "
            f"({some(left_out)}). An item needs at least two annotators, and one of them must have "
            "marked some of its measured words but not all."
        )
    own = marks.join(gaze.trials, left_on=["item", "annotator"], right_on=["item", "person"])
    if own.height:
        notes.append(
            f"On {count(own['item'].n_unique(), 'item')}, the same people both read and marked the "
            "text. Their gaze will agree too well with a rationale that was made from their own "
            "marks. Rely instead on the comparison with annotators, which never compares a "
            "person's gaze with their own marks."
        )
    return notes


def rationale_notes(study: Study, rationales: WordScores, own_gaze: WordScores) -> list[str]:
    """Name the items that the comparisons with rationales leave out, and say why."""
    if not rationales and not study.items["answer"].count():
        return []
    marked = {key.item: scores for key, scores in rationales.items()}
    unmarked = study.items.filter(~pl.col("item").is_in(list(marked)))
    items_by_reason = {
        "the answer is not in the text": unmarked.drop_nulls("answer")["item"].to_list(),
        "no rationale is marked": unmarked.filter(pl.col("answer").is_null())["item"].to_list(),
        "the rationale is the whole text": [item for item in marked if np.all(marked[item])],
        "the rationale covers either none or all of the measured words": [
            item
            for item, words in marked.items()
            if not (words.all() or _tells_words_apart(words, item, own_gaze))
        ],
    }
    return [
        f"The comparisons with rationales leave out items for which {reason}: "
        f"{count(len(items), 'item')} ({some(items)})."
        for reason, items in items_by_reason.items()
        if items
    ]
