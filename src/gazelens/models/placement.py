"""Where a model's weights lie, and in which precision. A `device_map` may have spread them."""

import copy
import hashlib
from collections.abc import Callable
from typing import Any

import psutil
import torch
from accelerate.utils import align_module_device
from torch import Tensor, nn
from transformers import PreTrainedModel

from gazelens.errors import GazelensError
from gazelens.models import heads, lora
from gazelens.models.loading import AUTO, choose_device

DTYPES = {"float32": torch.float32, "bfloat16": torch.bfloat16}


def load_placed(
    name: str,
    device: str | None,
    dtype: str | None,
    load: Callable[..., PreTrainedModel] = heads.load_trained,
) -> PreTrainedModel:
    """A model from an id or a folder, in float32 unless `dtype` says otherwise."""
    precision = _precision(dtype) or torch.float32
    if device == AUTO:
        return load(name, dtype=precision, device_map=AUTO)
    target = choose_device(device)
    return moved(load(name, dtype=precision), target)


def placed(loaded: object, device: str | None, dtype: str | None) -> PreTrainedModel:
    """A loaded model itself; or a copy, if it is wanted elsewhere or in another precision."""
    model = lora.unwrapped(loaded)
    if not isinstance(model, PreTrainedModel):
        raise GazelensError(
            "A model must be a Hugging Face id, a folder or a loaded transformers model, not a "
            f"value of type {type(model).__name__}."
        )
    target = input_device(model) if device in (None, AUTO) else choose_device(device)
    is_there = torch.empty(0, device=target).device == input_device(model)
    precision = _precision(dtype) or model.dtype
    if is_spread(model):
        if not is_there or precision != model.dtype:
            raise GazelensError(
                "This model is spread over several devices (it has a device_map), so gazelens "
                "cannot move it or change its precision. Leave out the device and the dtype."
            )
        return model
    if precision == torch.float16:
        # Gradients overflow in float16. bfloat16 has the range of float32.
        precision = torch.float32
    if precision != model.dtype:
        return moved(copy.deepcopy(model), target, precision)
    return model if is_there else moved(copy.deepcopy(model), target)


def moved(model: PreTrainedModel, *where: torch.device | torch.dtype) -> PreTrainedModel:
    """`model.to(...)`, whose annotation in `transformers` does not pass a type checker."""
    module: Any = model
    module.to(*where)
    return model


def _precision(dtype: str | None) -> torch.dtype | None:
    if dtype is not None and dtype not in DTYPES:
        raise GazelensError(
            f"gazelens does not support the dtype '{dtype}'. Choose {' or '.join(DTYPES)}."
        )
    return DTYPES[dtype] if dtype else None


def is_spread(model: nn.Module) -> bool:
    """Whether a `device_map` has put its layers on several devices."""
    return any(hasattr(module, "_hf_hook") for module in model.modules())


def is_offloaded(model: nn.Module) -> bool:
    """Whether some weights are fetched from a disk or the CPU only while their layer runs."""
    return any(weight.is_meta for weight in model.parameters())


def input_device(model: nn.Module) -> torch.device:
    """Where inputs go and outputs come back. A spread model moves them on by itself."""
    devices = (weight.device for weight in model.parameters() if not weight.is_meta)
    return next(devices, torch.device("cpu"))


def free_memory(device: torch.device) -> int:
    """The device's free memory, in bytes."""
    if device.type != "cuda":
        return int(psutil.virtual_memory().available)
    held_unused = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
    return torch.cuda.mem_get_info(device)[0] + held_unused


def weight_of(module: nn.Module, name: str = "weight") -> Tensor:
    """One of a module's tensors, even if it is offloaded."""
    with align_module_device(module):
        weight: Tensor = getattr(module, name)
        return weight.detach()


def weights_digest(network: nn.Module) -> str:
    digest = hashlib.sha256()
    for name, tensor in network.state_dict().items():
        if tensor.is_meta:
            owner, _, attribute = name.rpartition(".")
            tensor = weight_of(network.get_submodule(owner), attribute)
        digest.update(name.encode())
        digest.update(tensor.cpu().flatten().contiguous().view(torch.uint8).numpy().data)
    return digest.hexdigest()
