"""Load a `transformers` model with a trained head, or say why it has none."""

import inspect
import os
import warnings
from typing import Any, Literal

import transformers
from transformers.models.auto import modeling_auto

from gazelens.errors import GazelensError, some
from gazelens.models.loading import SAFELY, quietly

Head = Literal["question answering", "classification", "generation"]

# By the name that follows `AutoModel`: what such a head does, and its class for each architecture.
_HEADS: dict[str, tuple[Head, Any]] = {
    "ForQuestionAnswering": (
        "question answering",
        modeling_auto.MODEL_FOR_QUESTION_ANSWERING_MAPPING_NAMES,
    ),
    "ForSequenceClassification": (
        "classification",
        modeling_auto.MODEL_FOR_SEQUENCE_CLASSIFICATION_MAPPING_NAMES,
    ),
    "ForSeq2SeqLM": ("generation", modeling_auto.MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING_NAMES),
    "ForCausalLM": ("generation", modeling_auto.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES),
}


def is_decoder(config: Any) -> bool:
    """Whether each token sees only those before it."""
    if config.is_encoder_decoder or config.model_type not in _HEADS["ForCausalLM"][1]:
        return False
    is_also_encoder = config.model_type in modeling_auto.MODEL_FOR_MASKED_LM_MAPPING_NAMES
    return bool(getattr(config, "is_decoder", False) or not is_also_encoder)


def load_trained(name: str | os.PathLike[str], **placing: Any) -> Any:
    """From a folder or the Hub. Only safetensors are read, and no code from the model is run.

    A model that was saved under a class of its author's gets the head whose weights it holds.
    `placing` may hold a `dtype` and a `device_map`.
    """
    name = os.fspath(name)
    with quietly(name, "model"):
        config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
        saved_as = next(iter(config.architectures or []), "")
        classes = _classes(config)
        heads = [head for head, kind in classes.items() if kind == saved_as]
        if not heads and not hasattr(transformers, saved_as):
            heads = list(classes)
        why = f"it is {saved_as or f'a bare {config.model_type} encoder'}"
        for head in heads:
            loader = getattr(transformers, f"AutoModel{head}")
            model, report = loader.from_pretrained(name, **SAFELY | placing)
            if not (missing := sorted(report["missing_keys"])):
                model.config.architectures = [classes[head]]
                return model
            if len(heads) == 1:
                why = f"its files lack {some(missing, 3)}"
    raise _untrained(name, why)


def head_of(model: Any, name: str) -> Head:
    """What a loaded model's head does. It must have been trained for that."""
    kinds = [kind.__name__ for kind in type(model).__mro__]
    known = [head for head, kind in _classes(model.config).items() if kind in kinds]
    prefix = f"{model.base_model_prefix}."
    weights = {k: v for k, v in model.named_parameters() if not k.startswith(prefix)}
    is_users = not any(hasattr(transformers, kind) and "For" in kind for kind in kinds)
    if known:
        head = _HEADS[known[0]][0]
    elif is_users and weights and model.base_model is not model and not model.can_generate():
        takes_spans = "start_positions" in inspect.signature(model.forward).parameters
        head = "question answering" if takes_spans else "classification"
    else:
        raise _untrained(name, f"it is {kinds[0]}")

    saved_as = model.config.architectures or ["a bare encoder" if model.name_or_path else kinds[0]]
    if head != "generation" and saved_as[0] not in kinds:
        # A head put on a checkpoint that had none starts with biases of exactly zero.
        biases = [w for key, w in weights.items() if key.endswith("bias") and not w.is_meta]
        if biases and not any(bias.any() for bias in biases):
            raise _untrained(name, f"it was saved as {saved_as[0]} and not trained since")
        if not biases:
            warnings.warn(
                f"{name} was saved as {saved_as[0]}. Unless its new head was trained since, its "
                "explanations are noise.",
                stacklevel=4,
            )
    return head


def _classes(config: Any) -> dict[str, str]:
    """For each kind of head that this architecture can have, the name of its class."""
    return {
        head: names[config.model_type]
        for head, (_, names) in _HEADS.items()
        if config.model_type in names and (head != "ForCausalLM" or is_decoder(config))
    }


def _untrained(name: str, why: str) -> GazelensError:
    return GazelensError(
        f"{name} has no trained head for question answering, classification or generation: {why}. "
        "Explanations of an untrained head are noise. Choose a fine-tuned model."
    )
