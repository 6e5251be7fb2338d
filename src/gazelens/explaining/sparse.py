"""A cheaper backward pass through the last layer, with the same result.

The explained logits read one or two tokens, so until the last attention mixes them, the gradient
of every other token is zero. Skipping those rows saves most of one layer in each backward pass.
"""

from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import torch
from torch import Tensor, nn


def skip_zero_rows(encoder: nn.Module, hooks: ExitStack) -> None:
    """Hook the last layer's linear maps until `hooks` closes. Their weights get no gradient."""
    stacks = [
        module for module in encoder.modules() if isinstance(module, nn.ModuleList) and module
    ]
    if not stacks:
        return
    last_layer = stacks[-1][-1]
    for module in last_layer.modules():
        if type(module) is nn.Linear:
            hooks.enter_context(module.register_forward_hook(_reroute))


def _reroute(linear: nn.Module, inputs: tuple[Tensor], output: Tensor) -> Tensor:
    apply: Callable[..., Tensor] = _NonzeroRows.apply
    return apply(inputs[0], output.detach(), linear.weight)


class _NonzeroRows(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, _: Tensor, output: Tensor, weight: Tensor) -> Tensor:
        ctx.set_materialize_grads(False)
        ctx.weight = weight
        return output.view_as(output)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor | None) -> tuple[Tensor | None, None, None]:
        if gradient is None:
            return None, None, None
        nonzero = gradient.abs().amax(dim=-1) != 0
        result = gradient.new_zeros(*nonzero.shape, ctx.weight.shape[1])
        result[nonzero] = gradient[nonzero] @ ctx.weight
        return result, None, None
