"""The text that the labels of boxes, or of a table of words, spell."""

import itertools
import re
import statistics
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from gazelens.study.boxes import WordBox, are_letters
from gazelens.study.words import Span, is_unspaced, split_words

_PLACEHOLDER = re.compile(r"(ia|aoi|roi|area|region|word|w|r|\w*interest_?area)?[_ -]?\d*", re.I)
_GARBLED = re.compile("\ufffd|[ÃÂ][\x80-\xbf]|â€")
_SPACES = ("_", "space", "<space>", "\\s")
_GAP_OF_A_SPACE = 0.4
_LONGEST_WORD = 40


def cleaned_labels(boxes: list[WordBox]) -> list[WordBox]:
    """Names such as `IA_3` are no words, and among letters an underscore stands for a space."""
    labels = [box.label for box in boxes]
    if len(labels) > 1 and all(map(_PLACEHOLDER.fullmatch, labels)) and not are_letters(labels):
        return [box._replace(label="") for box in boxes]
    if are_letters([label for label in labels if label.lower() not in _SPACES]):
        return [box._replace(label="") if box.label.lower() in _SPACES else box for box in boxes]
    return boxes


def spelt(boxes: Sequence[WordBox]) -> str:
    """Letters part at a box without one, a new line, a gap, or another word's number."""
    labels = [box.label for box in boxes]
    if not are_letters(labels):
        return " ".join(" ".join(labels).split())
    width = statistics.median(box.width for box in boxes)
    ends = [_ends_word(*pair, width) for pair in itertools.pairwise(boxes)] + [False]
    letters = ((label or " ") + " " * end for label, end in zip(labels, ends, strict=True))
    return " ".join("".join(letters).split())


def _ends_word(box: WordBox, following: WordBox, width: float) -> bool:
    gap = max(following.x - box.x - box.width, box.x - following.x - following.width)
    new_line = abs(following.y - box.y) > box.height / 2
    return new_line or gap > _GAP_OF_A_SPACE * width or following.word != box.word


def lacks_spaces(boxes: Sequence[WordBox]) -> bool:
    """Whether these are letters, and nothing says where their words end."""
    text = spelt(boxes)
    if not are_letters([box.label for box in boxes]) or is_unspaced(text):
        return False
    lines = 1 + sum(abs(b.y - a.y) > a.height / 2 for a, b in itertools.pairwise(boxes))
    words = text.split()
    return (len(words) <= lines and boxes[0].word is None) or len(
        max(words, key=len, default="")
    ) > _LONGEST_WORD


def is_garbled(text: str) -> bool:
    """As when UTF-8 was read in another encoding."""
    return bool(_GARBLED.search(text))


def text_of_words(labels: Iterable[str]) -> tuple[str, list[Span]]:
    """A text in which each label is one word, even if it has a space or its script has none."""
    text, words = "", []
    for label in filter(split_words, labels):
        text += " " * bool(text and not is_unspaced(text[-1] + label[0]))
        words.append((len(text), len(text) + len(label)))
        text += label
    return text, words


def usual_spellings(texts: Iterable[str]) -> dict[str, str]:
    """A line break may cut a word for one reader and not for another. The commonest text wins."""
    alike: dict[str, Counter[str]] = defaultdict(Counter)
    for text in texts:
        alike["".join(text.split())][text] += 1
    return {
        text: max(own, key=lambda spelling: (own[spelling], -len(spelling)))
        for own in alike.values()
        for text in own
    }
