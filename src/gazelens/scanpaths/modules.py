"""The classifier that reads along scanpaths. Our training loop and users' own both use it."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn
from transformers import PreTrainedConfig, PreTrainedModel, PreTrainedTokenizerBase
from transformers.modeling_outputs import SequenceClassifierOutput

from gazelens.errors import GazelensError, count
from gazelens.files import PathLike
from gazelens.formats.examples import PAIR, TEXT, Example
from gazelens.models.folder import open_folder
from gazelens.models.loading import token_limit
from gazelens.options import spell
from gazelens.scanpaths.arms import (
    GENERATED,
    GENERATOR_ARMS,
    INPUT,
    Paths,
    TimesArm,
    arm_named,
    choose_scanpaths,
)
from gazelens.scanpaths.batches import collate
from gazelens.scanpaths.cached import CachedEncoder
from gazelens.scanpaths.classifier_folder import (
    KIND,
    ClassifierConfig,
    Reading,
    load_model,
    save_whole,
)
from gazelens.scanpaths.generator import ScanpathGenerator, check_scanpaths, load_or_copy_generator
from gazelens.scanpaths.generator_model import GeneratorModel
from gazelens.scanpaths.gru import ScanpathGru
from gazelens.scanpaths.loss import checked_labels, label_tensor, scored
from gazelens.scanpaths.network import padded_paths
from gazelens.scanpaths.random_numbers import SEED_LIMIT, derive_keys
from gazelens.scanpaths.sampling import ScanpathBatch, sample_for_training
from gazelens.scanpaths.times_head import TimesHead
from gazelens.scanpaths.tokens import tokenise_examples
from gazelens.scanpaths.word_times import WordTimes
from gazelens.study.languages import stated_or


class ScanpathHead(nn.Module):
    """A PyTorch module that classifies texts by reading any encoder's states along scanpaths.

    It passes the hidden states of the fixated words, in order, through a gated recurrent unit
    (GRU), and returns logits and a loss.

    Args:
        hidden_size: The width of the encoder's hidden states.
        num_labels: The number of classes, or 1 for a regression.
        scanpaths: Where the scanpaths come from: `joint`, `frozen`, `untrained`, `real`,
            `left-to-right` or `shuffled`. `train_classifier` explains these values.
        generator: A `ScanpathGenerator`, or its folder or Hugging Face id. The default is the
            bundled generator. The head uses a copy, so yours is not changed.
        n: The number of scanpaths for each text.
        train_generator: Whether the loss trains the generator too. It never does if `scanpaths` is
            `frozen`.
        device: The device on which to put the head's weights.

    Attributes:
        generator: The generator's network, as a submodule. It is None if the scanpaths do not come
            from a generator.
        reader: The GRU that reads along the scanpaths, with its output layer.
        redraws: Whether each call in training draws new scanpaths. If not, the scanpaths depend
            only on the `text_keys`, as they do in evaluation.
    """

    def __init__(
        self,
        hidden_size: int,
        num_labels: int,
        *,
        scanpaths: str = "joint",
        generator: ScanpathGenerator | PathLike | None = None,
        n: int = 7,
        train_generator: bool = True,
        device: torch.device | str = "cpu",
    ) -> None:
        super().__init__()
        check_scanpaths(n)
        self.arm = arm_named(scanpaths, generator)
        if self.arm == "none":
            raise GazelensError(
                f"A ScanpathHead needs scanpaths to read along, so {spell('scanpaths')} cannot be "
                "'none'. For a classifier without scanpaths, use a ScanpathModel."
            )
        self.n = n
        self.redraws = True
        self.generator_model = source = _generator_for(self.arm, generator, torch.device(device))
        learns = train_generator and self.arm != "frozen"
        self.generator = source.network.requires_grad_(learns) if source else None
        self.reader = ScanpathGru(hidden_size, num_labels).to(device)
        self.train()

    def forward(
        self,
        hidden_states: Tensor,
        word_tokens: Tensor,
        word_vectors: Tensor | None = None,
        text_keys: Tensor | None = None,
        labels: Tensor | None = None,
        scanpaths: Paths | None = None,
        text_logits: Tensor | None = None,
    ) -> SequenceClassifierOutput:
        """Choose scanpaths for a batch of texts, and read the encoder's states along them.

        Args:
            hidden_states: The encoder's last hidden states, with the shape (text, token, feature).
            word_tokens: Each word's first token and its number of tokens, from a
                `ScanpathCollator`.
            word_vectors: The generator's input for each word, from the same collator.
            text_keys: A hash of each text, from the same collator. It seeds the text's scanpaths.
            labels: Each text's class index or, in a regression, its value. A text whose class is
                -100 is ignored.
            scanpaths: Your own scanpaths, to use instead of `word_vectors`. Pass a list of
                scanpaths for each text, where a scanpath is an array with the indices of the
                fixated words. If the head was made for `real` scanpaths, it picks up to `n` of
                them.
            text_logits: Another model's logits for each text, which are added to the logits of each
                of the text's scanpaths.

        Returns:
            An output whose `logits` are averaged over each text's scanpaths. If you pass labels, it
            also has the `loss`, which is averaged first over each text's scanpaths and then over
            the texts.
        """
        if text_keys is None:
            raise GazelensError(
                "`text_keys` is missing. Pass the `text_keys` from the ScanpathCollator's batch."
            )
        n_words = (word_tokens[..., 1] > 0).sum(dim=1).tolist()  # Padding has no tokens.
        states = hidden_states.to(self.reader.head.weight.dtype)
        word_tokens = word_tokens[:, : max(n_words)].to(states.device)
        # Long recurrences need full precision, whatever the encoder runs in.
        with torch.autocast(states.device.type, enabled=False):
            chosen = self._choose(n_words, word_vectors, scanpaths, text_keys)
            logits = self.reader(states, word_tokens, *chosen)
        if text_logits is not None:
            logits = logits + text_logits[chosen.text_index]
        return scored(logits, labels, chosen.text_index)

    def _choose(
        self, n_words: list[int], vectors: Tensor | None, known: Paths | None, text_keys: Tensor
    ) -> ScanpathBatch:
        keys = text_keys.cpu().numpy().view(np.uint64)
        if self.training and self.redraws:
            keys = derive_keys(keys, int(torch.randint(SEED_LIMIT, ())))
        if self.generator is not None and vectors is not None:
            unpadded = [text[:size] for text, size in zip(vectors, n_words, strict=True)]
            relax = self.generator.start.requires_grad and torch.is_grad_enabled()
            noise_keys = derive_keys(keys, np.arange(self.n))
            return sample_for_training(self.generator, unpadded, noise_keys, relax=relax)
        by_text = choose_scanpaths(self.arm, self.n, n_words, known, keys)
        device = self.reader.head.weight.device
        text_index = [index for index, paths in enumerate(by_text) for _ in paths]
        all_paths = padded_paths([path for paths in by_text for path in paths], device)
        return ScanpathBatch(torch.tensor(text_index, device=device), all_paths)


def _generator_for(
    arm: str, generator: ScanpathGenerator | PathLike | None, device: torch.device
) -> GeneratorModel | None:
    if arm not in GENERATOR_ARMS:
        return None
    trained = load_or_copy_generator(generator, device)
    return GeneratorModel.untrained(trained.encoder, device) if arm == "untrained" else trained


class ScanpathModel(PreTrainedModel):
    """A Hugging Face encoder with a `ScanpathHead`, for transformers' `Trainer` or your own loop.

    If you pass a bare encoder, as from `AutoModel`, the head makes the predictions. If you pass a
    model for sequence classification, the head only adds an auxiliary loss during training. That
    model then makes the predictions itself, and needs no scanpaths afterwards.

    Args:
        encoder: A loaded Hugging Face model. It is not copied, so training changes it.
        num_labels: The number of classes, or 1 for a regression. By default it is taken from the
            encoder's config.
        scanpaths: Where the scanpaths come from, with the same values as in `train_classifier`.
            `none` leaves out the head, so the encoder must then be a model for sequence
            classification.
        generator: A `ScanpathGenerator`, or its folder or Hugging Face id. The default is the
            bundled generator.
        n: The number of scanpaths for each text.
        train_generator: Whether the loss trains the generator too. It never does if `scanpaths` is
            `frozen`.
        auxiliary_weight: The factor by which the auxiliary loss is multiplied.
        times_as: Use each word's reading time instead of scanpaths, as `attention`, `target` or
            `input`. `train_classifier` explains these values. They need a bare encoder.
        times: Where the reading times come from. With `generated`, the collator adds them. With
            `recorded` or `rationales`, you add `word_times` to each batch yourself.

    Attributes:
        head: The `ScanpathHead`, or None if the model uses no scanpaths.
        times_head: The module that replaces the head if you pass `times_as`. Otherwise it is None.
        auxiliary: Whether the head only adds a loss, while the encoder makes the predictions.
        config: The model's config, whose `id2label` names the classes. By default the names are
            copied from the encoder, if that has the same number of classes.
    """

    base_model_prefix = "encoder"

    def __init__(
        self,
        encoder: PreTrainedModel | CachedEncoder,
        num_labels: int | None = None,
        *,
        scanpaths: str = "joint",
        generator: ScanpathGenerator | PathLike | None = None,
        n: int = 7,
        train_generator: bool = True,
        auxiliary_weight: float = 1.0,
        times_as: str | None = None,
        times: str = GENERATED,
    ) -> None:
        # No `post_init` follows, since that would draw new weights.
        super().__init__(PreTrainedConfig())
        self.encoder: Any = encoder
        self.reading = Reading()
        self.supports_gradient_checkpointing = getattr(
            encoder, "supports_gradient_checkpointing", False
        )
        times_arm = None if times_as is None else TimesArm(times_as, times)
        self.arm = arm_named(scanpaths, generator, times_arm)
        self.auxiliary_weight = auxiliary_weight
        self.auxiliary = any(
            base.__name__.endswith("ForSequenceClassification") for base in type(encoder).__mro__
        )
        if isinstance(encoder, CachedEncoder):
            hidden_size, own_labels = encoder.hidden_size, encoder.linear.out_features
        elif not isinstance(encoder, PreTrainedModel):
            raise GazelensError(
                "The encoder must be a loaded Hugging Face model, such as one from "
                "AutoModel.from_pretrained. To use any other encoder, pass its hidden states to "
                "a ScanpathHead."
            )
        elif times_arm and self.auxiliary:
            raise GazelensError(
                f"{spell('times_as')} does not work with a model for sequence classification. "
                "Pass a bare encoder, such as one from AutoModel."
            )
        elif self.arm == "none" and not (self.auxiliary or times_arm):
            raise GazelensError(
                "A bare encoder cannot make predictions by itself. To train without scanpaths, "
                "pass a model for sequence classification."
            )
        else:
            hidden_size, own_labels = encoder.config.hidden_size, encoder.config.num_labels or 1
        if self.auxiliary and num_labels not in (None, own_labels):
            raise GazelensError(
                f"`num_labels` is {num_labels}, but the model for sequence classification has "
                f"{count(own_labels, 'label')}. Leave out `num_labels`, or load the model with "
                "that number."
            )
        self.config.num_labels = num_labels = num_labels or own_labels
        if isinstance(encoder, PreTrainedModel) and num_labels == encoder.config.num_labels:
            self.config.id2label = encoder.config.id2label
            self.config.label2id = encoder.config.label2id
        self.head = None
        if self.arm != "none":
            self.head = ScanpathHead(
                hidden_size,
                num_labels,
                scanpaths=self.arm,
                generator=generator,
                n=n,
                train_generator=train_generator,
                device=encoder.device,
            )
        self.times, self.times_head = None, None
        if times_arm:
            self.times_head = TimesHead(hidden_size, num_labels, times_arm.use).to(encoder.device)
            self.times = WordTimes(times_arm)
            # Texts whose states are cached come with their times.
            if times_arm.has_generator and not isinstance(encoder, CachedEncoder):
                self.times.generator = load_or_copy_generator(generator, torch.device("cpu"))
        self.train()

    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor | None = None,
        word_tokens: Tensor | None = None,
        word_vectors: Tensor | None = None,
        text_keys: Tensor | None = None,
        token_type_ids: Tensor | None = None,
        labels: Tensor | None = None,
        scanpaths: Paths | None = None,
        supervised: Tensor | None = None,
        word_times: Tensor | None = None,
    ) -> SequenceClassifierOutput:
        """Run the model on a batch from a `ScanpathCollator`.

        Args:
            input_ids: The token ids, with the shape (text, token).
            attention_mask: 1 for a token, and 0 for padding.
            word_tokens: Each word's first token and its number of tokens.
            word_vectors: The generator's input for each word.
            text_keys: A hash of each text, which seeds the text's scanpaths.
            token_type_ids: Which text of a pair each token belongs to, if the encoder uses that.
            labels: Each text's class index or, in a regression, its value. A text whose class is
                -100 is ignored.
            scanpaths: Your own scanpaths for each text, as `ScanpathHead.forward` describes.
            supervised: A marker that the collator adds to a batch with labels. If the labels were
                later removed from such a batch, the auxiliary loss cannot be computed, and training
                stops with an error.
            word_times: Each word's reading time in any unit, with the shape (text, word), for a
                model that was made with `times_as`. NaN marks a word that was not measured.

        Returns:
            An output with the `logits` of each text and, if you pass labels, the `loss`. The loss
            includes the auxiliary loss only in training.
        """
        given = {
            "input_ids": input_ids,
            "attention_mask": attention_mask,
            "token_type_ids": token_type_ids,
        }
        device = self.encoder.device
        inputs = {name: value.to(device) for name, value in given.items() if value is not None}
        head_inputs = word_tokens, word_vectors, text_keys, labels, scanpaths
        if labels is None and supervised is not None and self.training:
            raise GazelensError(
                "The auxiliary loss needs the labels, but the model did not get them. A Trainer "
                "withholds them if it has a label_smoothing_factor or a compute_loss_func. Leave "
                "those settings out" + (", or use a bare encoder." if self.auxiliary else ".")
            )
        if self.auxiliary:
            if labels is not None:
                labels = checked_labels(labels, self.encoder.config.num_labels).to(device)
            head = self.head if self.training and labels is not None else None
            output = self.encoder(**inputs, labels=labels, output_hidden_states=head is not None)
            loss = output.loss
            if head is not None:
                auxiliary_loss = head(output.hidden_states[-1], *head_inputs).loss
                loss = loss + self.auxiliary_weight * auxiliary_loss
            return SequenceClassifierOutput(loss=loss, logits=output.logits)

        if isinstance(self.encoder, CachedEncoder):
            states, text_logits = self.encoder(input_ids)
            if self.head is None and self.times_head is None:
                return scored(text_logits, labels)
        else:
            states, text_logits = self.encoder.base_model(**inputs).last_hidden_state, None
        if self.times_head is not None:
            timed_output: SequenceClassifierOutput = self.times_head(
                states, word_tokens, word_times, labels, text_logits, self.auxiliary_weight
            )
            return timed_output
        assert self.head is not None
        head_output: SequenceClassifierOutput = self.head(states, *head_inputs, text_logits)
        return head_output

    def save_pretrained(  # type: ignore[override]
        self,
        save_directory: PathLike,
        is_main_process: bool = True,
        state_dict: dict[str, Tensor] | None = None,
        **_: Any,
    ) -> None:
        """Save the model in a folder that `predict`, `explain`, `audit` and `from_pretrained` load.

        The folder includes the tokenizer and the language of the last `ScanpathCollator` that you
        made for this model.

        Args:
            save_directory: The folder. A model that was saved there earlier is replaced.
            is_main_process: Whether this process writes the files. In distributed training, only
                one process should.
            state_dict: The weights to save. By default they are the model's own.
        """
        if is_main_process:
            save_whole(Path(save_directory), self, state_dict or self.state_dict())

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: PathLike) -> Self:  # type: ignore[override]
        """Load a classifier, to train it further or to run it in your own loop.

        Args:
            pretrained_model_name_or_path: A folder from `save_pretrained`, `Trainer.save_model` or
                `train_classifier`, or its Hugging Face id.

        Returns:
            The model, on the CPU and in evaluation mode.
        """
        return load_model(cls, *open_folder(pretrained_model_name_or_path, KIND, ClassifierConfig))

    def resize_token_embeddings(self, *args: Any, **kwargs: Any) -> Any:
        """Resize the encoder's vocabulary.

        Args:
            *args: Positional arguments for the encoder's own `resize_token_embeddings`.
            **kwargs: Keyword arguments for the same method.

        Returns:
            The encoder's embeddings.
        """
        return self.encoder.resize_token_embeddings(*args, **kwargs)


def generator_of(model: ScanpathModel | ScanpathHead) -> GeneratorModel | None:
    head = model.head if isinstance(model, ScanpathModel) else model
    return head.generator_model if head else None


class ScanpathCollator:
    """Turns rows of texts and labels into batches for a `ScanpathModel` or a `ScanpathHead`.

    Each row has a `text`, and optionally a `text_pair`, a `label` and a `language`. The collator
    also works in the worker processes of a data loader.

    Args:
        model: The `ScanpathModel` or `ScanpathHead` that will get the batches.
        tokenizer: The encoder's tokenizer, which must be a fast tokenizer.
        language: The language of rows that have none, such as `en`. It is used to look up word
            frequencies.
        max_length: The largest number of tokens that a text may have. By default it is the limit of
            the encoder and its tokenizer.
        truncate: Whether to cut off longer texts. Otherwise, such a text causes an error.

    Attributes:
        tokenizer: The tokenizer that you passed. A `Trainer` saves it with the model.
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
            limit = token_limit(model.encoder, tokenizer)
            self._num_labels = model.config.num_labels or 1
            model.reading = Reading(tokenizer, language, max_length)
        else:
            limit = tokenizer.model_max_length
            self._num_labels = model.reader.head.out_features
        self._adds_loss = isinstance(model, ScanpathModel) and model.auxiliary and bool(model.head)
        times = model.times if isinstance(model, ScanpathModel) else None
        self._times = times if times and times.arm.source == GENERATED else None
        if times and times.arm.use != INPUT:
            self._adds_loss = True
        generator = generator_of(model)
        self._vectors = generator.vectors if generator else None
        self.tokenizer = tokenizer
        self._language = language
        self._limit = max_length or limit
        self._truncate = truncate

    def __call__(self, rows: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
        """Make a batch.

        Args:
            rows: The examples, as dictionaries. Each has a `text`, and optionally a `text_pair`, a
                `language`, and a `label` (or `labels`). A label is a class's index or, in a
                regression, a value.

        Returns:
            A dictionary with the tokenizer's padded outputs, such as `input_ids`, and with the
            `word_tokens`, `word_vectors` and `text_keys` that a `ScanpathHead` takes. It also has
            `word_times` if the model uses a generator's reading times, and `labels` if the rows
            have labels.

        Raises:
            GazelensError: If a row's text is missing or too long, if a label does not fit the
                model, or if only some of the rows have a label.
        """
        if any("text" not in row for row in rows):
            raise GazelensError(
                "A row of this batch has no 'text'. A Trainer removes that column unless you "
                "pass remove_unused_columns=False in its TrainingArguments."
            )
        # No data frame is made here: Polars hangs in a forked worker.
        examples = [_example(row, number) for number, row in enumerate(rows, start=1)]
        languages = [stated_or(row.get("language"), self._language) for row in rows]
        tokenised, _ = tokenise_examples(
            examples, languages, self.tokenizer, self._limit, self._truncate
        )
        if self._times:
            tokenised = self._times(tokenised, 0)
        words = [text.words for text in tokenised]
        vectors = self._vectors(words, languages) if self._vectors else []
        batch = collate(tokenised, self.tokenizer.pad_token_id, 0, vectors)
        labels = label_tensor(
            [row.get("label", row.get("labels")) for row in rows], self._num_labels
        )
        if labels is not None:
            batch["labels"] = labels
            if self._adds_loss:
                batch["supervised"] = torch.ones(len(rows), dtype=torch.bool)
        return batch


def _example(row: Mapping[str, Any], number: int) -> Example:
    place = f"Row {number} of a batch"
    parts = {name: row[name] for name in (TEXT, PAIR) if name in row}
    for name, part in parts.items():
        if not isinstance(part, str) or not part.strip():
            raise GazelensError(f"{place}: '{name}' must be a non-empty string, not {part!r}.")
    return Example(tuple(part.strip() for part in parts.values()), None, place)
