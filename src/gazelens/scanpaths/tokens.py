"""A text as the classifier takes it: tokens, and the words that they make up."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray
from transformers import PreTrainedTokenizerBase

from gazelens.datasets.texts import Texts, languages_of
from gazelens.errors import GazelensError, count
from gazelens.formats.examples import Example
from gazelens.gaze.by_tracker import of_one_tracker
from gazelens.gaze.sequences import recorded_scanpaths
from gazelens.options import spell
from gazelens.study.languages import UNKNOWN
from gazelens.study.passages import Passage, passages
from gazelens.study.words import Spans, Words, as_array, split_words, word_of_tokens


@dataclass(frozen=True)
class Tokenised:
    inputs: dict[str, list[int]]
    """What the encoder takes."""
    words: Words
    """Those that have a token. For a pair, the second text's follow the first's."""
    word_tokens: NDArray[np.int64]
    """For each word, its first token and how many it has."""
    spans: NDArray[np.int64]
    """The character spans of the last text's words."""
    scanpaths: list[NDArray[np.int64]] = field(default_factory=list)
    """Those that were recorded, or generated ahead. Each holds indices into `words`."""
    language: str = UNKNOWN
    times: NDArray[np.float64] | None = None
    """A reading time for each word, or what takes its place. NaN where none was measured."""

    def __len__(self) -> int:
        return len(self.inputs["input_ids"])


def group_tokens(
    inputs: dict[str, list[int]],
    parts: Sequence[str],
    part_of: Sequence[int | None],
    offsets: Spans,
) -> Tokenised:
    """`part_of` and `offsets` say where in `parts` each token is from, unless it is special."""
    words: list[str] = []
    word_tokens = []
    for number, text in enumerate(parts):
        tokens = np.flatnonzero([part == number for part in part_of])
        spans = as_array(split_words(text))
        word_of_token = word_of_tokens(spans, as_array(offsets)[tokens])
        with_tokens, first, n_tokens = np.unique(
            word_of_token, return_index=True, return_counts=True
        )
        spans = spans[with_tokens]
        words += [text[start:end] for start, end in spans.tolist()]
        word_tokens.append(np.stack([tokens[first], n_tokens], axis=1))
    return Tokenised(inputs, tuple(words), np.concatenate(word_tokens), spans)


def tokenise(
    texts: Texts,
    tokenizer: PreTrainedTokenizerBase,
    limit: int,
    truncate: bool,
    language: str | None = None,
) -> tuple[list[Tokenised], list[str]]:
    """Also returns a note if any text had to be cut to `limit` tokens."""
    languages = languages_of(texts, language)
    return tokenise_examples(texts.examples, languages, tokenizer, limit, truncate)


def tokenise_examples(
    examples: Sequence[Example],
    languages: Sequence[str],
    tokenizer: PreTrainedTokenizerBase,
    limit: int,
    truncate: bool,
) -> tuple[list[Tokenised], list[str]]:
    encode = partial(
        tokenizer.__call__,
        return_offsets_mapping=True,
        return_attention_mask=True,
        split_special_tokens=True,
        verbose=False,
    )
    tokenised, truncated = [], []
    for example, text_language in zip(examples, languages, strict=True):
        encoding = encode(*example.parts)
        n_tokens = len(encoding["input_ids"])
        if n_tokens > limit:
            if not truncate:
                raise GazelensError(
                    f"{example.place}: the text has {n_tokens:,} tokens, but the encoder takes at "
                    f"most {limit}. Shorten the text, or pass {spell('truncate', True)} to use "
                    "only its beginning."
                )
            truncated.append(example.place)
            encoding = encode(*example.parts, truncation=True, max_length=limit)
        offsets = encoding.pop("offset_mapping")
        text = group_tokens(dict(encoding), example.parts, encoding.sequence_ids(), offsets)
        if not text.words:
            raise GazelensError(
                f"{example.place}: the encoder's tokenizer drops every character of this text. "
                "Remove the text, or choose another encoder."
            )
        tokenised.append(replace(text, language=text_language))
    notes = []
    if truncated:
        notes.append(
            f"gazelens cut {count(len(truncated), 'text')} to {limit} tokens (first at "
            f"{truncated[0]})."
        )
    return tokenised, notes


def with_recordings(tokenised: Sequence[Tokenised], texts: Texts) -> list[Tokenised]:
    """Add the scanpaths of a study's readers. Fixations past a truncated end are left out."""
    if texts.study is None:
        return list(tokenised)
    passage_of = passages(texts.study)
    text_of = {
        example.item: replace(text, scanpaths=[])
        for example, text in zip(texts.examples, tokenised, strict=True)
    }
    for recording in recorded_scanpaths(of_one_tracker(texts.study)):
        text, passage = text_of[recording.item], passage_of[recording.item]
        spans = spans_in_passage(text, passage)
        if not len(spans):
            continue
        fixated_spans = passage.words[recording.path.words]
        fixated_spans = fixated_spans[fixated_spans[:, 0] < spans[-1, 1]]
        if len(fixated_spans):
            n_words_before = len(text.words) - len(spans)
            text.scanpaths.append(n_words_before + word_of_tokens(spans, fixated_spans))
    return list(text_of.values())


def check_recordings(tokenised: Sequence[Tokenised], texts: Texts) -> None:
    pairs = zip(texts.examples, tokenised, strict=True)
    unrecorded = [example for example, text in pairs if not text.scanpaths]
    if unrecorded:
        raise GazelensError(
            f"There is no recorded scanpath for {count(len(unrecorded), 'text')} (first at "
            f"{unrecorded[0].place}). Real scanpaths need a study in which every item was read, "
            "such as etsa."
        )


def spans_in_passage(text: Tokenised, passage: Passage) -> NDArray[np.int64]:
    """The character spans, in the passage, of those of the text's words that it shows."""
    if passage.pair_start is None:
        return text.spans
    first_spans = as_array(split_words(passage.text[: passage.pair_start]))
    n_first_words = len(text.words) - len(text.spans)
    return np.concatenate([first_spans[:n_first_words], text.spans + passage.pair_start])
