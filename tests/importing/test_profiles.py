"""Saving and applying profiles, and those that come with gazelens."""

import gzip
import json
import tomllib
from pathlib import Path

import pytest
from exports import as_csv
from imported import SHORT, SHORT_SHOWN, changed, fixation_rows, times_of

import gazelens
from gazelens import GazelensError
from gazelens.formats.recordings.profile import load_profile, shipped_profiles


def odd(*readers):
    rows = [row for reader in readers for row in fixation_rows(reader, "abc")]
    return changed(
        rows,
        "reader",
        "time",
        zz=lambda r: r["reader"],
        at=lambda r: r["time"] / 1000,
        y=lambda r: 1080 - r["y"],
    )


def test_a_saved_profile_reads_a_file_that_could_not_tell_by_itself(take, tmp_path):
    profile = tmp_path / "lab.toml"
    study, _ = take(
        {"f.csv": odd("ann", "bo")}, save_profile=profile, columns={"time": "at"}, **SHORT_SHOWN
    )
    saved = tomllib.loads(profile.read_text())
    assert (saved["origin"], saved["columns"]["reader"]) == ("bottom-left", "zz")
    assert saved["time_units"] == {"time": "s", "duration": "ms"}
    again, notes = take({"f.csv": odd("ann", "bo")}, profile=profile, **SHORT_SHOWN)
    assert again.fixations.equals(study.fixations)
    assert not notes
    alone, _ = take({"g.csv": odd("ann")}, "study", profile=profile)
    assert alone.fixations["time", "y"].row(0) == (970_000, 340)
    assert "ann" in (tmp_path / "study.key.json").read_text()


def test_a_profile_does_not_replace_a_user_s_file(run):
    Path("f.csv").write_text(as_csv(fixation_rows("ann", "a")))
    Path("mine.toml").write_text("mine = 1")
    assert run("import", "f.csv", "--save-profile", "mine.toml")[0] == 1
    assert Path("mine.toml").read_text() == "mine = 1"
    for _ in range(2):
        assert run("import", "f.csv", "--save-profile", "lab.toml")[0] == 0
    assert run("import", "f.csv", "--profile", "lab.toml", "--out", "study")[0] == 0


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("orgin = 'center'", "lab.toml.*unknown field `orgin`"),
        ("origin = 'middle'", "no origin 'middle'"),
        ("screen = 1920", "lab.toml.*`screen`"),
        ("format_version = 9", "lab.toml.*version"),
        ("[columns]\nx = 'nope'", "lacks the column or variable 'nope'"),
        ("origin = ", "lab.toml"),
    ],
)
def test_a_wrong_profile_is_an_error(take, tmp_path, content, message):
    (tmp_path / "lab.toml").write_text(content)
    with pytest.raises(GazelensError, match=message):
        take({"f.csv": as_csv(fixation_rows("ann", "a"))}, profile=tmp_path / "lab.toml")


def test_a_shipped_profile_goes_by_its_name():
    assert load_profile("GECO") == shipped_profiles()["geco"]
    with pytest.raises(GazelensError, match=r"built-in profiles are .*geco"):
        load_profile("gecko")


WORDS = SHORT["a"].split()
DURATIONS = [210, 220, 230, 240, 250]
X, Y = [150, 250, 350, 450, 150], [340] * 4 + [420]
STARTS = [300 * n for n in range(5)]
FROM_0, FROM_1 = range(5), range(1, 6)
SHARES = {"x": [x / 1000 for x in X], "down": [y / 800 for y in Y], "up": [1 - y / 800 for y in Y]}
LAYOUTS = {
    "geco": {
        "PP_NR": "pp21",
        "PART": 1,
        "TRIAL": 5,
        "WORD_ID_WITHIN_TRIAL": FROM_1,
        "WORD": WORDS,
        "WORD_TOTAL_READING_TIME": DURATIONS,
    },
    "potec-words": {
        "word_index_in_sent": [1, 2, 3, 1, 2],
        "sent_index_in_text": [1, 1, 1, 2, 2],
        "TFT": DURATIONS,
        "FPRT": DURATIONS,
        "trial": 7,
        "text_id": "a",
        "reader_id": 0,
    },
    "potec-fixations": {
        "fixation_index": FROM_1,
        "fixation_duration": DURATIONS,
        "aoi": [2, 7, 12, 16, 20],
        "word_index_in_text": FROM_1,
        "reader_id": 0,
        "text_id": "a",
    },
    "emtec-words": {
        "subject_id": "ET_01",
        "item_id": "item01",
        "model": "phi2",
        "decoding_strategy": "topk",
        "word_id": FROM_0,
        "word": WORDS,
        "TFT": DURATIONS,
    },
    "popeye-words": {
        "subid": "s1",
        "trialid": 3,
        "itemid": "a",
        "wordnum": FROM_1,
        "word": WORDS,
        "dur": DURATIONS,
        "firstrun.dur": DURATIONS,
    },
    "popeye-fixations": {
        "uniform_id": "en_3",
        "trialid": 3,
        "itemid": "a",
        "fixid": FROM_1,
        "start": STARTS,
        "dur": DURATIONS,
        "type": "in",
        "ianum": FROM_1,
        "ia": WORDS,
    },
    "dundee": {
        "WORD": WORDS,
        "TEXT": [1, 1, 1, 2, 2],
        "LINE": 1,
        "WNUM": FROM_1,
        "FDUR": DURATIONS,
    },
    "tobii-fixations": {
        "FixationIndex": FROM_1,
        "Timestamp": STARTS,
        "FixationDuration": DURATIONS,
        "MappedFixationPointX": X,
        "MappedFixationPointY": Y,
    },
    "smi-events": {
        "Event Type": "Fixation R",
        "Trial": 1,
        "Start": [1000 * t for t in STARTS],
        "Duration": [1000 * t for t in DURATIONS],
        "Location X": X,
        "Location Y": Y,
    },
    "pupil-core-fixations": {
        "id": FROM_1,
        "start_timestamp": [t / 1000 for t in STARTS],
        "duration": DURATIONS,
        "norm_pos_x": SHARES["x"],
        "norm_pos_y": SHARES["up"],
    },
    "pupil-cloud-fixations": {
        "recording id": "9a03",
        "fixation id": FROM_1,
        "start timestamp [ns]": [17 * 10**17 + 10**6 * t for t in STARTS],
        "duration [ms]": DURATIONS,
        "fixation x [normalized]": SHARES["x"],
        "fixation y [normalized]": SHARES["down"],
    },
}
ONLY_A = {
    kind: "".join(line for line in text.splitlines(True) if line[:2] not in ("b,", "c,"))
    for kind, text in SHORT_SHOWN.items()
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_a_known_layout_needs_no_flags(take, capsys, name):
    rows = [
        {k: v if isinstance(v, str | int) else v[n] for k, v in LAYOUTS[name].items()}
        for n in range(5)
    ]
    study, _ = take({"f.csv": as_csv(rows)}, screen=(1000, 800), receipt=True, **ONLY_A)
    assert times_of(study) == [("r001", "a", time) for time in DURATIONS]
    assert shipped_profiles()[name].name in capsys.readouterr().out


def test_a_bids_dataset(take, tmp_path):
    def table(rows):
        return gzip.compress("".join("\t".join(map(str, row)) + "\n" for row in rows).encode())

    root, name = tmp_path / "bids", "sub-01/beh/sub-01_task-read"
    samples = [(5000 + t, X[t // 300] + t % 3, 800 - Y[t // 300]) for t in range(0, 1500, 10)]
    events = [(5000 + t, ms / 1000, "fixation") for t, ms in zip(STARTS, DURATIONS, strict=True)]
    screen = {"ScreenOrigin": ["bottom", "left"], "ScreenResolution": [1000, 800]}
    columns = {"Columns": ["timestamp", "x_coordinate", "y_coordinate"], "PhysioType": "eyetrack"}
    for file, content in {
        "dataset_description.json": {},
        "task-read_physio.json": columns | {"timestamp": {"Units": "ms"}},
        "task-read_physioevents.json": {
            "Columns": ["onset", "duration", "trial_type"],
            "OnsetSource": "timestamp",
        },
        "task-read_events.json": {"StimulusPresentation": screen},
        f"{name}_events.tsv": b"onset\tduration\tstim_file\n0\t1.5\timages/a.png\n",
        f"{name}_recording-eye1_physio.tsv.gz": table(samples),
        f"{name}_recording-eye1_physioevents.tsv.gz": table(events),
    }.items():
        (root / file).parent.mkdir(parents=True, exist_ok=True)
        (root / file).write_bytes(
            content if isinstance(content, bytes) else json.dumps(content).encode()
        )
    study, _ = take([root], **SHORT_SHOWN)
    assert gazelens.reading_measures(study)["total_time"].to_list() == DURATIONS
