"""Run a `transformers` model for the explanation methods. It knows nothing of tasks or methods."""

import hashlib
import os
import weakref
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import torch
from torch import Tensor, nn
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from gazelens.errors import GazelensError, first_line
from gazelens.explaining import recomputing
from gazelens.explaining.lrp import ARCHITECTURES, Rules
from gazelens.explaining.needs import ATTENTION, GRADIENTS, RULES
from gazelens.files import PathLike
from gazelens.models import heads, loading, lora, placement
from gazelens.models.batching import CPU_BATCH, GPU_BATCH, padded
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

        stack = self.model.get_encoder() if config.is_encoder_decoder else self.model.base_model
        self.word_embeddings: nn.Module = stack.get_input_embeddings()
        self._embeddings = getattr(stack, "embeddings", self.word_embeddings)

        self.lacks: dict[str, str] = {}
        """For each need that this model cannot meet, a sentence that says why."""
        if config.model_type not in ARCHITECTURES:
            self.lacks[RULES] = (
                f"LRP has no rules for the architecture '{config.model_type}' of {self.name}; "
                f"it covers {', '.join(dict.fromkeys(ARCHITECTURES.values()))}."
            )
        if config.is_encoder_decoder:
            self.lacks[ATTENTION] = (
                f"The attention methods follow one stack of layers, and {self.name} has two."
            )

    def locate(self) -> None:
        """Note where the model is, and so how large a batch should be."""
        self.device = placement.input_device(self.model)
        self.batch_tokens = CPU_BATCH if self.device.type == "cpu" else GPU_BATCH

    def batch_size(self, window: Window) -> int:
        """How many copies of a window run well at once."""
        return max(self.batch_tokens // len(window), 1)

    @property
    def network(self) -> nn.Module:
        """All that takes part in a pass."""
        network: nn.Module = self.model
        return network

    def fingerprint(self) -> str:
        """A digest that changes whenever the model's outputs could."""
        identity = self.model.config.to_json_string() + placement.weights_digest(self.model)
        identity += lora.adapter_state(self.model)
        return hashlib.sha256(identity.encode()).hexdigest()

    @cached_property
    def mask_id(self) -> int:
        """The token that stands for a hidden one: the mask or, if there is none, an ellipsis."""
        if self.tokenizer.mask_token_id is not None and not self.is_decoder:
            return int(self.tokenizer.mask_token_id)
        return int(self.tokenizer(" ...", add_special_tokens=False)["input_ids"][-1])

    @contextmanager
    def prepared(self, *, gradients: bool = False) -> Iterator[None]:
        """Without dropout or gradients of weights. Every pass is made inside this block."""
        with ExitStack() as undo:
            for module in self.network.modules():
                if module.training:
                    undo.callback(setattr, module, "training", True)
                    module.training = False
            # By name, since an offloaded layer gets new parameters whenever it runs.
            parameters = self.network.named_parameters(remove_duplicate=False)
            trained = [name for name, parameter in parameters if parameter.requires_grad]
            undo.callback(_set_requires_grad, self.network, trained, True)
            _set_requires_grad(self.network, trained, False)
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
                _on_first_call(self.word_embeddings, partial(_replaced, by=embeddings), hooks)
            if self.head == "generation" and self.is_decoder:
                self._keep_only_answer_logits(windows, inputs, hooks)
            try:
                output = self.model(**inputs, return_dict=True)
            except (RuntimeError, ValueError, IndexError) as error:
                raise GazelensError(f"{self.name} failed: {first_line(error)}") from error
        return self._logits_of(output, windows).float()

    def trace(self, windows: Sequence[Window], needs: Collection[str]) -> Trace:
        """A pass that keeps what the methods need."""
        model = self.model
        rules = Rules()
        size = max(map(len, windows))
        embedded: list[Tensor] = []
        layers: list[Tensor] = []
        recorded_weights: list[weakref.ref[Tensor]] = []

        def make_leaf(output: Tensor) -> Tensor:
            embedded.append(output.detach().requires_grad_())
            return embedded[0]

        def record(_: nn.Module, __: Any, output: Any) -> None:
            weights = output[1] if isinstance(output, tuple) and len(output) > 1 else None
            # Nested attention modules hand the same weights up.
            is_new = not recorded_weights or recorded_weights[-1]() is not weights
            if isinstance(weights, Tensor) and weights.ndim == 4 and is_new:
                recorded_weights.append(weakref.ref(weights))
                layers.append(weights.detach().mean(dim=1, dtype=torch.float32).to(self.device))
                if RULES in needs:
                    rules.tag_attention(output[0], weights)

        def relevance(target: Tensor, name: str | None) -> Tensor:
            rules.active = name
            (gradient,) = torch.autograd.grad(target, embedded[0], retain_graph=True)
            return (gradient.float() * embedded[0].detach()).sum(dim=-1)[:, :size]

        shows_attention = ATTENTION in needs or RULES in needs

        def instrument(undo: ExitStack) -> None:
            if shows_attention and (implementation := model.config._attn_implementation) != "eager":
                undo.callback(self._set_attention_implementation, implementation)
                self._set_attention_implementation("eager")
            if RULES in needs:
                rules.attach(model, undo)

        model_arguments = {}
        with ExitStack() as hooks:
            if GRADIENTS in needs or RULES in needs:
                _on_first_call(self._embeddings, make_leaf, hooks)
                # Only the architectures that LRP covers are known to allow recomputing.
                if RULES not in self.lacks:
                    modules = recomputing.to_recompute(model, len(windows), size)
                    recomputing.recompute(modules, instrument, hooks)
            if shows_attention:
                for module in model.modules():
                    if "Attention" in type(module).__name__:
                        hooks.enter_context(module.register_forward_hook(record))
                # Newer models always return the weights, and would keep hooks if asked for them.
                if not model.base_model.can_record_outputs:
                    model_arguments["output_attentions"] = True
            instrument(hooks)
            logits = self.logits(windows, None, **model_arguments)

        if shows_attention and {layer.shape[1:] for layer in layers} != {(size, size)}:
            why = f"{self.name} has no token-to-token attention weights to read."
            self.lacks = {ATTENTION: why, RULES: why} | self.lacks
        return Trace(logits, layers, relevance)

    def _set_attention_implementation(self, implementation: str) -> None:
        if self.model.config.model_type in ARCHITECTURES:
            # These read it at every pass, though transformers 5.4 will not set it for ModernBERT.
            self.model.config._attn_implementation = implementation
        else:
            self.model.set_attn_implementation(implementation)

    def _head(self) -> heads.Head:
        return heads.head_of(self.model, self.name)

    def _logits_of(self, output: Any, windows: Sequence[Window]) -> Tensor:
        if self.head == "question answering":
            return torch.stack([output.start_logits, output.end_logits], dim=-1)
        logits = torch.as_tensor(output.logits)
        if self.head == "classification" and logits.ndim != 2:
            raise GazelensError(f"{self.name} gives a score for each token, and not for a text.")
        return logits

    def _inputs(self, windows: Sequence[Window], undo: ExitStack) -> Inputs:
        config = self.model.config
        rows = [window.inputs for window in windows]
        pad = self.tokenizer.pad_token_id
        if self.is_decoder and self.head == "classification":
            # Such a head reads the last token that is not the configuration's pad token.
            if config.pad_token_id is None:
                used = {token for row in rows for token in row["input_ids"]}
                undo.callback(setattr, config, "pad_token_id", None)
                unused = set(range(len(used) + 1)) - used
                config.pad_token_id = min(unused)
            pad = config.pad_token_id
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
    model = lora.unwrapped(model)
    if not isinstance(model, PreTrainedModel):
        raise GazelensError(
            "A model is a Hugging Face id, a folder or a loaded transformers model, "
            f"not a {type(model).__name__}."
        )
    return model.name_or_path or type(model).__name__, placement.placed(model, device, dtype)


def _set_requires_grad(network: nn.Module, names: list[str], value: bool) -> None:
    parameters = dict(network.named_parameters(remove_duplicate=False))
    for name in names:
        parameters[name].requires_grad_(value)


def _on_first_call(module: nn.Module, change: Callable[[Tensor], Tensor], hooks: ExitStack) -> None:
    """Change a module's first output. An encoder-decoder may embed its answer with it too."""

    def hook(_: nn.Module, __: Any, output: Tensor) -> Tensor:
        handle.remove()
        return change(output)

    handle = hooks.enter_context(module.register_forward_hook(hook))


def _replaced(original: Tensor, by: Tensor) -> Tensor:
    """Some models pad their input further, and keep their original embeddings of that."""
    return torch.cat([by.to(original), original[:, by.shape[1] :]], dim=1)
