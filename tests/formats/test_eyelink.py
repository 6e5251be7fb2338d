import polars as pl
import pytest
from exports import SENTENCES, TEXTS, asc, end, fixation, sample, start
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import gazelens
from gazelens import GazelensError

POINT = (500.0, 300.0)


def test_trials_fixations_validation_and_the_text_that_the_areas_spell(take):
    study, notes = take({"s.asc": asc()})
    assert notes == ""
    assert study.texts["string"].to_list() == list(SENTENCES.values())
    assert study.readers["tracker", "error_degrees"].row(0) == ("EyeLink", 0.31)
    totals = gazelens.reading_measures(study)["total_time"].to_list()
    assert totals == [240, 1440, *[240] * 6] * 2


def test_texts_that_come_later_replace_those_that_the_areas_spell(take):
    take({"s.asc": asc()}, "study")
    study, _ = take({}, "study", texts=TEXTS)
    assert study.trials["item"].to_list() == study.items["item"].to_list() == ["bees", "tides"]
    assert study.boxes["word"].to_list() == list(range(8)) * 2


def test_an_eye_that_is_lost_leaves_the_other(take):
    left, right = (100.0, 200.0), (110.0, 210.0)
    eyes = [(left, right), (None, None), (None, None), (left, None), (left, right)]
    rows = "".join(sample(n, *pair) for n, pair in enumerate(eyes))
    study, _ = take({"s.asc": start(0, "LEFT\tRIGHT") + rows + end(5)})
    assert study.samples["x"].to_list() == [105, None, None, 100, 105]
    assert study.samples["right_x"].null_count() == 3


@pytest.mark.parametrize("eyes", [1, 2])
def test_lost_samples_without_flags_at_the_start(take, eyes):
    rows = [sample(n, *[None] * eyes, flags=False) for n in (1, 2)]
    rows += [sample(n, *[POINT] * eyes) for n in (3, 4)]
    study, _ = take(
        {"s.asc": start(1, "\t".join(["LEFT", "RIGHT"][:eyes])) + "".join(rows) + end(5)}
    )
    assert study.samples["x"].to_list() == [None, None, 500, 500]


def test_a_trial_without_gaze_is_named_and_the_next_one_loads(take):
    first = "MSG\t1 TRIALID a\n" + start(1) + sample(1, None) + sample(2, None) + end(3)
    second = (
        "MSG\t9 TRIALID b\n" + start(9) + sample(9, POINT) + fixation(9, 200, -4, 80) + end(300)
    )
    study, notes = take({"s.asc": first + second})
    assert "s.asc: there is no gaze in trial a" in notes
    assert study.fixations["trial", "duration", "x"].rows() == [("r001/2", 200, -4)]
    assert gazelens.check_gaze(study).trials["has_gaze"].to_list() == [False, True]


def test_a_calibration_s_numbers_are_no_samples(take):
    calibration = ">>>>>>> CALIBRATION (HV9,P-CR) FOR RIGHT: <<<<<<<<<\n"
    calibration += "5063.2  190.9  -18.0  0.2  0.1\n   67.0  3.3  165.3\n"
    blocks = [
        start(t) + "".join(sample(t + n, POINT) for n in range(size))
        for t, size in ((1, 3), (90, 2))
    ]
    study, notes = take({"s.asc": blocks[0] + calibration + blocks[1] + end(92)})
    assert study.samples["time"].to_list() == [1, 2, 3, 90, 91]
    assert notes == ""


def test_at_2000_hz_equal_times_are_half_a_millisecond_apart(take):
    rows = "".join(sample(time, POINT) for time in (50, 50, 51, 51, 52, 52))
    study, _ = take({"s.asc": start(50, rate=2000) + rows + end(53)})
    assert study.samples["time"].to_list() == [50, 50.5, 51, 51.5, 52, 52.5]
    assert gazelens.check_gaze(study).readers["sample_rate"][0] == 2000


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_messages_keep_their_letters(take, encoding):
    area = "MSG\t1 TRIALID \ufeff1\nMSG\t1 !V IAREA RECTANGLE 1 400 200 600 400 Größe\n"
    study, _ = take({"s.asc": area + start(1) + sample(1, POINT) + end(2)}, encoding=encoding)
    assert study.texts["string"].to_list() == ["Größe"]


def test_a_trialid_after_its_start_claims_the_block(take):
    blocks = [
        start(t)
        + sample(t, POINT)
        + f"MSG\t{t} TRIALID {name}\n"
        + sample(t + 1, POINT)
        + end(t + 2)
        for t, name in ((10, "a"), (20, "b"))
    ]
    study, _ = take({"s.asc": "".join(blocks)})
    assert study.samples["trial"].to_list() == ["r001/1"] * 2 + ["r001/2"] * 2


def test_one_eye_s_fixations_count(take):
    both = fixation(1, 200, 100, 100, "L") + fixation(1, 210, 104, 100, "R")
    file = {"s.asc": start(1, "LEFT\tRIGHT") + sample(1, POINT, None) + both + end(300)}
    study, notes = take(file)
    assert study.fixations["duration"].to_list() == [200]
    assert 'the left eye\'s data is used. To use the right eye, pass `eye="right"`' in notes
    assert take(file, eye="right")[0].fixations["duration"].to_list() == [210]


def test_an_area_file_is_found_though_the_folder_moved(take, tmp_path):
    (tmp_path / "aoi").mkdir()
    (tmp_path / "aoi/one.ias").write_text("# areas\n0 RECTANGLE\t1\t400\t200\t700\t400\ta lot\t\n")
    message = "MSG\t1 TRIALID 1\nMSG\t1 -5 !V IAREA FILE ..\\..\\runtime\\aoi\\{}.ias\n"
    body = start(1) + fixation(1, 200, 650, 300) + end(300)
    study, _ = take({"s.asc": message.format("one") + body})
    assert gazelens.reading_measures(study)["string", "total_time"].rows() == [
        ("a", 0),
        ("lot", 200),
    ]
    assert (
        "not found in or below its folder (two.ias)"
        in take({"t.asc": message.format("two") + body})[1]
    )


def test_damage_and_a_cut_are_named_by_line(take):
    rows = sample(1, POINT) + "2\t 5x0.0\n" + sample(3, POINT) + "EFIX R 1\n4\t  50"
    study, notes = take({"s.asc": start(1) + rows})
    assert study.samples["time"].to_list() == [1, 3]
    assert "line 7: the file breaks off" in notes
    assert "left out 3 lines that it could not read (4, 6, 7)" in notes


def test_positions_that_are_no_pixels_are_refused(take):
    with pytest.raises(GazelensError, match="line 2: the positions are in EyeLink's HREF"):
        take({"s.asc": start(1).replace("GAZE", "HREF") + sample(1, POINT)})


points = st.none() | st.tuples(*[st.integers(-500, 2000).filter(bool).map(float)] * 2)
blocks = st.lists(
    st.tuples(st.booleans(), st.lists(points, min_size=1, max_size=5)), min_size=1, max_size=3
)


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(blocks)
def test_any_blocks_of_one_or_two_eyes_come_back(take, blocks):
    text, expected = "", []
    for number, (both, positions) in enumerate(blocks, start=1):
        text += start(100 * number, "LEFT\tRIGHT" if both else "RIGHT")
        eyes = 2 if both else 1
        text += "".join(sample(100 * number + n, *[p] * eyes) for n, p in enumerate(positions))
        text += end(100 * number + 9)
        expected += [(f"r001/{number}", *(p or (None, None))) for p in positions]
    assert take({"s.asc": text})[0].samples.select(pl.col("trial", "x", "y")).rows() == expected
