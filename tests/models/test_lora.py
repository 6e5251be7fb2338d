"""Adapters of PEFT: what is loaded and explained is what the adapted model computes."""

import copy
import json
import sys

import peft
import pytest
import torch
import transformers
from closeness import ONE_PASS, assert_close
from makers import word_study
from small_vocabulary import ANSWER, CONTEXT, QUESTION, saved, small_model

import gazelens
from gazelens import Explainer, GazelensError
from gazelens.models import loading
from gazelens.models.heads import load_trained
from gazelens.models.plain_models import load_language_model
from gazelens.models.surprisal import surprisal_scores

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:peft", "ignore:The answer of")

IDS = torch.tensor([[1, 40, 50, 60, 270, 2]])
EMBEDDINGS = ["embed_tokens", "q_proj"]


def trained(model, config):
    """The adapted model, as if it had been trained."""
    adapted = peft.get_peft_model(model, config)
    with torch.no_grad():
        for weight in adapted.parameters():
            if weight.requires_grad:
                weight += 0.2 * torch.randn_like(weight)
    return adapted.eval()


def lora_on(folder, family="llama", saved_as="ForCausalLM", head=None, config=None, **loading):
    """A base model is saved in `folder / "base"`, and its adapter in `folder / "adapter"`."""
    base = saved(folder / "base", *small_model(family, saved_as, tie_word_embeddings=True))
    model = getattr(transformers, f"AutoModel{head or saved_as}").from_pretrained(base, **loading)
    adapted = trained(model, config or peft.LoraConfig(task_type="CAUSAL_LM"))
    return adapted, saved(folder / "adapter", adapted)


def assert_same_output(model, adapted):
    with torch.no_grad():
        assert_close(model(input_ids=IDS)[0], adapted(input_ids=IDS)[0])


def explained(model, tokenizer=None):
    methods = [*ONE_PASS, "occlusion", "integrated_gradients"]
    return Explainer(model, tokenizer).explain(
        CONTEXT, question=QUESTION, answer=ANSWER, methods=methods
    )


@pytest.mark.parametrize(
    "config",
    [
        peft.LoraConfig(task_type="CAUSAL_LM", target_modules="all-linear", use_rslora=True),
        peft.LoraConfig(use_dora=True),
        peft.LoraConfig(init_lora_weights="pissa", r=2),
        peft.LoraConfig(target_modules=EMBEDDINGS),
        peft.LoraConfig(target_modules=EMBEDDINGS, ensure_weight_tying=True),
        peft.LoraConfig(target_modules=["lm_head"]),
        peft.LoraConfig(modules_to_save=["lm_head", "norm"]),
        peft.LoraConfig(trainable_token_indices=[40, 50]),
        peft.AdaLoraConfig(total_step=9),
        peft.IA3Config(task_type="CAUSAL_LM"),
        peft.LoHaConfig(target_modules=["v_proj"]),
        peft.LoKrConfig(target_modules=["v_proj"]),
        peft.OFTConfig(target_modules=["v_proj"], oft_block_size=4),
        peft.VeraConfig(r=4),
        peft.LNTuningConfig(),
        peft.TrainableTokensConfig(token_indices=[40, 50]),
    ],
    ids=lambda config: config.peft_type.value,
)
def test_a_saved_adapter_computes_what_it_did(tmp_path, config):
    adapted, folder = lora_on(tmp_path, config=config)
    assert_same_output(load_trained(folder), adapted)


def test_an_adapter_is_explained_alike_in_every_form(tmp_path):
    config = peft.LoraConfig(target_modules=["embed_tokens", "q_proj", "gate_proj", "down_proj"])
    adapted, alone = lora_on(tmp_path, config=config)
    tokenizer = loading.load_tokenizer(tmp_path / "base")
    plain = explained(tmp_path / "base")
    with_tokenizer = saved(tmp_path / "checkpoint", adapted, tokenizer)
    beside = saved(tmp_path / "both", *small_model("llama", tie_word_embeddings=True), adapted)
    by_transformers = transformers.AutoModelForCausalLM.from_pretrained(alone)

    expected = explained(adapted)
    ids = torch.tensor([tokenizer.convert_tokens_to_ids(expected.tokens["token"].to_list())])
    target = tokenizer.encode(f" {ANSWER}")
    logits = adapted(input_ids=ids).logits[0, range(-len(target), 0), target]
    assert expected.logit == pytest.approx(logits.sum().item(), rel=1e-4)
    assert expected.logit != pytest.approx(plain.logit, rel=0.01)
    for form in (alone, with_tokenizer, beside, by_transformers):
        explanation = explained(form)
        assert explanation.prediction == expected.prediction
        for method in expected.methods:
            assert_close(explanation.words[method], expected.words[method], 1e-3)


@pytest.mark.parametrize(
    ("family", "saved_as", "head", "task"),
    [
        ("roberta", "ForMaskedLM", "ForSequenceClassification", "SEQ_CLS"),
        ("bert", "ForSequenceClassification", "ForSequenceClassification", "SEQ_CLS"),
        ("llama", "ForCausalLM", "ForSequenceClassification", "SEQ_CLS"),
        ("bert", "ForMaskedLM", "ForQuestionAnswering", "QUESTION_ANS"),
    ],
)
def test_an_adapter_brings_its_own_head(tmp_path, family, saved_as, head, task):
    labels = {"num_labels": 3, "ignore_mismatched_sizes": True} if task == "SEQ_CLS" else {}
    config = peft.LoraConfig(task_type=task)
    adapted, folder = lora_on(tmp_path, family, saved_as, head, config, **labels)
    assert_same_output(load_trained(folder), adapted)
    if labels:
        adapted.config.id2label = dict(enumerate("abc"))
        adapted.config.save_pretrained(folder)
        assert Explainer(folder).explain(CONTEXT, methods="lrp").prediction in "abc"


def test_an_adapter_beside_weights_in_shards_keeps_the_tokens_that_end_an_answer(tmp_path):
    model, tokenizer = small_model("llama")
    model.generation_config.eos_token_id = [2, 7]
    model.save_pretrained(tmp_path, max_shard_size="20KB")
    adapted = trained(model, peft.LoraConfig())
    loaded = load_trained(saved(tmp_path, adapted, tokenizer))
    assert_same_output(loaded, adapted)
    assert loaded.generation_config.eos_token_id == [2, 7]


def test_an_adapter_of_an_encoder_decoder(tmp_path):
    model, tokenizer = small_model(
        "t5", "ForSeq2SeqLM", d_ff=32, num_decoder_layers=2, decoder_start_token_id=0
    )
    model = type(model).from_pretrained(saved(tmp_path / "base", model, tokenizer))
    adapted = trained(model, peft.LoraConfig())
    ours, expected = (
        Explainer(form).explain(CONTEXT, question=QUESTION, answer=ANSWER, methods="occlusion")
        for form in (saved(tmp_path / "adapter", adapted), adapted)
    )
    assert ours.logit == pytest.approx(expected.logit, rel=1e-4)


def test_an_adapted_model_can_be_spread(tmp_path):
    adapted, folder = lora_on(tmp_path)
    in_memory = [
        "model.embed_tokens",
        "model.layers.0",
        "model.norm",
        "model.rotary_emb",
        "lm_head",
    ]
    device_map = dict.fromkeys(in_memory, "cpu") | {"model.layers.1": "disk"}
    model = load_trained(folder, device_map=device_map, offload_folder=tmp_path / "disk")
    assert any(weight.is_meta for weight in model.parameters())
    assert_same_output(model, adapted)


def test_adapters_in_folders_of_their_own_are_pointed_out(tmp_path):
    lora_on(tmp_path)
    with pytest.raises(GazelensError, match=r"Choose from .*adapter\.$"):
        Explainer(tmp_path)


def test_a_head_that_the_adapter_did_not_save_is_refused(tmp_path):
    head = "ForSequenceClassification"
    _, folder = lora_on(tmp_path, "roberta", "ForMaskedLM", head, peft.LoraConfig())
    with pytest.raises(GazelensError, match=r"no trained head.*lack classifier"):
        Explainer(folder)


def test_an_adapter_brings_its_added_tokens(tmp_path):
    model, tokenizer = small_model("llama")
    model = type(model).from_pretrained(saved(tmp_path / "base", model, tokenizer))
    tokenizer.add_tokens(["breeze"])
    model.resize_token_embeddings(len(tokenizer), mean_resizing=False)
    adapted = trained(model, peft.LoraConfig(task_type="CAUSAL_LM"))
    explainer = Explainer(saved(tmp_path / "adapter", adapted, tokenizer))
    assert_same_output(explainer._adapter.model, adapted)


@pytest.mark.parametrize("head", ["ForMaskedLM", "ForSequenceClassification", ""])
def test_training_starts_from_the_adapted_encoder(tmp_path, head):
    adapted, folder = lora_on(tmp_path, "bert", head, config=peft.LoraConfig())
    for labels in (None, ["no", "yes"]):
        model, _ = loading.load_encoder(folder, labels)
        assert_same_output(model.base_model.eval(), adapted.get_base_model().base_model)
        assert all(weight.requires_grad for weight in model.parameters())


def test_surprisal_is_that_of_the_adapted_model(tmp_path):
    adapted, folder = lora_on(tmp_path)
    merged = saved(tmp_path / "merged", adapted.merge_and_unload(), loading.load_tokenizer(folder))
    study = word_study({"t": (CONTEXT, ANSWER)}, {("r", "t"): [200]})
    ours, expected, plain = (
        next(iter(surprisal_scores(study, name, None).values()))
        for name in (folder, merged, tmp_path / "base")
    )
    assert_close(ours, expected)
    assert abs(ours - plain).max() > 0.1


def test_the_cache_follows_every_change_of_adapters():
    model, tokenizer = small_model("bert", "ForQuestionAnswering")
    config = peft.LoraConfig(init_lora_weights=False)
    adapted = peft.get_peft_model(model, config, "first")
    adapted.add_adapter("second", copy.deepcopy(config))
    explainer, study = Explainer(adapted, tokenizer), word_study({"t": (CONTEXT, ANSWER)}, {})
    seen = set()

    def check():
        scores = gazelens.explain(study, explainer, methods="lrp")["score"]
        fresh = explainer.explain(CONTEXT, question="Which?", methods="lrp").words["lrp"]
        assert_close(scores, fresh)
        seen.add(round(scores[0], 4))

    check()
    first = explainer._adapter.fingerprint()
    adapted.set_adapter("second")
    check()
    with adapted.disable_adapter():
        check()
    with peft.helpers.rescale_adapter_scale(adapted, 0.5):
        check()
    adapted.base_model.set_adapter(["first", "second"])
    check()
    adapted.set_adapter("first")
    assert explainer._adapter.fingerprint() == first
    adapted.merge_adapter()
    check()
    assert len(seen) == 5


@pytest.mark.parametrize("place", ["adapter", "base"])
def test_without_peft_an_adapter_is_refused(tmp_path, monkeypatch, place):
    adapted, _ = lora_on(tmp_path)
    folder = saved(tmp_path / place, adapted)
    monkeypatch.setitem(sys.modules, "peft", None)
    for load in (Explainer, lambda name: load_language_model("", name, None)):
        with pytest.raises(GazelensError, match="pip install peft"):
            load(folder)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"base_model_name_or_path": None}, "Set base_model_name_or_path"),
        ({"base_model_name_or_path": "./moved/away/base"}, "base model of the adapter.*moved/away"),
        ({"peft_type": "PROMPT_TUNING"}, "of the kind PROMPT_TUNING"),
        ({"peft_type": "XLORA"}, "of the kind XLORA"),
        ({"megatron_config": {"a": 1}, "megatron_core": "this"}, "the setting megatron_config"),
        ({"target_modules": ["q_proj"]}, "does not fit"),
        ({"target_modules": ["q_proj", "k_proj", "v_proj"]}, "does not fit"),
        ({"r": 3}, "does not fit"),
    ],
)
def test_an_adapter_that_cannot_be_applied_is_refused(tmp_path, settings, message):
    _, folder = lora_on(tmp_path)
    file = tmp_path / "adapter/adapter_config.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | settings))
    with pytest.raises(GazelensError, match=message):
        Explainer(folder)


def test_a_loaded_adapter_that_adds_tokens_is_refused():
    model, tokenizer = small_model("llama")
    config = peft.PromptTuningConfig(task_type="CAUSAL_LM", num_virtual_tokens=2)
    with pytest.raises(GazelensError, match="of the kind PROMPT_TUNING"):
        Explainer(peft.get_peft_model(model, config), tokenizer)


def test_no_pickle_is_read_for_an_adapter_or_its_base(tmp_path, monkeypatch):
    adapted, folder = lora_on(tmp_path)
    monkeypatch.setattr(torch, "load", lambda *_, **__: pytest.fail("a pickle was read"))
    adapted.save_pretrained(tmp_path / "pickled", safe_serialization=False)
    with pytest.raises(GazelensError, match="only safetensors"):
        Explainer(tmp_path / "pickled")

    base = tmp_path / "base"
    (base / "model.safetensors").rename(base / "pytorch_model.bin")
    with pytest.raises(GazelensError, match=r"model\.safetensors"):
        Explainer(folder)
    index = {"metadata": {}, "weight_map": {"lm_head.weight": "pytorch_model.bin"}}
    (base / "model.safetensors.index.json").write_text(json.dumps(index))
    with pytest.raises(GazelensError, match="only safetensors"):
        Explainer(folder)
    config = json.loads((base / "config.json").read_text())
    config["transformers_weights"] = "adapter_model.bin"
    (base / "config.json").write_text(json.dumps(config))
    with pytest.raises(GazelensError, match=r"adapter_model\.bin. gazelens reads only safetensors"):
        Explainer(base)
