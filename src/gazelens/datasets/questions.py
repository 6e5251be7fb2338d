"""Questions with their answers, for training."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gazelens.datasets.items import ItemSource, names_a_study, open_items
from gazelens.errors import GazelensError
from gazelens.files import suffix_of
from gazelens.formats.squad import read_squad
from gazelens.formats.workbooks import WORKBOOK_SUFFIXES
from gazelens.formats.writing import SUFFIXES
from gazelens.limits import check_file
from gazelens.study import Study
from gazelens.study.alignment import fold
from gazelens.study.languages import language_code


@dataclass(frozen=True)
class Question:
    id: str
    question: str
    context: str
    language: str
    answers: tuple[str, ...]
    span: tuple[int, int] | None
    """Of the first answer. None if there is no answer, or it is not in the context."""


def read_questions(source: ItemSource, language: str | None) -> list[Question]:
    """Texts that name no language are taken as English. Only SQuAD's JSON has several answers."""
    is_study = names_a_study(source)
    is_file = not is_study and isinstance(source, str | os.PathLike)
    if is_file and suffix_of(Path(source)) not in (*SUFFIXES, *WORKBOOK_SUFFIXES):
        name = os.fspath(source)
        check_file(Path(source))
        texts, items = read_squad(Path(source), language_code(language or "en"), all_answers=True)
    else:
        study = open_items(
            source, language if is_study else language or "en", {}, can_name_columns=False
        )
        name, texts, items = study.name, study.texts.to_dicts(), study.items.to_dicts()
    text_of = {text["text"]: text for text in texts}
    questions = [
        _question(item, text_of[item["text"]]) for item in items if item["question"] is not None
    ]
    if not any(question.span for question in questions):
        raise GazelensError(f"{name} has no question whose answer is in its text.")
    return questions


def _question(item: dict[str, Any], text: dict[str, Any]) -> Question:
    answers = item.get("answers")
    if not answers:
        answers = [item["answer"]] if item["answer"] else []
    spans = item["rationale"]
    return Question(
        id=item["source_id"] or item["item"],
        question=item["question"],
        context=text["string"],
        language=text["language"],
        answers=tuple(answers),
        span=(spans[0]["start"], spans[0]["end"]) if spans else None,
    )


def contexts_used_by(study: Study, questions: list[Question]) -> set[str]:
    """The contexts that a study shows, whatever their spacing, or asks a question of.

    A translation counts too, unless the study has texts of its own in that language.
    """
    study_texts = set(map(fold, study.texts["string"]))
    contexts = {question.context for question in questions}
    used = {context for context in contexts if fold(context) in study_texts}

    study_languages = study.languages
    items = study.items.join(study.texts, on="text").drop_nulls("source_id")
    asked = set(items["source_id", "language"].rows())
    asked_ids = {source_id for source_id, _ in asked}
    for question in questions:
        is_translation = question.language not in study_languages and question.id in asked_ids
        if (question.id, question.language) in asked or is_translation:
            used.add(question.context)
    return used
