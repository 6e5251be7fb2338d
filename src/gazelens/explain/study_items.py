"""A study's items as a model is asked them: which labels there are, and which texts are pairs."""

from collections.abc import Mapping

import polars as pl

from gazelens.explain.adapter import ModelAdapter
from gazelens.explain.tasks import TaskInput
from gazelens.study import Study
from gazelens.study.passages import passages
from gazelens.study.words import locate_answer


def labels_for(adapter: ModelAdapter, whole: Study, given: Mapping[str, str]) -> dict[str, str]:
    """A model that writes picks from the labels of all items that have no answer."""
    if adapter.head != "generation":
        return dict(given)
    found = whole.items.filter(pl.col("answer").is_null())["label"].drop_nulls().str.strip_chars()
    names = {label.casefold(): label for label in found.unique().sort() if label}
    return names | {theirs.casefold(): ours for theirs, ours in given.items()}


def reads_questions(
    adapter: ModelAdapter, whole: Study, pairs: bool | None
) -> tuple[bool, str | None]:
    """Whether a classifier gets each question as the first text of a pair, and a note on that.

    ERASER gives every item of a sentiment task the same query, which such a model never saw.
    """
    single = [own for own in passages(whole).values() if own.pair_start is None]
    questions = pl.Series([own.question for own in single], dtype=pl.String).drop_nulls()
    if adapter.head != "classification" or questions.is_empty():
        return True, None
    if pairs is not None:
        return pairs, None
    is_for_pairs = any("entail" in label.lower() for label in adapter.labels)
    if questions.n_unique() == 1 < whole.texts.height and not is_for_pairs:
        return False, (
            f"All items have the same question, '{questions[0]}', so {adapter.name} gets their "
            "texts alone. --pairs gives it the question too."
        )
    note = f"{adapter.name} gets each question and text as a pair. --no-pairs gives it the texts."
    return True, None if is_for_pairs else note


def requests_of(study: Study, with_questions: bool) -> dict[str, TaskInput]:
    rationales = dict(study.items["item", "rationale"].iter_rows())
    requests = {}
    for item, passage in passages(study).items():
        near = rationales[item][0]["start"] if rationales[item] else None
        requests[item] = TaskInput(
            passage.text,
            passage.words,
            passage.question if with_questions else None,
            passage.answer,
            locate_answer(passage.text, passage.answer, near) if passage.answer else None,
            passage.label,
            passage.language,
            passage.pair_start,
        )
    return requests
