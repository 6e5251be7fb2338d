"""The quick form of `compare`."""

import re
import shutil

import numpy as np
import polars as pl
import pytest
import scipy.stats
from readings import LONG, MARKED, SHORT, reviews, save_encoder
from sklearn.metrics import f1_score
from verdicts import verdict

from gazelens import Study, compare
from gazelens.analysis.repeats import resampled_scores, with_interval
from gazelens.experiments.arms import CONTROLS, ResampledScores
from gazelens.experiments.data import generator_name
from gazelens.experiments.methods import on_arms


def test_scores_equal_scikit_learn_s_and_scipy_s():
    rng, groups = np.random.default_rng(0), np.arange(60)
    predicted, targets = rng.integers(3, size=(2, 60)), rng.integers(3, size=60)
    wanted = [100 * f1_score(targets, repeat, average="macro") for repeat in predicted]
    assert resampled_scores(predicted, targets, groups, 3)[0] == pytest.approx(wanted)
    wanted = [100 * scipy.stats.spearmanr(repeat, targets)[0] for repeat in predicted]
    assert resampled_scores(predicted, targets, groups, 0)[0] == pytest.approx(wanted)


def arms(rng, size, gains):
    """Simulated arms, which find the same examples hard, and each have their own luck."""
    targets, ease = rng.integers(2, size=size), rng.normal(0.8, 1, size)
    scores = {}
    for arm, gain in gains.items():
        right = ease + gain + rng.normal(0, 0.3, size) + rng.normal(0, 0.3, (4, size)) > 0
        scores[arm] = resampled_scores(
            np.where(right, targets, 1 - targets), targets, np.arange(size), 2
        )
    return scores


def test_the_paired_interval_covers_a_gain_of_nothing():
    rng = np.random.default_rng(0)
    pairs = (arms(rng, 200, {"a": 0, "b": 0}) for _ in range(100))
    gaps = [with_interval(pair["a"] - pair["b"]) for pair in pairs]
    assert 0.9 <= np.mean([gap.direction == 0 for gap in gaps]) <= 0.995


def two_repeats(rng):
    """Equally good arms. A run's luck moves a score far more than the draw of examples does."""
    resampled = np.append(0, rng.normal(0, 0.15, 200))[:, None]
    luck = {arm: rng.normal(0, 0.2 if arm == "none" else 1, 2) for arm in (*CONTROLS, "joint")}
    by_arm = {arm: 70 + rng.normal(0, 0.15) + own for arm, own in luck.items()}
    return ResampledScores(
        {
            arm: own + np.vstack([[0], rng.permutation(resampled[1:])])
            for arm, own in by_arm.items()
        },
        2,
    )


def test_with_two_repeats_intervals_hold_their_level_and_the_verdict_sets_no_limit():
    rng = np.random.default_rng(0)
    screens = [two_repeats(rng) for _ in range(500)]
    for control in ("none", "shuffled"):
        assert np.mean([s.test("joint", control).gap.direction == 0 for s in screens]) >= 0.95
    alone = [with_interval(s.arms["joint"] - s.arms["shuffled"]) for s in screens]
    assert np.mean([gap.direction == 0 for gap in alone]) < 0.92
    widths = [np.ptp(screens[0].mean(arm).interval) for arm in screens[0].arms]
    assert max(widths) == pytest.approx(min(widths))
    answer = verdict(screens[0], 1000)
    assert "With so few repeats" in answer
    assert "is below" not in answer


@pytest.mark.parametrize(
    ("size", "gains", "answer"),
    [
        (1000, {"joint": 0.4}, r"^Gaze helps here\."),
        (1000, {"joint": 0}, r"Any gain from gaze is below [0-3](\.\d)? points\."),
        (1000, {"joint": 0.4, "shuffled": 0.4}, "Any gain from gaze is below"),
        (40, {"joint": 0}, r"too few texts to rule a gain out\. Try about [\d,]+ texts\."),
    ],
)
def test_the_three_answers(size, gains, answer):
    scores = arms(np.random.default_rng(1), size, dict.fromkeys(CONTROLS, 0) | gains)
    assert re.search(answer, verdict(ResampledScores(scores, 5), size))


def test_it_finds_a_gain_that_is_planted_in_the_gaze(run, tmp_path):
    """Each text has both marked words. Only where its readers look tells its label."""
    rng, texts, fixations = np.random.default_rng(0), [], []
    for number in range(120):
        words = list(rng.permutation([*rng.choice(SHORT + LONG, 4), *MARKED]))
        texts.append({"text": str(number), "string": " ".join(words), "language": "en"})
        read = [place for place, word in enumerate(words) if word != MARKED[number % 2]]
        fixations += [{"trial": str(number), "time": n, "duration": 200, "word": n} for n in read]
    ids = [text["text"] for text in texts]
    Study(
        "planted",
        texts=texts,
        items={"item": ids, "text": ids, "label": ["a", "b"] * 60},
        readers=[{"reader": "r"}],
        trials={"trial": ids, "item": ids, "reader": ["r"] * 120},
        fixations=fixations,
        simulated=True,
    ).save(tmp_path / "planted")
    options = ["--encoder", save_encoder(tmp_path / "encoder"), "--folds", 2, "--repeats", 2]
    code, output = run("compare", "planted", "--screen", "--arm", "real", *options, "--out", "out")
    assert code == 0
    assert "This is a screen" in output
    assert "Gaze helps here." in output
    rows = pl.read_csv(tmp_path / "out/results.csv").rows_by_key("source", named=True, unique=True)
    assert rows["Real scanpaths"]["shuffled_gap_low"] > 10
    assert rows["Shuffled"]["gap_low"] < 0 < rows["Shuffled"]["gap_high"]


def test_a_frame_of_noise_shows_no_gain_and_leaves_no_file(encoder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("gazelens.training.frozen.FROZEN_MIN_STEPS", 10)
    noise = reviews(40).with_columns(label=np.random.default_rng(0).normal(size=40))
    result = compare(noise, screen=True, encoder=encoder, folds=2, repeats=2, language="en")
    assert result.verdict.startswith("There is no evidence that gaze helps")
    assert result.tables["screen"]["measure", "done"].rows() == [("Spearman", 4)] * 5
    assert list(tmp_path.iterdir()) == []
    assert "came from gazelens's bundled generator" in str(result.methods_paragraph)


def test_a_generator_of_one_s_own_is_not_called_the_bundled_one(generator, tmp_path):
    own = shutil.copytree(generator, tmp_path / "default")
    *_, sentence = on_arms([{"scanpaths": "joint", "n": 7, "generator": generator_name(str(own))}])
    assert sentence.startswith("Synthetic gaze came from the generator default@")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--arm", "real"], "no arm 'real' for this"),
        (["--arm", "shuffled"], "needs an arm that uses gaze"),
        (["--repeats", 1], "2 repeats or more"),
        (["--report-only"], "Leave out --report-only"),
    ],
)
def test_what_the_screen_cannot_do_is_refused(run, tmp_path, flags, message):
    reviews(40).write_csv(tmp_path / "t.csv")
    assert message in run("compare", "t.csv", "--screen", *flags)[1]
