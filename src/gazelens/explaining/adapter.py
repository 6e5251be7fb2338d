"""Run a `transformers` model for the explanation methods. It knows nothing of tasks or methods."""

import hashlib
import os
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import torch
from torch import Tensor, nn
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from gazelens.errors import GazelensError
from gazelens.explaining import recomputing
from gazelens.explaining.lrp import Rules
from gazelens.explaining.needs import ALL_LAYERS, ATTENTION, GRADIENTS, RULES
from gazelens.files import PathLike
from gazelens.models import heads, loading, lora, placement
from gazelens.models.architectures import (
    STANDARD_ARCHITECTURES,
    caps_attention,
    ignores_padding,
    is_standard,
    text_config,
)
from gazelens.models.attention import mixes_without_attention, use_eager_attention, watch_attention
from gazelens.models.batching import CPU_BATCH, GPU_BATCH, batches_by_length, padded
from gazelens.models.running import failures_of, without_dropout
from gazelens.models.windows import Window

Inputs = dict[str, Any]


@dataclass
class Trace:
    """One forward pass, kept for all methods to share."""

    logits: Tensor
    attention: list[Tensor]
    """For each layer, (batch, from token, to token), averaged over heads."""
    relevance: Callable[[Tensor, str | None], Tensor]
    """Gradient×Input of a sum of logits for each (batch, token), under the named rules if any."""

    def clear(self) -> None:
        self.logits, self.attention = self.logits.detach(), []


class ModelAdapter:
    """One interface to every architecture. A change to the model lasts for one `with` block.

    Logits have the axes (batch, token, start or end) for question answering, (batch, class) for
    classification, and (batch, token of the answer, vocabulary) for generation.
    """

    def __init__(
        self,
        model: PathLike | PreTrainedModel,
        tokenizer: PathLike | PreTrainedTokenizerBase | None = None,
        device: str | None = None,
        dtype: str | None = None,
    ) -> None:
        self.name, self.model = _name_and_model(model, device, dtype)
        config = self.model.config
        self.head = self._head()
        if tokenizer is None or isinstance(tokenizer, str | os.PathLike):
            tokenizer = loading.load_tokenizer(tokenizer or self.model.name_or_path)
        loading.check_tokenizer(tokenizer, self.model, self.name)
        self.tokenizer = tokenizer
        self.labels = [str(config.id2label[index]) for index in range(config.num_labels)]
        self.is_decoder = heads.is_decoder(config)
        self.max_tokens = loading.token_limit(self.model, tokenizer)
        self.locate()

        self.lacks: dict[str, str] = {}
        """For each need that this model cannot meet, a sentence that says why."""
        if not is_standard(config):
            covered = ", ".join(dict.fromkeys(STANDARD_ARCHITECTURES.values()))
            self.lacks[RULES] = (
                "Layer-wise relevance propagation (LRP) has no rules for the architecture "
                f"'{text_config(config).model_type}' of {self.name}. It works for {covered}."
            )
        if config.is_encoder_decoder:
            self.lacks[ATTENTION] = (
                f"The attention methods need a model with one stack of layers, but {self.name} has "
                "both an encoder and a decoder."
            )
        if mixes_without_attention(self.model):
            self.lacks[ALL_LAYERS] = (
                f"Some layers of {self.name} are recurrent, convolutional or have linear "
                "attention, so attention cannot be followed from token to token through all its "
                "layers."
            )

    @property
    def _stack(self) -> Any:
        """The layers that read the text."""
        model = self.model
        return model.get_encoder() if model.config.is_encoder_decoder else model.base_model

    @property
    def word_embeddings(self) -> nn.Module:
        """The word embeddings. They are not cached, because a PEFT adapter may wrap them later."""
        embeddings: nn.Module = self._stack.get_input_embeddings()
        return embeddings

    def _embedding_layer(self) -> nn.Module:
        """The embedding layer, with its norm. Before a norm, Gradient×Input is 0 for each token."""
        modules = dict(self._stack.named_modules())
        names = ("word_embeddings_layernorm", "blocks.0.pre_ln", "embeddings")
        return next((modules[name] for name in names if name in modules), self.word_embeddings)

    def locate(self) -> None:
        """Note where the model is, and so how large a batch should be."""
        self.device = placement.input_device(self.model)
        self.batch_tokens = CPU_BATCH if self.device.type == "cpu" else GPU_BATCH

    def batch_size(self, window: Window) -> int:
        """How many copies of a window run well at once."""
        return max(self.batch_tokens // len(window), 1)

    def batches(self, windows: Sequence[Window], budget: int) -> list[list[int]]:
        """Group the windows' indices into batches whose padding does not change any result."""
        pad = self.is_decoder or ignores_padding(self.model.config)
        return batches_by_length([len(window) for window in windows], budget, pad=pad)

    @property
    def network(self) -> nn.Module:
        """The module that contains every weight that a forward pass uses."""
        network: nn.Module = self.model
        return network

    def fingerprint(self) -> str:
        """A digest that changes whenever the model's outputs could."""
        identity = self.model.config.to_json_string() + placement.weights_digest(self.model)
        identity += lora.adapter_state(self.model)
        return hashlib.sha256(identity.encode()).hexdigest()

    @cached_property
    def mask_id(self) -> int:
        """The token that replaces a hidden one: the mask or, if there is none, an ellipsis."""
        if self.tokenizer.mask_token_id is not None and not self.is_decoder:
            return int(self.tokenizer.mask_token_id)
        return int(self.tokenizer(" ...", add_special_tokens=False)["input_ids"][-1])

    @contextmanager
    def prepared(self, *, gradients: bool = False) -> Iterator[None]:
        """Switch off dropout and the weights' gradients. Every pass is made inside this block."""
        with ExitStack() as undo:
            without_dropout(self.network, undo)
            # By name, since an offloaded layer gets new parameters whenever it runs.
            parameters = self.network.named_parameters(remove_duplicate=False)
            trained = [name for name, parameter in parameters if parameter.requires_grad]
            undo.callback(_set_requires_grad, self.network, trained, True)
            _set_requires_grad(self.network, trained, False)
            if caps_attention(self.model.config):
                use_eager_attention(self.model, undo)
            undo.enter_context(torch.inference_mode(False))
            undo.enter_context(torch.set_grad_enabled(gradients))
            yield

    def logits(
        self, windows: Sequence[Window], embeddings: Tensor | None = None, **model_arguments: Any
    ) -> Tensor:
        """One pass over windows.

        Args:
            windows: For generation, each has its answer as its target.
            embeddings: (batch, token, dimension), to stand for those of the windows' tokens.
            **model_arguments: Arguments of the model, which replace those made from the windows.
        """
        with ExitStack() as hooks:
            inputs = self._inputs(windows, hooks) | model_arguments
            if embeddings is not None:
                self._change_embedded(
                    self.word_embeddings, partial(_replaced, by=embeddings), hooks
                )
            if self.head == "generation" and self.is_decoder:
                self._keep_only_answer_logits(windows, inputs, hooks)
            with failures_of(self.name):
                output = self.model(**inputs, return_dict=True)
        return self._logits_of(output, windows).float()

    def trace(self, windows: Sequence[Window], needs: Collection[str]) -> Trace:
        """A pass that keeps what the methods need."""
        model = self.model
        rules = Rules()
        size = max(map(len, windows))
        embedded: list[Tensor] = []
        layers: list[Tensor] = []

        def make_leaf(output: Tensor) -> Tensor:
            embedded.append(output.detach().requires_grad_())
            return embedded[0]

        def record(_: nn.Module, output: Tensor, weights: Tensor) -> None:
            layers.append(weights.detach().mean(dim=1, dtype=torch.float32).to(self.device))
            if RULES in needs:
                rules.tag_attention(output, weights)

        def relevance(target: Tensor, name: str | None) -> Tensor:
            rules.active = name
            (gradient,) = torch.autograd.grad(target, embedded[0], retain_graph=True)
            return (gradient.float() * embedded[0].detach()).sum(dim=-1)[:, :size]

        shows_attention = ATTENTION in needs or RULES in needs

        def instrument(undo: ExitStack) -> None:
            if shows_attention or caps_attention(model.config):
                use_eager_attention(model, undo)
            if RULES in needs:
                rules.attach(model, undo)

        with ExitStack() as hooks:
            if GRADIENTS in needs or RULES in needs:
                self._change_embedded(self._embedding_layer(), make_leaf, hooks)
                # Only the architectures that LRP covers are known to allow recomputing.
                if RULES not in self.lacks:
                    modules = recomputing.to_recompute(model, len(windows), size)
                    recomputing.recompute(modules, instrument, hooks)
            model_arguments = watch_attention(model, record, hooks) if shows_attention else {}
            instrument(hooks)
            logits = self.logits(windows, None, **model_arguments)

        if shows_attention and {layer.shape[1:] for layer in layers} != {(size, size)}:
            why = f"{self.name} has no token-to-token attention weights that gazelens can read."
            self.lacks = {ATTENTION: why, RULES: why} | self.lacks
        return Trace(logits, layers, relevance)

    def _change_embedded(
        self, layer: nn.Module, change: Callable[[Tensor], Tensor], hooks: ExitStack
    ) -> None:
        """Change the layer's first output. An encoder-decoder may embed its answer with it too."""

        def hook(_: nn.Module, __: Any, output: Tensor) -> Tensor:
            handle.remove()
            if self.model.config.model_type == "xlnet":  # Its axes are (token, batch, dimension).
                return change(output.transpose(0, 1)).transpose(0, 1)
            return change(output)

        handle = hooks.enter_context(layer.register_forward_hook(hook))

    def _head(self) -> heads.Head:
        return heads.head_of(self.model, self.name)

    def _logits_of(self, output: Any, windows: Sequence[Window]) -> Tensor:
        if self.head == "question answering":
            return torch.stack([output.start_logits, output.end_logits], dim=-1)
        logits = torch.as_tensor(output.logits)
        if self.head == "classification" and logits.ndim != 2:
            raise GazelensError(
                f"{self.name} classifies each token, but gazelens can explain only a classifier of "
                "whole texts."
            )
        return logits

    def _inputs(self, windows: Sequence[Window], undo: ExitStack) -> Inputs:
        config = self.model.config
        rows = [window.inputs for window in windows]
        pad = self.tokenizer.pad_token_id
        if self.is_decoder and self.head == "classification":
            # Such a head reads the last token that is not the configuration's pad token.
            settings = text_config(config)
            if settings.pad_token_id is None:
                used = {token for row in rows for token in row["input_ids"]}
                undo.callback(setattr, settings, "pad_token_id", None)
                unused = set(range(len(used) + 1)) - used
                settings.pad_token_id = min(unused)
            pad = settings.pad_token_id
        if config.is_encoder_decoder and self.head == "generation":
            start = self.model.generation_config.decoder_start_token_id
            rows = [
                row | {"decoder_input_ids": [start, *window.target[:-1]]}
                for row, window in zip(rows, windows, strict=True)
            ]
        inputs: Inputs = {key: ids.to(self.device) for key, ids in padded(rows, pad).items()}
        if self.is_decoder:
            inputs["use_cache"] = False
        return inputs

    def _keep_only_answer_logits(
        self, windows: Sequence[Window], inputs: Inputs, hooks: ExitStack
    ) -> None:
        """Give the output layer only the positions that predict an answer's tokens.

        The logits of all positions would cost a fifth of a small model's work, and most memory.
        """
        cached_tokens = inputs["attention_mask"].shape[1] - inputs["input_ids"].shape[1]
        ends = torch.tensor([[len(window) - cached_tokens] for window in windows])
        answer_sizes = torch.tensor([[len(window.target)] for window in windows])
        positions = ends - answer_sizes + torch.arange(int(answer_sizes.max()))
        # A shorter answer repeats its last position, to fill its row.
        positions = torch.minimum(positions, ends - 1)
        rows = torch.arange(len(windows))[:, None]
        output_layer = self.model.get_output_embeddings()
        hooks.enter_context(
            output_layer.register_forward_pre_hook(lambda _, states: states[0][rows, positions])
        )


def _name_and_model(
    model: PathLike | PreTrainedModel, device: str | None, dtype: str | None
) -> tuple[str, Any]:
    """The model is untyped from here on, since architectures differ in their attributes."""
    if isinstance(model, str | os.PathLike):
        return os.fspath(model), placement.load_placed(os.fspath(model), device, dtype)
    loaded = placement.placed(model, device, dtype)
    return loaded.name_or_path or type(loaded).__name__, loaded


def _set_requires_grad(network: nn.Module, names: list[str], value: bool) -> None:
    parameters = dict(network.named_parameters(remove_duplicate=False))
    for name in names:
        parameters[name].requires_grad_(value)


def _replaced(original: Tensor, by: Tensor) -> Tensor:
    """Some models pad their input further, and keep their original embeddings of that."""
    return torch.cat([by.to(original), original[:, by.shape[1] :]], dim=1)
