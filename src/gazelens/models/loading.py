"""Load a model and its tokenizer, or say what is wrong with them."""

import copy
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
import transformers
from transformers import PreTrainedConfig, PreTrainedModel, PreTrainedTokenizerBase

from gazelens.errors import GazelensError, first_line, some
from gazelens.files import PathLike, read_json
from gazelens.models import lora
from gazelens.models.architectures import caps_attention, is_multimodal, text_config
from gazelens.models.hub import find_file

SAFELY: dict[str, Any] = {
    "dtype": torch.float32,
    "use_safetensors": True,
    "trust_remote_code": False,
    "output_loading_info": True,
}
"""How every model is loaded: from safetensors only, and running none of its code."""
AUTO = "auto"
"""The device name that spreads a model over all available devices."""
SPAN = ["start of the answer", "end of the answer"]
"""Pass this as `labels` to get a head for extractive question answering."""
_WRITING_CLASSES = ("CausalLM", "LMHeadModel", "ConditionalGeneration")
_TOKEN_ROLES = ("pad", "bos", "eos", "cls", "sep", "mask")
_POSITION_LIMITS = ("max_position_embeddings", "max_encoder_position_embeddings", "max_seq_len")


def load_config(name: str) -> PreTrainedConfig:
    """The configuration of a model. For an adapter, its base model's, with the adapter's head."""
    with loading_errors(name, "model"):
        return _config_of(name, lora.find_adapter(name))


def load_weights(auto_class: Any, name: str, **options: Any) -> tuple[PreTrainedModel, list[str]]:
    """A model with any adapter merged into it, and the names of the weights that its files lack.

    Args:
        auto_class: Such as `AutoModel`. `AutoModelForCausalLM` also loads a multimodal decoder.
        name: A folder or a Hugging Face id.
        **options: For `from_pretrained`, such as `dtype` or `attn_implementation`.
    """
    with loading_errors(name, "model"):
        adapter = lora.find_adapter(name)
        config = _config_of(name, adapter)
        if auto_class is transformers.AutoModelForCausalLM and _needs_multimodal_class(config):
            auto_class = transformers.AutoModelForImageTextToText
        options = SAFELY | options
        if caps_attention(config):
            options["attn_implementation"] = "eager"
        if adapter is not None:
            return _load_adapted(auto_class, adapter, config, options)
        _weight_files(name, config)  # Raises if one is a pickle.
        model, report = auto_class.from_pretrained(name, **options)
        return model, sorted(report["missing_keys"])


def _needs_multimodal_class(config: PreTrainedConfig) -> bool:
    """A text-only class may not exist for such a model, or may look for other weight names."""
    saved_as = next(iter(config.architectures or []), "")
    return is_multimodal(config) and not saved_as.endswith("ForCausalLM")


def _config_of(name: str, adapter: lora.SavedAdapter | None) -> PreTrainedConfig:
    config: PreTrainedConfig
    if adapter is None:
        config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
        return config
    with loading_errors(adapter.base, f"base model of the adapter {name}, which is"):
        config = transformers.AutoConfig.from_pretrained(
            adapter.base, trust_remote_code=False, revision=adapter.revision
        )
    adapter.describe(config)
    return config


def _load_adapted(
    auto_class: Any, adapter: lora.SavedAdapter, config: PreTrainedConfig, options: dict[str, Any]
) -> tuple[PreTrainedModel, list[str]]:
    """An adapter fits only the class that it was made for, so that is loaded first."""
    # Nothing can be merged into offloaded weights, so the model is spread afterwards.
    in_memory = options | {"device_map": None}
    made_for = getattr(transformers, (config.architectures or [])[0])
    with loading_errors(adapter.base, f"base model of the adapter {adapter.name}, which is"):
        model, report = made_for.from_pretrained(
            **_base_weights(adapter, config),
            config=lora.config_for(made_for, config),
            ignore_mismatched_sizes=True,
            **in_memory,
        )
    lacking = [*report["missing_keys"], *(key for key, *_ in report["mismatched_keys"])]
    missing = [key for key in lacking if not adapter.holds(key)]
    model = adapter.merged_into(model)

    wanted = auto_class._model_mapping[type(model.config)]
    if isinstance(model, wanted):
        wanted = type(model)
    elif isinstance(wanted, tuple):
        wanted = wanted[0]
    if wanted is not type(model) or options.get("device_map"):
        generation_config = getattr(model, "generation_config", None)
        weights = {key: value for key, value in model.state_dict().items() if key not in missing}
        model, report = wanted.from_pretrained(
            None,
            config=lora.config_for(wanted, model.config),
            state_dict=weights,
            generation_config=generation_config,
            **options,
        )
        missing = report["missing_keys"]
    model.name_or_path = adapter.name
    return model.eval(), sorted(missing)


def _base_weights(adapter: lora.SavedAdapter, config: PreTrainedConfig) -> dict[str, Any]:
    """Where `from_pretrained` finds them. Given the adapter's folder, it would load that too."""
    files = _weight_files(adapter.base, config)
    if adapter.base != adapter.name:
        return {"pretrained_model_name_or_path": adapter.base, "revision": adapter.revision}
    weights: dict[str, torch.Tensor] = {}
    for file in files:
        weights |= safetensors.torch.load_file(Path(adapter.base) / file)
    source: dict[str, Any] = {"pretrained_model_name_or_path": None, "state_dict": weights}
    if find_file(adapter.base, "generation_config.json"):
        source["generation_config"] = transformers.GenerationConfig.from_pretrained(adapter.base)
    return source


def _weight_files(name: str, config: PreTrainedConfig) -> list[str]:
    """The files of weights. Despite `use_safetensors`, a config or an index may name a pickle."""
    file = getattr(config, "transformers_weights", None)
    index_name = file or "model.safetensors.index.json"
    files = [file or "model.safetensors"]
    if index_name.endswith(".json") and (index := find_file(name, index_name)):
        files = sorted(set(read_json(index)["weight_map"].values()))
    if others := [file for file in files if not file.endswith(".safetensors")]:
        raise GazelensError(
            f"{name} has weights in {some(others, 3)}. gazelens reads only safetensors files, "
            "because other formats can run code. Save the model again as safetensors."
        )
    return files


def load_encoder(name: PathLike, labels: list[str] | None = None) -> tuple[Any, Any]:
    """An encoder and its tokenizer. With `labels`, under a new head for those, or for a `SPAN`."""
    name = os.fspath(name)
    with loading_errors(name, "encoder"):
        config = _config_of(name, lora.find_adapter(name))
        writes = any(kind.endswith(_WRITING_CLASSES) for kind in config.architectures or [])
        if config.is_encoder_decoder or writes:
            raise GazelensError(
                f"{name} is not an encoder: it has a decoder. Choose an encoder, such as BERT."
            )
        model, lacking = load_weights(transformers.AutoModel, name)
        if missing := [key for key in lacking if "pooler" not in key]:
            raise GazelensError(
                f"The files of {name} lack some of the model's weights: {some(missing, 3)}."
            )
        if labels:
            # A head that the checkpoint may have was trained for other labels, so it is new.
            config = copy.deepcopy(model.config)
            config.id2label = dict(enumerate(labels))
            config.label2id = {label: index for index, label in enumerate(labels)}
            config.problem_type = None
            head = "QuestionAnswering" if labels == SPAN else "SequenceClassification"
            auto_class = getattr(transformers, f"AutoModelFor{head}")
            weights = model.state_dict()
            model = auto_class.from_config(config, dtype=torch.float32)
            model.base_model.load_state_dict(weights, strict=False)
    tokenizer = load_tokenizer(name)
    check_tokenizer(tokenizer, model, name)
    return model, tokenizer


def load_tokenizer(name: PathLike) -> PreTrainedTokenizerBase:
    """An adapter that was saved without a tokenizer has that of its base model."""
    name = os.fspath(name)
    if not name:
        raise GazelensError(
            "gazelens cannot tell where this model was loaded from. Pass the model's tokenizer "
            "too, as in Explainer(model, tokenizer)."
        )
    with loading_errors(name, "tokenizer of"):
        options: dict[str, Any] = {"trust_remote_code": False}
        if not find_file(name, "tokenizer_config.json") and (adapter := lora.find_adapter(name)):
            name, options["revision"] = adapter.base, adapter.revision
        tokenizer: PreTrainedTokenizerBase = transformers.AutoTokenizer.from_pretrained(
            name, **options
        )
        # Some multimodal models keep their template with the processor of their images.
        if not tokenizer.chat_template and (file := find_file(name, "chat_template.json")):
            tokenizer.chat_template = read_json(file)["chat_template"]
    return tokenizer


def check_tokenizer(tokenizer: PreTrainedTokenizerBase, model: PreTrainedModel, name: str) -> None:
    if not getattr(tokenizer, "is_fast", False):
        raise GazelensError(
            f"{name} needs a fast tokenizer, because only those report each token's position in "
            "the text."
        )
    if len(tokenizer) <= len(tokenizer.all_special_ids):
        raise GazelensError(
            f"The tokenizer of {name} has no vocabulary. Save the tokenizer in the model's folder."
        )
    known = vocabulary_size(model)
    # Gemma 3 1B has no embedding for its tokenizer's marker of images, and no text needs one.
    markers = {
        index
        for index, token in tokenizer.added_tokens_decoder.items()
        if token.special or re.fullmatch("<.+>", token.content)
    }
    markers -= {getattr(tokenizer, f"{role}_token_id") for role in _TOKEN_ROLES}
    if not markers.issuperset(range(known, len(tokenizer))):
        raise GazelensError(
            f"The tokenizer has {len(tokenizer):,} tokens, but {name} knows only {known:,}, so "
            "they do not belong together. Use the tokenizer that the model was trained with."
        )


def vocabulary_size(model: PreTrainedModel) -> int:
    """How many tokens have an embedding."""
    embeddings: Any = model.get_input_embeddings()
    return int(embeddings.weight.shape[0])


def token_limit(model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase) -> int:
    """How many tokens the model takes at once, special ones included."""
    config = text_config(model.config)
    stated = (getattr(config, name, None) or 0 for name in _POSITION_LIMITS)
    # XLNet states -1 for no limit, and T5, BLOOM and Mamba state none.
    positions = next((limit for limit in stated if limit > 0), sys.maxsize)
    embeddings = getattr(model.base_model, "embeddings", None)
    # RoBERTa's positions start after its padding index.
    padding = getattr(getattr(embeddings, "position_embeddings", None), "padding_idx", None)
    if padding is not None:
        positions -= padding + 1
    return int(min(positions, tokenizer.model_max_length))


def choose_device(wanted: str | None) -> torch.device:
    """The wanted device, checked by using it. By default CUDA if there is one."""
    default = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        device = torch.device(wanted if wanted and wanted != AUTO else default)
        torch.empty(0, device=device)
    except (RuntimeError, AssertionError, ImportError) as error:
        raise GazelensError(f"Cannot use the device '{wanted}': {first_line(error)}") from error
    return device


@contextmanager
def silenced() -> Iterator[None]:
    """Hold back the warnings of `transformers`, and its progress bars for short work."""
    logging = transformers.logging
    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()
    hook = logging.set_tqdm_hook(lambda bar, args, kwargs: bar(*args, **kwargs | {"delay": 3}))
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        logging.set_tqdm_hook(hook)


@contextmanager
def _without_conversion() -> Iterator[None]:
    """For a model without safetensors, the library would ask an outside service to convert it."""
    name = "DISABLE_SAFETENSORS_CONVERSION"
    before = os.environ.get(name)
    os.environ[name] = "1"
    try:
        yield
    finally:
        del os.environ[name]
        if before is not None:
            os.environ[name] = before


@contextmanager
def loading_errors(name: str, what: str) -> Iterator[None]:
    """Load without the warnings of `transformers`, and turn any failure into a `GazelensError`."""
    try:
        with silenced(), _without_conversion():
            yield
    except GazelensError:
        raise
    except Exception as error:
        where = (
            "The folder must contain config.json, model.safetensors and the tokenizer's files."
            if Path(name).is_dir()
            else (
                "There is no folder of that name. If it is a Hugging Face id, check its spelling, "
                "your connection, and that the model has safetensors weights."
            )
        )
        raise GazelensError(
            f"Cannot load the {what} '{name}'. {where}\n({first_line(error)})"
        ) from error
