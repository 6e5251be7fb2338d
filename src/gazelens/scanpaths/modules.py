"""The scanpath head and the auxiliary loss, for a training loop of one's own."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, mse_loss
from torch.nn.utils.rnn import pad_sequence
from transformers import PreTrainedModel, PreTrainedTokenizerBase
from transformers.modeling_outputs import SequenceClassifierOutput

from gazelens.datasets.texts import open_texts
from gazelens.errors import GazelensError
from gazelens.files import PathLike
from gazelens.formats.examples import Columns
from gazelens.models.batching import padded
from gazelens.models.loading import token_limit
from gazelens.scanpaths import random_numbers
from gazelens.scanpaths.generator import ScanpathGenerator, check_scanpaths, core_of
from gazelens.scanpaths.gru import ScanpathGru
from gazelens.scanpaths.sampling import for_training
from gazelens.scanpaths.tokens import tokenise

_IGNORED = -100


class ScanpathHead(nn.Module):
    """Reads any encoder's states along generated scanpaths, and gives logits and a loss.

    Args:
        hidden_size: The width of the encoder's states.
        num_labels: The number of classes, or 1 for a regression.
        generator: A generator, or its folder or id. By default the bundled one. It is copied.
        n: Scanpaths for each text.
        train_generator: Let the loss train the generator too.
    """

    def __init__(
        self,
        hidden_size: int,
        num_labels: int,
        *,
        generator: ScanpathGenerator | PathLike | None = None,
        n: int = 7,
        train_generator: bool = True,
    ) -> None:
        super().__init__()
        check_scanpaths(n)
        self.n = n
        self._core = core_of(generator, torch.device("cpu"))
        self.generator = self._core.network.requires_grad_(train_generator)
        self.reader = ScanpathGru(hidden_size, num_labels)
        self.train()

    def forward(
        self,
        hidden_states: Tensor,
        word_tokens: Tensor,
        word_vectors: Tensor,
        text_keys: Tensor,
        labels: Tensor | None = None,
    ) -> SequenceClassifierOutput:
        """In training each call draws new scanpaths; in evaluation they depend only on the text.

        Args:
            hidden_states: The encoder's last states, as (text, token, feature).
            word_tokens: From a `ScanpathCollator`.
            word_vectors: From the same.
            text_keys: From the same.
            labels: Each text's class or value. A class of -100 is ignored.

        Returns:
            The `logits`, averaged over each text's scanpaths; and with labels the `loss`, a mean
            over all scanpaths.
        """
        keys = text_keys.cpu().numpy().view(np.uint64)
        if self.training:
            keys = random_numbers.branched(keys, int(torch.randint(2**62, ())))
        sizes = (word_tokens[..., 1] > 0).sum(dim=1).tolist()
        vectors = [own[:size] for own, size in zip(word_vectors, sizes, strict=True)]
        learns = self.generator.start.requires_grad and torch.is_grad_enabled()
        # Long recurrences need full precision, whatever the encoder runs in.
        with torch.autocast(hidden_states.device.type, enabled=False):
            paths, shares = for_training(
                self.generator,
                vectors,
                random_numbers.branched(keys, np.arange(self.n)),
                learns=learns,
            )
            owner = torch.arange(len(paths), device=paths.device) // self.n
            states = hidden_states.to(self.reader.head.weight.dtype)
            logits = self.reader(states, word_tokens[:, : max(sizes)], owner, paths, shares)
        mean = logits.unflatten(0, (-1, self.n)).mean(dim=1)
        loss: Any = None if labels is None else _loss(logits, labels[owner])
        return SequenceClassifierOutput(loss=loss, logits=mean)


def _loss(logits: Tensor, labels: Tensor) -> Tensor:
    if logits.shape[1] == 1:
        return mse_loss(logits[:, 0], labels.to(logits).flatten())
    return cross_entropy(logits, labels.long(), ignore_index=_IGNORED)


class ScanpathModel(nn.Module):
    """A Hugging Face encoder with a `ScanpathHead`, as transformers' `Trainer` takes a model.

    With a bare encoder, the head makes the predictions. With a model for sequence classification,
    the head only adds an auxiliary loss: that model predicts, and needs no scanpaths afterwards.

    Args:
        encoder: A loaded model. It is trained in place, and stays at hand as `encoder`.
        num_labels: The number of classes, or 1 for a regression. By default the encoder's own.
        generator: A generator, or its folder or id. By default the bundled one.
        n: Scanpaths for each text.
        train_generator: Let the loss train the generator too.
        auxiliary_weight: What the auxiliary loss is multiplied by.
    """

    def __init__(
        self,
        encoder: PreTrainedModel,
        num_labels: int | None = None,
        *,
        generator: ScanpathGenerator | PathLike | None = None,
        n: int = 7,
        train_generator: bool = True,
        auxiliary_weight: float = 1.0,
    ) -> None:
        super().__init__()
        if not isinstance(encoder, PreTrainedModel):
            raise GazelensError(
                "Pass a loaded Hugging Face model, as from AutoModel.from_pretrained. For any "
                "other encoder, give its states to a ScanpathHead."
            )
        self.auxiliary = any(
            kind.__name__.endswith("ForSequenceClassification") for kind in type(encoder).__mro__
        )
        if self.auxiliary and num_labels not in (None, encoder.config.num_labels):
            raise GazelensError(
                f"The model has {encoder.config.num_labels} labels, not {num_labels}."
            )
        self.encoder, self.auxiliary_weight = encoder, auxiliary_weight
        self.head = ScanpathHead(
            encoder.config.hidden_size,
            num_labels or encoder.config.num_labels or 1,
            generator=generator,
            n=n,
            train_generator=train_generator,
        ).to(encoder.device)
        self.train()

    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor,
        word_tokens: Tensor,
        word_vectors: Tensor,
        text_keys: Tensor,
        token_type_ids: Tensor | None = None,
        labels: Tensor | None = None,
    ) -> SequenceClassifierOutput:
        """Takes a batch from a `ScanpathCollator`, and returns its `logits` and any `loss`."""
        inputs = {"input_ids": input_ids, "attention_mask": attention_mask}
        inputs |= {} if token_type_ids is None else {"token_type_ids": token_type_ids}
        words = word_tokens, word_vectors, text_keys
        if not self.auxiliary:
            states = self.encoder.base_model(**inputs).last_hidden_state
            found: SequenceClassifierOutput = self.head(states, *words, labels)
            return found
        supervised = self.training and labels is not None
        own = self.encoder(**inputs, labels=labels, output_hidden_states=supervised)
        loss = own.loss
        if supervised:
            loss = (
                loss + self.auxiliary_weight * self.head(own.hidden_states[-1], *words, labels).loss
            )
        return SequenceClassifierOutput(loss=loss, logits=own.logits)


class ScanpathCollator:
    """Turns rows with a `text`, and perhaps a `text_pair`, `label` and `language`, into tensors.

    Args:
        model: The `ScanpathModel` or `ScanpathHead` that is to get them.
        tokenizer: The encoder's, which must be a fast one.
        language: Of texts that name none, for their words' frequencies.
        max_length: The most tokens that a text may have. By default the tokenizer's limit.
        truncate: Cut longer texts. Otherwise they are an error.
    """

    def __init__(
        self,
        model: ScanpathModel | ScanpathHead,
        tokenizer: PreTrainedTokenizerBase,
        *,
        language: str | None = None,
        max_length: int | None = None,
        truncate: bool = False,
    ) -> None:
        head = model.head if isinstance(model, ScanpathModel) else model
        limit = tokenizer.model_max_length
        if isinstance(model, ScanpathModel):
            limit = token_limit(model.encoder, tokenizer)
        self._vectors, self._tokenizer = head._core.vectors, tokenizer
        self._language, self._limit, self._truncate = language, max_length or limit, truncate

    def __call__(self, rows: Sequence[Mapping[str, Any]]) -> dict[str, Tensor]:
        """The tokenizer's inputs, `word_tokens`, `word_vectors`, `text_keys` and any `labels`."""
        if any("text" not in row for row in rows):
            raise GazelensError(
                "Each row needs its 'text'. With a Trainer, pass remove_unused_columns=False."
            )
        kept = [
            {name: row[name] for name in ("text", "text_pair", "language") if name in row}
            for row in rows
        ]
        texts = open_texts(kept, Columns())
        tokenised, _ = tokenise(texts, self._tokenizer, self._limit, self._truncate, self._language)
        words = [text.words for text in tokenised]
        vectors = self._vectors(words, [text.language for text in tokenised])
        tokens = [torch.from_numpy(text.tokens) for text in tokenised]
        batch = padded([text.inputs for text in tokenised], self._tokenizer.pad_token_id)
        batch["word_tokens"] = pad_sequence(tokens, batch_first=True)
        batch["word_vectors"] = pad_sequence(vectors, batch_first=True)
        batch["text_keys"] = torch.from_numpy(
            random_numbers.text_keys(words, 0).view(np.int64).copy()
        )
        labels = [row.get("label", row.get("labels")) for row in rows]
        if any(isinstance(label, str) for label in labels):
            raise GazelensError("Labels must be numbers: each class's place, counted from 0.")
        return batch if labels[0] is None else batch | {"labels": torch.tensor(labels)}
