"""ETSA: seven readers judge the sentiment of English sentences."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from gazelens.datasets.corpus import Corpus, read_columns, study_of_fixations
from gazelens.datasets.download import fetch_file
from gazelens.study import Study
from gazelens.study.words import split_words

COMMIT = "e5ef0025c1c6c4780a3388b2e6941f0de55c8508"
URL = (
    "https://raw.githubusercontent.com/aeye-lab/EMNLP-SyntheticScanpaths-NLU-PretrainedLM/" + COMMIT
)
CITATION = (
    "Mishra, Kanojia and Bhattacharyya (2016). Predicting readers' sarcasm understandability by "
    "modeling gaze behavior."
)
FOLDER = "data/Eye-Tracking-Sentiment-AnalysisII"
SHA256 = {
    "Fixation_sequence.csv": "890dfaad2c00dc1075822c9b336a055e3a688aabd9d94fea78b20a4b90190b57",
    "text_and_annorations.csv": "dffb7d0b72db424dfa7228b1352be17414582fd48405528c3cbe8d84661b2316",
}
_POLARITY = {"-1": "negative", "1": "positive"}
# The differences between a word's number on the screen and in the text that are considered.
_SHIFTS = np.arange(-12, 25)
# What it costs to change that difference by one word. A matching label gains 1.
_COST_OF_CHANGE = 0.2


def load(_languages: Sequence[str]) -> Study:
    fixation_file, sentence_file = (
        fetch_file(f"etsa/{FOLDER}/{file}", f"{URL}/{FOLDER}/{file}", checksum)
        for file, checksum in SHA256.items()
    )
    table = read_columns(sentence_file, None)
    texts = table.select(
        text="Text_ID",
        # The file escapes quotes with backslashes, which the readers did not see.
        string=pl.col("Text").str.replace_all("\\", "", literal=True).str.strip_chars(),
        language=pl.lit("en"),
        label=pl.col("Default_Polarity").replace(_POLARITY),
        aspect="Aspect",
    )
    fixations = read_columns(
        fixation_file, ["Participant_ID", "Text_ID", "Word_ID", "Word", "Fixation_Duration"]
    ).select(
        reader="Participant_ID",
        item="Text_ID",
        number=pl.col("Word_ID").cast(pl.Int64),
        shown=pl.col("Word").fill_null(""),
        duration="Fixation_Duration",
    )
    prompts = texts.select(item="text", prompt=pl.col("aspect").str.count_matches(r"\S+"))
    fixations = fixations.join(prompts, on="item", maintain_order="left")
    on_sentence = fixations.filter(pl.col("number") > pl.col("prompt"))
    fixations = fixations.join(
        _words_of_labels(texts, on_sentence),
        on=["item", "number", "shown"],
        how="left",
        maintain_order="left",
    )

    placed = fixations["word"].count()
    off_text = (fixations["number"] == 0).sum()
    on_prompt = fixations.height - on_sentence.height - off_text
    note = (
        f"{placed:,} of ETSA's {on_sentence.height:,} fixations on a sentence "
        f"({placed / on_sentence.height:.1%}) could be matched to a word of the text. No word is "
        f"assigned to the other {on_sentence.height - placed:,}, to the {on_prompt:,} on the "
        f"prompt, or to the {off_text:,} off the text."
    )
    answers = table.unpivot(
        fixations["reader"].unique().sort().to_list(), index=["Text_ID", "Default_Polarity"]
    ).select(
        reader="variable",
        item="Text_ID",
        task=pl.lit("classification"),
        answer=pl.col("value").replace(_POLARITY),
        correct=pl.col("value") == pl.col("Default_Polarity"),
    )
    return study_of_fixations(
        "ETSA",
        texts,
        fixations,
        answers,
        licence="Its authors ask for a citation.",
        citation=CITATION,
        notes=[note],
    )


def _words_of_labels(texts: pl.DataFrame, fixations: pl.DataFrame) -> pl.DataFrame:
    """The `word` of each `item`, screen `number` and label `shown`, where one matches."""
    strings = dict(texts.select("text", "string").iter_rows())
    labelled = fixations.select("item", "number", "shown").unique().sort("item", "number", "shown")
    rows: list[tuple[str, int, str, int | None]] = []
    for item, numbers, labels in labelled.group_by("item").agg("number", "shown").iter_rows():
        words = [
            _alphanumeric(strings[item][start:end]) for start, end in split_words(strings[item])
        ]
        matches = match_labels(numbers, [_alphanumeric(label) for label in labels], words)
        rows += zip([item] * len(matches), numbers, labels, matches, strict=True)
    return pl.DataFrame(rows, dict(labelled.schema) | {"word": pl.Int64}, orient="row")


def match_labels(numbers: list[int], labels: list[str], words: list[str]) -> list[int | None]:
    """For labels in the order of their numbers on the screen, the equal word of each.

    The screen split some words that the text does not, so a number's shift from its word changes
    along a text. This takes the shifts with the most matches and then the fewest changes.

    >>> match_labels([2, 3, 5, 6], ["the", "x", "the", "end"], ["the", "cat", "the", "end"])
    [0, None, 2, 3]
    """
    # These have a row for each label and a column for each shift.
    candidates = np.array(numbers)[:, None] - _SHIFTS
    is_in_text = (candidates >= 0) & (candidates < len(words))
    candidate_words = np.array(words)[candidates.clip(0, len(words) - 1)]
    is_match = is_in_text & (candidate_words == np.array(labels)[:, None])

    # The Viterbi algorithm, with the shifts as its states.
    transition_cost = _COST_OF_CHANGE * np.abs(_SHIFTS[:, None] - _SHIFTS)
    cost = np.zeros(len(_SHIFTS))
    backpointers = []
    for gain in is_match:
        path_cost = cost + transition_cost
        backpointers.append(path_cost.argmin(axis=1))
        cost = path_cost.min(axis=1) - gain
    shift = cost.argmin()
    matches = []
    for row in reversed(range(len(numbers))):
        matches.append(int(candidates[row, shift]) if is_match[row, shift] else None)
        shift = backpointers[row][shift]
    return matches[::-1]


def _alphanumeric(word: str) -> str:
    return re.sub(r"[^a-z0-9]", "", word.lower())


CORPUS = Corpus(load, "Lab scanpaths on English sentences with sentiment labels")
