"""Loading models, refusing them, and leaving them as they were."""

import copy
import json
import os
from types import SimpleNamespace

import numpy as np
import peer
import pytest
import torch
import transformers
from makers import FAMILIES, QA_MODEL, save_tiny_model, tiny_model

import gazelens
from gazelens import Explainer, GazelensError
from gazelens.study.scores import METHODS

ITEM = {"context": "At night a steady wind cools everything.", "question": "What cools it?"}
BARE_ENCODER = "google/bert_uncased_L-2_H-128_A-2"


def scores(model, tokenizer=None):
    return Explainer(model, tokenizer).explain(**ITEM).words.select(METHODS).to_numpy()


def state(model):
    return {
        "config": (model.config.to_dict(), model.config._attn_implementation),
        "modules": [
            (type(m), m.training, sorted(vars(m)), len(m._forward_hooks), len(m._forward_pre_hooks))
            for m in model.modules()
        ],
        "weights": [
            (p.requires_grad, p.grad, p.dtype, float(p.detach().sum())) for p in model.parameters()
        ],
    }


@pytest.mark.parametrize("family", [*FAMILIES, "modernbert", "gpt2", "llama"])
@pytest.mark.parametrize("fails", [False, True])
def test_the_model_is_the_same_afterwards(family, fails):
    model, tokenizer = tiny_model(family, "classification", attention="sdpa")
    model.train()
    model.get_input_embeddings().eval().requires_grad_(False)
    if fails:
        (model.score if hasattr(model, "score") else model.classifier).register_forward_hook(
            lambda *_: 1 / 0
        )
    before = copy.deepcopy(state(model))
    if fails:
        with pytest.raises(ZeroDivisionError):
            scores(model, tokenizer)
    else:
        scores(model, tokenizer)
    assert state(model) == before


@pytest.mark.parametrize("family", FAMILIES)
def test_default_attention_and_training_mode_change_nothing(family):
    model, tokenizer = tiny_model(family, attention="sdpa")
    np.testing.assert_array_equal(scores(model.train(), tokenizer), scores(*tiny_model(family)))


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_gradients_work_where_the_caller_turned_them_off(mode):
    model, tokenizer = tiny_model()
    with mode():
        without_gradients = scores(model, tokenizer)
    np.testing.assert_array_equal(without_gradients, scores(model, tokenizer))


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_half_precision_is_near_full_precision(dtype):
    model, tokenizer = tiny_model()
    full = scores(model, tokenizer)
    half = scores(model.to(dtype), tokenizer)
    assert (np.abs(half - full).max(axis=0) < 0.1 * np.abs(full).max(axis=0)).all()
    assert model.dtype == dtype


def test_lrp_is_refused_if_a_model_hides_its_attention_weights():
    model, tokenizer = tiny_model()
    for layer in model.bert.encoder.layer:
        layer.attention.self.register_forward_hook(lambda _, __, output: (output[0], None))
    with pytest.raises(GazelensError, match="no token-to-token attention"):
        Explainer(model, tokenizer).explain(**ITEM, methods="lrp")


def test_scores_that_are_not_finite_are_an_error():
    model, tokenizer = tiny_model()
    model.qa_outputs.weight.data[0, 0] = torch.nan
    with pytest.raises(GazelensError, match="not finite"):
        scores(model, tokenizer)


def test_a_folder_equals_the_loaded_model(tmp_path):
    folder = save_tiny_model(tmp_path)
    loaded = transformers.AutoModelForQuestionAnswering.from_pretrained(folder)
    for model in (folder, tmp_path, loaded):
        np.testing.assert_allclose(scores(model), scores(*tiny_model()), rtol=1e-4, atol=1e-6)


@pytest.mark.parametrize("family", ["electra", "albert", "mpnet"])
def test_lrp_refuses_other_architectures_by_name_and_the_rest_runs(family):
    model, tokenizer = tiny_model(family)
    explainer = Explainer(model, tokenizer)
    with pytest.warns(UserWarning, match=f"has no rules for the architecture '{family}'"):
        tokens = explainer.explain(**ITEM).tokens
    assert "lrp" not in tokens.columns
    encoded = tokenizer(ITEM["question"], ITEM["context"], return_tensors="pt")
    output, context = peer.forward(model, encoded), peer.context_of(encoded)
    expected = peer.attention_methods(output.attentions, context)
    expected["gradient_x_input"] = peer.gradient_x_input(
        model, encoded, peer.best_span(output, context)
    )
    for method, values in expected.items():
        np.testing.assert_allclose(tokens[method], values, rtol=1e-3, atol=1e-5)
    with pytest.raises(GazelensError, match=family):
        explainer.explain(**ITEM, methods=["lrp"])


def test_an_untrained_head_is_refused_by_name_and_when_loaded():
    fresh = transformers.AutoModelForQuestionAnswering.from_pretrained(BARE_ENCODER)
    for model in (BARE_ENCODER, fresh, fresh.base_model):
        with pytest.raises(GazelensError, match="no trained head"):
            Explainer(model)
    fresh.qa_outputs.bias.data += 1e-5  # as after one step of training
    assert np.isfinite(scores(fresh)).all()


def test_a_folder_that_lacks_its_heads_weights_is_refused(tmp_path):
    model, tokenizer = tiny_model()
    weights = {k: v for k, v in model.state_dict().items() if "qa_outputs" not in k}
    model.save_pretrained(tmp_path, state_dict=weights)
    tokenizer.save_pretrained(tmp_path)
    with pytest.raises(GazelensError, match=r"no trained head.*qa_outputs"):
        Explainer(tmp_path)


def test_pickled_weights_are_not_loaded(tmp_path):
    save_tiny_model(tmp_path)
    (tmp_path / "model.safetensors").unlink()
    torch.save(tiny_model()[0].state_dict(), tmp_path / "pytorch_model.bin")
    with pytest.raises(GazelensError, match=r"model.safetensors"):
        Explainer(tmp_path)


def test_other_faults_in_a_model_are_named(tmp_path):
    model, tokenizer = tiny_model()
    model.save_pretrained(tmp_path / "no-tokenizer")
    for arguments, message in (
        ([tmp_path / "missing"], "Cannot load the model.*no folder of that name"),
        ([tmp_path / "no-tokenizer"], "tokenizer"),
        ([model], "Pass the model's tokenizer"),
        ([model, tiny_model("xlm-roberta")[1]], "do not belong together"),
        ([42], "not a value of type int"),
    ):
        with pytest.raises(GazelensError, match=message):
            Explainer(*arguments)
    with pytest.raises(GazelensError, match="Cannot use the device 'cuda:99'"):
        Explainer(model, tokenizer, device="cuda:99")


def test_a_model_without_attention_to_read_keeps_its_other_methods(example):
    model, tokenizer = tiny_model("longformer")
    with pytest.warns(UserWarning) as caught:
        explanation = Explainer(model, tokenizer).explain(**ITEM)
    assert explanation.methods == ["gradient_x_input"]
    assert any("no token-to-token attention" in str(warning.message) for warning in caught)
    encoded = tokenizer(ITEM["question"], ITEM["context"], return_tensors="pt")
    span = peer.best_span(peer.forward(model, encoded), peer.context_of(encoded))
    expected = peer.gradient_x_input(model, encoded, span)[: explanation.tokens.height]
    np.testing.assert_allclose(
        explanation.tokens["gradient_x_input"], expected, rtol=1e-3, atol=1e-5
    )
    for _ in range(2):
        result = gazelens.audit(example, Explainer(model, tokenizer), min_f1=0, limit=3)
        assert result.lift.drop_nulls("model")["source"].to_list() == ["gradient_x_input"]


@pytest.mark.parametrize("saved_as", [["MyOwnSentimentModel"], None])
def test_a_head_is_judged_by_its_weights_and_not_by_its_name(tmp_path, saved_as):
    config = tmp_path / "config.json"
    save_tiny_model(tmp_path, task="classification")
    config.write_text(json.dumps(json.loads(config.read_text()) | {"architectures": saved_as}))
    expected = scores(*tiny_model(task="classification"))
    np.testing.assert_allclose(scores(tmp_path), expected, rtol=1e-4, atol=1e-6)


def test_a_users_own_class_with_a_head_is_a_classifier():
    model, tokenizer = tiny_model(task="classification")

    class CustomClassifier(transformers.BertPreTrainedModel):
        def __init__(self):
            super().__init__(model.config)
            self.bert, self.head = model.bert, model.classifier

        def forward(self, **inputs):
            return SimpleNamespace(logits=self.head(self.bert(**inputs).pooler_output))

    np.testing.assert_allclose(
        scores(CustomClassifier(), tokenizer), scores(model, tokenizer), rtol=1e-5
    )


def test_a_new_head_without_biases_gets_a_warning(tmp_path):
    folder = save_tiny_model(tmp_path, family="gpt2", task="generation")
    fresh = transformers.AutoModelForSequenceClassification.from_pretrained(folder)
    with pytest.warns(UserWarning, match=r"saved as GPT2LMHeadModel.*noise"):
        Explainer(fresh)


def test_no_outside_service_is_asked_to_convert_a_model(monkeypatch):
    seen = []

    def look(*_, **__):
        seen.append(os.environ.get("DISABLE_SAFETENSORS_CONVERSION"))
        raise OSError

    monkeypatch.delenv("DISABLE_SAFETENSORS_CONVERSION", raising=False)
    monkeypatch.setattr(transformers.AutoModelForQuestionAnswering, "from_pretrained", look)
    with pytest.raises(GazelensError):
        Explainer(QA_MODEL)
    assert (seen, os.environ.get("DISABLE_SAFETENSORS_CONVERSION")) == (["1"], None)
