"""Models in bfloat16, spread by a device_map, short of memory, or shared over Ray."""

import copy
import os

import polars as pl
import pytest
import torch
import transformers
from closeness import DEVICES, ONE_PASS, assert_close
from makers import DECODERS, FAMILIES, NEWER_ENCODERS, save_tiny_model, tiny_model, word_study

import gazelens
from gazelens import Explainer, GazelensError
from gazelens.explaining.workers import _shards
from gazelens.models.batching import batches_by_length

pytestmark = pytest.mark.filterwarnings("ignore:The answer of .* is cut off")

CONTEXT = "At night a steady wind from the sea cools everything."
ITEM = {"question": "What cools the sand?", "answer": "a steady wind"}
METHODS = [*ONE_PASS, "integrated_gradients", "occlusion"]
KINDS = [("bert", "qa"), ("gpt2", "generation"), ("llama", "generation")]


def words(explainer, methods=METHODS):
    return explainer.explain(CONTEXT, **ITEM, methods=methods).words


def study(size=3):
    texts = [" ".join([f"Day {n}.", *[CONTEXT] * (1 + 3 * n)]) for n in range(size)]
    return word_study({f"t{n}": (text, "steady wind") for n, text in enumerate(texts)}, {})


def offloaded(folder, family, task):
    """Its last layer and all that follows it stay on the disk."""
    model, _ = tiny_model(family, task)
    last = next(n for n, m in model.named_modules() if isinstance(m, torch.nn.ModuleList)) + ".1"
    device_map, device = {}, "cpu"
    for name, module in model.named_modules():
        device = "disk" if name == last else device
        if name == last or not (name.startswith(last) or list(module.children())):
            device_map[name] = device if name != "lm_head" else "cpu"
    saved = save_tiny_model(folder / "model", family=family, task=task)
    return type(model).from_pretrained(saved, device_map=device_map, offload_folder=folder / "disk")


@pytest.mark.parametrize(("family", "task"), KINDS)
@pytest.mark.parametrize("device", DEVICES)
def test_a_model_in_bfloat16_is_explained_as_it_is(family, task, device):
    model, tokenizer = tiny_model(family, task, initializer_range=0.1)
    model.to(device, torch.bfloat16)
    full = words(Explainer(copy.deepcopy(model).float(), tokenizer))
    seen = set()

    def spy(probe):
        seen.add(probe.model)
        return torch.zeros(len(probe.words), dtype=torch.bfloat16)

    with pytest.warns(UserWarning, match="bfloat16, .* integrated_gradients, occlusion are noise"):
        half = words(Explainer(model, tokenizer), [*METHODS, spy])
    assert seen == {model}
    assert {weight.dtype for weight in model.parameters()} == {torch.bfloat16}
    for method in [*ONE_PASS, "integrated_gradients"]:
        assert_close(half[method], full[method], 0.1)
    # Occlusion subtracts logits. Those of the answer's three tokens are below 2, in steps of 1/128.
    assert (half["occlusion"] - full["occlusion"]).abs().max() < 2 * 3 / 128


def test_a_folder_is_loaded_in_the_wanted_dtype_and_cached_apart(tmp_path, run):
    folder = save_tiny_model(tmp_path / "model")
    scores = {
        dtype: gazelens.audit(study(), folder, dtype=dtype, target="gold").scores
        for dtype in (None, "bfloat16")
    }
    loaded = transformers.AutoModelForQuestionAnswering.from_pretrained(folder, dtype="bfloat16")
    single = Explainer(loaded).explain(f"Day 0. {CONTEXT}", question="Which?", answer="steady wind")
    half, full = (
        scores[key].filter(item="t0", source="lrp")["score"] for key in ("bfloat16", None)
    )
    assert_close(half, single.words["lrp"], 0.05)
    assert not half.equals(full)
    code, printed = run("explain", "--model", folder, "--context", CONTEXT, "--dtype", "int8")
    assert code != 0
    assert "Choose float32 or bfloat16" in printed


@pytest.mark.parametrize(("family", "task"), KINDS)
def test_an_offloaded_model_gives_the_same_scores_and_stays_offloaded(family, task, tmp_path):
    model = offloaded(tmp_path, family, task)
    before = [(name, p.device, p.requires_grad) for name, p in model.named_parameters()]
    assert {device.type for _, device, _ in before} == {"cpu", "meta"}
    spread, whole = words(Explainer(model)), words(Explainer(*tiny_model(family, task)))
    for method in METHODS:
        assert_close(spread[method], whole[method])
    assert [(name, p.device, p.requires_grad) for name, p in model.named_parameters()] == before


def test_an_offloaded_model_shares_its_cache_with_the_same_weights_only(tmp_path):
    model = offloaded(tmp_path, "llama", "generation")
    whole = type(model).from_pretrained(model.name_or_path)
    fingerprint = Explainer(model)._adapter.fingerprint()
    assert Explainer(whole)._adapter.fingerprint() == fingerprint
    whole.model.norm.weight.data[0] += 1
    assert Explainer(whole)._adapter.fingerprint() != fingerprint


def test_a_spread_model_is_neither_converted_nor_sent(tmp_path):
    model = offloaded(tmp_path, "bert", "qa")
    with pytest.raises(GazelensError, match="cannot move it or change its precision"):
        Explainer(model, dtype="bfloat16")
    with pytest.raises(GazelensError, match="cannot be sent to Ray"):
        gazelens.audit(study(), model, ray="local")


def test_the_device_auto_gives_the_same_scores(tmp_path):
    folder = save_tiny_model(tmp_path)
    assert_close(words(Explainer(folder, device="auto"))["lrp"], words(Explainer(folder))["lrp"])


@pytest.mark.parametrize("family", [*FAMILIES, *NEWER_ENCODERS, *DECODERS])
def test_with_little_memory_layers_are_recomputed_to_the_same_scores(family, monkeypatch):
    task = "generation" if family in DECODERS else "qa"
    model, tokenizer = tiny_model(family, task, attention=None)
    explainer, vocabulary = Explainer(model, tokenizer), len(tokenizer)

    def explained():
        kept = []
        with torch.autograd.graph.saved_tensors_hooks(lambda t: kept.append(t) or t, lambda t: t):
            scores = words(explainer, ONE_PASS)
        return scores, sum(t.numel() for t in kept if t.requires_grad and t.shape[-1] != vocabulary)

    usual, usual_size = explained()
    monkeypatch.setattr("gazelens.models.placement.free_memory", lambda _: 0)
    frugal, frugal_size = explained()
    assert frugal_size < usual_size / 4
    for method in ONE_PASS:
        assert_close(frugal[method], usual[method])


def test_shards_keep_the_batches_of_one_machine():
    lengths = [[5], [9, 9, 9], [4], [9], [3], [3], [8, 8]]
    texts = [(None, [range(size) for size in sizes]) for sizes in lengths]

    def batches(places):
        windows = [(place, size) for place in places for size in lengths[place]]
        return [
            [windows[n] for n in batch] for batch in batches_by_length([s for _, s in windows], 18)
        ]

    shards = _shards(texts, 18)
    assert len(shards) > 2
    assert [batch for shard in shards for batch in batches(shard)] == batches(range(len(texts)))


def test_on_ray_results_equal_those_of_one_machine(tmp_path, monkeypatch):
    pytest.importorskip("ray")
    folder = save_tiny_model(tmp_path / "model", family="llama", task="generation")

    def process(probe):
        return [os.getpid()] * len(probe.words)

    results = []
    for ray in ("local", None):
        monkeypatch.setenv("GAZELENS_CACHE", str(tmp_path / str(ray)))
        options = {"target": "gold", "faithfulness": True, "device": "cpu", "ray": ray}
        results.append(gazelens.audit(study(12), folder, methods=[*ONE_PASS, process], **options))
    on_ray, local = results
    processes = [set(result.scores.filter(source="process")["score"]) for result in results]
    assert not processes[0] & processes[1]
    assert on_ray.tables["predictions"].equals(local.tables["predictions"])
    for method in ONE_PASS:
        assert_close(*(result.scores.filter(source=method)["score"] for result in results))
    assert_close(*(result.tables["faithfulness"]["estimate"] for result in results))
    assert on_ray.scores.filter(pl.col("source") == "lrp")["item"].n_unique() > 4
