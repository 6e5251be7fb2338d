"""Exports of other labs, from a folder `formats` beside `GAZELENS_DATA`, and the drift key."""

import csv
import io
import re
import runpy

import numpy as np
import polars as pl
import pytest
from imported import assert_same
from places import ROOT

import gazelens


@pytest.fixture
def exports(data_folder):
    if not (data_folder.parent / "formats").is_dir():
        pytest.skip("there is no folder of real exports")
    return data_folder.parent / "formats"


@pytest.mark.parametrize(
    ("file", "trials", "samples", "lost", "fixations"),
    [
        ("jspsych-webqamgaze/lab-4.csv", 25, 14_348, 0, 0),
        ("jspsych-webqamgaze/lab-1.csv", 25, 7_649, 0, 0),
        ("jspsych-webqamgaze/volunteer-1.csv", 25, 2_660, 0, 0),
        ("webgazer/targets_list.json", 78, 7_926, 0, 0),
        ("webgazer/targets_list_frozen.json", 78, 9_279, 0, 0),
        ("webgazer/targets_object.json", 96, 8_020, 0, 0),
        ("webgazer/jspsych8_null_times.csv", 2, 2_126, 0, 0),
        ("webgazer/jspsych8_second.csv", 2, 2_858, 0, 0),
        ("eyelink_reading_mono/001.asc", 8, 34_235, 2_420, 122),
        ("eyelink_reading_bino/stories.asc", 2, 25_029, 445, 341),
        ("eyelink_small/eyelink_binocular_example.asc", 1, 368, 97, 2),
        ("eyelink_small/eyelink_monocular_no_dummy_example.asc", 1, 297, 69, 2),
        ("dataviewer/sbsat_fixations.csv", 1, 0, 0, 112),
        ("dataviewer/copco_decimal_comma.txt", 21, 0, 0, 1_032),
    ],
)
def test_counts(take, exports, file, trials, samples, lost, fixations):
    study, _ = take([exports / file])
    either = study.samples.select(pl.any_horizontal(pl.col("^(.*_)?x$").is_null()).sum()).item()
    assert (study.trials.height, study.samples.height, either) == (trials, samples, lost)
    assert study.fixations.height == fixations
    assert ("stood still" in gazelens.check_gaze(study).readers["reasons"][0]) == ("frozen" in file)


def test_tobii(take, exports):
    study, _ = take([exports / "tobii/prolab_300hz.tsv"])
    assert (study.samples.height, study.samples["x"].null_count()) == (4_872, 1_212)
    shown = study.trials.drop_nulls("stimulus")
    assert shown["import_picture_x", "import_picture_y"].rows() == [(405, 108)]
    assert gazelens.check_gaze(study).trials["samples", "fixations"].rows() == [(1_439, 4)]


def test_time_on_each_interest_area(take, exports):
    study, _ = take([exports / "eyelink_reading_mono/001.asc"])
    words = (
        gazelens.reading_measures(study)
        .join(study.trials, on="trial")
        .join(study.boxes, on=["layout", "word"])
    )
    areas = words.group_by("trial", "import_area").agg(pl.sum("total_time")).sort(pl.nth(0, 1))
    key = re.findall(
        r"^\| \d \| IA_.*\| ([\d ]+) \|$", (exports / "README.md").read_text("utf-8"), re.M
    )
    assert areas["total_time"].to_list() == [int(time) for row in key for time in row.split()]
    assert areas.height == 110


def test_two_eyes_on_a_table_of_boxes(take, exports):
    folder, rows = exports / "eyelink_reading_bino", ["stimulus\tlabel\tx\ty\twidth\theight"]
    for name in ("story01", "story02"):
        head, body = (folder / f"{name}-regdef.txt").read_text().split("---")[1:]
        lines = [line for line in body.splitlines() if line.strip() and not line.startswith("[")]
        for line, base in zip(lines, re.findall(r"- (\d+)", head), strict=True):
            top = int(base) - 30
            rows += [
                f"{name}\t{m[0]}\t{204 + 11 * m.start()}\t{top}\t{11 * len(m[0]) + 11}\t60"
                for m in re.finditer(r"\S+", line)
            ]
    options = {"boxes": {"b.tsv": "\n".join(rows)}, "columns": {"stimulus": "picture_name"}}
    study, _ = take([folder / "stories.asc"], eye="right", correct_drift=True, **options)
    words = gazelens.reading_measures(study)
    assert words.group_by("trial", maintain_order=True).len()["len"].to_list() == [163, 99]
    assert study.fixations.height == 339
    assert 0.8 < words["total_time"].sum() / study.fixations["duration"].sum() <= 1


def test_raw_exports_agree_with_the_publisher_s_processed_ones(take, exports, real_data):
    corpus = gazelens.load("webqamgaze", language="en")
    in_set = pl.col("layout").str.starts_with("EN_v02/")
    boxes = corpus.boxes.filter(in_set).with_columns(pl.col("layout").str.strip_prefix("EN_v02/"))
    study, _ = take(sorted(exports.glob("jspsych-webqamgaze/*.csv")), boxes=boxes.write_csv())
    assert study.trials["item"].count() == 30
    readers = gazelens.check_gaze(study).readers
    assert readers["accuracy"].round(1).to_list() == [69.6, 52.1, 63.4]
    assert ["hardly read" in reasons for reasons in readers["reasons"]] == [False, False, True]

    def offsets(study, reader):
        trials = gazelens.check_gaze(study).trials.filter(reader=reader).drop_nulls("on_text")
        return np.sort(trials["offset_y"].to_numpy())

    twin = corpus.readers.filter((pl.col("accuracy") - readers["accuracy"][0]).abs() < 1e-6)[
        "reader"
    ].item()
    part = gazelens.study.study.restrict(corpus, trials=corpus.trials.filter(reader=twin)["trial"])
    assert offsets(study, "r001") == pytest.approx(offsets(part, twin), abs=7)


def test_drift_correction_against_the_answer_key(data_folder):
    benchmark = runpy.run_path(ROOT / "benchmarks/drift.py")
    agreement = benchmark["agreement"](data_folder / "drift")
    assert np.median(agreement["nearest line"]) == pytest.approx(0.92, abs=0.001)
    assert np.median(agreement["line model"]) >= 0.97


def test_onestop_s_report_of_words_alone(take, exports, tmp_path, monkeypatch):
    imported, notes = take([exports / "onestop/ia.csv"])
    (tmp_path / "onestop").mkdir()
    (tmp_path / "onestop/ia_Paragraph.csv").symlink_to(exports / "onestop/ia.csv")
    monkeypatch.setenv("GAZELENS_DATA", str(tmp_path))
    assert notes == ""
    for study in (imported, gazelens.load("onestop")):
        words = gazelens.reading_measures(study)
        assert (study.readers.height, study.trials.height, study.texts.height) == (3, 36, 12)
        assert (words.height, words["total_time"].sum()) == (3_922, 944_597)
        assert (words["skipped"].sum(), (words["total_time"] == 0).sum()) == (2_216, 1_191)
        assert study.items["rationale"].list.len().min() >= 1


def test_onestop_s_fixations_give_data_viewer_s_times_and_skips(take, exports):
    report = exports / "onestop/ia.csv"
    study, _ = take([exports / "onestop/fixations.csv"], "study", boxes=[report])
    fixations = pl.read_csv(exports / "onestop/fixations.csv", infer_schema=False)
    trials = fixations["participant_id", "TRIAL_INDEX"].unique(maintain_order=True)
    data_viewer = trials.join(
        pl.read_csv(report, infer_schema=False), on=trials.columns, maintain_order="left_right"
    )
    measures = gazelens.reading_measures(study)
    assert measures.height == 2_614
    assert measures["total_time"].to_list() == data_viewer["IA_DWELL_TIME"].cast(int).to_list()
    assert measures["skipped"].to_list() == (data_viewer["IA_SKIP"] == "1").to_list()


def saved_otherwise(path, separator, case, encoding, folder):
    text = path.read_text("utf-8-sig")
    if path.suffix in (".csv", ".tsv", ".txt"):
        rows = list(csv.reader(io.StringIO(text), delimiter=max(",\t", key=text[:2000].count)))
        file = io.StringIO()
        csv.writer(file, delimiter=separator).writerows([list(map(case, rows[0])), *rows[1:]])
        text = file.getvalue()
    (folder / path.name).write_text(text, encoding, newline="")
    return folder / path.name


@pytest.mark.parametrize(
    "way", [(";", str.upper, "utf-16"), ("\t", str.lower, "utf-8-sig")], ids=["upper", "lower"]
)
@pytest.mark.parametrize(
    "file",
    [
        *("jspsych-webqamgaze/volunteer-1.csv", "webgazer/jspsych8_null_times.csv"),
        *("webgazer/targets_list.json", "eyelink_small/eyelink_binocular_example.asc"),
        *("dataviewer/sbsat_fixations.csv", "dataviewer/copco_decimal_comma.txt"),
        *("tobii/prolab_300hz.tsv", "onestop/ia.csv", "onestop/fixations.csv"),
    ],
)
def test_another_separator_case_or_encoding_changes_nothing(take, exports, tmp_path, file, way):
    other = saved_otherwise(exports / file, *way, tmp_path)
    assert_same(take([other])[0], take([exports / file])[0])
