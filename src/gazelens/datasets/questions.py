"""Questions with their answers, for training."""

from dataclasses import dataclass
from pathlib import Path

from gazelens.datasets import in_languages, is_study, load
from gazelens.errors import GazelensError
from gazelens.files import PathLike
from gazelens.formats.squad import read_squad
from gazelens.formats.tables import check_file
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


def read_questions(source: Study | PathLike, language: str | None) -> list[Question]:
    """From a study, a dataset's name or SQuAD's JSON, whose language is English unless given."""
    if isinstance(source, Study) or is_study(source):
        study = (
            in_languages(source, language)
            if isinstance(source, Study)
            else load(source, language=language)
        )
        texts, items = study.texts.to_dicts(), study.items.to_dicts()
    else:
        check_file(Path(source))
        texts, items = read_squad(Path(source), language_code(language or "en"), all_answers=True)
    text_of = {text["text"]: text for text in texts}
    questions = [
        Question(
            item["source_id"] or item["item"],
            item["question"],
            text_of[item["text"]]["string"],
            text_of[item["text"]]["language"],
            tuple(item.get("answers") or filter(None, [item["answer"]])),
            next(((span["start"], span["end"]) for span in item["rationale"] or []), None),
        )
        for item in items
        if item["question"] is not None
    ]
    if not any(question.span for question in questions):
        raise GazelensError(f"{source} has no question whose answer is in its text.")
    return questions


def used_by(study: Study, questions: list[Question]) -> set[str]:
    """The contexts that a study shows, whatever their spacing, or asks a question of.

    A translation counts too, unless the study has texts of its own in that language.
    """
    shown, own = set(map(fold, study.texts["string"])), study.languages
    asked = study.items.join(study.texts, on="text").drop_nulls("source_id")
    ids = set(asked["source_id", "language"].rows())
    anywhere = {source_id for source_id, _ in ids}
    contexts = {c for c in {question.context for question in questions} if fold(c) in shown}
    return contexts | {
        q.context
        for q in questions
        if (q.id, q.language) in ids or (q.language not in own and q.id in anywhere)
    }
