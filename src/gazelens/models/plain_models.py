"""Load any encoder or decoder as a language model, and make its untrained twin."""

import copy
import hashlib
import json
import os
from pathlib import Path
from typing import Any, TypeAlias, cast

import torch
import transformers
from huggingface_hub import snapshot_download
from transformers import PreTrainedModel, PreTrainedTokenizerBase
from transformers.models.auto.modeling_auto import MODEL_FOR_MASKED_LM_MAPPING_NAMES

from gazelens.errors import GazelensError, some
from gazelens.files import PathLike
from gazelens.models import heads, loading, placement
from gazelens.models.language_model import LanguageModel

PlainModel: TypeAlias = (
    PathLike
    | PreTrainedModel
    | tuple[PathLike | PreTrainedModel, PathLike | PreTrainedTokenizerBase]
)
"""An id, a folder or a loaded model; or one of those and its tokenizer."""

_TASK_HEADS = ("Classification", "QuestionAnswering", "MultipleChoice")


def load_language_model(
    name: str, source: PlainModel, device: str | None, dtype: str | None = None
) -> LanguageModel:
    """Load a language model, which messages will call `name`."""
    model, tokenizer = source if isinstance(source, tuple) else (source, None)
    if isinstance(model, str | os.PathLike):
        path = _at_revision(os.fspath(model))
        model = placement.load_placed(path, device, dtype, _load)
    else:
        model = placement.placed(model, device, dtype)
        path = model.name_or_path or ""
    if not (tokenizer or path):
        raise GazelensError(f"Pass the tokenizer of {name} too, as the pair (model, tokenizer).")
    if tokenizer is None or isinstance(tokenizer, str | os.PathLike):
        tokenizer = loading.load_tokenizer(tokenizer or path)
    return LanguageModel(name, model, tokenizer)


def _at_revision(name: str) -> str:
    """The folder of `ID@REVISION`, which is how the Hub holds a model's checkpoints."""
    repository, _, revision = name.partition("@")
    if not revision or Path(name).exists():
        return name
    with loading.loading_errors(name, "model"):
        files = ["*.json", "*.safetensors", "*.txt", "*.model"]
        return snapshot_download(
            repository, revision=revision, allow_patterns=files, ignore_patterns="*/*"
        )


def _load(name: str, **placing: Any) -> PreTrainedModel:
    """With the head that predicts tokens, if the files hold a trained one."""
    config = loading.load_config(name)
    has_task = any(kind.endswith(_TASK_HEADS) for kind in config.architectures or [])
    is_masked = config.model_type in MODEL_FOR_MASKED_LM_MAPPING_NAMES
    auto_class: Any = transformers.AutoModel
    if not has_task and heads.is_decoder(config):
        auto_class = transformers.AutoModelForCausalLM
    elif not has_task and is_masked and not config.is_encoder_decoder:
        auto_class = transformers.AutoModelForMaskedLM
    model, lacked = loading.load_weights(auto_class, name, attn_implementation="eager", **placing)
    missing = [key for key in lacked if "pooler" not in key]
    stack = model.get_encoder() if config.is_encoder_decoder else model.base_model
    prefix = next(f"{key}." if key else "" for key, part in model.named_modules() if part is stack)
    if lacking := [key for key in missing if key.startswith(prefix)]:
        raise GazelensError(
            f"The files of {name} lack some of the model's weights: {some(lacking, 3)}."
        )
    return cast(PreTrainedModel, model.base_model) if missing else model


def untrained_twin(model: LanguageModel, seed: int) -> LanguageModel:
    """The same architecture and tokenizer, with the weights that training would start from.

    The trained weights are let go first, so `model` cannot be used afterwards.
    """
    kind, config, precision = type(model.model), model.model.config, model.model.dtype
    model.release()
    with torch.random.fork_rng(devices=[]), loading.silenced():
        torch.default_generator.manual_seed(seed)
        twin = kind._from_config(
            copy.deepcopy(config), dtype=precision, attn_implementation="eager"
        )
    return LanguageModel(
        f"an untrained copy of {model.name}", placement.moved(twin, model.device), model.tokenizer
    )


def architecture_key(model: LanguageModel) -> str:
    """Checkpoints of one model have the same key, and so can share their untrained twin."""
    settings = model.model.config.to_dict()
    for name in ("_name_or_path", "transformers_version"):
        settings.pop(name, None)
    parts = [type(model.model).__name__, settings, model.tokenizer.backend_tokenizer.to_str()]
    return hashlib.sha256(json.dumps(parts, default=str).encode()).hexdigest()
