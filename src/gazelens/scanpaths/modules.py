"""The scanpath head and the auxiliary loss, for a custom training loop."""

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
from gazelens.scanpaths.generator import ScanpathGenerator, check_scanpaths, load_or_copy_generator
from gazelens.scanpaths.gru import ScanpathGru
from gazelens.scanpaths.sampling import sample_for_training
from gazelens.scanpaths.tokens import padded_word_tokens, tokenise

_IGNORED_LABEL = -100
_TEXT_KEYS = ("text", "text_pair", "language")


class ScanpathHead(nn.Module):
    """Reads any encoder's states along generated scanpaths, and gives logits and a loss.

    Args:
        hidden_size: The width of the encoder's states.
        num_labels: The number of classes, or 1 for a regression.
        generator: A generator, or its folder or id. By default the bundled one. It is copied.
        n: The number of scanpaths for each text.
        train_generator: Let the loss train the generator too.

    Attributes:
        generator: The generator's network, as a submodule.
        reader: The GRU that reads along the scanpaths, with its output layer.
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
        self._generator_model = load_or_copy_generator(generator, torch.device("cpu"))
        self.generator = self._generator_model.network.requires_grad_(train_generator)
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
        """Generate scanpaths for a batch of texts, and read the encoder's states along them.

        In training each call samples new scanpaths; in evaluation they depend only on the text.

        Args:
            hidden_states: The encoder's last states, as (text, token, feature).
            word_tokens: Each word's first token and number of tokens, from a `ScanpathCollator`.
            word_vectors: What the generator knows of each word, from the same.
            text_keys: A hash of each text, which seeds its scanpaths, from the same.
            labels: Each text's class or value. A class of -100 is ignored.

        Returns:
            The `logits`, averaged over each text's scanpaths; and with labels the `loss`, a mean
            over all scanpaths.
        """
        keys = text_keys.cpu().numpy().view(np.uint64)
        if self.training:
            step_seed = int(torch.randint(random_numbers.SEED_LIMIT, ()))
            keys = random_numbers.derive_keys(keys, step_seed)
        noise_keys = random_numbers.derive_keys(keys, np.arange(self.n))
        n_words = (word_tokens[..., 1] > 0).sum(dim=1).tolist()  # Padding has no tokens.
        vectors = [text[:length] for text, length in zip(word_vectors, n_words, strict=True)]
        relax = self.generator.start.requires_grad and torch.is_grad_enabled()
        # Long recurrences need full precision, whatever the encoder runs in.
        with torch.autocast(hidden_states.device.type, enabled=False):
            scanpaths = sample_for_training(self.generator, vectors, noise_keys, relax=relax)
            encoder_states = hidden_states.to(self.reader.head.weight.dtype)
            logits = self.reader(encoder_states, word_tokens[:, : max(n_words)], *scanpaths)
        mean_logits = logits.unflatten(0, (-1, self.n)).mean(dim=1)
        # `transformers` annotates the loss as a `FloatTensor`, which no operation returns.
        loss: Any = None if labels is None else _loss(logits, labels[scanpaths.text_index])
        return SequenceClassifierOutput(loss=loss, logits=mean_logits)


def _loss(logits: Tensor, labels: Tensor) -> Tensor:
    if logits.shape[1] == 1:
        return mse_loss(logits[:, 0], labels.to(logits).flatten())
    return cross_entropy(logits, labels.long(), ignore_index=_IGNORED_LABEL)


class ScanpathModel(nn.Module):
    """A Hugging Face encoder with a `ScanpathHead`, as transformers' `Trainer` takes a model.

    With a bare encoder, the head makes the predictions. With a model for sequence classification,
    the head only adds an auxiliary loss: that model predicts, and needs no scanpaths afterwards.

    Args:
        encoder: A loaded model. It is trained in place.
        num_labels: The number of classes, or 1 for a regression. By default the encoder's own.
        generator: A generator, or its folder or id. By default the bundled one.
        n: The number of scanpaths for each text.
        train_generator: Let the loss train the generator too.
        auxiliary_weight: What the auxiliary loss is multiplied by.

    Attributes:
        head: The `ScanpathHead`.
        auxiliary: Whether the head only adds a loss, and the encoder makes the predictions.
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
            base.__name__.endswith("ForSequenceClassification") for base in type(encoder).__mro__
        )
        if self.auxiliary and num_labels not in (None, encoder.config.num_labels):
            raise GazelensError(
                f"The model has {encoder.config.num_labels} labels, not {num_labels}."
            )
        self.encoder = encoder
        self.auxiliary_weight = auxiliary_weight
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
        """Run the model on a batch from a `ScanpathCollator`.

        Args:
            input_ids: The tokens, as (text, token).
            attention_mask: 1 for a token, and 0 for padding.
            word_tokens: Each word's first token and number of tokens.
            word_vectors: What the generator knows of each word.
            text_keys: A hash of each text, which seeds its scanpaths.
            token_type_ids: Which text of a pair each token is from, if the encoder takes that.
            labels: Each text's class or value. A class of -100 is ignored.

        Returns:
            The `logits` of each text, and with labels the `loss`. The auxiliary loss is added only
            in training.
        """
        inputs = {"input_ids": input_ids, "attention_mask": attention_mask}
        if token_type_ids is not None:
            inputs["token_type_ids"] = token_type_ids
        head_inputs = word_tokens, word_vectors, text_keys, labels
        if not self.auxiliary:
            encoder_states = self.encoder.base_model(**inputs).last_hidden_state
            head_output: SequenceClassifierOutput = self.head(encoder_states, *head_inputs)
            return head_output
        adds_loss = self.training and labels is not None
        output = self.encoder(**inputs, labels=labels, output_hidden_states=adds_loss)
        loss = output.loss
        if adds_loss:
            auxiliary_loss = self.head(output.hidden_states[-1], *head_inputs).loss
            loss = loss + self.auxiliary_weight * auxiliary_loss
        return SequenceClassifierOutput(loss=loss, logits=output.logits)


class ScanpathCollator:
    """Turns rows with a `text`, and perhaps a `text_pair`, `label` and `language`, into tensors.

    Args:
        model: The `ScanpathModel` or `ScanpathHead` that is to get them.
        tokenizer: The encoder's, which must be a fast one.
        language: The language of texts that name none, for their words' frequencies.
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
        if isinstance(model, ScanpathModel):
            head, limit = model.head, token_limit(model.encoder, tokenizer)
        else:
            head, limit = model, tokenizer.model_max_length
        self._vectors = head._generator_model.vectors
        self._tokenizer = tokenizer
        self._language = language
        self._limit = max_length or limit
        self._truncate = truncate

    def __call__(self, rows: Sequence[Mapping[str, Any]]) -> dict[str, Tensor]:
        """Make a batch.

        Args:
            rows: Each has a `text`, and perhaps a `text_pair`, a `language`, and a `label` (or
                `labels`) that is a class's index or a value.

        Returns:
            The tokenizer's padded inputs, such as `input_ids`; the `word_tokens`, `word_vectors`
            and `text_keys` that a `ScanpathHead` takes; and `labels`, if the rows have them.

        Raises:
            GazelensError: If a row has no text or too long a one, if a label is not a number,
                or if only some rows have one.
        """
        if any("text" not in row for row in rows):
            raise GazelensError(
                "Each row needs its 'text'. With a Trainer, pass remove_unused_columns=False."
            )
        text_rows = [{name: row[name] for name in _TEXT_KEYS if name in row} for row in rows]
        texts = open_texts(text_rows, Columns())
        tokenised, _ = tokenise(texts, self._tokenizer, self._limit, self._truncate, self._language)
        words = [text.words for text in tokenised]
        vectors = self._vectors(words, [text.language for text in tokenised])
        text_keys = random_numbers.text_keys(words, seed=0)

        batch = padded([text.inputs for text in tokenised], self._tokenizer.pad_token_id)
        batch["word_tokens"] = padded_word_tokens(tokenised)
        batch["word_vectors"] = pad_sequence(vectors, batch_first=True)
        # Few of torch's operations take unsigned integers, so the same bits travel as signed ones.
        batch["text_keys"] = torch.from_numpy(text_keys.view(np.int64).copy())
        labels = [row.get("label", row.get("labels")) for row in rows]
        if any(isinstance(label, str) for label in labels):
            raise GazelensError("Labels must be numbers: each class's index, counted from 0.")
        unlabelled = labels.count(None)
        if 0 < unlabelled < len(labels):
            raise GazelensError(
                f"{unlabelled} of this batch's {len(labels)} rows have no label. Give all or none."
            )
        if not unlabelled:
            batch["labels"] = torch.tensor(labels)
        return batch
