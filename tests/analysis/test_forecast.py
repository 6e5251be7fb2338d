"""Advice on more items or readers, and what a study could have shown."""

import numpy as np
import pytest
from planted import as_frame, nearness, pilot_and_follow_ups, simulated_study, with_noise
from statsmodels.stats.power import TTestPower

import gazelens
from gazelens.analysis.forecast import advise
from gazelens.analysis.recommendation import LEAST_LIFT, Evidence, recommend
from gazelens.analysis.resampling import Resampling


def evidence(rng, lift, items, readers=4, item_spread=0.1, reader_spread=0.3):
    """Of one method, whose lift on an item is the mean over its readers."""
    by_reader = rng.normal(lift, item_spread, items) + rng.normal(
        0, reader_spread, (readers, items)
    )
    without_each = (by_reader.sum(axis=0) - by_reader) / (readers - 1)
    measure = np.vstack([by_reader.mean(axis=0), without_each])[:, None]
    people = np.arange(items * readers).reshape(items, readers)
    scores = {"m": Resampling(list(map(str, range(items))), list(people)).statistic(measure)}
    return Evidence(scores, scores, scores, least=LEAST_LIFT)


def test_following_the_advice_gives_an_answer_and_no_signal_gets_hardly_any():
    rng = np.random.default_rng(0)
    design = {"item_spread": 0.05, "reader_spread": 0.6}
    with_items, with_readers, without_signal = [], [], 0
    for lift in rng.uniform(0.05, 0.3, 150):
        advice = advise(evidence(rng, lift, 14, **design), rng, readers=4)
        if advice.more_items:
            with_items.append(recommend(evidence(rng, lift, 14 + advice.more_items, **design)))
        if advice.more_readers:
            larger = evidence(rng, lift, 14, 4 + advice.more_readers, **design)
            with_readers.append(recommend(larger))
        without_signal += bool(advise(evidence(rng, 0, 14, **design), rng).more_items)
    assert without_signal <= 0.05 * 150
    for follow_ups in (with_items, with_readers):
        assert len(follow_ups) >= 5
        assert np.mean([advice.outcome == "use" for advice in follow_ups]) >= 0.7


def test_what_could_have_been_shown_is_the_effect_with_a_power_of_80_percent():
    pilot = evidence(np.random.default_rng(0), 0, 20)
    spread = pilot.scores["m"].error * 20**0.5
    expected = TTestPower().solve_power(nobs=20, alpha=0.05, power=0.8) * spread
    assert recommend(pilot).detectable == pytest.approx(expected, rel=0.02)


def test_an_audit_of_gaze_without_signal_promises_nothing_and_says_what_it_could_show():
    rng = np.random.default_rng(0)
    study = simulated_study(rng, 12, readers=4, interest=0)
    methods = as_frame({"only": with_noise(rng, nearness(study), 0.4)})
    result = gazelens.audit(study, explanations=methods, resamples=100, drop_unfit=False)
    advice = result.recommendation.row(0, named=True)
    assert (advice["reason"], advice["more_items"]) == ("noise", None)
    assert f"a lead over chance of {100 * advice['detectable']:.0f} points" in result.verdict[1]
    assert "more item" not in result.verdict[1]


def test_an_audit_of_the_advised_size_gives_an_answer():
    runs = [pilot_and_follow_ups(seed, 6, 1, [0.4]) for seed in range(6)]
    answered = [run["items"] for run in runs if run["items"] is not None]
    assert answered
    assert all(answered)
