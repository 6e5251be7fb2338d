"""A later import keeps every stored trial, column and edit."""

import json
import re
import shutil

import polars as pl
import pytest
from exports import as_csv, end, fixation, jspsych_rows, start, write_all
from imported import SHORT_SHOWN, assert_same, changed, fixation_rows, message, read, times_of
from places import RELEASED
from polars.testing import assert_frame_equal

import gazelens
from gazelens import GazelensError
from gazelens.study.schema import TABLES

ANN = {"ann.csv": as_csv(fixation_rows("ann", "ab"))}


def files_in(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def edit(folder, table, change):
    change(pl.read_parquet(folder / f"{table}.parquet")).write_parquet(folder / f"{table}.parquet")


@pytest.mark.parametrize(
    ("first", "second"), [("ab", "bc"), ("abc", "b"), ("a", "abc"), ("ab", "c")]
)
def test_a_second_batch_adds_to_a_reader_s_trials(take, first, second):
    take({"1.csv": as_csv(fixation_rows("ann", first))}, "study", **SHORT_SHOWN)
    study, _ = take({"2.csv": as_csv(fixation_rows("ann", second))}, "study")
    whole, _ = take({"3.csv": as_csv(fixation_rows("ann", "abc"))}, **SHORT_SHOWN)
    assert times_of(study) == times_of(whole)


def test_a_conflict_is_refused_whole_unless_it_is_to_replace(take, tmp_path):
    before = times_of(take(ANN, "study", **SHORT_SHOWN)[0])
    files = files_in(tmp_path / "study")
    other = {"2.csv": as_csv(fixation_rows("ann", "bc", version=1))}
    with pytest.raises(GazelensError, match=r"trial b is already in the study.*replace=True"):
        take(other, "study")
    assert files_in(tmp_path / "study") == files
    after = times_of(take(other, "study", replace=True)[0])
    assert after == before[:5] + times_of(take(other, **SHORT_SHOWN)[0])


def test_two_versions_in_one_import_are_refused_without_advice_to_replace(take):
    rows = fixation_rows("ann", "a") + fixation_rows("ann", "b", version=1)
    with pytest.raises(GazelensError, match=r"2\.csv.*trial b is also in an earlier") as error:
        take(ANN | {"2.csv": as_csv(rows)}, replace=True, **SHORT_SHOWN)
    assert "replace" not in str(error.value).rpartition("2.csv")[2]


def test_boxes_that_only_new_trials_got_can_still_be_given_to_all(take):
    take(ANN, "study", **SHORT_SHOWN)
    bo = {"bo.csv": as_csv(fixation_rows("bo", "ab"))}
    boxes = SHORT_SHOWN["boxes"].replace(",100,80", ",100,78")
    study, notes = take(bo, "study", boxes=boxes)
    assert study.trials["layout"].n_unique() == 4
    assert "for all trials, pass `replace=True`" in notes
    layouts = take(bo, "study", boxes=boxes, replace=True)[0].trials["layout"].to_list()
    assert layouts == study.trials["layout"].to_list()[2:] * 2


def test_repeating_an_import_keeps_edits_and_writes_nothing(take, tmp_path):
    file = {"ann.csv": changed(fixation_rows("ann", "abc"), font="serif")}
    take(file, "study", conditions="font", **SHORT_SHOWN)
    folder, is_first = tmp_path / "study", pl.int_range(pl.len()) == 0
    own = {"name": pl.lit("mine"), "shown": 3, "correct": is_first, "task": pl.lit("skimming")}
    edit(folder, "trials", lambda trials: trials.with_columns(**own).filter(pl.col("item") != "c"))
    edit(folder, "fixations", lambda rows: rows.filter(~is_first, pl.col("trial") != "r001/3"))
    edit(folder, "items", lambda items: items.with_columns(label=pl.lit("animals")))
    edited, files = gazelens.load(folder), files_in(folder)
    take(file, "study", **SHORT_SHOWN)
    assert files_in(folder) == files
    study, _ = take({"bo.csv": as_csv(fixation_rows("bo", "a"))}, "study", **SHORT_SHOWN)
    for name in TABLES:
        table = getattr(edited, name)
        assert_frame_equal(getattr(study, name)[: table.height, table.columns], table)
    assert study.trials["item", "task", "name"].row(-1) == ("a", "classification", None)


def test_a_corrected_item_stays(take, tmp_path):
    take(ANN, "study", **SHORT_SHOWN)
    edit(tmp_path / "study", "trials", lambda rows: rows.with_columns(item=pl.lit("c")))
    study, _ = take(ANN | {"bo.csv": as_csv(fixation_rows("bo", "a"))}, "study", **SHORT_SHOWN)
    assert study.trials["item"].to_list() == ["c", "c", "a"]


def test_ids_that_lost_their_leading_zeros_are_the_same_readers(take):
    def file(texts, ids):
        rows = [row | {"reader": ids[n]} for n in (0, 1) for row in fixation_rows(n, texts)]
        return {"all.csv": as_csv(rows)}

    take(file("ab", ["007", "012"]), "study", **SHORT_SHOWN)
    for texts, trials in (("ab", 4), ("c", 6)):
        study, _ = take(file(texts, ["7", "12"]), "study")
        assert (study.readers.height, study.trials.height) == (2, trials)


@pytest.mark.parametrize("together", [True, False])
@pytest.mark.parametrize("texts", ["ab", "c"])
def test_files_of_one_name_in_two_folders_are_two_people(take, together, texts):
    anna = {"anna/gaze.csv": changed(fixation_rows("anna", "ab"), "reader")}
    ben = {"ben/gaze.csv": changed(fixation_rows("ben", texts), "reader")}
    for files in [anna | ben] if together else [anna, ben, anna]:
        study, _ = take(files, "study", **SHORT_SHOWN)
    assert study.readers["person"].to_list() == ["r001", "r002"]


def test_without_the_key_known_readers_are_not_added_as_new_ones(take, tmp_path):
    take(ANN, "study", **SHORT_SHOWN)
    (tmp_path / "study.key.json").unlink()
    with pytest.raises(GazelensError, match="ids to pseudonyms is missing"):
        take({"more.csv": as_csv(fixation_rows("ann", "c"))}, "study")
    assert not (tmp_path / "study.key.json").exists()
    take(ANN, "study")
    assert take({"more.csv": as_csv(fixation_rows("ann", "c"))}, "study")[0].readers.height == 1
    (tmp_path / "study.key.json").unlink()
    bo = {"bo.csv": as_csv(fixation_rows("bo", "a"))}
    assert take(bo, "study", new_readers=True)[0].readers.height == 2


def test_a_failed_import_writes_nothing(take, tmp_path, monkeypatch):
    def fail(*_, **__):
        raise OSError("No space left on device")

    monkeypatch.setattr(pl.LazyFrame, "sink_parquet", fail)
    with pytest.raises((GazelensError, OSError), match="No space"):
        take(ANN, "study", **SHORT_SHOWN)
    assert not list(tmp_path.glob("*study*"))


@pytest.fixture
def exported(run, tmp_path):
    """A study of every kind of recording, whose pseudonyms are not in the order of its files."""
    write_all(tmp_path)
    texts = tmp_path / "texts.csv"
    texts.write_text(texts.read_text().replace("What do", "=1+1 What do"))
    shown = ["--texts", "texts.csv", "--boxes", "boxes.csv", "--language", "en"]
    assert (
        run("import", "s1.asc", "words.csv", "--condition", "font", *shown, "--out", "a/study")[0]
        == 0
    )
    assert run("import", "p1.csv", "--out", "a/study")[0] == 0
    edit(tmp_path / "a/study", "trials", lambda rows: rows.with_columns(own=pl.lit("-007"), n=2.0))
    assert run("export", "a/study", "--out", "tables")[0] == 0
    return gazelens.load("a/study")


@pytest.mark.parametrize(
    "part", ["", "samples.csv", "fixations.csv", "measures.csv", "by_word.csv"]
)
def test_an_export_adds_nothing_to_its_study(run, exported, tmp_path, part):
    files = files_in(tmp_path / "a")
    assert run("import", f"tables/{part}", "--out", "a/study")[0] == 0
    assert files_in(tmp_path / "a") == files


def test_a_copy_of_an_export_s_table_adds_nothing_to_its_study(run, exported):
    shutil.copy("tables/fixations.csv", "copy.csv")
    assert run("import", "copy.csv", "--out", "a/study")[0] == 0
    assert_same(gazelens.load("a/study"), exported)


def test_an_export_imports_as_the_same_study(run, exported):
    assert run("import", "tables", "--out", "b/study")[0] == 0
    assert_same(gazelens.load("b/study"), exported)
    assert run("import", "p2.csv", "--new-readers", "--out", "b/study")[0] == 0
    assert gazelens.load("b/study").trials["item"].to_list()[-2:] == ["bees", "tides"]


def test_another_lab_s_export_keeps_its_readers_apart(run, take, exported):
    own, _ = take(
        {"p.csv": as_csv(jspsych_rows(7))}, "b/study", texts=["texts.csv"], boxes=["boxes.csv"]
    )
    for _ in range(2):
        assert run("import", "tables", "--out", "b/study")[0] == 0
    both = gazelens.load("b/study")
    assert both.readers["person"].n_unique() == 1 + exported.readers.height
    expected = times_of(own) + times_of(exported)
    assert sorted(row[1:] for row in times_of(both)) == sorted(row[1:] for row in expected)


@pytest.fixture(params=["study-1", "study-2"])
def released(request, tmp_path):
    shutil.copytree(RELEASED / request.param, tmp_path / "study")
    shutil.copy(RELEASED / f"{request.param}.key.json", tmp_path / "study.key.json")
    return gazelens.load(tmp_path / "study")


def test_a_released_study_opens_whole_and_takes_new_readers(take, released, tmp_path):
    stored = {file.stem: pl.read_parquet(file) for file in tmp_path.glob("study/*.parquet")}
    people = json.loads((tmp_path / "study.key.json").read_text())["people"]
    files = {"again.csv": as_csv(jspsych_rows(1, subject="Kim"))}
    study, _ = take(files | {"new.csv": as_csv(jspsych_rows(3, subject="Noor"))}, "study")
    for name, table in stored.items():
        assert_frame_equal(getattr(released, name), table)
        assert_frame_equal(getattr(study, name).head(table.height).select(table.columns), table)
    new = study.trials[released.trials.height :]
    assert new["reader"].unique().to_list() == [f"r00{released.readers.height + 1}"]
    assert new["layout"].count() == 2
    assert json.loads((tmp_path / "study.key.json").read_text())["people"].items() > people.items()


def test_a_released_study_s_trials_still_find_texts_that_come_later(take, tmp_path):
    shutil.copytree(RELEASED / "study-2", tmp_path / "study")
    study, _ = take({}, "study", texts="id,text\nfoxes,Foxes run far\n")
    assert times_of(study)[-3:] == [("r004", "foxes", time) for time in (210, 220, 230)]


def test_a_released_export_imports_as_its_study(take):
    study, _ = take([RELEASED / "export-2"], "study")
    assert times_of(study) == times_of(gazelens.load(RELEASED / "study-2"))


@pytest.mark.parametrize(
    "path",
    ["{reader}_trial{n}_{text}", "{reader}/{text}", "{text}/{reader}", "{reader}/{text}_run{n}"],
)
def test_a_file_for_each_trial_is_not_a_person_for_each(take, path):
    files = {
        path.format(reader=reader, n=n, text=text) + ".csv": changed(
            fixation_rows(reader, text), "reader", "item"
        )
        for reader in ("ann", "bo")
        for n, text in enumerate("abc")
    }
    trials = take(files, **SHORT_SHOWN)[0].trials
    assert trials["reader", "item"].rows() == [
        (r, text) for r in ("r001", "r002") for text in "abc"
    ]


def test_a_reader_who_was_removed_stays_out(take, tmp_path):
    both = ANN | {"bo.csv": as_csv(fixation_rows("bo", "a"))}
    take(both, "study", **SHORT_SHOWN)
    for table in ("readers", "trials", "fixations"):
        edit(tmp_path / "study", table, lambda rows: rows.filter(~pl.first().str.contains("r002")))
    study, notes = take(both, "study")
    assert (study.readers.height, "r002, who was removed" in notes) == (1, True)
    assert take(both, "study", replace=True)[0].readers.height == 2
    shutil.rmtree(tmp_path / "study")
    assert take(both, "study")[0].readers.height == 2


def test_another_study_s_key_is_refused(take, tmp_path):
    take(ANN, "study", **SHORT_SHOWN)
    take({"bo.csv": as_csv(fixation_rows("bo", "a"))}, "other")
    shutil.copy(tmp_path / "other.key.json", tmp_path / "study.key.json")
    with pytest.raises(GazelensError, match="belongs to a different study"):
        take({"bo.csv": as_csv(fixation_rows("bo", "c"))}, "study")


def test_files_of_one_name_are_pointed_out_and_their_people_are_not_merged_later(take):
    days = {"day1/anna.csv": "a", "day2/anna.csv": "b"}
    files = {name: changed(fixation_rows("anna", text), "reader") for name, text in days.items()}
    notes = take(files, "study", **SHORT_SHOWN)[1]
    assert re.search(r"count as different people .*day1.anna.csv, .*day2.anna.csv", notes)
    assert "different people" not in take(files, "study")[1]
    study, notes = take(files, "study", reader="anna")
    assert "reader r001. Both ids now refer to the person r001" in notes
    assert re.search("reader r002. .* belongs to r001, and the two people were not merged", notes)
    assert study.readers["person"].to_list() == ["r001", "r002"]
    assert take(files, "new", reader="anna")[0].readers.height == 1


ANN_IN_DEGREES = changed(
    fixation_rows("ann", "ab"), x=lambda r: r["x"] / 35, y=lambda r: r["y"] / 35
)
LATE_ONSET = message(1000, "TRIALID a") + start(1000) + message(1005, "GO") + read(1010)
LATE_ONSET += read(2010) + message(3000, "SYNCTIME") + fixation(3010, 400, 900, 700) + end(3500)


@pytest.mark.parametrize(
    ("files", "fix"),
    [({"f.csv": ANN_IN_DEGREES}, {"scale": 35}), ({"p.asc": LATE_ONSET}, {"onset": "GO"})],
)
def test_the_advice_for_recordings_whose_boxes_come_later_works(take, files, fix):
    take(files, "study")
    advice = rf"earlier recordings.*`{next(iter(fix))}.*add their files .* `replace=True`"
    with pytest.raises(GazelensError, match=advice):
        take({}, "study", **SHORT_SHOWN)
    study, _ = take(files, "study", replace=True, **fix, **SHORT_SHOWN)
    assert times_of(study) == times_of(take(files, **fix, **SHORT_SHOWN)[0])
