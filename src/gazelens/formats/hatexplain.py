"""HateXplain's posts (Mathew et al. 2021): tokens, and each annotator's label and marks."""

import itertools
from collections import Counter
from pathlib import Path
from typing import Any

from gazelens.formats.annotations import MARKS
from gazelens.formats.receipt import FileReceipt
from gazelens.formats.squad import Rows, layout_error
from gazelens.formats.values import parse_bool, plain_name
from gazelens.study.marks import marked_by_half, marked_spans

_TOKENS = "post_tokens"
# Hugging Face's copy numbers the labels.
_LABELS = {"0": "hatespeech", "1": "normal", "2": "offensive"}


def posts_of(records: dict[int, Any]) -> dict[str, Any]:
    """The posts by id, from one JSON object or from one record each. Empty for other layouts."""
    first = next(iter(records.values()), None)
    if not isinstance(first, dict):
        return {}
    if _TOKENS in first:
        return {_post_id(post, number): post for number, post in records.items()}
    inner = next(iter(first.values()), None)
    return first if isinstance(inner, dict) and _TOKENS in inner else {}


def _post_id(post: Any, number: int) -> str:
    if not isinstance(post, dict):
        return str(number)
    return str(post.get("post_id") or post.get("id") or number)


def read_posts(
    path: Path, posts: dict[str, Any], language: str, receipt: FileReceipt
) -> tuple[Rows, Rows]:
    """Rows for `texts` and `items`. The file does not say who made which list of marks."""
    receipt.guess(
        "a post's label is the one that most annotators chose, and its rationale is the words that "
        "at least half of its lists of marks include"
    )
    texts, items = [], []
    for name, post in posts.items():
        try:
            tokens = post[_TOKENS]
            texts.append({"text": name, "string": " ".join(tokens), "language": language})
            markings = _markings(tokens, post.get("rationales") or [], receipt)
            label = _label(post.get("annotators") or [], receipt)
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            what = f"{path}, post '{name}' is not in HateXplain's layout"
            raise layout_error(what, error) from error
        rationale = _spans(marked_by_half(markings, or_most=False), tokens)
        items.append({"item": name, "text": name, "label": label, "rationale": rationale})
        items[-1][MARKS] = [{"rationale": _spans(marked, tokens)} for marked in markings]
    return texts, items


def _label(annotators: Any, receipt: FileReceipt) -> str | None:
    labels = (
        annotators["label"]
        if isinstance(annotators, dict)
        else [annotator["label"] for annotator in annotators]
    )
    for label, votes in Counter(map(plain_name, labels)).most_common(1):
        if 2 * votes > len(labels):
            return _LABELS.get(label, label)
    receipt.found["posts that have no label because no label had a majority"] += 1
    return None


def _markings(tokens: list[str], lists: list[list[int]], receipt: FileReceipt) -> list[set[int]]:
    """The tokens that each annotator marked."""
    votes = [list(map(parse_bool, marks)) for marks in lists if len(marks) == len(tokens)]
    if any(None in marks for marks in votes):
        raise ValueError("a mark is neither 0 nor 1")
    receipt.drop(
        len(lists) - len(votes),
        "lists of marks that do not have one mark for each token of their post",
    )
    return [{token for token, mark in enumerate(marks) if mark} for marks in votes]


def _spans(marked: set[int], tokens: list[str]) -> Rows:
    starts = itertools.accumulate((len(token) + 1 for token in tokens), initial=0)
    words = [(start, following - 1) for start, following in itertools.pairwise(starts)]
    return [span for span in marked_spans(marked, words) if span["start"] < span["end"]]
