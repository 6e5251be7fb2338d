"""Each word's surprisal under a language model, in bits."""

import math
import os
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from gazelens.errors import GazelensError
from gazelens.models import heads, loading
from gazelens.progress import track
from gazelens.study import Study
from gazelens.study.passages import passages
from gazelens.study.scores import SURPRISAL, ScoreKey, WordScores
from gazelens.study.words import Spans, token_words

LONGEST_CONTEXT = 1024
STRAIGHT_QUOTES = str.maketrans("“”‘’", "\"\"''")
"""GPT-2 hardly saw curly quotes, and gives each some 25 bits. They surprise no reader."""
_SPACE_MARKS = ("Ġ", "▁", " ")


def surprisal_scores(study: Study, model: Any, device: str | None) -> WordScores:
    """The control `control_surprisal` for every item. A text is read without its question."""
    reader, shown = LanguageModel(model, device), passages(study)
    texts = {(passage.text, passage.words.tobytes()): passage for passage in shown.values()}
    found = {
        key: reader.surprisal(passage.text, passage.words)
        for key, passage in track(texts.items(), "Surprisal")
    }
    return {
        ScoreKey(item, SURPRISAL): found[p.text, p.words.tobytes()] for item, p in shown.items()
    }


class LanguageModel:
    def __init__(self, model: Any, device: str | None = None) -> None:
        """`model` is a Hugging Face id or a folder."""
        if not isinstance(model, str | os.PathLike):
            raise GazelensError("Name the model for surprisal by its Hugging Face id or folder.")
        name = os.fspath(model)
        self._model = heads.load_trained(name).to(loading.choose_device(device)).eval()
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
        self._start = starts[0]
        vocabulary = tokenizer.get_vocab()
        self._boundaries = sorted(n for t, n in vocabulary.items() if t.startswith(_SPACE_MARKS))

    def surprisal(self, text: str, words: Spans) -> NDArray[np.float64]:
        """The sum over each word's tokens. A token that spans several words is shared among them.

        These tokenizers put a space into the word after it, though it is what ends the word
        before. So the surprisal of a space moves to that word (Pimentel and Meister 2024; Oh and
        Schuler 2024).
        """
        encoded = self._tokenizer(
            text.translate(STRAIGHT_QUOTES),
            add_special_tokens=False,
            split_special_tokens=True,
            return_offsets_mapping=True,
            verbose=False,
        )
        ids = encoded["input_ids"]
        of_token, of_space = self._surprisals(ids)
        spaced = np.append(np.isin(ids, self._boundaries), True)
        bits = of_token - (spaced * of_space)[:-1] + (spaced * of_space)[1:]
        touches = token_words(words, encoded["offset_mapping"])
        return np.asarray(bits / touches.sum(axis=1) @ touches).clip(min=0)

    @torch.no_grad()
    def _surprisals(self, ids: list[int]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """In bits: of each token; and of any token that opens with a space, there and at the end.

        Past the model's window, a token sees at least half a window before it.
        """
        room, device = self._limit - 1, self._model.device
        of_token, of_space = np.zeros(len(ids) + 1), np.zeros(len(ids) + 1)
        done = 0
        while done <= len(ids):
            first = max(0, done - room // 2)
            window = ids[first : first + room]
            inputs = torch.tensor([[self._start, *window]], device=device)
            logs = self._model(input_ids=inputs).logits[0, done - first :].log_softmax(dim=-1)
            following = torch.tensor([*ids, 0][done : done + len(logs)], device=device)
            places = slice(done, done + len(logs))
            of_token[places] = logs.gather(1, following[:, None])[:, 0].cpu().numpy()
            of_space[places] = logs[:, self._boundaries].logsumexp(dim=-1).cpu().numpy()
            done += len(logs)
        return -of_token[:-1] / math.log(2), -of_space / math.log(2)
