"""The rules of LRP (Ali et al. 2022) and AttnLRP (Achtibat et al. 2024).

Both are Gradient×Input with a changed backward pass, and neither changes a forward value. So hooks
only tag the steps below, and a switch decides at each backward pass which way the gradient takes.
One forward pass then serves all three methods.

    step                  lrp                             attnlrp
    LayerNorm, RMSNorm    the divisor is constant         the same
    an activation         its gate f(x) / x is constant   the same
    attention             the weights are constant        1/4 to queries and keys, 1/2 to values
    a gated MLP           the gating branch is constant   1/2 to each branch
"""

from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode
from transformers import PreTrainedModel
from transformers.activations import ACT2FN

from gazelens.models.architectures import text_config
from gazelens.models.placement import weight_of

LRP, ATTNLRP = "lrp", "attnlrp"

Rule = Callable[[Tensor, Tensor, Tensor], Tensor | None]
"""From the gradient of a step's output, its input and its output, the gradient of its input."""


class Rules:
    """The rules for one forward pass. A backward pass follows those that are `active`, if any."""

    def __init__(self) -> None:
        self.active: str | None = None

    def attach(self, model: PreTrainedModel, hooks: ExitStack) -> None:
        """Tag the model's norms, activations and gated MLPs until `hooks` closes."""
        settings = vars(text_config(model.config)).values()
        names = [value for value in settings if isinstance(value, str)]
        activations = tuple({type(ACT2FN[name]) for name in names if name in ACT2FN})
        gating: set[nn.Module] = set()
        for module in model.modules():
            class_name = type(module).__name__
            if "gate_proj" in module._modules or class_name == "ModernBertMLP":
                gating.update(module.children())
                hook: Callable[..., Any] = self._halve_product
            elif class_name.endswith("LayerNorm"):
                hook = self._constant_divisor
            elif class_name.endswith("RMSNorm"):
                hook = self._constant_gate
            elif isinstance(module, activations):
                hook = self._gating_branch if module in gating else self._constant_gate
            else:
                continue
            hooks.enter_context(module.register_forward_hook(hook))
        hooks.enter_context(_ActivationCalls(self))

    def tag_attention(self, output: Tensor, weights: Tensor) -> None:
        """AttnLRP halves the gradient of both products. LRP passes none to queries and keys."""

        def through_weights(gradients: tuple[Tensor | None, ...]) -> Any:
            if self.active == ATTNLRP and gradients[0] is not None:
                return (gradients[0] / 2,)
            return (None,) if self.active == LRP else None

        if weights.grad_fn is not None:
            weights.grad_fn.register_prehook(through_weights)
            output.register_hook(self._halved)

    def _halved(self, gradient: Tensor | None) -> Tensor | None:
        return gradient / 2 if self.active == ATTNLRP and gradient is not None else None

    def _halve_product(self, _: nn.Module, __: Any, output: Tensor) -> None:
        """Only a linear layer follows the product, so the whole MLP's gradient can be halved."""
        output.register_hook(self._halved)

    def _constant_divisor(self, norm: Any, inputs: tuple[Tensor], output: Tensor) -> Tensor:
        epsilon = norm.eps if hasattr(norm, "eps") else norm.variance_epsilon

        def rule(gradient: Tensor, x: Tensor, _: Tensor) -> Tensor:
            centred = x - x.mean(-1, keepdim=True)
            scale = centred.square_().mean(-1, keepdim=True).add_(epsilon).rsqrt_()
            weighted: Tensor = gradient * weight_of(norm)
            return weighted.sub_(weighted.mean(-1, keepdim=True)).mul_(scale)

        return _fork(inputs[0], output, self, rule)

    def _constant_gate(self, _: nn.Module, inputs: tuple[Tensor], output: Tensor) -> Tensor:
        """An RMSNorm, too, is its input times a factor."""
        return _fork(inputs[0], output, self, _times_gate)

    def _gating_branch(self, _: nn.Module, inputs: tuple[Tensor], output: Tensor) -> Tensor:
        def rule(gradient: Tensor, x: Tensor, y: Tensor) -> Tensor | None:
            return None if self.active == LRP else _times_gate(gradient, x, y)

        return _fork(inputs[0], output, self, rule)


def _times_gate(gradient: Tensor, x: Tensor, y: Tensor) -> Tensor:
    return (y / x).nan_to_num_(0.0, 0.0, 0.0).mul_(gradient)


class _ActivationCalls(TorchFunctionMode):
    """Tags the activations that heads call as functions, where there is no module to hook."""

    def __init__(self, rules: Rules) -> None:
        super().__init__()
        self._rules = rules

    def __torch_function__(
        self, function: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        output = function(*args, **kwargs or {})
        if function in (torch.tanh, nn.functional.gelu) and output.requires_grad:
            return _fork(args[0], output, self._rules, _times_gate)
        return output


class _Fork(torch.autograd.Function):
    """Passes a step's output on. Backward, it goes through that step or, by a rule, around it."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, y: Tensor, rules: Rules, rule: Rule) -> Tensor:
        ctx.set_materialize_grads(False)
        ctx.save_for_backward(x, y)
        ctx.rules, ctx.rule = rules, rule
        return y.view_as(y)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor | None) -> tuple[Tensor | None, ...]:
        if ctx.rules.active and gradient is not None:
            return ctx.rule(gradient, *ctx.saved_tensors), None, None, None
        return None, gradient, None, None


_fork: Callable[..., Tensor] = _Fork.apply
