"""Load a `transformers` model with a trained head, or say why it has none."""

import inspect
import os
import warnings
from collections.abc import Mapping
from typing import Any, Literal

import transformers
from transformers import PreTrainedConfig, PreTrainedModel
from transformers.models.auto import modeling_auto

from gazelens.errors import GazelensError, some
from gazelens.models.architectures import is_multimodal, looks_ahead
from gazelens.models.loading import load_config, load_weights

Head = Literal["question answering", "classification", "generation"]

# By the name that follows `AutoModel`: what such a head does, and its class for each architecture.
_HEADS: dict[str, tuple[Head, Mapping[str, Any]]] = {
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
    "ForImageTextToText": ("generation", modeling_auto.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES),
}
_OF_DECODERS = ("ForCausalLM", "ForImageTextToText")


def is_decoder(config: PreTrainedConfig) -> bool:
    """Whether each token sees only those before it."""
    if is_multimodal(config):
        return True
    if config.is_encoder_decoder or config.model_type not in _HEADS["ForCausalLM"][1]:
        return False
    if config.model_type == "xlnet":
        return bool(config.attn_type == "uni")
    is_also_encoder = config.model_type in modeling_auto.MODEL_FOR_MASKED_LM_MAPPING_NAMES
    return bool(getattr(config, "is_decoder", False) or not is_also_encoder)


def load_trained(name: str | os.PathLike[str], **placing: Any) -> PreTrainedModel:
    """From a folder or the Hub. Only safetensors are read, and no code from the model is run.

    A model that was saved under a class of its author's gets the head whose weights it holds.
    `placing` may hold a `dtype` and a `device_map`.
    """
    name = os.fspath(name)
    config = load_config(name)
    saved_as = next(iter(config.architectures or []), "")
    classes = _head_classes(config)
    heads = [head for head, class_name in classes.items() if class_name == saved_as][:1]
    if not heads and not hasattr(transformers, saved_as):
        heads = list(classes)
    reason = f"it is {saved_as or f'a bare {config.model_type} encoder'}"
    for head in heads:
        model, missing = load_weights(getattr(transformers, f"AutoModel{head}"), name, **placing)
        if not missing:
            model.config.architectures = [classes[head]]
            return model
        if len(heads) == 1:
            reason = f"its files lack {some(missing, 3)}"
    raise _untrained(name, reason)


def head_of(model: PreTrainedModel, name: str) -> Head:
    """What a loaded model's head does. It must have been trained for that."""
    class_names = [class_name.__name__ for class_name in type(model).__mro__]
    heads = [
        head
        for head, class_name in _head_classes(model.config).items()
        if class_name in class_names
    ]
    prefix = f"{model.base_model_prefix}."
    head_weights = {
        key: weight for key, weight in model.named_parameters() if not key.startswith(prefix)
    }
    is_custom_class = not any(
        hasattr(transformers, class_name) and "For" in class_name for class_name in class_names
    )
    image = inspect.signature(model.forward).parameters.get("pixel_values")
    if image is not None and image.default is image.empty:
        raise GazelensError(
            f"{name} needs an image with each text, but gazelens can give it only texts."
        )
    if heads:
        head = _HEADS[heads[0]][0]
    elif (
        is_custom_class
        and head_weights
        and model.base_model is not model
        and not model.can_generate()
    ):
        takes_spans = "start_positions" in inspect.signature(model.forward).parameters
        head = "question answering" if takes_spans else "classification"
    else:
        raise _untrained(name, f"it is {class_names[0]}")
    if head == "generation" and is_decoder(model.config) and looks_ahead(model.config):
        raise GazelensError(
            f"{name} attends to later tokens too, so it would see the answer that it has to "
            "predict. gazelens cannot explain such a model."
        )

    if model.config.architectures:
        saved_as = model.config.architectures[0]
    else:
        saved_as = "a bare encoder" if model.name_or_path else class_names[0]
    if head != "generation" and saved_as not in class_names:
        # A head put on a checkpoint that had none starts with biases of exactly zero.
        biases = [
            weight
            for key, weight in head_weights.items()
            if key.endswith("bias") and not weight.is_meta
        ]
        if biases and not any(bias.any() for bias in biases):
            raise _untrained(
                name, f"it was saved as {saved_as}, and its new head has not been trained"
            )
        if not biases:
            warnings.warn(
                f"{name} was saved as {saved_as}, and has been given a new head. Unless you have "
                "trained that head, the explanations are noise.",
                stacklevel=4,
            )
    return head


def _head_classes(config: PreTrainedConfig) -> dict[str, str]:
    """For each kind of head that this architecture can have, the name of its class."""
    return {
        head: names[config.model_type]
        for head, (_, names) in _HEADS.items()
        if config.model_type in names and (head not in _OF_DECODERS or is_decoder(config))
    }


def _untrained(name: str, reason: str) -> GazelensError:
    if reason.endswith(("XLNetForQuestionAnswering", "XLMForQuestionAnswering")):
        return GazelensError(
            f"{name} has a head that predicts an answer's end from its start ({reason}). gazelens "
            "can explain only the class whose name ends in Simple, which gives separate logits "
            "for the start and the end."
        )
    return GazelensError(
        f"{name} has no trained head for question answering, classification or generation: "
        f"{reason}. Explanations of an untrained head are noise. Choose a fine-tuned model."
    )
