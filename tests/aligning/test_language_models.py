"""What `align` takes from a model is what a plain forward pass gives."""

import math

import numpy as np
import pytest
import torch
import transformers
from makers import DECODERS, tiny_model, tokenizer_for

from gazelens import GazelensError
from gazelens.models.plain_models import architecture_key, load_language_model, untrained_twin
from gazelens.models.surprisal import causal_surprisal, pseudo_surprisal
from gazelens.study.passages import Passage
from gazelens.study.words import as_array, split_words

TEXT = "Unbelievably, the otters juggled pebbles. Nobody knows why they do."
OTHER = "Rain fell."


def passage(text):
    return Passage(text, as_array(split_words(text)), "en", "p", None, None, None)


def loaded(model, tokenizer):
    return load_language_model("tiny", (model, tokenizer), None)


def masked(family="distilbert", **settings):
    bare, tokenizer = tiny_model(family, **settings)
    torch.manual_seed(0)
    return transformers.AutoModelForMaskedLM.from_config(bare.config).eval(), tokenizer


def plain_attention(model, tokenizer, text):
    """(layer, head, from, to), and where the text's tokens are."""
    ids = tokenizer(text)["input_ids"]
    own = slice(1, -1)
    if model.config.model_type in DECODERS:
        ids, own = [tokenizer.bos_token_id, *ids], slice(1, None)
    elif model.config.is_encoder_decoder:
        model, own = model.get_encoder(), slice(0, -1)
    with torch.no_grad():
        return torch.cat(model(torch.tensor([ids]), output_attentions=True).attentions), own


@pytest.mark.parametrize(
    "family", ["bert", "roberta", "modernbert", "deberta-v2", "t5", "gpt2", "llama", "gemma2"]
)
def test_attention_received_is_that_of_a_pass_without_padding(family):
    model, tokenizer = tiny_model(family, "generation" if family in [*DECODERS, "t5"] else "qa")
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
    model, tokenizer = tiny_model("gpt2", "generation")
    ours = loaded(model, tokenizer)
    texts = [ours.tokenize(passage(text)) for text in (OTHER, TEXT)]
    values, _ = ours.read(texts, predict=False, visible_only=True)
    weights, _ = plain_attention(model, tokenizer, OTHER)
    expected = [weights[1, 0, token:, token].mean() for token in range(1, weights.shape[-1])]
    np.testing.assert_allclose(values.attention[4], expected, atol=1e-5)


def test_surprisal_is_a_ratio_of_the_chances_of_whole_words():
    """A word's chance is that of the text through it and then a space, over that before it."""
    model, tokenizer = tiny_model("gpt2", "generation")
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
    model, tokenizer = tiny_model("gpt2", "generation", positions=9)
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


@pytest.mark.parametrize("family", ["distilbert", "roberta", "deberta-v2"])
def test_pseudo_surprisal_hides_the_rest_of_the_word_within_its_sentence(family):
    model, tokenizer = masked(family)
    first = "Unbelievably, the otters juggled pebbles."
    encoded = tokenizer(first, return_offsets_mapping=True)
    ids, offsets = encoded["input_ids"], encoded["offset_mapping"]
    expected = []
    for start, end in split_words(first):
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


def saved(folder, model, tokenizer):
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return load_language_model("tiny", folder, None)


def test_only_a_trained_predictor_of_tokens_gives_surprisal(tmp_path):
    model, tokenizer = masked("roberta")
    assert saved(tmp_path / "masked", model, tokenizer).kind == "masked"
    assert saved(tmp_path / "bare", model.base_model, tokenizer).kind is None
    assert saved(tmp_path / "classifier", *tiny_model("gpt2", "classification")).kind is None
    sizes = {"d_model": 16, "n_layer": 1, "n_head": 2, "d_inner": 16, "initializer_range": 0.3}
    tokenizer = tokenizer_for("gpt2")
    config = transformers.XLNetConfig(vocab_size=len(tokenizer), **sizes)
    sees_ahead = transformers.XLNetLMHeadModel(config)
    assert loaded(sees_ahead, tokenizer).kind is None


def test_a_model_without_attention_still_gives_surprisal():
    tokenizer = tokenizer_for("gpt2")
    config = transformers.MambaConfig(
        vocab_size=len(tokenizer), hidden_size=16, state_size=2, num_hidden_layers=1
    )
    ours = loaded(transformers.MambaForCausalLM(config), tokenizer)
    (values,) = ours.read([ours.tokenize(passage(TEXT))], predict=True)
    assert (ours.heads, ours.kind) == ([], "causal")
    assert values.of_token.min() > 5


def test_the_users_model_and_random_numbers_are_left_as_they_were():
    model, tokenizer = tiny_model("llama", "generation", attention="sdpa")
    model.train()
    state = torch.get_rng_state()
    ours = loaded(model, tokenizer)
    key = architecture_key(ours)
    twin, again = untrained_twin(ours, 3), untrained_twin(loaded(model, tokenizer), 3)
    assert torch.equal(state, torch.get_rng_state())
    assert (model.training, model.config._attn_implementation) == (True, "sdpa")
    assert torch.equal(twin.model.lm_head.weight, again.model.lm_head.weight)
    assert not torch.equal(twin.model.lm_head.weight, model.lm_head.weight)
    assert key == architecture_key(loaded(*tiny_model("llama", "generation", seed=1)))
    assert key != architecture_key(loaded(*tiny_model("llama", "generation", hidden_size=32)))


def test_a_broken_model_is_named():
    model, tokenizer = tiny_model("gpt2", "generation")
    ours = loaded(model, tokenizer)
    model.transformer.wpe.weight.data[9] = math.nan
    with pytest.raises(GazelensError, match="tiny computes values that are not finite"):
        ours.read([ours.tokenize(passage(TEXT))], predict=True)
