"""Audits with a model: the cache, exclusions and faithfulness."""

import json
import math
import re

import numpy as np
import polars as pl
import pytest
import torch
from makers import changed, tiny_model, word_study
from planted import as_frame, nearness
from polars.testing import assert_frame_equal

import gazelens
from gazelens import Explainer, GazelensError


def audit(study, model=None, **options):
    return gazelens.audit(study, model, **({"resamples": 100, "min_f1": 0} | options))


class CountingModel:
    """A tiny model that counts the rows it computes, and can be stopped after some."""

    def __init__(self, **settings):
        self.model, self.tokenizer = tiny_model(**settings)
        self.explainer = Explainer(self.model, self.tokenizer)
        self.rows, self.limit = 0, math.inf
        self.model.base_model.embeddings.register_forward_hook(self._count)

    def _count(self, _module, _inputs, output):
        if self.rows >= self.limit:
            raise KeyboardInterrupt
        self.rows += len(output)


def test_an_audits_scores_are_the_explainers(example):
    explainer = CountingModel().explainer
    scores = audit(example, explainer).scores.filter(item="ice-2", source="lrp")
    item = example.items.join(example.texts, on="text").filter(item="ice-2").row(0, named=True)
    words = explainer.explain(item["string"], question=item["question"]).words
    np.testing.assert_allclose(scores["score"], words["lrp"], atol=1e-5)


def test_a_killed_audit_goes_on_and_a_second_computes_nothing(example):
    counting = CountingModel()
    counting.limit = 1
    with pytest.raises(KeyboardInterrupt):
        audit(example, counting.explainer)
    assert 0 < counting.rows < 24
    counting.limit = math.inf
    first = audit(example, counting.explainer)
    assert counting.rows == 24
    assert_frame_equal(audit(example, counting.explainer).scores, first.scores, check_exact=True)
    assert counting.rows == 24


def test_changed_weights_or_questions_are_computed_anew(example):
    counting = CountingModel()
    audit(example, counting.explainer)
    reworded = pl.col("question").replace("Where was paper invented?", "Where?")
    audit(changed(example, items=example.items.with_columns(reworded)), counting.explainer)
    assert counting.rows == 25
    counting.model.qa_outputs.weight.data[0, 0] += 0.01
    audit(example, counting.explainer)
    assert counting.rows == 49


def test_a_damaged_cache_is_noticed_and_mended(example, tmp_path):
    counting = CountingModel()
    first = audit(example, counting.explainer)
    cut, altered, *_ = (path for path in (tmp_path / "cache").rglob("*") if path.is_file())
    cut.write_bytes(cut.read_bytes()[:100])
    altered.write_bytes(altered.read_bytes().replace(b"0.", b"9."))
    second = audit(example, counting.explainer)
    assert counting.rows == 26
    assert "cache had 2 damaged results" in second.notes[0]
    assert_frame_equal(second.scores, first.scores, abs_tol=1e-4)


def test_what_is_left_out_is_counted_and_no_figure_is_nan(example, tmp_path):
    item = pl.col("item")
    study = changed(
        example,
        items=example.items.with_columns(
            answer=pl.when(item == "bees-1").then(pl.lit("a polka")).otherwise("answer"),
            question=pl.when(item != "bees-2").then("question"),
            rationale=None,
        ),
        samples=example.samples.filter(~pl.col("trial").str.contains("^sim01|ice-1")).with_columns(
            x=pl.when(pl.col("trial").str.starts_with("sim02")).then(-900).otherwise("x")
        ),
    )
    result = audit(study, CountingModel().explainer, recipe="published")
    assert result.tables["exclusions"]["step", "readers_removed", "trials_removed"].rows()[1:] == [
        ("no gaze recorded", 1, 12 + 11),
        ("no fixation on any word", 1, 12),
    ]
    notes = " ".join(result.notes)
    assert "1 item with no usable gaze (ice-1)" in notes
    assert "the answer is not in the text: 1 item (bees-1)" in notes
    assert "(bees-2), because there is no question" in notes
    assert dict(result.decoding["source", "items"].rows()).items() >= {("gaze", 22), ("lrp", 21)}
    assert set(result.ranking["items"]) == {21}
    result.save(tmp_path)
    assert "NaN" not in (tmp_path / "results.json").read_text()
    assert result.scores["score"].is_finite().sum() == result.scores.height


def test_an_item_with_scores_that_are_not_finite_never_reaches_a_ranking(example):
    counting = CountingModel()
    token = counting.tokenizer.convert_tokens_to_ids("Panama")
    counting.model.get_input_embeddings().weight.data[token] = torch.inf
    result = audit(example, counting.explainer)
    assert "2 items (canal-" in result.notes[0]
    assert "because the model's outputs are not finite" in result.notes[0]
    assert set(result.ranking["items"]) == {22}


def test_a_model_that_is_never_right_is_not_ranked(example, tmp_path):
    result = audit(example, CountingModel().explainer, min_f1=1)
    assert result.ranking.is_empty()
    assert "No method can be ranked. None of the model's predictions reaches" in result.verdict[1]
    assert result.save(tmp_path).exists()


def test_a_classifier_is_marked_against_labels_in_any_spelling(example):
    explainer = CountingModel(task="classification", id2label={0: "Bad", 1: "Good"}).explainer
    labels = ["GOOD", "bad ", "1", "0", "neutral", None] * 4
    items = example.items.with_columns(label=pl.Series(labels), question=None, answer=None)
    result = audit(changed(example, items=items), explainer)
    gold_labels = ["Good", "Bad", "Good", "Bad", None, None] * 4
    for label, (prediction, f1) in zip(
        gold_labels, result.tables["predictions"]["prediction", "f1"].rows(), strict=True
    ):
        assert f1 == (None if label is None else float(label == prediction))
    assert result.ranking["source"].n_unique() == 5


def test_an_architecture_without_lrp_is_audited_on_the_other_four(example):
    result = audit(example, Explainer(*tiny_model("electra")))
    assert "'electra'" in result.notes[0]
    assert result.ranking["source"].n_unique() == 4


def test_several_models_need_different_names(example):
    a, b = CountingModel().explainer, CountingModel(seed=1).explainer
    with pytest.raises(GazelensError, match="Two models are named"):
        audit(example, [a, b])
    differences = audit(example, {"a": a, "b": b}).tables["differences"]
    assert differences.filter(measure="decoding", model="a", other_model="b").height == 5


def test_models_methods_and_explanations_may_be_iterators(example, tmp_path):
    explainer = CountingModel().explainer
    as_frame({"made": nearness(example)}).write_csv(tmp_path / "made.csv")
    files = tmp_path.glob("*.csv")
    result = audit(example, iter([explainer]), methods=iter(["lrp"]), explanations=files)
    assert set(result.lift.drop_nulls("model")["source"]) == {"lrp", "made"}
    assert result._inputs == [(tmp_path / "made.csv").resolve()]
    assert explainer.explain("Red car", question="?", methods=iter(["lrp"])).methods == ["lrp"]


def test_a_path_with_an_equals_sign_is_not_split(example, tmp_path):
    for argument in ("model", "explanations"):
        with pytest.raises(GazelensError, match="lr=3"):
            audit(example, **{argument: tmp_path / "lr=3.csv"})


def test_outside_explanations_join_a_models_own_methods(example, tmp_path):
    model = {"tiny": CountingModel().explainer}
    signal = nearness(example)
    frame = as_frame({"mine": signal, "lrp": signal}).drop("run")
    frame.write_csv(tmp_path / "made.csv")
    for explanations in (
        frame,
        {"tiny": tmp_path / "made.csv"},
        f"tiny={tmp_path / 'made.csv'}",
        frame.with_columns(model=pl.lit("tiny")),
    ):
        result = audit(example, model, explanations=explanations)
        ranked = result.lift.filter(model="tiny").sort("rank", "source")
        assert (ranked.height, ranked["source"][:2].to_list()) == (7, ["lrp (outside)", "mine"])
        assert "'mine' are ranked as a method of tiny" in result.notes[0]

    apart = audit(example, model, explanations=tmp_path / "made.csv")
    assert apart.recommendation["model"].to_list() == ["tiny", "made"]
    assert 'explanations={"tiny": "FILE"}' in apart.notes[0]
    with pytest.raises(GazelensError, match="Two tables of explanations both contain 'mine'"):
        audit(example, explanations=[frame, frame])
    with pytest.raises(GazelensError, match="explanations, row 1: 'score' is empty"):
        audit(example, explanations=frame.with_columns(score=None))


@pytest.mark.parametrize("has_gaze", [True, False])
def test_a_limit_is_a_seeded_sample_and_explains_no_more(example, has_gaze):
    study = example if has_gaze else changed(example, trials=None, samples=None)
    counting = CountingModel()
    result = audit(study, counting.explainer, limit=5)
    assert (counting.rows, result.scores["item"].n_unique()) == (5, 5)
    assert "a random sample of 5 of 24 items" in result.notes[0]

    def sample(**options):
        return set(audit(study, **options).scores["item"])

    assert set(result.scores["item"]) == sample(limit=5) != sample(limit=5, seed=1)
    assert sample(limit=5) < sample(limit=9) < sample(limit=99)
    gaze = result.scores.filter(source="gaze")
    assert gaze.join(audit(study).scores, on=["item", "source", "word", "score"]).height == len(
        gaze
    )


@pytest.mark.parametrize(
    "study",
    [
        word_study({"t": ("one", "one")}, {("r", "t"): [500]}),
        word_study({"t": ("one two", "two")}, {("r", "t"): [500], ("s", "t"): [500, 500]}),
        word_study(
            {"t": ("one two", None), "u": ("a b c", None)}, {("r", "t"): [500], ("r", "u"): [500]}
        ),
        word_study({"t": ("one two", "two"), "u": ("a b c", "a")}, {}),
        word_study({"t": ("one two", None)}, {}),
    ],
    ids=["one word", "one paragraph", "no rationales", "no gaze", "only a text"],
)
@pytest.mark.parametrize("with_model", [False, True])
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_the_smallest_studies_still_give_a_report(study, with_model, tmp_path):
    audit(study, CountingModel().explainer if with_model else None).save(tmp_path)
    saved = json.loads((tmp_path / "results.json").read_text())
    assert saved["verdict"]
    assert not re.search("Gaze adds|gaze beats each|: Use ", " ".join(saved["verdict"]))


@pytest.mark.parametrize("task", ["qa", "classification"])
def test_faithfulness_equals_masking_by_hand(task):
    counting = CountingModel(task=task)
    words = ["the", "old", "man", "saw", "a", "red", "car", "in", "his", "town"]
    study = word_study({"t": (" ".join(words), "car")}, {})
    result = audit(study, counting.explainer, faithfulness=True)
    order = result.scores.filter(source="lrp").sort("score", descending=True)["word"].to_list()

    def probabilities(hidden):
        text = " ".join("[MASK]" if n in hidden else word for n, word in enumerate(words))
        output = counting.model(**counting.tokenizer("Which?", text, return_tensors="pt"))
        if task == "classification":
            return output.logits[0].softmax(0).detach()
        starts, ends = (x[0, -11:-1].softmax(0) for x in (output.start_logits, output.end_logits))
        return torch.outer(starts, ends).triu().flatten().detach()

    full, target = probabilities([]).max(dim=0)
    expected = {
        "comprehensiveness": np.mean(
            [full - probabilities(order[:k])[target] for k in (1, 1, 1, 2, 5)]
        ),
        "sufficiency": np.mean([full - probabilities(order[k:])[target] for k in (1, 1, 1, 2, 5)]),
    }
    estimates = dict(
        result.tables["faithfulness"].filter(source="lrp")["measure", "estimate"].rows()
    )
    assert estimates == pytest.approx(expected, abs=1e-5)

    before = counting.rows
    audit(study, counting.explainer, faithfulness=True)
    assert counting.rows == before


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"recipe": "best"}, "no recipe 'best'"),
        ({"resamples": 10**9}, "from 100 to 10,000"),
        ({"limit": 0}, "at least 1 item"),
        ({"min_f1": 50}, "from 0 to 1"),
        ({"faithfulness": True}, "by running a model"),
        ({"target": "gold"}, "`target` sets how to run a model"),
    ],
)
def test_wrong_options_are_named(example, options, message):
    with pytest.raises(GazelensError, match=message):
        audit(example, **options)
