"""Two kinds of tracker are never averaged: each has its results, or the job asks for a choice."""

import numpy as np
import polars as pl
import pytest
from makers import changed
from markupsafe import escape
from planted import as_frame, nearness, simulated_study
from pointer import with_pointer_readers
from polars.testing import assert_frame_equal
from readings import question_study, reading_study

import gazelens
from gazelens import AlignResult, AuditResult, GazelensError
from gazelens.scanpaths.recorded_times import item_times
from gazelens.study.schema import TABLES

QUICK = {"resamples": 100, "drop_unfit": False}


@pytest.fixture(scope="module")
def in_lab():
    return simulated_study(np.random.default_rng(0), 6, people=4, readers=4, words=(10, 16))


@pytest.fixture(scope="module")
def mixed(in_lab):
    return with_pointer_readers(in_lab)


def assert_has_part(whole, kind, alone):
    for name, table in alone.tables.items():
        if name != "exclusions":
            assert_frame_equal(whole.tables[name].filter(tracker=kind).drop("tracker"), table)


def test_an_audit_gives_each_kind_what_it_would_get_alone(in_lab, mixed, tmp_path):
    methods = as_frame({"near": nearness(in_lab)})
    result = gazelens.audit(mixed, explanations=methods, **QUICK)
    assert list(result.by_tracker) == ["eye tracker", "mouse"]
    for kind, study in (("eye tracker", in_lab), ("mouse", mixed.filter(tracker="Mouse"))):
        alone = gazelens.audit(study, explanations=methods, **QUICK)
        assert_has_part(result, kind, alone)
        assert_frame_equal(result.by_tracker[kind].scores, alone.scores)
        assert f"With the {kind}: {alone.verdict[1]}" in result.verdict
    assert "no eye movement was recorded" in alone.notes[0]


def test_a_report_leads_to_one_for_each_kind_and_opens_again(mixed, run, tmp_path):
    changed(mixed, notes=["The lab was cold."]).save(tmp_path / "study")
    status, printed = run("audit", "study", "--resamples", 100, "--keep-unfit", "--out", "report")
    assert status == 0, printed
    assert "With the eye tracker" in printed
    assert "With the mouse" in printed
    assert printed.count("The lab was cold.") == 1
    assert 'href="by-tracker/mouse/report.html"' in (tmp_path / "report/report.html").read_text()
    page = (tmp_path / "report/by-tracker/mouse/report.html").read_text()
    assert "planted (mouse)" in page
    assert "webcam" not in page
    assert "tracker accuracy" not in page
    assert "The lab was cold." not in page
    assert "The lab was cold." in (tmp_path / "report/report.html").read_text()
    loaded = AuditResult.load(tmp_path / "report")
    for conclusion in loaded.conclusions:
        assert (
            f"<b>{escape(conclusion['headline'])}</b>"
            in (tmp_path / "report/report.html").read_text()
        )
    assert loaded.notes.count("The lab was cold.") == 1
    assert loaded.by_tracker["mouse"].notes[1] == "The lab was cold."
    stored = pl.read_csv(tmp_path / "report/tables/decoding.csv")
    assert stored["tracker", "estimate"].rows() == loaded.decoding["tracker", "estimate"].rows()
    assert set(loaded.scores["tracker"]) == {"eye tracker", "mouse"}

    loaded.by_tracker["mouse"].save(tmp_path / "report")
    assert not list((tmp_path / "report/by-tracker").rglob("*.*"))


def test_faithfulness_is_that_of_each_kinds_own_gaze(encoder, tmp_path):
    from transformers import AutoModelForQuestionAnswering, AutoTokenizer

    AutoModelForQuestionAnswering.from_pretrained(encoder).save_pretrained(tmp_path / "qa")
    AutoTokenizer.from_pretrained(encoder).save_pretrained(tmp_path / "qa")
    study = with_pointer_readers(question_study(4))
    options = QUICK | {"methods": ["rollout"], "target": "gold", "faithfulness": True}
    both = gazelens.audit(study, tmp_path / "qa", **options).by_tracker["mouse"]
    alone = gazelens.audit(study, tmp_path / "qa", tracker="mouse", **options)
    assert "gaze" in alone.tables["faithfulness"]["source"]
    assert_frame_equal(both.tables["faithfulness"], alone.tables["faithfulness"], abs_tol=1e-6)


def test_a_kind_without_usable_trials_is_named(in_lab, mixed):
    study = mixed.filter(pl.col("trial").is_not_null())
    study.samples = study.samples.with_columns(pl.col("time") / 100)
    result = gazelens.audit(study, **QUICK)
    assert list(result.by_tracker) == ["eye tracker"]
    assert "no results for the mouse" in result.notes[0]
    assert "18 (no dwell on any word)" in result.notes[0]


def test_only_the_mouse_and_the_keyboard_can_be_pooled(mixed):
    study = with_pointer_readers(mixed, "keyboard", readers=2, seed=1)
    pooled = gazelens.audit(study, tracker="keyboard+mouse", **QUICK)
    assert list(pooled.by_tracker) == ["mouse+keyboard"]
    assert set(pooled.tables["tracker"]["readers"]) == {5}
    with pytest.raises(GazelensError, match=r"'mouse\+eye_tracker' cannot be pooled"):
        gazelens.audit(study, tracker="mouse+eye_tracker")
    with pytest.raises(
        GazelensError, match=r"'webcam'\. Its kinds.*: eye tracker, mouse, keyboard"
    ):
        gazelens.load(study, tracker="webcam")


def test_align_gives_each_kind_what_it_would_get_alone(mixed, encoder, tmp_path):
    options = {"drop_unfit": False, "measure": "total_time", "surprisal": False}
    study = with_pointer_readers(reading_study(8, readers=3))
    result = gazelens.align(study, encoder, out=tmp_path / "report", **options)
    alone = gazelens.align(study, encoder, tracker="mouse", **options)
    assert alone.attention.height
    assert_has_part(result, "mouse", alone)
    assert AlignResult.load(tmp_path / "report").verdict == result.verdict


def test_a_job_with_one_answer_asks_for_a_choice(in_lab, mixed, encoder, tmp_path):
    labelled = with_pointer_readers(reading_study(12, readers=2))
    mouse = mixed.filter(tracker="mouse")
    for job in (
        lambda: gazelens.gaze_rationales(mixed, drop_unfit=False),
        lambda: gazelens.train_generator(mixed, tmp_path / "a"),
        lambda: gazelens.train_generator([in_lab, mouse], tmp_path / "b"),
        lambda: gazelens.train_classifier(
            labelled, tmp_path / "c", encoder=encoder, scanpaths="real"
        ),
        lambda: gazelens.train_classifier(
            labelled, tmp_path / "d", encoder=encoder, times_as="attention"
        ),
    ):
        with pytest.raises(GazelensError, match=r"2 kinds of tracker.*Choose one.*`tracker="):
            job()
    with pytest.raises(GazelensError, match=r"2 kinds of tracker.*`gazelens.load` with `tracker="):
        item_times(mixed, "recorded")
    chosen = gazelens.gaze_rationales(mixed, tracker="eye_tracker", drop_unfit=False)
    assert_frame_equal(chosen.spans, gazelens.gaze_rationales(in_lab, drop_unfit=False).spans)


def test_a_generator_is_evaluated_on_each_kind(in_lab, mixed):
    table = gazelens.evaluate_generator(mixed)
    assert dict(table["tracker", "readers"].unique().rows()) == {"eye tracker": 4, "mouse": 3}
    in_lab_rows = table.filter(tracker="eye tracker").drop("tracker")
    assert_frame_equal(in_lab_rows, gazelens.evaluate_generator(in_lab))


def test_an_export_names_each_rows_kind_and_imports_as_the_same_study(mixed, tmp_path):
    files = mixed.export(tmp_path / "export")
    for name in ("by_word", "measures"):
        by_reader = dict(files[f"{name}-simulated.csv"]["reader", "tracker"].rows())
        assert (by_reader["r0"], by_reader["mouse0"]) == ("eye tracker", "mouse")
    again = gazelens.import_recordings(tmp_path / "export")
    for name in TABLES:
        assert_frame_equal(getattr(again, name), getattr(mixed, name))
