"""Load an encoder and its tokenizer, or say what is wrong with them."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
import transformers
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from gazelens.errors import GazelensError, first_line, some
from gazelens.files import PathLike

SAFELY: dict[str, Any] = {
    "dtype": torch.float32,
    "use_safetensors": True,
    "trust_remote_code": False,
    "output_loading_info": True,
}
"""How every model is loaded: from safetensors only, and running none of its code."""
AUTO = "auto"
"""As a device: spread a model that is to be explained over all there are."""
SPAN = ["start of the answer", "end of the answer"]
"""As `labels`: a head for extractive question answering."""


def load_encoder(name: PathLike, labels: list[str] | None = None) -> tuple[Any, Any]:
    """An encoder and its tokenizer. With `labels`, under a new head for those, or for a `SPAN`."""
    name = os.fspath(name)
    with loading_errors(name, "encoder"):
        config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
        if config.is_encoder_decoder or any(
            kind.endswith(("CausalLM", "LMHeadModel")) for kind in config.architectures or []
        ):
            raise GazelensError(f"{name} is not an encoder, such as BERT, but has a decoder.")
        model, report = transformers.AutoModel.from_pretrained(name, **SAFELY)
        if missing := sorted(key for key in report["missing_keys"] if "pooler" not in key):
            raise GazelensError(f"The files of {name} lack {some(missing, 3)}.")
        if labels:
            # A head that the checkpoint may have was trained for other labels, so it is new.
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
    name = os.fspath(name)
    if not name:
        raise GazelensError("Pass the model's tokenizer too: Explainer(model, tokenizer).")
    with loading_errors(name, "tokenizer of"):
        tokenizer: PreTrainedTokenizerBase = transformers.AutoTokenizer.from_pretrained(
            name, trust_remote_code=False
        )
    return tokenizer


def check_tokenizer(tokenizer: PreTrainedTokenizerBase, model: PreTrainedModel, name: str) -> None:
    if not getattr(tokenizer, "is_fast", False):
        raise GazelensError(f"{name} needs a fast tokenizer: only those give character offsets.")
    if len(tokenizer) <= len(tokenizer.all_special_ids):
        raise GazelensError(f"{name} has no vocabulary. Save its tokenizer in the same folder.")
    embeddings: Any = model.get_input_embeddings()
    if len(tokenizer) > embeddings.num_embeddings:
        raise GazelensError(
            f"The tokenizer has {len(tokenizer):,} tokens, but {name} knows only "
            f"{embeddings.num_embeddings:,}. They do not belong together."
        )


def token_limit(model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase) -> int:
    """How many tokens the model takes at once, special ones included."""
    embeddings = getattr(model.base_model, "embeddings", None)
    # RoBERTa's positions start after its padding index.
    padding = getattr(getattr(embeddings, "position_embeddings", None), "padding_idx", None)
    positions = getattr(model.config, "max_position_embeddings", tokenizer.model_max_length)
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
            "The folder must hold config.json, model.safetensors and the tokenizer's files."
            if Path(name).is_dir()
            else "It is not a folder here. If it is a Hugging Face id, check its spelling, your "
            "connection, and that it has safetensors weights."
        )
        raise GazelensError(
            f"Cannot load the {what} '{name}'. {where}\n({first_line(error)})"
        ) from error
