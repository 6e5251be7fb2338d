"""Gradient checkpointing: keep less of a forward pass, and compute it again going backward."""

from collections.abc import Callable
from contextlib import ExitStack, nullcontext
from functools import partial
from typing import Any
from unittest.mock import patch

from torch import nn
from torch.utils.checkpoint import checkpoint
from transformers import PreTrainedModel
from transformers.modeling_layers import GradientCheckpointingLayer

from gazelens.models import heads, placement
from gazelens.models.architectures import text_config

FROM_TOKENS = 512
"""Attention weights grow with the square of the tokens. At 1,000 they outweigh a small decoder."""
_KEPT_STATES = 24
"""A layer keeps about so many times a token's hidden state for the backward pass."""


def to_recompute(model: PreTrainedModel, rows: int, tokens: int) -> list[nn.Module]:
    """The modules to checkpoint: whole layers, only the attention modules, or none.

    Layers are recomputed if their activations would not fit in memory, or if they are offloaded,
    since a backward pass would otherwise keep all their weights. Attention is recomputed for a
    decoder's long prompt.
    """
    config = text_config(model.config)
    stack = getattr(model.base_model, "language_model", model)
    layers: list[nn.Module] = [
        module for module in stack.modules() if isinstance(module, GradientCheckpointingLayer)
    ]
    states = rows * tokens * len(layers) * _KEPT_STATES * getattr(config, "hidden_size", 0)
    budget = placement.free_memory(placement.input_device(model)) / 2
    if states * model.dtype.itemsize > budget or placement.is_offloaded(model):
        return layers
    if heads.is_decoder(config) and tokens >= FROM_TOKENS:
        return [module for module in stack.modules() if type(module).__name__.endswith("Attention")]
    return []


def recompute(
    modules: list[nn.Module], instrument: Callable[[ExitStack], None], undo: ExitStack
) -> None:
    """Checkpoint modules until `undo` closes.

    Args:
        modules: The modules to checkpoint. None may be inside another.
        instrument: Puts the model into the state of the first pass, until its argument closes.
        undo: A stack that closes when the forward pass ends.
    """
    for module in modules:
        forward = partial(
            checkpoint,
            module.forward,
            use_reentrant=False,
            context_fn=lambda: (nullcontext(), _Instrumented(instrument)),
        )
        undo.enter_context(patch.dict(vars(module), forward=forward))


class _Instrumented:
    """Unlike a generator's context, this can be entered once for each backward pass."""

    def __init__(self, instrument: Callable[[ExitStack], None]) -> None:
        self._instrument, self._hooks = instrument, ExitStack()

    def __enter__(self) -> None:
        self._instrument(self._hooks)

    def __exit__(self, *_: Any) -> None:
        self._hooks.close()
