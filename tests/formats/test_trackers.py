"""EyeTrack, OpenSesame, EDF, Gazepoint, SMI, Tobii Studio, and files in folders and workbooks."""

import gzip
from pathlib import Path

import numpy as np
import polars as pl
import pymovements
import pytest
from exports import BOXES, TEXTS, as_csv, asc, end, fixation, gaze_table, sample, start, tobii
from imported import BATS, OPENING, OWLS, SHOWN, assert_same, evenly, message, read, totals

import gazelens
from gazelens import GazelensError


def regions(text):
    return "".join(
        message(1000, f"REGION CHAR {n} 1 {letter} {100 + 20 * n} 300 {120 + 20 * n} 340")
        + message(1000, "DELAY 1 MS")
        for n, letter in enumerate(text)
    )


@pytest.mark.parametrize("y", [320, 0.5])
def test_eyetrack_s_letters_conditions_and_questions(take, y):
    gaze = "".join(fixation(1110 + 240 * n, 200, x, y) for n, x in enumerate([130, 230, 310, 400]))
    file = message(1000, "TRIALID E2I7D0") + regions(OWLS) + start(1100) + gaze + end(2100)
    file += (
        message(3000, "TRIALID E2I7D1") + regions("Do they?") + message(3000, "QUESTION_ANSWER 6")
    )
    file += start(3000) + end(3100)
    study, _ = take({"p.asc": file}, conditions="condition")
    assert totals(study) == evenly(OWLS)
    assert study.trials["task", "condition_condition"].rows()[0] == ("normal_reading", "2")
    assert study.texts.height == 1


def test_opensesame_s_trials_and_variables(take):
    file = "".join(
        start(time)
        + message(time + 5, f"start_trial {n}")
        + read(time + 10)
        + message(time + 990, f"var sentence_id {name}")
        + end(time + 995)
        + message(time + 996, "stop_trial")
        for n, (time, name) in enumerate([(1000, "bats"), (3000, "owls")])
    )
    boxes = "stimulus,label,x,y,width,height\n" + "".join(
        f"{name},{word},{100 * n},300,100,40\n"
        for name, text in (("owls", OWLS), ("bats", BATS))
        for n, word in enumerate(text.split(), start=1)
    )
    study, _ = take({"p.asc": file}, boxes=boxes, columns={"stimulus": "sentence_id"})
    assert totals(study) == evenly(BATS) + evenly(OWLS)
    with pytest.raises(GazelensError, match=r"lacks the column or variable 'nope'.*sentence_id"):
        take({"p.asc": file}, columns={"stimulus": "nope"})


def test_a_freehand_area_gets_its_rectangle(take):
    shape = message(1000, "!V IAREA FREEHAND 5 500,300 600,310 590,340 510,330 too")
    study, _ = take({"p.asc": OPENING + shape + fixation(1010, 90, 550, 320) + end(2000)})
    assert totals(study)[-1] == ("too", 90)


def test_an_eye_that_changes_between_trials_keeps_its_fixations(take):
    file = "".join(
        message(time, f"TRIALID {time}")
        + start(time, eye)
        + sample(time, (9, 9))
        + fixation(time, duration, 9, 9, eye[0])
        + end(time + 500)
        for time, eye, duration in ((1000, "LEFT", 200), (2000, "RIGHT", 300))
    )
    assert take({"p.asc": file})[0].fixations["duration"].to_list() == [200, 300]


@pytest.mark.filterwarnings("ignore")
def test_asc_samples_equal_pymovements_across_blocks_of_text(take, tmp_path, monkeypatch):
    monkeypatch.setattr("gazelens.files.BLOCK_CHARACTERS", 5000)
    study, _ = take({"s.asc": asc()})
    reference = pymovements.gaze.from_asc(tmp_path / "s.asc").samples
    assert study.samples["time"].to_list() == reference["time"].to_list()
    assert study.samples["x", "y"].to_numpy().tolist() == reference["pixel"].to_list()


@pytest.mark.parametrize("name", ["test_raw.edf", "test_raw_binocular.edf"])
def test_edf_equals_eyelinkio_s_own_reader(take, name):
    eyelinkio = pytest.importorskip("eyelinkio")
    path = Path(eyelinkio.__file__).parent / "tests/data" / name
    study, reference = take([path], eye="left")[0], eyelinkio.read_edf(path)
    fields = reference["info"]["sample_fields"]
    reference_x = reference["samples"][
        fields.index("xpos_left" if "xpos_left" in fields else "xpos")
    ]
    imported_x = study.samples.get_column("left_x", default=study.samples["x"]).to_numpy()
    assert np.isnan(imported_x).tolist() == np.isnan(reference_x).tolist()
    assert imported_x[~np.isnan(imported_x)] == pytest.approx(
        reference_x[~np.isnan(imported_x)], abs=0.06
    )
    fixations = reference["discrete"]["fixations"]
    uncut = study.fixations.filter(pl.struct("x", "y").is_first_distinct())
    assert uncut["x"].to_numpy() == pytest.approx(fixations["axp"][fixations["eye"] == 0], abs=0.06)


def test_a_damaged_edf_is_an_error(take):
    pytest.importorskip("eyelinkio")
    with pytest.raises(GazelensError, match=r"Cannot read .*p.edf as an EDF file"):
        take({"p.edf": "no recording"})


GAZEPOINT = (
    "MEDIA_ID,MEDIA_NAME,TIME(2024/01/01 10:00:00.000),FPOGX,FPOGY,FPOGS,FPOGD,FPOGID,FPOGV,"
)
GAZEPOINT += "BPOGX,BPOGY,BPOGV,\n"
ALL_GAZE = GAZEPOINT + "".join(
    f"0,page,{n / 50:.5f},0.25,0.5,0.0,{n / 50:.5f},1,{int(n < 8)},0.25,0.5,{int(n < 8)},\n"
    for n in range(20)
)


def test_gazepoint_s_validity_and_fixations(take):
    study, _ = take({"p_all_gaze.csv": ALL_GAZE}, screen=(1000, 800))
    assert study.samples["time", "x", "y"].row(1) == (20, 250, 400)
    assert study.samples["x"].null_count() == 12
    assert study.fixations["time", "duration"].rows() == [(0, 140)]
    rows = [(0.2, 0.0, 0.2), (0.75, 0.25, 0.5), (0.95, 0.8, 0.15)]
    file = "".join(
        f"0,page,{t},0.2,0.4,{s},{d},{n},1,0.2,0.4,1,\n" for n, (t, s, d) in enumerate(rows)
    )
    study, _ = take({"p_fixations.csv": GAZEPOINT + file}, screen=(1000, 800))
    assert study.fixations["time", "duration"].rows() == [(0, 200), (250, 500), (800, 150)]
    assert study.samples.is_empty()


@pytest.mark.parametrize(("marks", "lost"), [("1 0 1", 1), ("True False False", 2), ("0 4 1", 1)])
def test_validity_can_be_named_in_any_table(take, marks, lost):
    rows = "".join(f"{10 * n},500,300,{mark}\n" for n, mark in enumerate(marks.split()))
    study, _ = take({"s.csv": "time,x,y,ok\n" + rows}, columns={"valid": "OK"})
    assert study.samples["x"].null_count() == lost


def smi(stimulus=True):
    header_end, row_end = ("\tStimulus", "\towls.bmp") if stimulus else ("", "")
    rows = [
        "## [iView]",
        "## Subject:\tKim",
        "Time\tType\tTrial\tL POR X [px]\tL POR Y [px]" + header_end,
    ]
    rows.append("5000000000\tMSG\t1\t# Message: owls.bmp")
    rows += [
        f"{5_000_001_000 + 4000 * n}\tSMP\t1\t{300 + n}.10\t410.20" + row_end for n in range(12)
    ]
    return "\n".join(rows) + "\n"


@pytest.mark.parametrize("stimulus", [True, False])
def test_smi_s_messages_are_no_samples(take, stimulus):
    study, _ = take({"p Samples.txt": smi(stimulus)}, texts=f"id,text\nowls,{OWLS}\n")
    assert (study.samples.height, study.trials["item"].to_list()) == (12, ["owls"])
    assert gazelens.check_gaze(study).readers["sample_rate"][0] == 250


def test_begaze_s_raw_data(take):
    rows = [
        {"RecordingTime [ms]": 100.5 + 4 * n, "Stimulus": "owls.bmp", "Participant": "P1"}
        | {"Category Group": "Eye" if n else "Information"}
        | {"Point of Regard Right X [px]": 300 if n else "-", "Point of Regard Right Y [px]": 410}
        for n in range(4)
    ]
    study, _ = take({"raw.txt": as_csv(rows, delimiter="\t")})
    assert study.samples["time", "x"].rows() == [(104.5, 300), (108.5, 300), (112.5, 300)]


def studio():
    rows = [
        {"ParticipantName": "P1", "MediaName": "bees.png", "MediaPosX (ADCSpx)": 200}
        | {"MediaPosY (ADCSpx)": 100, "MediaWidth": 1200, "RecordingTimestamp": 10 * n}
        | {
            "StudioEvent": "",
            "FixationIndex": 1,
            "GazeEventType": "Fixation",
            "GazeEventDuration": 250,
        }
        | {"FixationPointX (MCSpx)": 400, "FixationPointY (MCSpx)": 160}
        | {"GazePointX (ADCSpx)": 600, "GazePointY (ADCSpx)": 260}
        | {"ValidityLeft": 4 if n > 20 else 0, "ValidityRight": 4 if n > 22 else 0}
        for n in range(25)
    ]
    event = {"ParticipantName": "P1", "RecordingTimestamp": 0, "StudioEvent": "ImageStart"}
    return as_csv([rows[0], event, *rows[1:]], delimiter="\t")


def test_tobii_studio_s_fixations_move_from_the_picture_to_the_screen(take):
    study, _ = take({"t.tsv": studio()}, **SHOWN)
    assert (study.samples.height, study.samples["x"].null_count()) == (25, 2)
    assert study.fixations["x", "y"].rows() == [(600, 260)]
    assert totals(study)[1] == ("dance", 250)


@pytest.mark.parametrize("unit", [None, "us"])
def test_pro_lab_without_units_has_a_clock_in_microseconds(take, unit):
    bare = (
        tobii("μs")
        .replace(" [μs]", "")
        .replace("Eye movement event duration [ms]", "Gaze event duration")
    )
    assert_same(take({"t.tsv": bare}, time_unit=unit)[0], take({"t.tsv": tobii()})[0])


def test_gzipped_files_workbooks_and_folders_give_the_same_study(take, tmp_path):
    table = as_csv(gaze_table())
    plain, _ = take({"s.csv": table, "a.asc": asc()}, **SHOWN)
    folder = tmp_path / "all"
    (folder / "more").mkdir(parents=True)
    (folder / "more/a.asc.gz").write_bytes(gzip.compress(asc().encode()))
    (folder / "._junk.csv").write_text("no table")
    (folder / "photo.png").touch()
    pl.DataFrame(gaze_table()).write_excel(folder / "gaze.xlsx", position="B3")
    pl.read_csv(TEXTS.encode()).write_excel(folder / "texts.xlsx")
    (tmp_path / "b.csv.gz").write_bytes(gzip.compress(BOXES.encode()))
    study, notes = take([folder], texts=[folder / "texts.xlsx"], boxes=[tmp_path / "b.csv.gz"])
    assert notes == ""
    assert_same(study, plain)


def test_a_workbook_s_errors_name_the_row_or_the_sheets(take, tmp_path):
    import xlsxwriter

    frame = pl.DataFrame({"time": ["0", "10"], "x": ["5", "left"], "y": ["5", "5"]})
    frame.write_excel(tmp_path / "one.xlsx", position="A3")
    with pytest.raises(GazelensError, match="row 5: 'left' in the column 'x'"):
        take([tmp_path / "one.xlsx"])
    with xlsxwriter.Workbook(tmp_path / "two.xlsx") as book:
        for name in ("Ann", "Bo"):
            frame.write_excel(book, name)
    with pytest.raises(GazelensError, match=r"several sheets.*Ann, Bo"):
        take([tmp_path / "two.xlsx"])


def test_one_file_has_its_own_encoding(take, tmp_path):
    (tmp_path / "t.txt").write_text(TEXTS.replace("Bees", "Pszczoły"), encoding="cp1250")
    (tmp_path / "s.csv").write_text(as_csv(gaze_table()))
    with pytest.raises(GazelensError, match=r'encoding={"t\.txt": "cp1252"}.*cp1250'):
        take([tmp_path / "s.csv"], texts=[tmp_path / "t.txt"], language="pl")
    study, _ = take([tmp_path / "s.csv"], texts=[tmp_path / "t.txt"], encoding={"t.txt": "cp1250"})
    assert study.texts["string"][0].startswith("Pszczoły")
    assert study.trials["item"].count() == 4


def test_a_gzipped_file_that_unpacks_past_the_limit_is_refused(take, tmp_path, monkeypatch):
    monkeypatch.setattr("gazelens.formats.recordings.source.LARGEST_RECORDING_BYTES", 3000)
    (tmp_path / "s.csv.gz").write_bytes(gzip.compress(b"time,x,y\n" + b"1,2,3\n" * 1000))
    with pytest.raises(GazelensError, match="over the limit"):
        take([tmp_path / "s.csv.gz"])
