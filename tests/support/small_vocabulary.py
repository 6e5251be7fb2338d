"""Random models of any architecture with a vocabulary of a few hundred tokens, which run fast."""

import torch
import transformers
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers

CONTEXT = "At night a steady wind from the sea cools everything."
QUESTION, ANSWER = "What cools the sand?", "a steady wind"
CHAT = "{% for message in messages %}<|user|>{{ message['content'] }}</s>{% endfor %}<|assistant|>"
_SPECIAL = ["<pad>", "<s>", "</s>", "<mask>", "<|user|>", "<|assistant|>"]
_SIZES = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
_SIZES |= {"intermediate_size": 32, "num_key_value_heads": 1, "head_dim": 8}
_SIZES |= {"pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 2, "initializer_range": 0.3}


def small_tokenizer(chat_template=None, *, encoder=False):
    """An `encoder`'s puts special tokens around a text."""
    backend = Tokenizer(models.BPE())
    backend.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    backend.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        special_tokens=_SPECIAL,
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    prompt = "Answer the question with a few words from the text. Text: Question:"
    backend.train_from_iterator([CONTEXT, QUESTION, ANSWER, prompt], trainer)
    if encoder:
        backend.post_processor = processors.TemplateProcessing(
            "<s> $A </s>", "<s> $A </s> $B </s>", [("<s>", 1), ("</s>", 2)]
        )
    roles = dict(zip(["pad_token", "bos_token", "eos_token", "mask_token"], _SPECIAL, strict=False))
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=backend, chat_template=chat_template, **roles
    )


def small_settings(tokenizer, **settings):
    """A setting that is `...` is left out."""
    settings = _SIZES | {"vocab_size": len(tokenizer)} | settings
    return {key: value for key, value in settings.items() if value is not ...}


def random_model(config, head="ForCausalLM", **options):
    torch.manual_seed(0)
    model = getattr(transformers, f"AutoModel{head}").from_config(config, **options)
    with torch.no_grad():
        for parameter in model.parameters():
            if parameter.ndim == 1:
                parameter += 0.2 * torch.randn_like(parameter)
    return model.eval()


def small_model(family, head="ForCausalLM", tokenizer=None, **settings):
    """`head` is what follows `AutoModel` in the name of its class."""
    tokenizer = tokenizer or small_tokenizer(encoder=head != "ForCausalLM")
    config = transformers.AutoConfig.for_model(family, **small_settings(tokenizer, **settings))
    return random_model(config, head), tokenizer


def saved(folder, *parts):
    for part in parts:
        part.save_pretrained(folder)
    return str(folder)
