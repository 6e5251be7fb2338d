"""What `align` takes from a model is what a plain forward pass gives."""

import copy
import math

import numpy as np
import peft
import pytest
import torch
import transformers
from small_vocabulary import random_model, saved, small_model, small_settings, small_tokenizer

from gazelens import GazelensError
from gazelens.models.plain_models import architecture_key, load_language_model, untrained_twin
from gazelens.models.surprisal import causal_surprisal, pseudo_surprisal
from gazelens.study.passages import Passage
from gazelens.study.words import as_array, split_words

FIRST = "At night, a steady wind cools the sand."
TEXT = FIRST + " The sea cools everything."
OTHER = "Rain fell."
SMALL_BERTS = {"mobilebert": {"embedding_size": 8, "intra_bottleneck_size": 8}}


def passage(text):
    return Passage(text, as_array(split_words(text)), "en", "p", None, None, None)


def loaded(model, tokenizer):
    return load_language_model("tiny", (model, tokenizer), None)


def plain_attention(model, tokenizer, text):
    """(layer, head, from, to), and where the text's tokens are."""
    ids, own = tokenizer(text)["input_ids"], slice(1, -1)
    if ids[0] != tokenizer.bos_token_id:
        ids, own = [tokenizer.bos_token_id, *ids], slice(1, None)
    model = copy.deepcopy(model.get_encoder() if model.config.is_encoder_decoder else model)
    model.set_attn_implementation("eager")
    with torch.no_grad():
        output = model(torch.tensor([ids]), output_attentions=True)
    return torch.cat([layer for layer in output.attentions if layer is not None]), own


@pytest.mark.parametrize(
    ("family", "head", "settings"),
    [
        ("bert", "ForMaskedLM", {}),
        ("modernbert", "", {"local_attention": 8}),
        ("deberta-v2", "ForQuestionAnswering", {}),
        ("t5", "ForSeq2SeqLM", {"d_kv": 8, "d_ff": 32, "num_decoder_layers": 1}),
        ("gpt2", "ForCausalLM", {}),
        ("gemma2", "ForCausalLM", {"attn_logit_softcapping": 0.5, "sliding_window": 8}),
    ],
)
def test_attention_received_is_that_of_a_pass_without_padding(family, head, settings):
    model, tokenizer = small_model(family, head, **settings)
    ours = loaded(model, tokenizer)
    texts = [ours.tokenize(passage(text)) for text in (OTHER, TEXT)]
    assert ours.heads == [(layer, head) for layer in (1, 2) for head in (None, 1, 2)]
    for text, values in zip(texts, ours.read(texts, predict=False), strict=True):
        weights, own = plain_attention(model, tokenizer, text.passage.text)
        received = weights.mean(dim=2)[..., own]
        expected = torch.cat([received.mean(dim=1, keepdim=True), received], dim=1).flatten(0, 1)
        np.testing.assert_allclose(values.attention, expected, atol=1e-5)
        by_word = text.by_word(values.attention)
        np.testing.assert_allclose(by_word.sum(axis=1), expected.sum(dim=1), atol=1e-5)


def test_a_decoders_mean_can_be_over_only_the_tokens_that_follow():
    model, tokenizer = small_model("gpt2")
    ours = loaded(model, tokenizer)
    texts = [ours.tokenize(passage(text)) for text in (OTHER, TEXT)]
    values, _ = ours.read(texts, predict=False, visible_only=True)
    weights, _ = plain_attention(model, tokenizer, OTHER)
    expected = [weights[1, 0, token:, token].mean() for token in range(1, weights.shape[-1])]
    np.testing.assert_allclose(values.attention[4], expected, atol=1e-5)


def test_surprisal_is_a_ratio_of_the_chances_of_whole_words():
    """A word's chance is that of the text through it and then a space, over that before it."""
    model, tokenizer = small_model("gpt2")
    spaces = [n for token, n in tokenizer.get_vocab().items() if token[0] == "Ġ"]

    def log_probability(words):
        ids = torch.tensor([tokenizer.bos_token_id, *tokenizer.encode(" ".join(words))])
        logs = model(ids[None]).logits[0].log_softmax(dim=-1).double()
        total = logs[range(len(ids) - 1), ids[1:]].sum() + logs[-1, spaces].logsumexp(dim=0)
        return total.item() / math.log(2) if words else 0

    ours = loaded(model, tokenizer)
    texts = [ours.tokenize(passage(text)) for text in (TEXT, OTHER)]
    for text, values in zip(texts, ours.read(texts, predict=True), strict=True):
        words = text.passage.strings
        expected = -np.diff([log_probability(words[:n]) for n in range(len(words) + 1)])
        np.testing.assert_allclose(causal_surprisal(ours, text, values), expected, rtol=1e-4)
    assert ours.tokenize(passage("“Yes”")).ids == ours.tokenize(passage('"Yes"')).ids


def test_past_the_window_a_token_sees_at_least_half_of_one():
    model, tokenizer = small_model("gpt2", max_position_embeddings=9)
    ours = loaded(model, tokenizer)
    text = ours.tokenize(passage(TEXT))
    (values,) = ours.read([text], predict=True)

    def bits(token, context):
        ids = [tokenizer.bos_token_id, *text.ids[token - context : token]]
        logs = model(torch.tensor([ids])).logits[0, -1].log_softmax(dim=-1)
        return -logs[text.ids[token]].item() / math.log(2)

    assert len(text.ids) > 16
    for token, found in enumerate(values.of_token):
        contexts = [token] if token < 8 else range(4, 8)
        assert min(abs(bits(token, context) - found) for context in contexts) < 1e-3
    assert (values.attention > 0).all()


@pytest.mark.parametrize("family", ["bert", "mobilebert", "deberta-v2"])
def test_pseudo_surprisal_hides_the_rest_of_the_word_within_its_sentence(family):
    model, tokenizer = small_model(family, "ForMaskedLM", **SMALL_BERTS.get(family, {}))
    encoded = tokenizer(FIRST, return_offsets_mapping=True)
    ids, offsets = encoded["input_ids"], encoded["offset_mapping"]
    expected = []
    for start, end in split_words(FIRST):
        tokens = [n for n, (a, b) in enumerate(offsets) if a < end and b > start and b > a]
        total = 0
        for place, token in enumerate(tokens):
            hidden = [
                tokenizer.mask_token_id if n in tokens[place:] else i for n, i in enumerate(ids)
            ]
            logs = model(torch.tensor([hidden])).logits[0, token].log_softmax(dim=-1)
            total -= logs[ids[token]].item() / math.log(2)
        expected.append(total)
    ours = loaded(model, tokenizer)
    found = pseudo_surprisal(ours, ours.tokenize(passage(TEXT)))
    np.testing.assert_allclose(found[: len(expected)], expected, rtol=1e-4)


def from_folder(folder, *parts):
    return load_language_model("tiny", saved(folder, *parts), None)


def test_only_a_trained_predictor_of_tokens_gives_surprisal(tmp_path):
    model, tokenizer = small_model("roberta", "ForMaskedLM")
    assert from_folder(tmp_path / "masked", model, tokenizer).kind == "masked"
    assert from_folder(tmp_path / "bare", model.base_model, tokenizer).kind is None
    classifier = small_model("gpt2", "ForSequenceClassification")
    assert from_folder(tmp_path / "classifier", *classifier).kind is None
    sees_ahead = small_model("gemma3_text", use_bidirectional_attention=True)
    assert loaded(*sees_ahead).kind is None


def test_layers_without_attention_are_passed_over_and_surprisal_remains():
    sizes = {f"linear_{part}_head_dim": 8 for part in ("key", "value")}
    sizes |= {f"linear_num_{part}_heads": 2 for part in ("key", "value")}
    kinds = ["linear_attention", "full_attention"]
    ours = loaded(*small_model("qwen3_5_text", layer_types=kinds, **sizes))
    (values,) = ours.read([ours.tokenize(passage(TEXT))], predict=True)
    assert (ours.heads, ours.kind) == ([(2, None), (2, 1), (2, 2)], "causal")
    assert values.of_token.min() > 0


def test_an_adapter_and_the_text_side_of_a_multimodal_model_are_read(tmp_path):
    tokenizer = small_tokenizer()
    vision = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1}
    config = transformers.Mistral3Config(
        text_config=small_settings(tokenizer, model_type="mistral"),
        vision_config=vision | {"num_attention_heads": 2},
    )
    multimodal = random_model(config, "ForImageTextToText")
    base = saved(tmp_path / "base", *small_model("llama"))
    settings = peft.LoraConfig(task_type="CAUSAL_LM", init_lora_weights=False)
    adapted = peft.get_peft_model(transformers.AutoModelForCausalLM.from_pretrained(base), settings)
    for name, model in (("multimodal", multimodal), ("adapter", adapted)):
        ours = from_folder(tmp_path / name, model, tokenizer)
        text = ours.tokenize(passage(TEXT))
        logits = model(input_ids=torch.tensor([[1, *text.ids]])).logits[0, :-1].detach()
        expected = -logits.log_softmax(dim=-1)[range(len(text.ids)), text.ids] / math.log(2)
        np.testing.assert_allclose(ours.read([text], predict=True)[0].of_token, expected, rtol=1e-4)
        assert untrained_twin(ours, 0).heads == ours.heads


def test_the_users_model_and_random_numbers_are_left_as_they_were():
    model, tokenizer = small_model("llama")
    model.train()
    state = torch.get_rng_state()
    ours = loaded(model, tokenizer)
    key = architecture_key(ours)
    twin, again = untrained_twin(ours, 3), untrained_twin(loaded(model, tokenizer), 3)
    assert torch.equal(state, torch.get_rng_state())
    assert (model.training, model.config._attn_implementation) == (True, "sdpa")
    assert torch.equal(twin.model.lm_head.weight, again.model.lm_head.weight)
    assert not torch.equal(twin.model.lm_head.weight, model.lm_head.weight)
    assert key == architecture_key(loaded(*small_model("llama")))
    assert key != architecture_key(loaded(*small_model("llama", hidden_size=32)))


def test_a_broken_model_is_named():
    model, tokenizer = small_model("gpt2")
    ours = loaded(model, tokenizer)
    model.transformer.wpe.weight.data[9] = math.nan
    with pytest.raises(GazelensError, match="tiny computes values that are not finite"):
        ours.read([ours.tokenize(passage(TEXT))], predict=True)
