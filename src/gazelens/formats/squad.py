"""Questions and answers in SQuAD's JSON layout."""

from pathlib import Path
from typing import Any

from gazelens.errors import GazelensError
from gazelens.files import UTF8, read_json
from gazelens.study.words import locate_answer

Rows = list[dict[str, Any]]


def read_squad(
    path: Path, language: str, encoding: str = UTF8, *, all_answers: bool = False
) -> tuple[Rows, Rows]:
    """Rows for the tables `texts` and `items`.

    A paragraph is named by its place in the file, so translations share their `paragraph`.
    An answer that is not in its text leaves the item without a rationale.
    """
    content = read_json(path, encoding)
    texts: Rows = []
    items: Rows = []
    place = "the top level"
    try:
        for article_number, article in enumerate(content["data"]):
            for number, paragraph in enumerate(article["paragraphs"]):
                place = f"article {article_number + 1}, paragraph {number + 1}"
                name = f"{article_number}.{number}"
                text, string = f"{language}/{name}", paragraph["context"]
                texts.append(
                    {"text": text, "string": string, "language": language, "paragraph": name}
                )
                for question in paragraph["qas"]:
                    items.append(_item(question, text, string, language))
                    if all_answers:
                        items[-1]["answers"] = [answer["text"] for answer in question["answers"]]
    except (KeyError, TypeError, AttributeError) as error:
        raise layout_error(f"{path} is not in SQuAD's layout at {place}", error) from error
    return texts, items


def layout_error(what: str, error: Exception) -> GazelensError:
    """For JSON that lacks a key, or has a value of the wrong kind."""
    why = f"the key {error} is missing" if isinstance(error, KeyError) else str(error)
    return GazelensError(f"{what}: {why}.")


def _item(question: dict[str, Any], text: str, string: str, language: str) -> dict[str, Any]:
    answer: dict[str, Any] = next(iter(question["answers"]), {})
    span = locate_answer(string, answer.get("text", ""), answer.get("answer_start"))
    return {
        "item": f"{language}/{question['id']}",
        "text": text,
        "question": question["question"].strip(),
        "answer": answer.get("text"),
        "rationale": [{"start": span[0], "end": span[1]}] if span else [],
        "source_id": str(question["id"]),
    }
