"""Fixations are found at any rate and noise. The reading is simulated, so they are known."""

import numpy as np
import polars as pl
import pytest
from makers import changed
from sampled import sampled_reading

import gazelens
from gazelens.auditing.recipes import default_recipe
from gazelens.gaze.fixations import detect, fixations_of


@pytest.mark.parametrize("saccades", [True, False], ids=["saccades", "jumps"])
@pytest.mark.parametrize("noise", [0, 2, 5, 10])
@pytest.mark.parametrize("rate", [30, 60, 120, 250, 1000])
def test_reading_times_survive_noise(rate, noise, saccades):
    true, sampled = sampled_reading(rate, noise, saccades=saccades, trials=4)
    known, found = map(gazelens.reading_measures, (true, sampled))
    assert found["total_time"].sum() == pytest.approx(known["total_time"].sum(), rel=0.1)
    assert found["first_fixation"].mean() == pytest.approx(known["first_fixation"].mean(), rel=0.15)
    assert (found["total_time"] - known["total_time"]).abs().mean() < 30


@pytest.mark.parametrize(("step", "noise"), [(1, 0), (1, 8), (16, 0), (16, 8)])
def test_a_blink_ends_a_fixation_and_counts_for_nothing(step, noise):
    time = np.concatenate([np.arange(0, 320, step), np.arange(480, 800, step)])
    points = np.random.default_rng(0).normal(500, noise, (len(time), 2))
    fixations, _ = detect(np.column_stack([points, time]), None)
    assert fixations[:, 2:].ravel() == pytest.approx([0, 320, 480, 320], abs=20)


@pytest.mark.parametrize(("rate", "webcam"), [(30, True), (44, True), (50, False), (60, False)])
def test_recipes_and_detection_agree_on_what_a_webcam_is(rate, webcam):
    _, study = sampled_reading(rate, 1, trials=1)
    assert (default_recipe(study, "total_time") == "robust") == webcam
    assert fixations_of(study, merge_webcams=True)["merged"].all() == webcam


def test_webgazer_s_samples_are_merged_at_any_rate():
    _, study = sampled_reading(60, 1, trials=1)
    study = changed(study, readers=study.readers.with_columns(tracker=pl.lit("WebGazer")))
    assert fixations_of(study)["merged"].all()


@pytest.mark.parametrize(("noise", "advice"), [(5, "keep"), (20, "check"), (50, "drop")])
def test_the_check_measures_noise(noise, advice):
    _, study = sampled_reading(250, noise, trials=2)
    reader = gazelens.check_gaze(study).readers.row(0, named=True)
    assert (reader["noise"], reader["advice"]) == (pytest.approx(noise, rel=0.2), advice)
