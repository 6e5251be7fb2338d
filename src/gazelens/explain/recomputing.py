"""Keep a long prompt's attention weights out of memory, and compute them again on the way back.

They grow with the square of its tokens, and at 1,000 take more room than a small model's weights.
"""

from collections.abc import Callable
from contextlib import ExitStack, nullcontext
from functools import partial
from typing import Any

from torch import nn
from torch.utils.checkpoint import checkpoint

FROM_TOKENS = 512


def recompute_attention(
    model: nn.Module, instrument: Callable[[ExitStack], None], undo: ExitStack
) -> None:
    """Checkpoint the model's attention modules until `undo` closes.

    Args:
        model: A decoder.
        instrument: Puts the model into the state of the first pass, until its argument closes.
        undo: Ends with the forward pass.
    """
    for module in model.modules():
        if type(module).__name__.endswith("Attention") and "forward" not in vars(module):
            vars(module)["forward"] = partial(
                checkpoint,
                module.forward,
                use_reentrant=False,
                context_fn=lambda: (nullcontext(), _Instrumented(instrument)),
            )
            undo.callback(vars(module).pop, "forward")


class _Instrumented:
    """Unlike a generator's context, this can be entered once for each backward pass."""

    def __init__(self, instrument: Callable[[ExitStack], None]) -> None:
        self._instrument, self._hooks = instrument, ExitStack()

    def __enter__(self) -> None:
        self._instrument(self._hooks)

    def __exit__(self, *_: Any) -> None:
        self._hooks.close()
