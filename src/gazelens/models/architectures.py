"""What a configuration says about how a model has to be run."""

from transformers import PreTrainedConfig
from transformers.models.auto import modeling_auto

STANDARD_ARCHITECTURES = {
    "bert": "BERT",
    "distilbert": "DistilBERT",
    "roberta": "RoBERTa",
    "xlm-roberta": "XLM-R",
    "modernbert": "ModernBERT",
    "deberta": "DeBERTa",
    "deberta-v2": "DeBERTa",
    "gpt2": "GPT-2",
    "llama": "Llama",
    "mistral": "Mistral",
    "ministral": "Mistral",
    "ministral3": "Mistral",
    "qwen2": "Qwen",
    "qwen3": "Qwen",
    "gemma": "Gemma",
    "gemma2": "Gemma",
    "gemma3_text": "Gemma",
}
"""The architectures whose layers we know. LRP has rules for them, and they allow shortcuts."""
_IGNORE_PADDING = ("albert", "bart", "camembert", "electra", "longformer", "mpnet", "mt5", "t5")


def text_config(config: PreTrainedConfig) -> PreTrainedConfig:
    """The part of a multimodal model's configuration that is about text; any other as it is."""
    return getattr(config, "text_config", None) or config


def is_standard(config: PreTrainedConfig) -> bool:
    """Given only text, a multimodal model is the language model inside it."""
    return text_config(config).model_type in STANDARD_ARCHITECTURES


def ignores_padding(config: PreTrainedConfig) -> bool:
    """Whether padding is known not to change an encoder's output. It does for XLNet and FNet."""
    return is_standard(config) or config.model_type in _IGNORE_PADDING


def is_multimodal(config: PreTrainedConfig) -> bool:
    """Whether this is a decoder that can also be shown images."""
    text = text_config(config)
    return (
        config.model_type in modeling_auto.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES
        and text is not config
        and not (config.is_encoder_decoder or text.is_encoder_decoder)
    )


def looks_ahead(config: PreTrainedConfig) -> bool:
    """Whether a decoder's architecture was set to attend to later tokens too, as in PaliGemma."""
    text = text_config(config)
    both_ways = getattr(text, "use_bidirectional_attention", None) in (True, "all")
    return both_ways or getattr(text, "is_causal", None) is False


def caps_attention(config: PreTrainedConfig) -> bool:
    """Whether it soft-caps attention scores, which SDPA leaves out in older `transformers`."""
    parts = [config, *(getattr(config, name, None) for name in config.sub_configs)]
    return any(getattr(part, "attn_logit_softcapping", None) for part in parts)
