"""A language model without a task, and what it computes as it reads a text."""

import math
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from gazelens.errors import GazelensError
from gazelens.models import heads, loading, placement
from gazelens.models.architectures import ignores_padding, text_config
from gazelens.models.attention import use_eager_attention, watch_attention
from gazelens.models.batching import CPU_BATCH, GPU_BATCH, batches_by_length, padded
from gazelens.models.running import failures_of, without_dropout
from gazelens.models.windows import encode
from gazelens.study.passages import Passage
from gazelens.study.words import sum_pool_to_words

Floats = NDArray[np.float64]

LONGEST_CONTEXT = 1024
STRAIGHT_QUOTES = str.maketrans("“”‘’", "\"\"''")
"""GPT-2 rarely saw curly quotes and gives each about 25 bits, although they surprise no reader."""
_SPACE_MARKS = ("Ġ", "▁", " ")
_TRIAL_TEXT = "one two three four five six"


class Head(NamedTuple):
    """An attention head, or with `head=None` the mean over a layer's heads. Both count from 1."""

    layer: int
    head: int | None


@dataclass(frozen=True)
class TokenizedText:
    """A text's tokens, without special ones."""

    passage: Passage
    ids: list[int]
    spans: NDArray[np.int64]

    def by_word(self, values: Floats) -> Floats:
        """Sums over each word's tokens, which run along the last axis."""
        return sum_pool_to_words(self.passage.words, self.spans, values, untouched=0)


@dataclass
class TokenValues:
    """What one pass over a text gives."""

    attention: Floats
    """(head, token): the attention that the token receives."""
    of_token: Floats
    """A decoder's surprisal of each token, in bits."""
    of_space: Floats
    """Its surprisal of any token that opens with a space, at each token and at the text's end."""


class LanguageModel:
    """An encoder or a decoder. Of an encoder-decoder, it is the encoder.

    Attributes:
        heads: For each layer that has attention weights, its mean and then each of its heads.
        kind: `causal` or `masked` if the model predicts tokens, and otherwise None.
    """

    def __init__(self, name: str, model: Any, tokenizer: Any) -> None:
        loading.check_tokenizer(tokenizer, model, name)
        self.name, self.model, self.tokenizer = name, model, tokenizer
        self.device = placement.input_device(model)
        self.is_decoder = heads.is_decoder(model.config)
        self._stack = model.get_encoder() if model.config.is_encoder_decoder else model.base_model
        self._before, self._after = self._special_tokens()
        limit = min(loading.token_limit(model, tokenizer), LONGEST_CONTEXT)
        self.room = limit - len(self._before) - len(self._after)
        self.vocabulary_size = loading.vocabulary_size(model)
        self.ids_with_space = self._ids_with_space() if self.is_decoder else []
        with self._prepared():
            trial = encode(tokenizer, _TRIAL_TEXT, add_special_tokens=False)[0]["input_ids"]
            self.heads = self._find_heads(trial[: self.room])
            self.kind = self._find_kind(trial[: self.room])

    def _special_tokens(self) -> tuple[list[int], list[int]]:
        """The special tokens before and after a text. A decoder needs one before the first word."""
        tokenizer = self.tokenizer
        if self.is_decoder:
            config = text_config(self.model.config)
            starts = (
                tokenizer.bos_token_id,
                getattr(config, "bos_token_id", None),
                tokenizer.eos_token_id,
            )
            special: list[Any] = [
                token for token in starts if token in tokenizer.added_tokens_decoder
            ]
            if not special:
                raise GazelensError(
                    f"The tokenizer of {self.name} has no special token that starts or ends a "
                    "text. gazelens needs one from which to predict the first word."
                )
            return special[:1], []
        encoded, _ = encode(tokenizer, _TRIAL_TEXT)
        inside = [n for n, part in enumerate(encoded.sequence_ids()) if part is not None]
        return encoded["input_ids"][: inside[0]], encoded["input_ids"][inside[-1] + 1 :]

    def _ids_with_space(self) -> list[int]:
        """A tokenizer may have a few tokens that the model lacks."""
        size, vocabulary = self.vocabulary_size, self.tokenizer.get_vocab().items()
        return sorted(n for token, n in vocabulary if token.startswith(_SPACE_MARKS) and n < size)

    def _find_heads(self, ids: list[int]) -> list[Head]:
        inputs = self._inputs([ids])
        size = inputs["input_ids"].shape[1]
        layers: list[tuple[int | None, int]] = []

        def record(module: nn.Module, _: Tensor, weights: Tensor) -> None:
            if weights.shape[2:] == (size, size):
                layers.append((getattr(module, "layer_idx", None), weights.shape[1]))

        with ExitStack() as hooks:
            self._run(self._stack, inputs | watch_attention(self._stack, record, hooks))
        # A hybrid model has attention weights in only some layers, which know their own number.
        numbers = [index + 1 for index, _ in layers if isinstance(index, int)]
        if len(set(numbers)) < len(layers):
            numbers = list(range(1, len(layers) + 1))
        return [
            Head(layer, head)
            for layer, (_, size) in zip(numbers, layers, strict=True)
            for head in (None, *range(1, size + 1))
        ]

    def _find_kind(self, ids: list[int]) -> str | None:
        if self.model.config.is_encoder_decoder or self.model.get_output_embeddings() is None:
            return None
        if not self.is_decoder:
            return None if self.tokenizer.mask_token_id is None else "masked"
        # Some models with a decoder's architecture see the tokens to the right.
        logits = self._run(self.model, self._inputs([ids, [*ids[:-1], ids[0]]])).logits[:, :-1]
        tolerance = 1e-3 if logits.dtype == torch.float32 else 0.1
        return "causal" if (logits[0] - logits[1]).abs().max() < tolerance else None

    def release(self) -> None:
        """Let go of the weights, so that the next model has their memory."""
        self.model = self._stack = None

    def tokenize(self, passage: Passage) -> TokenizedText:
        text = passage.text.translate(STRAIGHT_QUOTES)
        encoded, spans = encode(self.tokenizer, text, add_special_tokens=False)
        return TokenizedText(passage, encoded["input_ids"], spans)

    def read(
        self, texts: Sequence[TokenizedText], *, predict: bool, visible_only: bool = False
    ) -> list[TokenValues]:
        """One pass over each text, or over windows that overlap by half if it is too long.

        A token's attention is then the mean over its windows, and its surprisal comes from the
        window in which most tokens precede it.

        Args:
            texts: The texts, which are run in batches of similar length.
            predict: Whether to compute surprisal too. The model must be `causal`.
            visible_only: Average attention over only the tokens that can attend to a token.
        """
        windows = [(n, first) for n, text in enumerate(texts) for first in self._firsts(text)]
        rows = [texts[n].ids[first : first + self.room] for n, first in windows]
        passes: dict[int, TokenValues] = {}
        with self._prepared():
            for batch in self._batches(rows):
                values = self._pass([rows[n] for n in batch], predict, visible_only)
                passes.update(zip(batch, values, strict=True))

        sizes = [len(text.ids) for text in texts]
        whole = [
            TokenValues(np.zeros((len(self.heads), size)), np.zeros(size), np.zeros(size + 1))
            for size in sizes
        ]
        counts = [np.zeros(size) for size in sizes]
        # Backwards, so that an earlier window's surprisal replaces a later one's.
        for index, (n, first) in reversed(list(enumerate(windows))):
            stop = first + len(rows[index])
            whole[n].attention[:, first:stop] += passes[index].attention
            counts[n][first:stop] += 1
            if predict:
                whole[n].of_token[first:stop] = passes[index].of_token
                end = stop + (stop == sizes[n])
                whole[n].of_space[first:end] = passes[index].of_space[: end - first]
        for text, count in zip(whole, counts, strict=True):
            text.attention /= count
        return whole

    def _firsts(self, text: TokenizedText) -> list[int]:
        """Where the text's windows start. They are equally long."""
        last = max(len(text.ids) - self.room, 0)
        return [*range(0, last, max(self.room // 2, 1)), last] if text.ids else []

    def _pass(self, rows: list[list[int]], predict: bool, visible_only: bool) -> list[TokenValues]:
        inputs = self._inputs(rows)
        senders = inputs["attention_mask"].float()[:, None, None]
        layers = [torch.zeros(len(rows), 0, senders.shape[-1])]

        def record(_: nn.Module, __: Tensor, weights: Tensor) -> None:
            if weights.shape[2:] == (senders.shape[-1],) * 2:
                sends = senders.to(weights.device)
                number = sends.sum(dim=-1, keepdim=True)
                if visible_only:
                    number = sends @ (weights.amax(dim=1, keepdim=True) > 0).float()
                received = (sends @ weights.float() / number.clamp(min=1))[:, :, 0].cpu()
                layers.extend([received.mean(dim=1, keepdim=True), received])

        network = self.model if predict else self._stack
        with ExitStack() as hooks:
            output = self._run(network, inputs | watch_attention(self._stack, record, hooks))
        attention = self._finite(torch.cat(layers, dim=1))
        if attention.shape[1] != len(self.heads):
            raise GazelensError(
                f"{self.name} has no token-to-token attention weights that gazelens can read on a "
                "text this long."
            )
        start = len(self._before)
        values = []
        for number, row in enumerate(rows):
            of_token = of_space = np.empty(0)
            if predict:
                logs = output.logits[number, : len(row) + 1].float().log_softmax(dim=-1)
                of_token = self._bits(logs[range(len(row)), row])
                spaces = logs[:, self.ids_with_space].logsumexp(dim=-1)
                of_space = self._bits(spaces) if self.ids_with_space else np.zeros(len(row) + 1)
            own = attention[number, :, start : start + len(row)]
            values.append(TokenValues(own, of_token, of_space))
        return values

    def fill_in(self, rows: list[list[int]], places: list[int], targets: list[int]) -> Floats:
        """For each row of tokens, the surprisal in bits of its target at its masked place."""
        surprisal = np.zeros(len(rows))
        with self._prepared():
            for batch in self._batches(rows):
                logits = self._logits_at([rows[n] for n in batch], [places[n] for n in batch])
                logs = logits.float().log_softmax(dim=-1)
                surprisal[batch] = self._bits(logs[range(len(batch)), [targets[n] for n in batch]])
        return surprisal

    def _logits_at(self, rows: list[list[int]], places: list[int]) -> Tensor:
        """Compute logits only at these places, since computing all would cost a fifth more."""
        index = torch.arange(len(rows)), torch.tensor(places) + len(self._before)
        layer = self.model.get_output_embeddings()
        with layer.register_forward_pre_hook(lambda _, states: states[0][index][:, None]):
            logits: Tensor = self._run(self.model, self._inputs(rows)).logits
        # A few models use the layer's weights without calling it.
        return logits[:, 0] if logits.shape[1] == 1 else logits[index]

    def _batches(self, rows: Sequence[list[int]]) -> list[list[int]]:
        lengths = [len(self._before) + len(row) + len(self._after) for row in rows]
        budget = CPU_BATCH if self.device.type == "cpu" else GPU_BATCH
        pad = self.is_decoder or ignores_padding(self.model.config)
        return batches_by_length(lengths, budget, pad=pad)

    def _inputs(self, rows: Sequence[list[int]]) -> dict[str, Any]:
        whole = [[*self._before, *row, *self._after] for row in rows]
        encoded = [{"input_ids": ids, "attention_mask": [1] * len(ids)} for ids in whole]
        tensors = padded(encoded, None if self.is_decoder else self.tokenizer.pad_token_id)
        inputs: dict[str, Any] = {key: ids.to(self.device) for key, ids in tensors.items()}
        return inputs | ({"use_cache": False} if self.is_decoder else {})

    def _run(self, network: Any, inputs: dict[str, Any]) -> Any:
        with failures_of(self.name):
            return network(**inputs, return_dict=True)

    def _bits(self, log_probabilities: Tensor) -> Floats:
        return -self._finite(log_probabilities) / math.log(2)

    def _finite(self, values: Tensor) -> Floats:
        if not values.isfinite().all():
            raise GazelensError(f"{self.name} computes values that are not finite numbers.")
        return values.cpu().numpy().astype(np.float64)

    @contextmanager
    def _prepared(self) -> Iterator[None]:
        """Without dropout or gradients, and with attention that shows its weights."""
        with ExitStack() as undo:
            without_dropout(self.model, undo)
            use_eager_attention(self.model, undo)
            undo.enter_context(loading.silenced())
            undo.enter_context(torch.no_grad())
            yield
