"""What is explained is what the model computes, in architectures with a peculiarity each."""

import copy
import json
import math

import peer
import pytest
import torch
import transformers
from closeness import ONE_PASS, assert_batches_change_nothing, assert_close
from makers import word_study
from small_vocabulary import (
    ANSWER,
    CONTEXT,
    QUESTION,
    random_model,
    saved,
    small_model,
    small_settings,
    small_tokenizer,
)

import gazelens
from gazelens import Explainer, GazelensError
from gazelens.models import loading

pytestmark = pytest.mark.filterwarnings("ignore:.*(is cut off|therefore cannot run)")

ITEM = {"question": QUESTION, "answer": ANSWER}
WITHOUT_LRP = ["attention_first", "attention_last", "rollout", "gradient_x_input"]
HYBRID = {"layer_types": ["linear_attention", "full_attention"], "linear_conv_kernel_dim": 2}
HYBRID |= {f"linear_{part}_head_dim": 8 for part in ("key", "value")}
HYBRID |= {f"linear_num_{part}_heads": 2 for part in ("key", "value")}
CAPPED = {"attn_logit_softcapping": 0.5, "final_logit_softcapping": 3.0, "query_pre_attn_scalar": 1}
VISION = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "depth": 1}
VISION |= {"num_attention_heads": 2, "num_heads": 2, "image_size": 28, "patch_size": 14}


@pytest.fixture(autouse=True)
def short_answers(monkeypatch):
    monkeypatch.setattr("gazelens.explaining.decoding.LONGEST_ANSWER", 3)


def multimodal(family, text_family, **settings):
    tokenizer = small_tokenizer()
    text = small_settings(tokenizer, model_type=text_family, **settings)
    config = transformers.AutoConfig.for_model(family, text_config=text, vision_config=dict(VISION))
    return random_model(config, "ForImageTextToText"), tokenizer


def assert_equals_a_plain_pass(explainer, model, tokenizer, methods):
    """The logit, attention, Gradient×Input and one word's occlusion, against an eager model."""
    explanation = explainer.explain(CONTEXT, **ITEM, methods=[*ONE_PASS, "occlusion"])
    assert explanation.methods == [*methods, "occlusion"]
    model = copy.deepcopy(model)
    model.set_attn_implementation("eager")
    ids = torch.tensor([tokenizer.convert_tokens_to_ids(explanation.tokens["token"].to_list())])
    target = tokenizer.encode(f" {ANSWER}")
    predicting = list(range(-len(target), 0))

    def score(**inputs):
        return model(**inputs, use_cache=False).logits[0, predicting, target].sum()

    assert explanation.logit == pytest.approx(score(input_ids=ids).item(), rel=1e-4)
    hidden = ids.masked_fill(ids == tokenizer.encode(" sea")[0], tokenizer.encode(" ...")[-1])
    drop = explanation.logit - score(input_ids=hidden).item()
    occlusion = explanation.words.filter(string="sea")["occlusion"].item()
    assert occlusion == pytest.approx(drop, abs=1e-4)

    embedded = model.get_input_embeddings()(ids).detach().requires_grad_()
    (gradient,) = torch.autograd.grad(score(inputs_embeds=embedded), embedded)
    expected = {"gradient_x_input": (gradient * embedded).sum(dim=-1)[0].detach()}
    if "attention_last" in methods:
        attentions = peer.forward(model, {"input_ids": ids}).attentions
        expected |= peer.attention_methods(attentions, predicting)
    for method in expected.keys() & methods:
        assert_close(explanation.tokens[method], expected[method], 1e-3)
    return explanation


@pytest.mark.parametrize(
    ("family", "settings", "methods"),
    [
        ("gemma2", CAPPED | {"sliding_window": 8}, ONE_PASS),
        ("vaultgemma", CAPPED, WITHOUT_LRP),
        ("ministral3", {"sliding_window": 8}, ONE_PASS),
        ("gpt_oss", {"num_local_experts": 4, "sliding_window": 8}, WITHOUT_LRP),
        ("granite", {"logits_scaling": 4.0, "embedding_multiplier": 3.0}, WITHOUT_LRP),
        ("cohere", {"logit_scale": 0.2}, WITHOUT_LRP),
        ("qwen3_5_text", HYBRID, ["attention_first", "attention_last", "gradient_x_input"]),
    ],
)
def test_a_decoder_equals_a_plain_pass(family, settings, methods):
    model, tokenizer = small_model(family, **settings)
    assert_equals_a_plain_pass(Explainer(model, tokenizer), model, tokenizer, methods)


def test_soft_capping_holds_in_every_pass_whatever_the_model_was_loaded_with(tmp_path):
    model, tokenizer = small_model("gemma2", **CAPPED)
    folder = saved(tmp_path, model, tokenizer)
    loaded, _ = loading.load_weights(transformers.AutoModelForCausalLM, folder)
    assert loaded.config._attn_implementation == "eager"
    model.config._attn_implementation = "sdpa"
    explanation = assert_equals_a_plain_pass(
        Explainer(model, tokenizer), model, tokenizer, ONE_PASS
    )
    alone = Explainer(model, tokenizer).explain(CONTEXT, **ITEM, methods="gradient_x_input")
    assert_close(alone.words["gradient_x_input"], explanation.words["gradient_x_input"])
    assert model.config._attn_implementation == "sdpa"


@pytest.mark.parametrize(
    ("family", "text_family", "settings"),
    [
        ("gemma3", "gemma3_text", {"sliding_window": 8}),
        ("mistral3", "mistral", {}),
        ("qwen3_5", "qwen3_5_text", HYBRID),
    ],
)
def test_the_text_side_of_a_multimodal_model(family, text_family, settings, tmp_path, monkeypatch):
    model, tokenizer = multimodal(family, text_family, max_position_embeddings=99, **settings)
    folder = saved(tmp_path, model, tokenizer)
    is_hybrid = settings is HYBRID
    methods = ["attention_first", "attention_last", "gradient_x_input"] if is_hybrid else ONE_PASS
    explanation = assert_equals_a_plain_pass(Explainer(folder), model, tokenizer, methods)
    causal, missing = loading.load_weights(transformers.AutoModelForCausalLM, folder)
    assert (loading.token_limit(causal, tokenizer), missing) == (99, [])

    text_only = random_model(model.config.text_config)
    text_only.model.load_state_dict(model.model.language_model.state_dict())
    text_only.lm_head.load_state_dict(model.lm_head.state_dict())
    expected = Explainer(text_only, tokenizer).explain(CONTEXT, **ITEM)
    monkeypatch.setattr("gazelens.models.placement.free_memory", lambda _: 0)
    recomputed = Explainer(model, tokenizer).explain(CONTEXT, **ITEM)
    assert explanation.prediction == expected.prediction
    for method in methods:
        assert_close(explanation.words[method], expected.words[method], 1e-3)
        assert_close(recomputed.words[method], expected.words[method], 1e-3)


def test_rollout_is_refused_for_layers_without_attention_weights():
    explainer = Explainer(*small_model("qwen3_5_text", **HYBRID))
    with pytest.raises(GazelensError, match="linear attention"):
        explainer.explain(CONTEXT, **ITEM, methods="rollout")


def test_a_decoder_that_looks_ahead_only_classifies():
    with pytest.raises(GazelensError, match="attends to later tokens"):
        Explainer(*small_model("gemma3_text", use_bidirectional_attention=True))
    head = "ForSequenceClassification"
    model, tokenizer = small_model("gemma3_text", head, use_bidirectional_attention=True)
    explanation = Explainer(model, tokenizer).explain("At night a wind", methods="occlusion")
    ids = torch.tensor([tokenizer.encode("At night a wind")] * 2)
    ids[1, -2] = tokenizer.encode(" ...", add_special_tokens=False)[-1]
    whole, hidden = model(ids).logits[:, model(ids).logits[0].argmax()].tolist()
    assert explanation.words["occlusion"][-1] == pytest.approx(whole - hidden, abs=1e-4)


def xlnet(head):
    unused = dict.fromkeys(["head_dim", "num_key_value_heads", "intermediate_size"], ...)
    tokenizer = small_tokenizer(encoder=True)
    settings = small_settings(tokenizer, hidden_size=..., num_attention_heads=..., **unused)
    config = transformers.XLNetConfig(d_model=16, n_head=2, d_head=8, d_inner=32, **settings)
    return random_model(config, head), tokenizer


@pytest.mark.parametrize("head", ["ForSequenceClassification", "ForQuestionAnswering"])
def test_xlnet_equals_a_plain_pass_also_in_batches(head, tmp_path):
    model, tokenizer = xlnet(head)
    explainer = Explainer(saved(tmp_path, model, tokenizer))
    methods = [*WITHOUT_LRP, "integrated_gradients"]
    explanation = explainer.explain(CONTEXT, question=QUESTION, methods=methods)
    encoded = tokenizer(QUESTION, CONTEXT, return_tensors="pt")
    context = peer.context_of(encoded)
    embedded = model.get_input_embeddings()(encoded["input_ids"]).detach().requires_grad_()
    output = model(inputs_embeds=embedded, output_attentions=True)
    if head == "ForQuestionAnswering":
        first, last = peer.best_span(output, context)
        score = output.start_logits[0, first] + output.end_logits[0, last]
    else:
        score = output.logits.max()
    (gradient,) = torch.autograd.grad(score, embedded)
    expected = peer.attention_methods([layer.detach() for layer in output.attentions], context)
    expected["gradient_x_input"] = (gradient * embedded).sum(dim=-1)[0].detach()

    assert explanation.logit == pytest.approx(score.item(), rel=1e-4)
    assert explanation.checks["completeness_error"] < 0.01
    for method, values in expected.items():
        assert_close(explanation.tokens[method], values, 1e-3)
    assert_batches_change_nothing(explainer, WITHOUT_LRP, ["One.", CONTEXT, "Two."])


@pytest.mark.parametrize("family", ["fnet", "convbert"])
def test_a_model_that_padding_would_change_gets_none(family):
    explainer = Explainer(*small_model(family, "ForSequenceClassification", embedding_size=16))
    assert_batches_change_nothing(explainer, ["gradient_x_input"], ["One.", CONTEXT])


def test_gradient_x_input_is_taken_after_the_norm_of_blooms_embeddings():
    model, tokenizer = small_model("bloom", "ForSequenceClassification")
    tokens = Explainer(model, tokenizer).explain(CONTEXT, methods="gradient_x_input").tokens
    encoded = tokenizer(CONTEXT, return_tensors="pt")
    layer = peer.LayerGradientXActivation(
        lambda ids: model(ids).logits.amax(dim=1), model.transformer.word_embeddings_layernorm
    )
    expected = layer.attribute(encoded["input_ids"])[0].sum(dim=-1).detach()
    assert_close(tokens["gradient_x_input"], expected, 1e-3)


@pytest.mark.parametrize("special", [True, False])
def test_a_marker_without_an_embedding_does_no_harm(special):
    model, tokenizer = small_model("gemma3_text")
    expected = Explainer(model, tokenizer).explain(CONTEXT, **ITEM).words
    tokenizer.add_tokens(["<image_soft_token>"], special_tokens=special)
    explainer = Explainer(model, tokenizer)
    assert explainer.explain(CONTEXT, **ITEM).words.equals(expected)
    if not special:
        with pytest.raises(GazelensError, match="<image_soft_token>, for which the model has no"):
            explainer.explain("A <image_soft_token>", **ITEM)


@pytest.mark.parametrize("added", [{"pad_token": "<padding>"}, ["breeze"]])
def test_a_needed_token_without_an_embedding_is_refused(added):
    model, tokenizer = small_model("llama")
    (tokenizer.add_special_tokens if isinstance(added, dict) else tokenizer.add_tokens)(added)
    with pytest.raises(GazelensError, match="do not belong together"):
        Explainer(model, tokenizer)


def test_a_template_that_is_saved_for_the_processor_is_used(tmp_path):
    folder = saved(tmp_path, *small_model("llama"))
    template = "<|user|>{% for part in messages[0].content %}{{ part.text }}{% endfor %}</s>"
    (tmp_path / "chat_template.json").write_text(json.dumps({"chat_template": template}))
    tokens = Explainer(folder).explain(CONTEXT, **ITEM, methods="lrp").tokens["token"]
    assert tokens[:2].to_list() == ["<|user|>", "Answer"]


def test_in_a_study_a_method_that_gives_nan_is_named():
    def broken(probe):
        return [math.nan] * len(probe.words)

    explainer = Explainer(*small_model("bert", "ForQuestionAnswering"))
    with pytest.raises(GazelensError, match="the method 'broken' gives scores that are not finite"):
        gazelens.explain(
            word_study({"t": (CONTEXT, ANSWER)}, {}), explainer, methods=["lrp", broken]
        )


def test_an_answer_in_other_words_is_explained_at_its_marked_span():
    start = CONTEXT.index(ANSWER)
    marked = {"text": "t", "question": QUESTION}
    marked["rationale"] = [{"start": start, "end": start + len(ANSWER)}]
    study = gazelens.Study(
        "paraphrased",
        texts=[{"text": "t", "string": CONTEXT, "language": "en"}],
        items=[marked | {"item": answer, "answer": answer} for answer in (ANSWER, "the breeze")],
    )
    explainer = Explainer(*small_model("bert", "ForQuestionAnswering"))
    scores = gazelens.audit(study, explainer, target="gold").scores.filter(source="lrp")
    quoted, paraphrased = scores.partition_by("item")
    assert_close(paraphrased["score"], quoted["score"])
