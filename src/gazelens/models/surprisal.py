"""Each word's surprisal under a language model, in bits."""

import math
import os

import numpy as np
import torch
from numpy.typing import NDArray

from gazelens.errors import GazelensError
from gazelens.files import PathLike
from gazelens.models import heads, loading, placement
from gazelens.models.windows import encode
from gazelens.progress import track
from gazelens.study import Study
from gazelens.study.passages import passages
from gazelens.study.scores import SURPRISAL, ScoreKey, WordScores
from gazelens.study.words import Spans, sum_pool_to_words

LONGEST_CONTEXT = 1024
STRAIGHT_QUOTES = str.maketrans("“”‘’", "\"\"''")
"""GPT-2 hardly saw curly quotes, and gives each some 25 bits. They surprise no reader."""
_SPACE_MARKS = ("Ġ", "▁", " ")


def surprisal_scores(study: Study, model: PathLike, device: str | None) -> WordScores:
    """The control `control_surprisal` for every item. A text is read without its question."""
    language_model = LanguageModel(model, device)
    by_item = passages(study)
    # Items that share a text and its words share one computation.
    keys = {item: (passage.text, passage.words.tobytes()) for item, passage in by_item.items()}
    distinct = {keys[item]: passage for item, passage in by_item.items()}
    surprisals = {
        key: language_model.surprisal(passage.text, passage.words)
        for key, passage in track(distinct.items(), "Surprisal")
    }
    return {ScoreKey(item, SURPRISAL): surprisals[key] for item, key in keys.items()}


class LanguageModel:
    """A causal language model, from a Hugging Face id or a folder."""

    def __init__(self, model: PathLike, device: str | None = None) -> None:
        if not isinstance(model, str | os.PathLike):
            raise GazelensError("Name the model for surprisal by its Hugging Face id or folder.")
        name = os.fspath(model)
        self._model = heads.load_trained(name)
        placement.moved(self._model, loading.choose_device(device)).eval()
        if (
            heads.head_of(self._model, name) != "generation"
            or self._model.config.is_encoder_decoder
        ):
            raise GazelensError(f"Surprisal needs a decoder such as GPT-2, and {name} is none.")
        self._tokenizer = tokenizer = loading.load_tokenizer(name)
        loading.check_tokenizer(tokenizer, self._model, name)
        self._limit = min(loading.token_limit(self._model, tokenizer), LONGEST_CONTEXT)
        starts = [n for n in (tokenizer.bos_token_id, tokenizer.eos_token_id) if n is not None]
        if not starts:
            raise GazelensError(f"Surprisal needs a token that starts a text, and {name} has none.")
        self._start_id = starts[0]
        vocabulary = tokenizer.get_vocab()
        self._ids_with_space = sorted(
            index for token, index in vocabulary.items() if token.startswith(_SPACE_MARKS)
        )

    def surprisal(self, text: str, words: Spans) -> NDArray[np.float64]:
        """The sum over each word's tokens. A token that spans several words is shared among them.

        These tokenizers put a space into the word after it, though it is what ends the word
        before. So the surprisal of a space moves to that word (Pimentel and Meister 2024; Oh and
        Schuler 2024).
        """
        text = text.translate(STRAIGHT_QUOTES)
        encoded, spans = encode(self._tokenizer, text, add_special_tokens=False)
        ids = encoded["input_ids"]
        of_token, of_space = self._surprisals(ids)
        opens_word = np.append(np.isin(ids, self._ids_with_space), True)
        space_before = np.where(opens_word, of_space, 0)
        bits = of_token - space_before[:-1] + space_before[1:]
        return sum_pool_to_words(words, spans, bits, untouched=0).clip(min=0)

    @torch.no_grad()
    def _surprisals(self, ids: list[int]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """In bits: of each token; and of any token that opens with a space, there and at the end.

        Past the model's window, a token sees at least half a window before it.
        """
        room = self._limit - 1
        device = self._model.device
        of_token, of_space = np.zeros(len(ids) + 1), np.zeros(len(ids) + 1)
        done = 0
        while done <= len(ids):
            first = max(0, done - room // 2)
            window = ids[first : first + room]
            inputs = torch.tensor([[self._start_id, *window]], device=device)
            log_probs = self._model(input_ids=inputs).logits[0, done - first :].log_softmax(dim=-1)
            following = torch.tensor([*ids, 0][done : done + len(log_probs)], device=device)
            positions = slice(done, done + len(log_probs))
            of_token[positions] = log_probs.gather(1, following[:, None])[:, 0].cpu().numpy()
            of_space[positions] = log_probs[:, self._ids_with_space].logsumexp(dim=-1).cpu().numpy()
            done += len(log_probs)
        return -of_token[:-1] / math.log(2), -of_space / math.log(2)
