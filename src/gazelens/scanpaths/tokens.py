"""A text as the classifier takes it: tokens, and the words that they make up."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gazelens.datasets.texts import Texts, languages_of
from gazelens.errors import GazelensError
from gazelens.gaze.sequences import recordings
from gazelens.study.languages import UNKNOWN
from gazelens.study.passages import passages
from gazelens.study.words import Spans, Words, as_array, split_words, word_of_tokens


@dataclass(frozen=True)
class Tokenised:
    inputs: dict[str, list[int]]
    words: Words
    """Those that have a token. For a pair, the second text's follow the first's."""
    tokens: NDArray[np.int64]
    """For each word, its first token and how many it has."""
    spans: NDArray[np.int64]
    """The character spans of the last text's words."""
    recorded: list[NDArray[np.int64]] = field(default_factory=list)
    language: str = UNKNOWN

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
    tokens = []
    for number, text in enumerate(parts):
        own = np.flatnonzero([part == number for part in part_of])
        spans = as_array(split_words(text))
        owners = word_of_tokens(spans, as_array(offsets)[own])
        touched, first, counts = np.unique(owners, return_index=True, return_counts=True)
        spans = spans[touched]
        words += [text[start:end] for start, end in spans.tolist()]
        tokens.append(np.stack([own[first], counts], axis=1))
    return Tokenised(inputs, tuple(words), np.concatenate(tokens), spans)


def tokenise(
    texts: Texts, tokenizer: Any, limit: int, truncate: bool, language: str | None = None
) -> tuple[list[Tokenised], list[str]]:
    """Also returns a note if any text had to be cut to `limit` tokens."""
    options = {"return_offsets_mapping": True, "return_attention_mask": True, "verbose": False}
    options["split_special_tokens"] = True
    found, cut = [], []
    for example, code in zip(texts.examples, languages_of(texts, language), strict=True):
        encoded = tokenizer(*example.parts, **options)
        if (length := len(encoded["input_ids"])) > limit:
            if not truncate:
                raise GazelensError(
                    f"{example.place}: the text has {length:,} tokens, and the encoder takes at "
                    f"most {limit}. Shorten it, or pass --truncate to read only its beginning."
                )
            cut.append(example.place)
            encoded = tokenizer(*example.parts, truncation=True, max_length=limit, **options)
        offsets = encoded.pop("offset_mapping")
        text = group_tokens(dict(encoded), example.parts, encoded.sequence_ids(), offsets)
        found.append(replace(text, language=code))
        if not found[-1].words:
            raise GazelensError(f"{example.place}: the encoder knows no character of the text.")
    notes = [f"Texts cut to {limit} tokens: {len(cut):,}, the first at {cut[0]}."] if cut else []
    return found, notes


def with_recordings(tokenised: Sequence[Tokenised], texts: Texts) -> list[Tokenised]:
    """Add the scanpaths of a study's readers. Fixations past a cut end are left out."""
    if texts.study is None:
        return list(tokenised)
    shown = passages(texts.study)
    found = {
        example.item: replace(text, recorded=[])
        for example, text in zip(texts.examples, tokenised, strict=True)
    }
    for recording in recordings(texts.study):
        text = found[recording.item]
        passage = shown[recording.item]
        fixated = passage.words[recording.path.words]
        spans = text.spans
        if passage.pair_start is not None:
            first = as_array(split_words(passage.text[: passage.pair_start]))
            spans = np.concatenate(
                [first[: len(text.words) - len(spans)], spans + passage.pair_start]
            )
        if len(spans) and len(fixated := fixated[fixated[:, 0] < spans[-1, 1]]):
            before = len(text.words) - len(spans)
            text.recorded.append(before + word_of_tokens(spans, fixated))
    return list(found.values())
