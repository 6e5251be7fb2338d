import json

import numpy as np
import polars as pl
import pytest
import torch
import transformers
from polars.testing import assert_frame_equal
from readings import MARKED, reading_study, reviews, save_encoder

import gazelens
from gazelens import Classifier, GazelensError, ScanpathGenerator
from gazelens.scanpaths.arms import ARMS, GENERATOR_ARMS
from gazelens.scanpaths.gru import ScanpathGru
from gazelens.scanpaths.network import padded_paths

QUICK = {"epochs": 1, "n": 2, "batch_size": 8, "learning_rate": 3e-3}
NEW = reviews(20, seed=9)


@pytest.fixture
def train(encoder, generator, tmp_path):
    def train(texts, out="model", scanpaths="joint", **options):
        options = QUICK | {"encoder": encoder} | options
        options["generator"] = generator if scanpaths in GENERATOR_ARMS else None
        return gazelens.train_classifier(texts, tmp_path / out, scanpaths=scanpaths, **options)

    return train


@pytest.fixture(scope="module")
def joint(encoder, generator, tmp_path_factory):
    folder = tmp_path_factory.mktemp("joint")
    options = QUICK | {"epochs": 4, "encoder": encoder, "generator": generator}
    gazelens.train_classifier(reviews(80), folder, **options)
    return folder


def training_summary(folder):
    return json.loads((folder / "gazelens.json").read_text())["training"]


def test_the_scanpath_gru_and_its_gradients_equal_a_plain_gru_s():
    torch.manual_seed(0)
    model = ScanpathGru(6, 3).double().eval()
    gru = torch.nn.GRU(6, 6).double()
    gru.load_state_dict({f"{key}_l0": value for key, value in model.gru.state_dict().items()})
    states = torch.randn(2, 7, 6, dtype=torch.float64, requires_grad=True)
    word_tokens = torch.tensor([[[1, 2], [3, 1], [4, 3]], [[1, 1], [2, 3], [0, 0]]])
    paths = torch.tensor([[0, 2, 0, -1], [1, -1, -1, -1], [1, 0, 1, 1], [0, 0, -1, -1]])
    relaxed_paths = torch.rand(4, 4, 3, dtype=torch.float64, requires_grad=True)

    straight_through = relaxed_paths - relaxed_paths.detach()
    plain_logits = []
    for row, path in enumerate(paths):
        text_states, spans = states[row // 2], word_tokens[row // 2]
        word_means = torch.stack([text_states[a : a + n].sum(0) / max(n, 1) for a, n in spans])
        inputs = []
        for step, word in enumerate(path[path >= 0]):
            first, n_tokens = spans[word]
            token_states = text_states[first : first + n_tokens]
            inputs.append(token_states + straight_through[row, step] @ word_means.detach())
        _, final_hidden = gru(torch.cat(inputs), text_states[:1])
        plain_logits.append(model.head(final_hidden[0]))
    plain_logits = torch.stack(plain_logits)
    logits = model(
        states, word_tokens, torch.tensor([0, 0, 1, 1]), paths, relaxed_paths[paths >= 0]
    )
    torch.testing.assert_close(logits, plain_logits)

    leaves = [states, relaxed_paths]
    gradients = torch.autograd.grad(logits.square().sum(), [*leaves, *model.gru.parameters()])
    expected = torch.autograd.grad(plain_logits.square().sum(), [*leaves, *gru.parameters()])
    torch.testing.assert_close(gradients[2:], expected[2:])
    torch.testing.assert_close(gradients[0], expected[0])
    # The input bias adds the same to every word, which a softmax does not pass on.
    torch.testing.assert_close(gradients[1][:2].diff(dim=2), expected[1][:2].diff(dim=2))
    assert gradients[1][1, 0, [0, 2]].abs().min() > 0, "no gradient for skipped words"


@pytest.mark.parametrize("update_bias, reaches_start", [(0, False), (5, True)])
def test_the_gradient_goes_back_until_it_is_lost_in_rounding(update_bias, reaches_start):
    """New weights forget quickly. With a high bias on the update gate, the GRU keeps its state."""
    torch.manual_seed(0)
    model = ScanpathGru(6, 3).eval()
    model.gru.bias_hh.data[6:12] += update_bias
    gru = torch.nn.GRU(6, 6).double()
    gru.load_state_dict({f"{key}_l0": value for key, value in model.gru.state_dict().items()})
    lengths, scales = [100, 3, 70], torch.tensor([[1e-12], [1.0], [1e-6]])
    states = torch.randn(3, 101, 6, requires_grad=True)
    word_tokens = torch.tensor([[token, 1] for token in range(1, 101)]).expand(3, -1, -1)
    paths = padded_paths([range(length) for length in lengths], "cpu")
    loss = (model(states, word_tokens, torch.arange(3), paths, None) * scales).sum()
    leaves = [states, model.gru.weight_hh]
    gradients = torch.autograd.grad(loss, leaves, retain_graph=True)
    assert all(map(torch.equal, torch.autograd.grad(loss, leaves), gradients)), "a second pass"

    ends = [
        gru(text[1 : length + 1], text[:1])[1]
        for text, length in zip(states.double(), lengths, strict=True)
    ]
    plain_loss = (model.head(torch.cat(ends).float()) * scales).sum()
    by_state, by_weight = torch.autograd.grad(plain_loss, [states, gru.weight_hh_l0])
    found, expected = gradients[0] / scales[..., None], by_state / scales[..., None]
    torch.testing.assert_close(found, expected, rtol=1e-4, atol=2e-7)
    torch.testing.assert_close(gradients[1], by_weight.float())
    assert bool(found[0, :2].any()) == reaches_start


def test_the_gru_gives_the_same_logits_without_gradients():
    torch.manual_seed(0)
    model = ScanpathGru(6, 3).double().eval()
    states = torch.randn(2, 4, 6, dtype=torch.float64)
    word_tokens = torch.tensor([[1, 1], [2, 2]]).expand(2, -1, -1)
    paths = [[0] * n + ending for n in range(1, 11) for ending in ([], [1, 0], [1, 0])]
    text_index = torch.arange(2).repeat(len(paths))
    paths = padded_paths(paths, "cpu").repeat_interleave(2, dim=0)
    expected = model(states, word_tokens, text_index, paths, None)
    with torch.no_grad():
        torch.testing.assert_close(model(states, word_tokens, text_index, paths, None), expected)


def test_predictions_do_not_depend_on_the_batches_of_the_encoder_or_the_gru(joint, monkeypatch):
    model = Classifier(joint)
    expected = model.predict(NEW)
    monkeypatch.setattr("gazelens.scanpaths.batches.CPU_BUDGET", 50)
    monkeypatch.setattr("gazelens.scanpaths.classifier.GRU_BUDGET", 130)
    assert_frame_equal(model.predict(NEW), expected, abs_tol=2e-5)


def test_the_joint_generator_learns_to_fixate_a_planted_word_and_the_frozen_one_does_not(tmp_path):
    """The encoder has no layers, so no token knows of another. The readers avoid the marked word,
    which stands anywhere, so its label can be read only by a generator that has changed."""
    encoder = save_encoder(tmp_path / "encoder", layers=0)
    study = reading_study()
    marked = gazelens.reading_measures(study).filter(pl.col("string").is_in(MARKED))
    study.fixations = study.fixations.join(marked, on=["trial", "word"], how="anti")
    gazelens.train_generator(
        study, tmp_path / "avoids", encoder=encoder, hold_out=0, epochs=8, batch_size=2
    )
    test = reviews(100, seed=9)
    results = {}
    for arm in ("joint", "frozen"):
        classifier = gazelens.train_classifier(
            reviews(1000),
            tmp_path / arm,
            encoder=encoder,
            scanpaths=arm,
            generator=tmp_path / "avoids",
            **{"n": 2, "epochs": 2, "batch_size": 16, "learning_rate": 5e-4},
        )
        measures = gazelens.reading_measures(
            ScanpathGenerator(tmp_path / arm / "generator").sample(test)
        )
        is_marked, fixated = pl.col("string").is_in(MARKED), pl.col("fixations") > 0
        results[arm] = measures.select(
            marked=fixated.filter(is_marked).mean(),
            others=fixated.filter(~is_marked).mean(),
            accuracy=classifier.evaluate(test)["estimate"][0],
        ).row(0, named=True)
    joint, frozen = results.values()
    assert min(joint["marked"], joint["accuracy"]) > 0.9, results
    assert joint["others"] < joint["marked"] - 0.2, results
    assert frozen["marked"] < 0.5, results
    assert frozen["accuracy"] < 0.8, results


def test_it_learns_and_predicts_the_same_in_any_batch_and_after_loading(joint):
    classifier = Classifier(joint)
    together = classifier.predict(NEW)
    assert (together["prediction"] == together["label"]).mean() > 0.9
    alone = pl.concat(Classifier(joint).predict(NEW[row]) for row in (0, 7))
    assert alone["probability_good"].to_list() == pytest.approx(
        together["probability_good"][[0, 7]].to_list(), abs=2e-5
    )
    # The score from before saving, on the same texts.
    assert training_summary(joint)["validation"]["accuracy"] > 0.85


@pytest.mark.parametrize("arm", ARMS)
def test_every_arm_takes_the_same_steps_and_is_the_same_after_loading(train, arm, tmp_path):
    study = reading_study(20, 3)
    classifier = train(study, scanpaths=arm, validation=study)
    saved = training_summary(tmp_path / "model")
    assert saved["steps_per_epoch"] == 3
    table = classifier.predict(study)
    right = [row[f"probability_{row['label']}"] for row in table.to_dicts()]
    assert -np.log(right).mean() == pytest.approx(saved["validation"]["loss"], abs=1e-4)


def test_supervision_only_saves_a_plain_model_that_the_scanpaths_changed(train, tmp_path):
    supervised = train(reviews(40), supervision_only=True).predict(NEW)["probability_good"]
    pipeline = transformers.pipeline("text-classification", str(tmp_path / "model"), top_k=None)
    rows = pipeline(list(NEW["text"]))
    expected = [{score["label"]: score["score"] for score in row}["good"] for row in rows]
    assert supervised.to_list() == pytest.approx(expected, abs=2e-5)
    assert not (tmp_path / "model/generator").exists()
    alone = train(reviews(40), "alone", "none").predict(NEW)["probability_good"]
    assert (supervised - alone).abs().max() > 1e-4


@pytest.mark.parametrize("arm", ["left-to-right", "none"])
def test_regression_on_pairs_keeps_its_units(train, arm):
    def pairs(table):
        score = pl.when(label="good").then(1000.5).otherwise(3000.5)
        return table.select(text=pl.lit("of it"), text_pair="text", label=score)

    classifier = train(pairs(reviews(120)), scanpaths=arm, epochs=8, patience=8)
    assert dict(classifier.evaluate(pairs(NEW))["measure", "estimate"].rows())["rmse"] < 400
    with pytest.raises(GazelensError, match="row 1: the classifier takes pairs"):
        classifier.predict(["one text"])


def test_labels_in_mixed_case_are_one_class(train):
    table = reviews(20).with_columns(label=pl.Series(["Good", "bad", "GOOD ", "bad", "Good"] * 4))
    with pytest.warns(UserWarning, match="'Good', 'GOOD' count as one class"):
        assert "probability_Good" in train(table, scanpaths="none").predict(["a"]).columns


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (",good", r"line 8: 'text' is empty"),
        ("fine,", r"line 8: 'label' is empty"),
        ("it " * 70 + ",good", r"line 8: the text has 72 tokens.*at most 64.*`truncate=True`"),
    ],
)
def test_a_bad_row_is_named_before_training(train, tmp_path, row, message):
    (tmp_path / "t.csv").write_text(reviews(6).write_csv() + row + "\n")
    with pytest.raises(GazelensError, match=f"t.csv, {message}"):
        train(tmp_path / "t.csv")
    assert not (tmp_path / "model").exists()


@pytest.mark.parametrize(
    ("texts", "options", "message"),
    [
        (
            reviews(9).rename({"label": "mood"}),
            {},
            "lacks the column 'label'. Its columns are text, mood",
        ),
        (reviews(9), {"validation": [{"text": "a", "label": "so-so"}]}, "row 1.*'so-so' was not"),
        (reviews(9).filter(label="good"), {}, "Every label is 'good'"),
        (reviews(9), {"scanpaths": "real"}, r"no recorded scanpath for 9 texts \(.*row 1\)"),
        (reviews(9), {"scanpaths": "best"}, "Choose from joint"),
        (reviews(9), {"scanpaths": "none", "supervision_only": True}, 'with `scanpaths="none"`'),
        (reviews(9), {"epochs": 0}, "`epochs` must be above 0"),
        (reviews(2), {}, "too few"),
    ],
)
def test_what_cannot_be_learnt_is_refused(train, texts, options, message):
    with pytest.raises(GazelensError, match=message):
        train(texts, **options)


def test_one_word_and_a_text_past_the_window(joint):
    classifier = Classifier(joint)
    assert classifier.predict(MARKED)["prediction"].to_list() == ["good", "bad"]
    with pytest.raises(GazelensError, match="row 2: the text has 102 tokens"):
        classifier.predict(["a", "it " * 100])
    with pytest.warns(UserWarning, match=r"cut 1 text to 64 tokens \(first at texts, row 2\)"):
        assert classifier.predict(["a", "it " * 100], truncate=True).height == 2


def test_texts_that_the_generator_learnt_from_are_not_scored(joint):
    with pytest.raises(GazelensError, match="not be a fair test"):
        Classifier(joint).evaluate(reading_study(texts=1))
    mixed = pl.concat([reviews(40, seed=1, words=(5, 10)), NEW])
    with pytest.warns(UserWarning, match="Only the other texts are scored"):
        assert Classifier(joint).evaluate(mixed).height
    wrong = mixed.with_columns(
        label=pl.when(pl.int_range(pl.len()) == 1).then(pl.lit("good")).otherwise("label")
    )
    with pytest.warns(UserWarning, match="first at texts, row 2|first at texts, row 1"):
        assert Classifier(joint).evaluate(wrong).equals(Classifier(joint).evaluate(mixed))


def test_predict_gives_the_table_and_scores_what_it_can(joint, tmp_path):
    classifier = Classifier(joint)
    predictions = gazelens.predict(joint, NEW.to_pandas(), tmp_path / "out.parquet")
    assert predictions.table.equals(classifier.predict(NEW))
    assert predictions.table.equals(pl.read_parquet(tmp_path / "out.parquet"))
    assert predictions.scores.equals(classifier.evaluate(NEW))
    unlabelled = gazelens.predict(classifier, ["<b>wonderful"])
    assert unlabelled.scores is None
    assert "&lt;b&gt;wonderful" in unlabelled._repr_html_()
    with pytest.warns(UserWarning, match="not scored.*'so-so' was not seen"):
        assert gazelens.predict(classifier, [{"text": "a", "label": "so-so"}]).scores is None
    (tmp_path / "own.csv").write_text("mine")
    with pytest.raises(GazelensError, match=r"own\.csv"):
        gazelens.predict(classifier, NEW, tmp_path / "own.csv")


def test_a_classifier_shows_its_classes_and_epochs_in_a_notebook(joint):
    page = Classifier(joint)._repr_html_()
    assert "Its classes are bad, good." in page
    assert page.count("<tr>") == 1 + len(training_summary(joint)["history"])


def test_explanations_pass_through_the_gru_and_lrp_says_that_it_cannot(joint):
    text = "a mountain of dreadful painting"
    with pytest.warns(UserWarning, match="has no rule for the recurrent layer"):
        explanation = gazelens.Explainer(joint).explain(context=text)
    assert explanation.prediction == "bad"
    assert explanation.words["gradient_x_input"].abs().arg_max() == 3
    study = reading_study(8, 4)
    result = gazelens.audit(study, model=Classifier(joint), resamples=100, faithfulness=True)
    assert "rollout" in result.ranking["source"]


def test_a_text_is_explained_along_the_scanpaths_of_its_own_language(encoder, tmp_path):
    """The bundled generator looks up how frequent each word is in the text's language."""
    texts = reviews(24).with_columns(label=pl.int_range(24) / 2)
    options = QUICK | {"encoder": encoder, "regression": True, "language": "en"}
    gazelens.train_classifier(texts, tmp_path / "model", **options)
    model, text = Classifier(tmp_path / "model"), " ".join(NEW["text"][:4])
    ids = ["de", "en", "und"]
    study = gazelens.Study(
        "one text",
        texts={"text": ids, "string": [text] * 3, "language": ids},
        items={"item": ids, "text": ids},
    )
    predicted = model.predict(study)["prediction"].to_list()
    german, english, unnamed = predicted
    assert unnamed == english != pytest.approx(german, abs=0.01)

    scores = gazelens.explain(study, model, methods="rollout").unique("item").sort("item")
    assert scores["prediction"].cast(float).to_list() == pytest.approx(predicted, abs=1e-3)
    for language, expected in (("German", german), (None, english)):
        single = gazelens.explain(model=model, context=text, language=language, methods="rollout")
        assert float(single.prediction) == pytest.approx(expected, abs=1e-3)
    with pytest.raises(GazelensError, match="one language"):
        gazelens.explain(model=model, context=text, language=["de", "en"])


def test_from_the_command_line(run, encoder, generator, tmp_path):
    reviews(40).rename({"text": "Review"}).write_ndjson(tmp_path / "train.jsonl")
    (tmp_path / "new.csv").write_text("id;review;label\n007;=wonderful;GOOD\n008;dreadful;bad\n")
    options = ["--encoder", encoder, "--generator", generator, "--text-column", "review"]
    assert run("train", "classifier", "train.jsonl", *options, "--epochs=1", "--out=m")[0] == 0
    code, output = run("predict", "m", "new.csv", "--out", "out.csv")
    assert code == 0
    assert "accuracy" in output
    lines = (tmp_path / "out.csv").read_text().splitlines()
    assert lines[0] == "id,review,label,prediction,probability_bad,probability_good"
    assert lines[1].startswith("007,'=wonderful,GOOD,")
    assert "--label-column" in run("predict", "m", "new.csv", "--out=a.csv", "--label-column=x")[1]
    assert "already exists" in run("train", "classifier", "train.jsonl", *options, "--out=m")[1]
