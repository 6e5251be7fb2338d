"""No byte that an import or an export writes holds a reader's id, apart from the key."""

import json

import polars as pl
import pytest
from exports import as_csv, asc, jspsych_rows
from imported import SHORT_SHOWN, changed, fixation_rows

import gazelens


def written(run, tmp_path):
    """All of the study and of its export, with the compressed tables also as text."""
    assert run("export", "study", "--out", "tables")[0] == 0
    files = [*tmp_path.glob("study/*"), *tmp_path.glob("tables/*")]
    parts = [file.name + file.read_bytes().decode(errors="ignore") for file in files]
    parts += [pl.read_parquet(file).write_json() for file in files if file.suffix == ".parquet"]
    return "".join(parts).casefold()


@pytest.mark.parametrize("shown", [SHORT_SHOWN, {}], ids=["linked", "unlinked"])
@pytest.mark.parametrize("column", ["trial", "item"])
@pytest.mark.parametrize(
    ("reader", "name", "secret"),
    [
        ("Anna Smith", "Anna_Smith_01", "smith"),
        ("jsmith", "jsmith01", "smith"),
        ("10234567", "10234567_01", "10234567"),
        ("Strauß", "Strauß_owls", "strau"),
        ("p1", "Meyer-Lindqvist", "lindqvist"),
    ],
)
def test_a_name_in_free_text_stays_in_the_key(
    run, take, tmp_path, reader, name, secret, column, shown
):
    rows = fixation_rows(reader, "a") + [row | {column: name} for row in fixation_rows(reader, "b")]
    take({f"{name}.csv": as_csv(rows)}, "study", **shown)
    assert secret not in written(run, tmp_path)
    assert secret in (tmp_path / "study.key.json").read_text("utf-8").casefold()


def test_no_id_address_or_file_name_of_any_format_is_stored(run, take, tmp_path):
    files = {"secretname.csv": as_csv(jspsych_rows(PROLIFIC_PID="5f3a9c"))}
    files["lindqvist.asc"] = asc().replace("TRIALID ", "TRIALID lindqvist_")
    files["okafor.csv"] = changed(fixation_rows("x", "a"), "reader", "item")
    files["okafor.ias"] = "RECTANGLE 1 100 300 300 460 Owls\nRECTANGLE 2 300 300 500 460 hunt\n"
    study, _ = take(files, "study")
    stored = written(run, tmp_path)
    assert study.trials["item"].count() == 3
    for secret in ("5f3a9c", "192.0.2.7", "secretname", "lindqvist", "okafor", tmp_path.name):
        assert secret.casefold() not in stored
    key = tmp_path / "study.key.json"
    assert list(json.loads(key.read_text())["people"])[:2] == ["5f3a9c", "lindqvist"]
    assert key.stat().st_mode & 0o077 == 0


def test_a_stimulus_gets_its_name_back_with_its_text_or_a_second_reader(take):
    def stimuli(reader, **options):
        study, _ = take({"f.csv": as_csv(fixation_rows(reader, "ab"))}, "study", **options)
        return study.trials["stimulus"].to_list()

    assert stimuli("ann") == ["stimulus-1", "stimulus-2"]
    assert stimuli("ann", texts="id,text\na,Owls hunt mice at night\n") == ["a", "stimulus-2"]
    assert stimuli("bo") == ["a", "b"] * 2


def test_a_condition_that_was_asked_for_has_the_pseudonym_for_the_id(take, tmp_path):
    take(
        {"f.csv": changed(fixation_rows("annika", "a"), list="annika_2")},
        "study",
        conditions="list",
    )
    assert gazelens.load(tmp_path / "study").trials["condition_list"].to_list() == ["r001_2"]
