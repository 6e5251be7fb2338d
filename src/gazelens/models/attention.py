"""Make a model compute its attention weights, and read them one layer at a time."""

import re
import weakref
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from torch import Tensor, nn
from transformers import PreTrainedConfig, PreTrainedModel

from gazelens.models.architectures import is_standard
from gazelens.models.loading import silenced

_OTHER_MIXERS = re.compile(
    "Mamba|Mixer$|DeltaNet|DeltaAttention|LightningAttention|LinearAttention|Recurrent|ShortConv"
)


def use_eager_attention(model: PreTrainedModel, undo: ExitStack) -> None:
    """Use eager attention until `undo` closes, and then restore each part's own setting."""
    found = (vars(module).get("config") for module in model.modules())
    configs = {id(config): config for config in found if isinstance(config, PreTrainedConfig)}
    others = [config for config in configs.values() if config._attn_implementation != "eager"]
    for config in others:
        undo.callback(setattr, config, "_attn_implementation_internal", config._attn_implementation)
    if is_standard(model.config):
        # These read it at every pass, though transformers 5.4 will not set it for ModernBERT.
        for config in others:
            config._attn_implementation_internal = "eager"
    elif others:
        with silenced():
            model.set_attn_implementation("eager")


def mixes_without_attention(model: nn.Module) -> bool:
    """Whether some layers pass information between tokens otherwise, as those of Qwen3.5 do."""
    return any(_OTHER_MIXERS.search(type(module).__name__) for module in model.modules())


def watch_attention(
    model: Any, record: Callable[[nn.Module, Tensor, Tensor], None], undo: ExitStack
) -> dict[str, bool]:
    """Call `record` with each attention module, its output and its (batch, head, from, to) weights.

    The model must use eager attention. This returns the arguments that its forward pass needs.
    """
    recorded: list[weakref.ref[Tensor]] = []

    def hook(module: nn.Module, _: Any, output: Any) -> None:
        further = output[1:] if isinstance(output, tuple | list) else ()
        # The weights come last: T5 hands up its position bias, of the same shape, before them.
        tensors = [part for part in further if isinstance(part, Tensor) and part.ndim == 4]
        # Nested attention modules hand the same weights up.
        if tensors and not (recorded and recorded[-1]() is tensors[-1]):
            weights = tensors[-1]
            recorded.append(weakref.ref(weights))
            is_xlnet = type(module).__name__ == "XLNetRelativeAttention"
            record(module, output[0], weights.permute(2, 3, 0, 1) if is_xlnet else weights)

    for module in model.modules():
        if "Attention" in type(module).__name__:
            undo.enter_context(module.register_forward_hook(hook))
    # Newer models always return the weights, and would keep hooks if asked for them.
    return {} if model.base_model.can_record_outputs else {"output_attentions": True}
