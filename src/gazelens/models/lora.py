"""LoRA and the other adapters of PEFT: in a folder, on the Hub, or in a loaded model.

`transformers` would load a saved adapter by itself. But it skips the adapter where `peft` is
missing, falls back on a pickle, and no longer says which weights the base model lacked.
"""

import copy
import importlib
import json
import sys
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import safetensors
import torch
import transformers
from torch import nn
from transformers import PreTrainedConfig, PreTrainedModel
from transformers.models.auto import modeling_auto

from gazelens.errors import GazelensError, first_line, some
from gazelens.files import read_json
from gazelens.models.hub import find_file

CONFIG, WEIGHTS = "adapter_config.json", "adapter_model.safetensors"
_PREFIX = "base_model.model."
_KINDS = ("LORA", "ADALORA", "IA3", "LOHA", "LOKR", "OFT", "VERA", "LN_TUNING", "TRAINABLE_TOKENS")
"""The adapters that only change weights. Others add tokens to the input, or load further files."""
_UNSUPPORTED_SETTINGS = ("alora_invocation_tokens", "arrow_config", "megatron_config")
_TASK_CLASSES: dict[str, Mapping[str, Any]] = {
    "FEATURE_EXTRACTION": modeling_auto.MODEL_MAPPING_NAMES,
    "CAUSAL_LM": modeling_auto.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES,
    "SEQ_2_SEQ_LM": modeling_auto.MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING_NAMES,
    "SEQ_CLS": modeling_auto.MODEL_FOR_SEQUENCE_CLASSIFICATION_MAPPING_NAMES,
    "QUESTION_ANS": modeling_auto.MODEL_FOR_QUESTION_ANSWERING_MAPPING_NAMES,
    "TOKEN_CLS": modeling_auto.MODEL_FOR_TOKEN_CLASSIFICATION_MAPPING_NAMES,
}
_CLASSIFYING_LAYERS = (
    "classifier",
    "classifier.out_proj",
    "classification_head.out_proj",
    "score",
    "logits_proj",
)


@dataclass(frozen=True)
class SavedAdapter:
    """An adapter as PEFT saves it: alone, or beside the weights of its base model."""

    name: str
    settings: dict[str, Any]
    weights_file: Path

    @cached_property
    def base(self) -> str:
        """The id or folder of the model that it adapts."""
        folder = Path(self.name)
        if any(folder.glob("model*.safetensors")) or any(folder.glob("pytorch_model*.bin")):
            return self.name
        base = self.settings.get("base_model_name_or_path")
        if not base or not isinstance(base, str):
            raise GazelensError(
                f"{self.name} contains only an adapter, and does not say which model it adapts. "
                f"Set base_model_name_or_path in {CONFIG} to the base model's id or folder."
            )
        if find_file(base, CONFIG):
            raise GazelensError(
                f"The adapter {self.name} is for {base}, which contains an adapter too. Merge the "
                f"adapter in {base} into its own base model first."
            )
        return base

    @property
    def revision(self) -> str | None:
        """The base model's revision on the Hub."""
        return self.settings.get("revision")

    @cached_property
    def _shapes(self) -> dict[str, list[int]]:
        """The shape of each saved weight, by its name in the base model."""
        with safetensors.safe_open(self.weights_file, "pt") as file:
            names = file.keys()
            return {
                name.removeprefix(_PREFIX).replace(".base_layer", ""): (
                    file.get_slice(name).get_shape()
                )
                for name in names
            }

    def holds(self, weight: str) -> bool:
        """Whether it has a whole weight of the model, as it has those of a new head."""
        return weight in self._shapes

    def describe(self, config: PreTrainedConfig) -> None:
        """Give the base model's `config` the head and the labels that the adapter was made for."""
        if self.base != self.name and (own_file := find_file(self.name, "config.json")):
            own = read_json(own_file)
            if "id2label" in own:
                config.id2label = {int(index): label for index, label in own["id2label"].items()}
                config.label2id = {label: index for index, label in config.id2label.items()}
            config.update({key: own[key] for key in ("problem_type", "pad_token_id") if key in own})
        for layer in _CLASSIFYING_LAYERS:
            if (shape := self._shapes.get(f"{layer}.weight")) and shape[0] != config.num_labels:
                config.num_labels = shape[0]
        config.architectures = [self._class_name(config)]

    def _class_name(self, config: PreTrainedConfig) -> str:
        """The task is often missing or loosely chosen, so the names of the weights decide."""
        by_task = {task: names.get(config.model_type) for task, names in _TASK_CLASSES.items()}
        candidates: list[Any] = [
            (self.settings.get("auto_mapping") or {}).get("base_model_class"),
            by_task.get(self.settings.get("task_type") or ""),
            *(config.architectures or []),
            *by_task.values(),
        ]

        fits = {}
        for name in dict.fromkeys(name for name in candidates if _is_model_class(name, config)):
            fits[name] = self._share_that_fits(getattr(transformers, name), config)
            if fits[name] == 1:
                break
        return str(max(fits, key=fits.__getitem__))

    def _share_that_fits(self, model_class: Any, config: PreTrainedConfig) -> float:
        """The share of saved weights that this class has, by the first two parts of their names."""
        # Some classes change the configuration that they are given.
        with torch.device("meta"):
            empty = model_class._from_config(copy.deepcopy(config_for(model_class, config)))
        stems = {tuple(name.split(".")[:2]) for name in empty.state_dict()}
        fitting = sum(tuple(name.split(".")[:2]) in stems for name in self._shapes)
        return fitting / max(len(self._shapes), 1)

    def merged_into(self, model: PreTrainedModel) -> PreTrainedModel:
        """A plain model that computes what the adapted one does, and can be trained further."""
        import peft

        self._resize_embeddings(model)
        frozen = {name for name, weight in model.named_parameters() if not weight.requires_grad}
        try:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", ".*(fan_in_fan_out|tie_word_embeddings)")
                adapted = peft.PeftModel.from_pretrained(
                    model,
                    self.weights_file.parent,
                    config=peft.PeftConfig.from_peft_type(**self.settings),
                    torch_device="cpu",
                    strict_adapter_check="error",
                )
                _untie_adapted_embeddings(model)
                merged: PreTrainedModel = adapted.merge_and_unload()
        except (KeyError, RuntimeError, ValueError) as error:
            raise GazelensError(
                f"The adapter in {self.name} does not fit {self.base}: {first_line(error)[:300]}"
            ) from error
        for name, weight in merged.named_parameters():
            weight.requires_grad_(name not in frozen and weight.is_floating_point())
        return merged

    def _resize_embeddings(self, model: PreTrainedModel) -> None:
        """PEFT saves the whole embeddings if tokens were added for the fine-tuning."""
        embeddings: Any = model.get_input_embeddings()
        for name, module in model.named_modules(remove_duplicate=False):
            shape = self._shapes.get(f"{name}.weight")
            if module is embeddings and shape and shape[0] != embeddings.weight.shape[0]:
                model.resize_token_embeddings(shape[0], mean_resizing=False)
                return


def find_adapter(name: str) -> SavedAdapter | None:
    """The adapter in a folder or a repository of the Hub, if there is one."""
    if (config_file := find_file(name, CONFIG)) is None:
        folder = Path(name)
        if (folder / WEIGHTS).exists():
            raise GazelensError(
                f"{name} contains an adapter's weights, but its {CONFIG} is missing."
            )
        inside = sorted(file.parent for file in folder.glob(f"*/{CONFIG}"))
        if inside and not (folder / "config.json").exists():
            raise GazelensError(
                f"{name} has its adapters in subfolders. Choose from {some(inside)}."
            )
        return None
    settings = read_json(config_file)
    _check_kind(settings if isinstance(settings, dict) else {}, name)
    if (weights_file := find_file(name, WEIGHTS)) is None:
        raise GazelensError(
            f"{name} contains an adapter, but no {WEIGHTS}. gazelens reads only safetensors files, "
            "because a pickle such as adapter_model.bin can run code. Save the adapter again with "
            "PEFT."
        )
    try:
        importlib.import_module("peft")
    except ImportError as error:
        raise GazelensError(
            f"{name} contains an adapter, but the library peft cannot be imported "
            f"({first_line(error)}). Install it with: pip install peft"
        ) from error
    return SavedAdapter(name, settings, weights_file)


def config_for(model_class: Any, config: PreTrainedConfig) -> PreTrainedConfig:
    """The whole `config`, or its text part for a class that has only the text side of a model."""
    return config if isinstance(config, model_class.config_class) else config.get_text_config()


def unwrapped(model: Any) -> Any:
    """The `transformers` model inside a `PeftModel`, with the adapters in its layers."""
    peft = sys.modules.get("peft")
    if peft is None or not isinstance(model, peft.PeftModel):
        return model
    for config in model.peft_config.values():
        _check_kind(config.to_dict(), model.name_or_path or "The model")
    return model.get_base_model()


def adapter_state(model: nn.Module) -> str:
    """What a model's weights do not show: which adapters are active, merged, disabled or scaled."""
    state = {
        name: {key: value for key, value in vars(module).items() if _is_setting(key, value)}
        for name, module in model.named_modules()
        if type(module).__module__.startswith("peft.")
    }
    return json.dumps(state, sort_keys=True, default=lambda tensor: tensor.tolist())


def _is_setting(key: object, value: object) -> bool:
    if key in ("training", "_parameters", "_buffers"):
        return False
    if isinstance(value, dict):
        return all(_is_setting(*entry) for entry in value.items())
    if isinstance(value, list | tuple):
        return all(_is_setting(key, entry) for entry in value)
    if isinstance(value, torch.Tensor):
        return value.numel() == 1
    return isinstance(value, str | int | float)


def _check_kind(settings: Mapping[str, Any], name: str) -> None:
    kind = getattr(settings.get("peft_type"), "value", settings.get("peft_type"))
    if kind not in _KINDS:
        raise GazelensError(
            f"{name} has an adapter of the kind {kind}, but gazelens supports only "
            f"{', '.join(_KINDS)}. If PEFT can merge the adapter into the model, do that first "
            "with merge_and_unload()."
        )
    for setting in _UNSUPPORTED_SETTINGS:
        if settings.get(setting):
            raise GazelensError(
                f"{name} has an adapter with the setting {setting}, which gazelens does not "
                "support."
            )


def _is_model_class(name: object, config: PreTrainedConfig) -> bool:
    found = getattr(transformers, name, None) if isinstance(name, str) else None
    return (
        isinstance(found, type)
        and issubclass(found, PreTrainedModel)
        and found.config_class in (type(config), type(config.get_text_config()))
    )


def _untie_adapted_embeddings(model: PreTrainedModel) -> None:
    """Merging into a weight that the input and output layers share would change both."""
    layers: list[Any] = [model.get_input_embeddings(), model.get_output_embeddings()]
    if not any(hasattr(layer, "lora_A") for layer in layers) or layers[1] is None:
        return
    first, last = (getattr(layer, "base_layer", layer) for layer in layers)
    if first.weight is last.weight:
        last.weight = nn.Parameter(last.weight.detach().clone())
        model.config.tie_word_embeddings = False
