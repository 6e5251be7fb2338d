"""Make a model compute its attention weights, and find them among its modules' outputs."""

import re
from contextlib import ExitStack
from typing import Any

from torch import Tensor, nn
from transformers import PreTrainedConfig, PreTrainedModel

from gazelens.explaining.lrp import has_rules
from gazelens.models.loading import silenced

_OTHER_MIXERS = re.compile(
    "Mamba|Mixer$|DeltaNet|DeltaAttention|LightningAttention|LinearAttention|Recurrent|ShortConv"
)


def use_eager_attention(model: PreTrainedModel, undo: ExitStack) -> None:
    """Until `undo` closes. Each part of a multimodal model then gets its own kind back."""
    found = (vars(module).get("config") for module in model.modules())
    configs = {id(config): config for config in found if isinstance(config, PreTrainedConfig)}
    others = [config for config in configs.values() if config._attn_implementation != "eager"]
    for config in others:
        undo.callback(setattr, config, "_attn_implementation_internal", config._attn_implementation)
    if has_rules(model.config):
        # These read it at every pass, though transformers 5.4 will not set it for ModernBERT.
        for config in others:
            config._attn_implementation_internal = "eager"
    elif others:
        with silenced():
            model.set_attn_implementation("eager")


def weights_in(module: nn.Module, output: Any) -> Tensor | None:
    """(batch, head, from token, to token), if an attention module's output holds them."""
    if not isinstance(output, tuple) or len(output) < 2:
        return None
    if type(module).__name__ == "XLNetRelativeAttention":
        weights: Tensor = output[-1].permute(2, 3, 0, 1)
        return weights
    return output[1] if isinstance(output[1], Tensor) and output[1].ndim == 4 else None


def mixes_without_attention(model: nn.Module) -> bool:
    """Whether some layers pass information between tokens otherwise, as those of Qwen3.5 do."""
    return any(_OTHER_MIXERS.search(type(module).__name__) for module in model.modules())
