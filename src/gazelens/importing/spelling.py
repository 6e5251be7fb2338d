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
# As a share of a letter's width.
_GAP_OF_A_SPACE = 0.4
# In letters.
_LONGEST_WORD = 40


def cleaned_labels(boxes: list[WordBox]) -> list[WordBox]:
    """Names such as `IA_3` are no words, and among letters an underscore stands for a space."""
    labels = [box.label for box in boxes]
    if len(labels) > 1 and all(map(_PLACEHOLDER.fullmatch, labels)) and not are_letters(labels):
        return [box._replace(label="") for box in boxes]
    if are_letters([label for label in labels if label.lower() not in _SPACES]):
        return [box._replace(label="") if box.label.lower() in _SPACES else box for box in boxes]
    return boxes


def text_of_boxes(boxes: Sequence[WordBox]) -> str:
    """The text that the boxes' labels spell.

    If they are letters, a word ends at an empty box, a new line, a gap, or another word's number.
    """
    labels = [box.label for box in boxes]
    if not are_letters(labels):
        return " ".join(" ".join(labels).split())
    letter_width = statistics.median(box.width for box in boxes)
    characters = []
    for box, following in itertools.zip_longest(boxes, boxes[1:]):
        characters.append(box.label or " ")
        if following is not None and _ends_word(box, following, letter_width):
            characters.append(" ")
    return " ".join("".join(characters).split())


def _ends_word(box: WordBox, following: WordBox, letter_width: float) -> bool:
    gap = max(following.x - box.x - box.width, box.x - following.x - following.width)
    is_apart = gap > _GAP_OF_A_SPACE * letter_width
    return is_apart or _ends_line(box, following) or following.word != box.word


def _ends_line(box: WordBox, following: WordBox) -> bool:
    return abs(following.y - box.y) > box.height / 2


def lacks_spaces(boxes: Sequence[WordBox]) -> bool:
    """Whether these are letters, and nothing says where their words end."""
    text = text_of_boxes(boxes)
    if not are_letters([box.label for box in boxes]) or is_unspaced(text):
        return False
    lines = 1 + sum(_ends_line(box, following) for box, following in itertools.pairwise(boxes))
    words = text.split()
    breaks_only_at_lines = len(words) <= lines and boxes[0].word is None
    return breaks_only_at_lines or any(len(word) > _LONGEST_WORD for word in words)


def is_garbled(text: str) -> bool:
    """As when UTF-8 was read in another encoding."""
    return bool(_GARBLED.search(text))


def text_of_words(labels: Iterable[str]) -> tuple[str, list[Span]]:
    """A text in which each label is one word, even if it has a space or its script has none."""
    text, words = "", []
    for label in filter(split_words, labels):
        if text and not is_unspaced(text[-1] + label[0]):
            text += " "
        words.append((len(text), len(text) + len(label)))
        text += label
    return text, words


def usual_spellings(texts: Iterable[str]) -> dict[str, str]:
    """For each text, the commonest of those that differ from it only in spaces.

    A line break may cut a word for one reader and not for another. In a tie, the shortest wins.
    """
    variants: dict[str, Counter[str]] = defaultdict(Counter)
    for text in texts:
        variants["".join(text.split())][text] += 1
    spellings = {}
    for counts in variants.values():
        usual = max(counts, key=lambda text: (counts[text], -len(text)))
        spellings.update(dict.fromkeys(counts, usual))
    return spellings
