"""Each word's surprisal under a language model, in bits."""

import os

import numpy as np
from icu4py.breakers import SentenceBreaker

from gazelens.analysis.resampling import Indices
from gazelens.errors import GazelensError
from gazelens.files import PathLike
from gazelens.models.language_model import Floats, LanguageModel, TokenizedText, TokenValues
from gazelens.models.plain_models import load_language_model
from gazelens.progress import track
from gazelens.study import Study
from gazelens.study.passages import passages
from gazelens.study.scores import SURPRISAL, ScoreKey, WordScores
from gazelens.study.words import is_unspaced, word_of_tokens

LONGEST_SENTENCE = 96
"""In a longer sentence, a masked model sees only this many tokens around the word."""


def surprisal_scores(study: Study, model: PathLike, device: str | None) -> WordScores:
    """The control `control_surprisal` for every item. A text is read without its question."""
    if not isinstance(model, str | os.PathLike):
        raise GazelensError(
            "The model for surprisal must be given as a Hugging Face id or a folder."
        )
    decoder = load_language_model(os.fspath(model), model, device)
    if decoder.kind != "causal":
        raise GazelensError(
            f"Surprisal needs a decoder that predicts the next token, such as GPT-2. {model} is "
            "not such a model."
        )
    by_item = passages(study)
    # Items that share a text and its words share one computation.
    keys = {item: (passage.text, passage.words.tobytes()) for item, passage in by_item.items()}
    distinct = {keys[item]: passage for item, passage in by_item.items()}
    surprisals = {}
    for key, passage in track(distinct.items(), "Surprisal"):
        text = decoder.tokenize(passage)
        surprisals[key] = causal_surprisal(decoder, text, *decoder.read([text], predict=True))
    return {ScoreKey(item, SURPRISAL): surprisals[key] for item, key in keys.items()}


def causal_surprisal(decoder: LanguageModel, text: TokenizedText, values: TokenValues) -> Floats:
    """The sum over each word's tokens. A token that spans several words is shared among them.

    These tokenizers put a space into the word after it, though it is what ends the word before. So
    the surprisal of a space moves to that word (Pimentel and Meister 2024; Oh and Schuler 2024).
    """
    ends_with_a_word = not is_unspaced(text.passage.strings[-1])
    opens_word = np.append(np.isin(text.ids, decoder.ids_with_space), ends_with_a_word)
    space_before = np.where(opens_word, values.of_space, 0)
    return text.by_word(values.of_token - space_before[:-1] + space_before[1:]).clip(min=0)


def pseudo_surprisal(encoder: LanguageModel, text: TokenizedText) -> Floats:
    """Each token is masked, with the rest of its word (Kauf and Ivanova 2023).

    That takes a pass for each token, so the model sees only the token's sentence.
    """
    word = word_of_tokens(text.passage.words, text.spans)
    word_stops = word.searchsorted(word, side="right")
    rows, places = [], []
    for token, (first, stop) in enumerate(zip(*_contexts(encoder, text), strict=True)):
        row = np.array(text.ids[first:stop])
        row[token - first : word_stops[token] - first] = encoder.tokenizer.mask_token_id
        rows.append(row.tolist())
        places.append(int(token - first))
    return text.by_word(encoder.fill_in(rows, places, text.ids))


def pseudo_surprisal_tokens(encoder: LanguageModel, text: TokenizedText) -> int:
    """How many tokens all those passes hold together."""
    firsts, stops = _contexts(encoder, text)
    return int((stops - firsts).sum())


def _contexts(encoder: LanguageModel, text: TokenizedText) -> tuple[Indices, Indices]:
    """For each token, the first token that the model sees with it, and one past the last."""
    word_starts = text.passage.words[word_of_tokens(text.passage.words, text.spans), 0]
    ends = np.cumsum([len(sentence) for sentence in SentenceBreaker(text.passage.text, "und")])
    sentence = ends.searchsorted(word_starts, side="right")
    starts, stops = sentence.searchsorted(sentence), sentence.searchsorted(sentence, side="right")
    room = min(LONGEST_SENTENCE, encoder.room)
    firsts = np.maximum(starts, np.minimum(np.arange(len(sentence)) - room // 2, stops - room))
    return firsts, np.minimum(stops, firsts + room)
