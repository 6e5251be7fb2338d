"""Classifiers that use a reading time for each word."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
import scipy.special
import scipy.stats
import torch
from readings import reading_study, reviews
from transformers import AutoModel, AutoTokenizer

import gazelens
from gazelens import Classifier, GazelensError, Study
from gazelens.datasets.texts import open_texts
from gazelens.formats.examples import Columns
from gazelens.scanpaths.arms import TimesArm
from gazelens.scanpaths.generator_model import GeneratorModel
from gazelens.scanpaths.times_head import TimesHead
from gazelens.scanpaths.tokens import tokenise
from gazelens.scanpaths.word_times import WordTimes, with_generated_times, with_study_times
from gazelens.study.study import restrict

NAN = np.nan


def tokenised(source, encoder, times="recorded", limit=64):
    texts = open_texts(source, Columns())
    tokens, _ = tokenise(texts, AutoTokenizer.from_pretrained(encoder), limit, True, "en")
    return with_study_times(tokens, texts, times)


def table_of_words(question=None):
    """Nobody's table has the third word. `it` was skipped, and the reader c is excluded."""
    rows = {"a": [100, 0, None, 300], "b": [300, 100, None, 400], "c": [900, 1, 1, 1]}
    spans = {"x": [{"start": 0, "end": 5}], "y": [{"start": 0, "end": 2}]}
    return Study(
        "words",
        texts=[{"text": "t", "string": "of it to elephant", "language": "en"}],
        items=[{"item": "i", "text": "t", "question": question}],
        readers={"reader": list(rows), "exclusion": [None, None, "asleep"]},
        trials={"trial": list(rows), "reader": list(rows), "item": ["i"] * 3},
        measures=[
            {"trial": trial, "word": word, "total_time": time}
            for trial, times in rows.items()
            for word, time in enumerate(times)
        ],
        marks=[{"item": "i", "annotator": name, "rationale": own} for name, own in spans.items()],
    )


def test_a_skip_is_zero_and_a_word_that_was_not_measured_is_not(encoder):
    shares = [(1 / 4 + 3 / 8) / 2, 1 / 16, NAN, (3 / 4 + 1 / 2) / 2]
    np.testing.assert_allclose(tokenised(table_of_words(), encoder)[0].times, shares)
    np.testing.assert_allclose(
        tokenised(table_of_words("a ?"), encoder)[0].times, [NAN, NAN, *shares]
    )
    np.testing.assert_allclose(tokenised(table_of_words(), encoder, limit=4)[0].times, shares[:2])
    assert tokenised(table_of_words(), encoder, "rationales")[0].times.tolist() == [1, 0.5, 0, 0]


def test_generated_times_are_those_that_the_generator_publishes(encoder):
    texts = ["it of elephant", "a wonderful painting, to it"]
    generator = GeneratorModel.load(None, torch.device("cpu"))
    ours = [text.times for text in with_generated_times(tokenised(texts, encoder), generator)]
    published = gazelens.ScanpathGenerator().reading_times(texts, language="en")["total_time"]
    np.testing.assert_allclose(np.concatenate(ours), published, atol=0.02)


def test_the_controls_keep_the_times_or_what_length_explains_of_them(encoder):
    rng, texts = np.random.default_rng(0), []
    for text in tokenised(reviews(30, words=(8, 12)), encoder):
        times = np.array([100.0 + 30 * len(word) for word in text.words])
        times[2] = NAN
        texts.append(replace(text, times=times))
    shuffling = WordTimes(TimesArm("target", "recorded", "shuffled"))
    for text, shuffled in zip(texts, shuffling(texts, 0), strict=True):
        assert np.isnan(shuffled.times[2])
        np.testing.assert_array_equal(np.sort(shuffled.times), np.sort(text.times))
        assert not np.array_equal(shuffled.times, text.times, equal_nan=True)
    np.testing.assert_array_equal(shuffling(texts[-1:], 0)[0].times, shuffled.times)

    noisy = [
        replace(text, times=text.times * rng.lognormal(0, 0.3, len(text.words))) for text in texts
    ]
    surface = WordTimes(TimesArm("target", "recorded", "surface"))
    surface.fit(noisy)
    for text, fitted in zip(texts, surface(noisy, 0), strict=True):
        assert np.isnan(fitted.times[2])
        assert np.corrcoef(np.delete(text.times, 2), np.delete(fitted.times, 2))[0, 1] > 0.95


@pytest.mark.parametrize("use", ["attention", "target"])
def test_the_auxiliary_loss_is_its_formula_on_the_measured_words(use):
    torch.manual_seed(0)
    head, states = TimesHead(6, 2, use), torch.randn(2, 4, 6)
    head.dropout.p = 0
    word_tokens = torch.tensor([[[word, 1] for word in range(4)]] * 2)
    times, labels = torch.tensor([[100, 0, NAN, 300], [NAN] * 4]), torch.tensor([0, 1])
    without, with_times = (head(states, word_tokens, times, labels, None, w).loss for w in (0, 1))

    words = torch.nn.functional.gelu(head.word(states[0, [0, 1, 3]]))
    if use == "attention":
        attention = scipy.special.softmax(head.attention(words).detach().numpy()[:, 0])
        wanted = scipy.stats.entropy([1, 0, 3], attention)
    else:
        targets = scipy.stats.zscore(np.log1p([0.75, 0, 2.25]))
        wanted = np.mean((head.time(words).detach().numpy()[:, 0] - targets) ** 2)
    assert (with_times - without).item() == pytest.approx(wanted / 2, rel=1e-4)
    with_times.backward()
    assert all(weight.grad.isfinite().all() for weight in head.parameters())


@pytest.mark.parametrize(
    ("use", "times", "control"),
    [
        ("attention", None, None),
        ("target", "generated", "shuffled"),
        ("input", "recorded", "surface"),
    ],
)
def test_a_saved_classifier_predicts_as_in_validation_and_is_explained(
    encoder, tmp_path, use, times, control
):
    study = reading_study(12, 2)
    study.items = study.items.with_columns(label=pl.int_range(12).mul(10.5).cast(pl.String))
    held_out = reading_study(16, 2)
    held_out.items = held_out.items.with_columns(label=pl.int_range(16).cast(pl.String))
    held_out = restrict(held_out, items=held_out.items["item"][12:])
    options = {"times_as": use, "times": times, "times_control": control, "validation": held_out}
    gazelens.train_classifier(study, tmp_path / "m", encoder=encoder, epochs=1, **options)
    model = Classifier(tmp_path / "m")
    assert f"trained with {times or 'recorded'} times" in repr(model)

    texts = held_out.texts["string"].to_list()  # No recording is needed.
    predicted = model.predict(texts)["prediction"].to_numpy()
    errors = (predicted - np.arange(12, 16)) / (10.5 * np.arange(12)).std()
    assert np.mean(errors**2) == pytest.approx(model._config.training["validation"]["loss"], 1e-4)
    explained = gazelens.Explainer(tmp_path / "m").explain(texts[0])
    assert explained.logit == pytest.approx(predicted[0], abs=1e-3)
    assert explained.words["gradient_x_input"].abs().sum() > 0


def test_recorded_times_are_an_input_at_prediction_and_a_generator_stands_in(encoder, tmp_path):
    study = reading_study(12, 2)
    options = {"times_as": "input", "times": "recorded", "epochs": 1}
    model = gazelens.train_classifier(study, tmp_path / "m", encoder=encoder, **options)
    recorded = model.predict(study)["probability_good"]
    with pytest.warns(UserWarning, match="have none. They get a generator's predicted times"):
        generated = model.predict(study.texts["string"].to_list())["probability_good"]
    assert (recorded != generated).any()


def test_it_trains_and_saves_in_a_user_s_own_loop(encoder, tmp_path):
    model = gazelens.ScanpathModel(AutoModel.from_pretrained(encoder), 2, times_as="input")
    collator = gazelens.ScanpathCollator(
        model, AutoTokenizer.from_pretrained(encoder), language="en"
    )
    texts = ["it of elephant", "a wonderful painting to it"]
    batch = collator([{"text": text, "label": label} for label, text in enumerate(texts)])
    model(**batch).loss.backward()
    assert model.times_head.time_weight.grad != 0
    model.save_pretrained(tmp_path / "m")
    wanted = model.eval()(**batch).logits.softmax(dim=1)[:, 1].tolist()
    saved = Classifier(tmp_path / "m").predict(texts)["probability_1"]
    assert saved.to_list() == pytest.approx(wanted, abs=1e-5)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"times_as": "input", "times": "rationales"}, "Rationales cannot be an input"),
        ({"times_as": "target", "times": "recorded"}, "Recorded times need a study"),
        ({"times_as": "target", "scanpaths": "real"}, "either scanpaths or reading times"),
        ({"times_as": "loss"}, "Choose from attention, target, input"),
        ({"times": "generated"}, "`times` also needs `times_as`"),
    ],
)
def test_what_cannot_be_trained_is_refused(encoder, tmp_path, options, message):
    with pytest.raises(GazelensError, match=message):
        gazelens.train_classifier(reviews(12), tmp_path / "m", encoder=encoder, **options)
