"""Methods that run a model again, a user's own methods, faithfulness and surprisal."""

import math
import re

import numpy as np
import peer
import polars as pl
import pytest
import torch
from closeness import DEVICES, assert_close, reference_prompt
from makers import DECODERS, changed, save_tiny_model, tiny_model, word_study
from planted import as_frame, nearness
from scipy import stats

import gazelens
from gazelens import Explainer, GazelensError
from gazelens.explaining import methods as registry
from gazelens.explaining import timing

pytestmark = pytest.mark.filterwarnings("ignore:The answer of .* is cut off")

CONTEXT = "At night an unrelenting wind from the sea cools everything, even the hottest dunes."
QUESTION, ANSWER = "What cools the sand?", "an unrelenting wind"
PROMPT = reference_prompt(CONTEXT, QUESTION)


def explanation_and_peer_inputs(family, method, device="cpu"):
    """Our explanation, and what Captum needs for its own: `word_of` counts non-words last."""
    generates = family in (*DECODERS, "t5")
    model, tokenizer = tiny_model(family, "generation" if generates else "qa")
    explainer = Explainer(model, tokenizer, device=device)
    explainer._adapter.batch_tokens = 250
    explanation = explainer.explain(
        CONTEXT, question=QUESTION, methods=method, answer=ANSWER if generates else None
    )
    if family == "t5":
        encoded = tokenizer(PROMPT, return_tensors="pt")
        target = tokenizer(ANSWER, add_special_tokens=False)["input_ids"]
    elif generates:
        encoded, target = peer.with_answer(tokenizer, PROMPT, ANSWER)
    else:
        encoded = tokenizer(QUESTION, CONTEXT, return_tensors="pt")
        target = peer.best_span(peer.forward(model, encoded), peer.context_of(encoded))
    words = len(CONTEXT.split())
    ends = explanation.tokens["end"].to_list()
    word_of = torch.tensor([words if e is None else CONTEXT[:e].count(" ") for e in ends])
    filler = (
        tokenizer.encode(" ...", add_special_tokens=False)[-1]
        if generates
        else tokenizer.mask_token_id
    )
    hidden = torch.where(word_of < words, filler, encoded["input_ids"])
    return explanation, (model, encoded, target, hidden), word_of


@pytest.mark.parametrize("family", ["bert", "modernbert", "gpt2", "llama", "t5"])
@pytest.mark.parametrize("device", DEVICES)
def test_integrated_gradients_equal_captums(family, device):
    explanation, arguments, word_of = explanation_and_peer_inputs(
        family, "integrated_gradients", device
    )
    expected, error = peer.integrated_gradients(*arguments)
    assert_close(explanation.tokens["integrated_gradients"], expected)
    assert_close(explanation.words["integrated_gradients"], np.bincount(word_of, expected)[:-1])
    change = expected.sum() - error
    assert explanation.checks["completeness_error"] == pytest.approx(abs(error / change), abs=1e-4)


@pytest.mark.parametrize("family", ["bert", "t5", *DECODERS])
@pytest.mark.parametrize("device", DEVICES)
def test_occlusion_equals_captums(family, device):
    explanation, arguments, word_of = explanation_and_peer_inputs(family, "occlusion", device)
    assert_close(explanation.words["occlusion"], peer.occlusion(*arguments, word_of))


def test_shap_is_near_exact_shapley_values_and_lime_orders_alike():
    explainer = Explainer(*tiny_model(task="classification"))

    def shapley(probe):
        size = len(probe.words)
        shown = (np.arange(2**size)[:, None] >> np.arange(size)) & 1
        scores, others = probe.score_without(shown == 0), shown.sum(axis=1) - 1
        weights = [1 / size / math.comb(size - 1, max(n, 0)) for n in others]
        gains = [scores - scores[np.arange(2**size) & ~(1 << word)] for word in range(size)]
        return np.array(gains) @ weights

    before = torch.get_rng_state()
    words = explainer.explain("the old man saw red cars", methods=["shap", "lime", shapley]).words
    assert torch.equal(before, torch.get_rng_state())
    assert words["shap"].sum() == pytest.approx(words["shapley"].sum(), abs=0.01)
    assert stats.pearsonr(words["shap"], words["shapley"]).statistic > 0.9
    assert stats.pearsonr(words["lime"], words["shapley"]).statistic > 0.8
    again = explainer.explain("the old man saw red cars", methods="shap").words
    assert again["shap"].equals(words["shap"])


def test_all_means_all_that_are_installed(monkeypatch):
    explainer = Explainer(*tiny_model())
    assert len(explainer.explain("Red", question="?", methods="all").methods) == 10
    monkeypatch.setattr(registry, "find_spec", lambda _: None)
    with pytest.warns(UserWarning, match=r"gazelens\[captum\]"):
        assert len(explainer.explain("Red car", question="?", methods="ALL").methods) == 8
    with pytest.raises(GazelensError, match="'shap' needs captum"):
        explainer.explain("Red car", question="?", methods="shap")


def test_methods_that_score_words_cover_a_long_text():
    explainer = Explainer(*tiny_model(positions=40))
    text = " ".join(f"word{n}" for n in range(60))

    def number(probe):
        return [int("0" + re.sub(r"\D", "", word)) for word in probe.words]

    words = explainer.explain(text, question="?", methods=[number, "occlusion"]).words
    assert words["number"].to_list() == list(range(60))
    assert (words["occlusion"] != 0).all()


class Energy(gazelens.Method):
    needs, pooling = ("gradients",), "sum"

    def explain(self, probe):
        return probe.gradient_x_input() ** 2


def test_a_users_methods_are_ranked_with_the_others_and_never_cached(example):
    explainer, calls = Explainer(*tiny_model()), []
    answers = dict(example.items["question", "answer"].rows())

    def oracle(probe):
        calls.append(probe.question)
        return [word.strip(".,") in answers[probe.question].split() for word in probe.words]

    for _ in range(2):
        result = gazelens.audit(example, explainer, methods=["lrp", oracle, Energy], min_f1=0)
    assert len(calls) == 2 * 24
    ranked = result.lift.drop_nulls("model").sort("rank")["source"].to_list()
    assert (ranked[0], sorted(ranked)) == ("oracle", ["Energy", "lrp", "oracle"])

    explanation = explainer.explain(
        "Unbelievable", question="?", methods={"e": Energy(), "g": "gradient_x_input"}
    )
    tokens = explanation.tokens.drop_nulls()
    assert explanation.words["e"].item() == pytest.approx((tokens["g"] ** 2).sum())


def test_a_further_method_computes_only_itself(example, monkeypatch):
    explainer = Explainer(*tiny_model())
    first = gazelens.audit(example, explainer, methods="occlusion", min_f1=0, limit=2)
    monkeypatch.setattr(gazelens.Probe, "score_without", lambda *_: 1 / 0)
    both = gazelens.audit(example, explainer, methods=["lrp", "occlusion"], min_f1=0, limit=2)
    assert both.scores.filter(pl.col("source") != "lrp").equals(first.scores)


class Forgetful(gazelens.Method):
    needs = ()

    def explain(self, probe):
        return probe.attention


@pytest.mark.parametrize(
    ("methods", "message"),
    [
        (lambda probe: [1], r"has 2 words, but the method returned an array of shape \(1,\)"),
        (lambda probe: "red", "returned a value of type str"),
        (lambda probe: [1, math.nan], "the method '\\S+' gives scores that are not finite"),
        ([lambda probe: [1, 2], lambda probe: [2, 1]], "Two methods are named"),
        ({"gaze": lambda probe: [1, 2]}, "'gaze' is taken"),
        ({"lrp": lambda probe: [1, 2]}, "'lrp' is taken"),
        (Forgetful, "does not list it. Add 'attention' to"),
        (3, "not a value of type int"),
    ],
)
def test_a_faulty_method_is_named(methods, message):
    with pytest.raises(GazelensError, match=message):
        Explainer(*tiny_model()).explain("Red car", question="?", methods=methods)


def test_a_long_run_says_how_long_it_will_take(example, monkeypatch, caplog):
    caplog.set_level("INFO", "gazelens")
    explainer = Explainer(*tiny_model())
    gazelens.audit(example, explainer, limit=2)
    assert "will take" not in caplog.text
    monkeypatch.setattr(timing, "_LONG_RUN", 0)
    gazelens.audit(example, explainer, limit=5)
    assert "on 3 items will take roughly 1 min." in caplog.text


def test_faithfulness_without_a_mask_token_equals_hiding_by_hand():
    model, tokenizer = tiny_model("llama", "generation")
    words = ["the", "old", "man", "saw", "a", "red", "car", "in", "his", "town"]
    study = word_study({"t": (" ".join(words), "red car")}, {})
    outside = as_frame({"mine": {"t": np.arange(10.0)}}).drop("run")
    options = {"methods": "lrp", "target": "gold", "prompt": "Say {text}", "faithfulness": True}
    result = gazelens.audit(study, Explainer(model, tokenizer), explanations=outside, **options)

    def probability(shown):
        text = " ".join(word if n in shown else "..." for n, word in enumerate(words))
        encoded, target = peer.with_answer(tokenizer, f"Say {text}", "red car")
        logs = peer.forward(model, encoded).logits[0, -2:].log_softmax(dim=-1)
        return logs[[0, 1], target].mean().exp().item()

    table = result.tables["faithfulness"].filter(measure="comprehensiveness")
    expected = probability(range(10)) - np.mean(
        [probability(range(10 - k)) for k in (1, 1, 1, 2, 5)]
    )
    assert table.filter(source="mine")["estimate"].item() == pytest.approx(expected, rel=1e-3)
    assert set(table["source"]) == {"lrp", "mine", "rationale", "control_random"}


def test_faithfulness_covers_gaze_and_a_file_that_is_a_run_of_its_own(example, tmp_path):
    as_frame({"mine": nearness(example)}, "elsewhere").write_csv(tmp_path / "made.csv")
    options = {"methods": "lrp", "min_f1": 0, "limit": 3, "faithfulness": True}
    model = {"tiny": Explainer(*tiny_model())}
    result = gazelens.audit(example, model, explanations=tmp_path / "made.csv", **options)
    sources = set(result.tables["faithfulness"]["model", "source"].rows())
    assert sources >= {("tiny", "gaze"), ("elsewhere", "mine"), ("elsewhere", "control_random")}
    assert "The faithfulness of elsewhere is measured on the model tiny." in result.notes
    assert result.save(tmp_path / "report").exists()


def test_labels_are_mapped_and_a_query_that_all_share_is_not_fed_in_silence(example):
    explainer = Explainer(*tiny_model(task="classification", id2label={0: "Bad", 1: "Good"}))
    query = pl.lit("What is the sentiment of this review?")
    items = example.items.with_columns(label=pl.lit("POS"), question=query, answer=None)
    study = changed(example, items=items)

    def audit(study=study, **options):
        return gazelens.audit(study, explainer, methods="lrp", min_f1=0, limit=3, **options)

    notes = " ".join(audit().notes)
    assert "your data (POS) to those of the model (Bad, Good) with `labels=" in notes
    assert "All items have the same question" in notes
    alone = audit(changed(study, items=items.drop("question")))
    assert audit().scores.equals(alone.scores)
    assert not audit(pairs=True).scores.equals(alone.scores)
    marked = audit(labels=["pos=good"]).tables["predictions"]
    assert marked["f1"].to_list() == (marked["prediction"] == "Good").to_list()
    with pytest.raises(GazelensError, match=r"has no label 'Great'\. Its labels are Bad, Good"):
        audit(labels={"POS": "Great"})


def test_surprisal_reads_past_the_window_and_lift_takes_it_out(example, tmp_path):
    folder = save_tiny_model(tmp_path, family="gpt2", task="generation", positions=32)
    scores = gazelens.audit(example, surprisal=folder).scores.filter(source="control_surprisal")
    assert scores["score"].min() > 5
    copy = scores.with_columns(source=pl.lit("copy"))
    plain, cleared = (
        gazelens.audit(example, explanations=copy, surprisal=model).lift.filter(source="copy")
        for model in (None, folder)
    )
    assert abs(cleared["estimate"].item()) < 1e-8 < abs(plain["estimate"].item())
    with pytest.raises(GazelensError, match="needs a decoder"):
        gazelens.audit(example, surprisal=save_tiny_model(tmp_path / "encoder"))
