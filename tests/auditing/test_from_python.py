"""Studies and results as a notebook uses them."""

import shutil
from pathlib import Path

import polars as pl
import pytest
from makers import changed, save_tiny_model, word_study
from polars.testing import assert_frame_equal

import gazelens
from gazelens import AuditResult, GazelensError
from gazelens.study import passages

RELEASED = Path(__file__).parents[1] / "released"


@pytest.fixture(scope="module")
def outside(example):
    """Two methods' scores, with an F1 of 0 on the first three items."""
    words = example.items.with_row_index("n").join(example.words, on="text")
    rows = words.select("item", "word", "start", "end", f1=(pl.col("n") >= 3).cast(float))
    scores = {
        "long": pl.col("end") - pl.col("start"),
        "odd": pl.col("start") % 7,
    }
    return pl.concat(
        rows.with_columns(source=pl.lit(name), score=score.cast(float), run=pl.lit("m"))
        for name, score in scores.items()
    )


@pytest.fixture(scope="module")
def saved(example, outside, tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    return gazelens.audit(example, explanations=outside, resamples=100, out=folder), folder


def test_a_loaded_result_is_the_saved_one_and_writes_the_same_report(saved, tmp_path):
    result, folder = saved
    loaded = AuditResult.load(folder)
    assert (loaded.verdict, loaded.notes) == (result.verdict, result.notes)
    assert loaded.tables.keys() == result.tables.keys()
    for name, table in result.tables.items():
        assert_frame_equal(loaded.tables[name], table)
    assert_frame_equal(loaded.scores, result.scores)
    assert loaded._repr_html_() == result._repr_html_()
    loaded.save(tmp_path)
    for name in ("report.html", "results.json"):
        assert (tmp_path / name).read_text("utf-8") == (folder / name).read_text("utf-8")


@pytest.mark.parametrize("release", ["report-1", "report-2"])
def test_a_released_report_opens_whole(release, tmp_path):
    shutil.unpack_archive(RELEASED / f"{release}.zip", tmp_path)
    stored = gazelens.files.read_json(tmp_path / "results.json")
    result = AuditResult.load(tmp_path)
    assert (result.verdict, result.notes) == (stored["verdict"], stored["notes"])
    for name, rows in stored["tables"].items():
        assert result.tables[name].select(rows[0].keys() if rows else []).to_dicts() == rows
    scores = pl.read_parquet(tmp_path / "scores.parquet")
    assert_frame_equal(result.scores.select(scores.columns), scores)
    assert "Audit of" in result._repr_html_()
    with pytest.raises(GazelensError, match="without its texts"):
        result.save(tmp_path / "again")


def test_a_folder_that_is_no_whole_report_is_refused(saved, tmp_path):
    with pytest.raises(GazelensError, match=r"has no results\.json"):
        AuditResult.load(tmp_path)
    shutil.copy(saved[1] / "scores.parquet", tmp_path)
    (tmp_path / "results.json").write_text('{"format_version": 1}')
    with pytest.raises(GazelensError, match=r"report in .* is damaged"):
        AuditResult.load(tmp_path)


def test_an_audits_scores_read_back_keep_its_filter_on_f1(example, saved):
    result, folder = saved
    assert result.tables["performance"]["kept"].to_list() == [21]
    assert any("F1 below 0.5: 3 items" in note for note in result.notes)
    for scores in (folder / "scores.parquet", result.scores.to_pandas()):
        again = gazelens.audit(example, explanations=scores, resamples=100)
        assert_frame_equal(again.lift, result.lift)


def test_explanations_of_the_gold_answer_all_count_when_read_back(example, tmp_path):
    save_tiny_model(tmp_path)
    few = example.filter(item=example.items["item"][:3])
    for target, kept in (("gold", 3), ("predicted", 0)):
        scores = gazelens.explain(few, tmp_path, method="rollout", target=target)
        result = gazelens.audit(few, explanations=scores, min_f1=1, resamples=100)
        assert result.tables["predictions"]["kept"].sum() == kept


def test_an_audit_computes_its_passages_once(outside, monkeypatch):
    calls, make = [], passages._make_passages
    monkeypatch.setattr(passages, "_make_passages", lambda study: calls.append(1) or make(study))
    study = gazelens.load("example")
    calls.clear()
    gazelens.audit(study, explanations=outside, resamples=100)
    assert len(calls) == 1


def test_passages_follow_an_edit_of_the_study():
    study = word_study({"t": ("a b", "a")}, {})
    assert passages.passages(study)["t"].answer == "a"
    study.items[0, "answer"] = "b"
    assert passages.passages(study)["t"].answer == "b"


def test_a_filter_keeps_what_is_named_with_its_gaze_and_nothing_else():
    texts = {"t": ("a b", "a"), "u": ("c d", "c"), "unread": ("e f", "e")}
    readings = {("r", "t"): [100], ("s", "t"): [200], ("s", "u"): [300]}
    study = word_study(texts, readings, age=[20, 50], cohort=["crowd", "lab"])
    assert study.filter() is study
    for part in (
        study.filter(reader="r"),
        study.filter(cohort="Crowd"),
        study.filter(pl.col("age") < 40),
    ):
        assert part.fixations["duration"].to_list() == [100]
        assert part.items["item"].to_list() == part.texts["text"].to_list() == ["t", "unread"]
        assert part.readers["reader"].to_list() == ["r"]
        assert "removed 2 trials" in part.notes[-1]
        changed(part)  # It passes a study's checks.
    assert study.filter(item="u").fixations["duration"].to_list() == [300]
    assert (study.trials.height, study.notes) == (3, [])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"item": "nope"}, "no item 'nope'"),
        ({"language": "de"}, "no texts in 'de'"),
        ({"min_accuracy": 100}, "No trial is left"),
        ({"reader": []}, "is empty"),
    ],
)
def test_a_filter_that_leaves_nothing_says_why(example, arguments, message):
    with pytest.raises(GazelensError, match=message):
        example.filter(**arguments)


def test_an_export_to_one_file_is_the_folders_table_by_word(example, tmp_path):
    few = example.filter(reader=example.readers["reader"][0])
    files = few.export(tmp_path / "all")
    few.export(tmp_path / "words.csv")
    words = pl.read_csv(tmp_path / "words.csv")
    assert words["simulated"].all()
    assert_frame_equal(
        words.drop("simulated"),
        pl.read_csv(tmp_path / "all" / next(iter(files))).drop("simulated", strict=False),
    )
    (tmp_path / "mine.csv").write_text("mine")
    with pytest.raises(GazelensError, match="pass `overwrite=True`"):
        few.export(tmp_path / "mine.csv")


@pytest.mark.parametrize("function", ["reading_measures", "correct_drift", "to_pymovements"])
def test_a_function_of_a_study_takes_a_folder(function, example, tmp_path):
    few = example.filter(reader=example.readers["reader"][0])
    few.save(tmp_path)
    by_folder, direct = (getattr(gazelens, function)(study) for study in (str(tmp_path), few))
    table = {"correct_drift": "fixations", "to_pymovements": "samples"}.get(function)
    assert_frame_equal(*(getattr(x, table) if table else x for x in (by_folder, direct)))


@pytest.mark.parametrize("convert", [lambda frame: frame, pl.DataFrame.to_pandas])
def test_an_import_takes_frames_for_every_table_and_returns_its_receipt(convert, tmp_path):
    texts = pl.DataFrame({"id": ["t"], "text": ["Owls hunt mice"]})
    boxes = pl.DataFrame({"label": ["Owls", "hunt", "mice"], "x": [100, 200, 300]}).with_columns(
        stimulus=pl.lit("t"), y=100, width=90, height=40
    )
    gaze = pl.DataFrame({"x": [140, 240, 340], "duration": [200, 250, 300]}).with_columns(
        reader=pl.lit("ann"), stimulus=pl.lit("t"), y=120, pupil=3
    )
    tables = {"texts": convert(texts), "boxes": convert(boxes), "language": "en"}
    study = gazelens.import_recordings(convert(gaze), tmp_path / "study", dry_run=True, **tables)
    assert gazelens.reading_measures(study)["total_time"].to_list() == [200, 250, 300]
    assert study.receipt.files["file", "fixations", "ignored"].row(-1) == ("source 1", 3, ["pupil"])
    assert "3 fixations" in str(study.receipt)
    assert list(tmp_path.glob("study*")) == []


def test_ids_in_the_index_of_a_pandas_frame_are_kept():
    texts = pl.DataFrame({"id": ["owls"], "text": ["Owls hunt"]}).to_pandas().set_index("id")
    assert gazelens.import_recordings(texts=texts, language="en").items["item"][0] == "owls"


def test_users_text_stays_text_in_a_notebook():
    study = word_study({"<b>t": ("<script>a b", "b"), "u": ("c d", "c")}, {("<i>r", "<b>t"): [200]})
    study.name = "<img>"
    results = [study, gazelens.audit(study, resamples=100), gazelens.check_gaze(study)]
    for result in [*results, gazelens.gaze_rationales(study, drop_unfit=False)]:
        html = result._repr_html_()
        assert "<p>" in html
        assert not any(tag in html for tag in ("<img", "<script", "<i>", "<b>t"))
