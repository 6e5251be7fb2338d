"""Read a model's attention weights layer by layer, so that only one layer's are in memory."""

import weakref
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from torch import Tensor, nn


def watch_attention(
    model: Any, record: Callable[[nn.Module, Tensor, Tensor], None], undo: ExitStack
) -> dict[str, bool]:
    """Call `record` with each attention module, its output and its (batch, head, from, to) weights.

    The model must use eager attention. This returns the arguments that its forward pass needs.
    """
    recorded: list[weakref.ref[Tensor]] = []

    def hook(module: nn.Module, _: Any, output: Any) -> None:
        further = output[1:] if isinstance(output, tuple) else ()
        # The weights come last: T5 hands up its position bias, of the same shape, before them.
        tensors = [part for part in further if isinstance(part, Tensor) and part.ndim == 4]
        # Nested attention modules hand the same weights up.
        if tensors and not (recorded and recorded[-1]() is tensors[-1]):
            recorded.append(weakref.ref(tensors[-1]))
            record(module, output[0], tensors[-1])

    for module in model.modules():
        if "Attention" in type(module).__name__:
            undo.enter_context(module.register_forward_hook(hook))
    # Newer models always return the weights, and would keep hooks if asked for them.
    return {} if model.base_model.can_record_outputs else {"output_attentions": True}
