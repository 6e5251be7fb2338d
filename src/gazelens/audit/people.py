"""The human side of an audit: who is in it, where they looked, and what they were meant to find."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from gazelens.audit.recipes import RECIPES, Recipe, usual_recipe
from gazelens.controls import choose_donors
from gazelens.controls.other_text import further_donors
from gazelens.errors import count, some
from gazelens.gaze.filters import TrialSelection
from gazelens.study import Study
from gazelens.study.scores import GAZE, OTHER_TEXT, OTHER_TEXTS, TrialScores, WordScores
from gazelens.study.study import restrict

_FEW_READERS = 4
_FEW_PARAGRAPHS = 6
_FURTHER_DONORS = 3
_MANY_WITHOUT_A_BOX = 0.1
_FITTED_ON = {"WebQAmGaze": {"de", "en", "es"}}


@dataclass
class HumanGaze:
    study: Study
    """The trials that are in, and the items that they read. Without any gaze, every item."""
    trials: pl.DataFrame
    """All selected trials on those items, joined to their readers.

    Those without gaze have no `reading_time`. They still count for tracker and task accuracy.
    """
    scores: dict[str, TrialScores]
    """Of gaze, and of gaze borrowed from other texts."""
    recipe: str
    notes: list[str]

    @property
    def fitted_languages(self) -> list[str]:
        """Those whose rationales the recipe's parameters were fitted on."""
        fitted = _FITTED_ON.get(self.study.name, set()) if self.recipe == "robust" else set()
        return sorted(fitted & set(self.study.languages))


def measure_gaze(
    whole: Study,
    selection: TrialSelection,
    name: str | None = None,
    *,
    measure: str = "total_time",
    mixed_donors: bool = False,
    for_lift: bool = False,
) -> HumanGaze:
    """Apply a recipe to the selected trials. Those without gaze leave the selection.

    Args:
        whole: The study. Trials outside the selection may still tell about their readers.
        selection: The trials to score.
        name: Of the recipe. By default the one that suits the tracker.
        measure: The reading time that makes the scores.
        mixed_donors: Borrow other texts' gaze from anyone, and not from the same reader.
        for_lift: Also average the gaze of several other texts.
    """
    study, candidates = whole, selection.trials
    if study.trials.height:
        study = restrict(study, items=candidates["item"], trials=candidates["trial"])
    name = name or (usual_recipe(study) if measure == "total_time" else "published")
    recipe = RECIPES[name](whole, study, measure)
    times = recipe.times

    def among(trials: pl.Series) -> pl.Expr:
        return pl.col("trial").is_in(trials.unique().implode())

    seen = study.samples.select("trial", "x", "y").drop_nulls()
    recorded = pl.concat([seen["trial"].rle().struct.field("value"), study.fixations["trial"]])
    in_words = among(study.measures["trial"])
    selection.keep(among(recorded) | in_words, "no gaze recorded")
    placed = pl.col("layout").is_not_null() | in_words | among(times["trial"])
    selection.keep(placed, "no word boxes")
    selection.keep(among(times["trial"]), recipe.lacking)

    trials, notes = selection.trials, list(recipe.notes)
    if trials.height < candidates.height:
        unread = study.items.join(trials, on="item", how="anti", maintain_order="left")["item"]
        if len(unread):
            notes.append(
                f"Left out for lack of gaze: {count(len(unread), 'item')} ({some(unread)})."
            )
        study = restrict(study, items=trials["item"], trials=trials["trial"])

    donors = choose_donors(study, draw=0 if mixed_donors else None)
    scores = {GAZE: recipe.scores, OTHER_TEXT: recipe.borrowed(study, donors)}
    if for_lift:
        scores[OTHER_TEXTS] = _several_donors(recipe, study, donors)
    selected = candidates.join(study.items, on="item", how="semi", maintain_order="left")
    selected = selected.join(times, on="trial", how="left", maintain_order="left")
    return HumanGaze(study, selected, scores, name, notes)


def _several_donors(recipe: Recipe, study: Study, first: dict[str, str]) -> TrialScores:
    """One donor's gaze is as noisy as the trial's own, and so takes out too little of the page."""
    sums: TrialScores = {}
    for donors in further_donors(study, first, _FURTHER_DONORS):
        for trial, scores in recipe.borrowed(study, donors).items():
            sums[trial] = sums[trial] + scores if trial in sums else scores
    return sums


def size_notes(gaze: HumanGaze) -> list[str]:
    """Name the languages that have too little gaze to go by."""
    study, notes = gaze.study, []
    items = study.items.join(study.texts, on="text")
    read = gaze.trials.drop_nulls("reading_time").join(items, on="item")
    shown = read.unique(["layout", "text"]).drop_nulls("layout").join(study.words, on="text")
    boxless = shown.join(study.boxes, on=["layout", "word"], how="anti")
    for code in study.languages:
        paragraphs = items.filter(language=code)["paragraph"].n_unique()
        if 1 < paragraphs < _FEW_PARAGRAPHS:
            notes.append(f"With {count(paragraphs, 'paragraph')} in '{code}', intervals are wide.")
        if 0 < (people := read.filter(language=code)["person"].n_unique()) < _FEW_READERS:
            notes.append(
                f"'{code}' has gaze from only {count(people, 'reader')}: too few to tell the "
                "reading from the reader."
            )
        lost = boxless.filter(language=code).height / max(shown.filter(language=code).height, 1)
        if lost >= _MANY_WITHOUT_A_BOX:
            notes.append(f"In '{code}', {lost:.0%} of the words match no box, and lack their gaze.")
    return notes


def rationale_notes(study: Study, rationales: WordScores) -> list[str]:
    """Name the items that can take no part in comparisons with the rationale."""
    if not rationales and not study.items["answer"].count():
        return []
    marked = {key.item: scores for key, scores in rationales.items()}
    unmarked = study.items.filter(~pl.col("item").is_in(list(marked)))
    groups = {
        "the answer is not in the text": unmarked.drop_nulls("answer")["item"].to_list(),
        "no rationale is marked": unmarked.filter(pl.col("answer").is_null())["item"].to_list(),
        "the rationale is the whole text": [item for item in marked if np.all(marked[item])],
    }
    return [
        f"Left out of decoding because {why}: {count(len(items), 'item')} ({some(items)})."
        for why, items in groups.items()
        if items
    ]
