"""Turn a study's items into a model's inputs, and decide on their labels and pairs."""

from collections.abc import Mapping

import polars as pl

from gazelens.explaining.adapter import ModelAdapter
from gazelens.explaining.tasks import TaskInput
from gazelens.options import spell
from gazelens.study import Study
from gazelens.study.passages import Passage, passages
from gazelens.study.words import Span, locate_answer


def labels_for(adapter: ModelAdapter, whole: Study, renamed: Mapping[str, str]) -> dict[str, str]:
    """A generative model picks from the labels of all items that have no answer."""
    if adapter.head != "generation":
        return dict(renamed)
    labels = whole.items.filter(pl.col("answer").is_null())["label"].drop_nulls().str.strip_chars()
    names = {label.casefold(): label for label in labels.unique().sort() if label}
    return names | {in_data.casefold(): in_model for in_data, in_model in renamed.items()}


def reads_questions(
    adapter: ModelAdapter, whole: Study, pairs: bool | None
) -> tuple[bool, str | None]:
    """Whether a classifier gets each question as the first text of a pair, and a note on that.

    ERASER gives every item of a sentiment task the same query, which such a model never saw.
    """
    is_single = pl.col("pair_start").is_null() if "pair_start" in whole.items else True
    questions = whole.items.filter(is_single)["question"].drop_nulls()
    if adapter.head != "classification" or questions.is_empty():
        return True, None
    if pairs is not None:
        return pairs, None
    is_for_pairs = any("entail" in label.lower() for label in adapter.labels)
    has_one_question = questions.n_unique() == 1 and whole.texts.height > 1
    if has_one_question and not is_for_pairs:
        return False, (
            f"All items have the same question, '{questions[0]}', so {adapter.name} is given "
            f"only the texts. To give it the question too, add {spell('pairs', True)}."
        )
    note = (
        f"{adapter.name} is given each question and its text as a pair. To give it only the texts, "
        f"add {spell('pairs', False)}."
    )
    return True, None if is_for_pairs else note


def task_inputs(study: Study, with_questions: bool) -> dict[str, TaskInput]:
    rationales = dict(study.items["item", "rationale"].iter_rows())
    inputs = {}
    for item, passage in passages(study).items():
        inputs[item] = TaskInput(
            passage.text,
            passage.words,
            passage.question if with_questions else None,
            passage.answer,
            _answer_span(passage, rationales[item] or []),
            passage.label,
            passage.language,
            passage.pair_start,
        )
    return inputs


def _answer_span(passage: Passage, rationale: list[dict[str, int]]) -> Span | None:
    """Find the answer in the text. A paraphrased one, as in OneStop, is at its marked span."""
    if not passage.answer:
        return None
    found = locate_answer(
        passage.text, passage.answer, rationale[0]["start"] if rationale else None
    )
    if found is None and len(rationale) == 1:
        return rationale[0]["start"], rationale[0]["end"]
    return found
