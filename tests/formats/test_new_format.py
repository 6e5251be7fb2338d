"""A format with a reader of its own goes in by the same door as a user's."""

import gzip

import polars as pl
import pytest

import gazelens
from gazelens.formats.recordings import recording_suffixes
from gazelens.formats.recordings.recording import SAMPLES, RecordedTrial, Recording
from gazelens.formats.recordings.source import RecordingFormat

DOTS = "0 500 300\n10 510 300\n"


def read(source):
    rows = [(0, *map(float, line.split())) for line in source.lines()]
    samples = pl.DataFrame(rows, SAMPLES, orient="row")
    yield lambda: Recording(str(source.path), None, {}, [RecordedTrial("1")], samples)


@pytest.fixture(autouse=True)
def new_format(isolated):
    gazelens.register(
        RecordingFormat("Dots", lambda source: source.suffix == ".dots", read, suffixes=(".dots",))
    )


def test_a_file_that_is_no_table_reaches_the_format_with_its_suffix(take, tmp_path):
    (tmp_path / "b.DOTS.gz").write_bytes(gzip.compress(DOTS.encode()))
    for files in ({"a.dots": DOTS}, [tmp_path / "b.DOTS.gz"]):
        study, _ = take(files)
        assert study.samples["time", "x"].rows() == [(0, 500), (10, 510)]


def test_its_suffix_is_among_those_of_recordings():
    assert {".asc", ".dots", ".edf"} <= set(recording_suffixes())


def test_its_files_are_found_in_a_folder(take, tmp_path):
    (tmp_path / "all").mkdir()
    (tmp_path / "all/a.dots").write_text(DOTS)
    assert take([tmp_path / "all"])[0].samples.height == 2
