import json

import polars as pl
import pytest
from makers import changed, word_study
from polars.testing import assert_frame_equal

import gazelens
from gazelens import GazelensError, Study
from gazelens.study.schema import TABLES

TEXT = {"text": "t", "string": "one two three", "language": "en"}
ITEM = {"item": "i", "text": "t"}
READ = {
    "texts": [TEXT],
    "items": [ITEM],
    "readers": [{"reader": "r"}],
    "trials": [{"trial": "a", "reader": "r", "item": "i"}],
}


def test_a_saved_study_opens_whole(example, tmp_path):
    study = changed(example, readers=example.readers.with_columns(handedness=pl.lit("left")))
    study.save(tmp_path / "study [1]")
    opened = gazelens.load(tmp_path / "study [1]")
    for name in TABLES:
        assert_frame_equal(getattr(opened, name), getattr(study, name))
    assert "handedness" in opened.readers.columns
    assert not (tmp_path / "study [1]/fixations.parquet").exists()


def test_a_folder_in_format_1_opens(tmp_path):
    """Written here without gazelens, as R or pandas would. This must hold in every release."""
    manifest = {"format_version": 1, "name": "old", "licence": "CC0", "simulated": True}
    (tmp_path / "study.json").write_text(json.dumps(manifest))
    fixations = [{"trial": "a", "time": 0, "duration": 200, "word": 1.0}]
    for name, rows in (READ | {"fixations": fixations}).items():
        pl.DataFrame(rows).write_parquet(tmp_path / f"{name}.parquet")
    study = gazelens.load(tmp_path)
    assert (study.name, study.licence, study.simulated) == ("old", "CC0", True)
    assert study.words["start", "end"].rows() == [(0, 3), (4, 7), (8, 13)]
    assert study.fixations["word", "duration"].rows() == [(1, 200.0)]


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("study.json", '{"format_version": 2}', "format version 2.*Upgrade"),
        ("study.json", "{}", "no format_version"),
        ("study.json", '{"format_version": 1,', "not valid JSON.*line 1"),
        ("study.json", None, "contains no file study.json"),
        ("samples.parquet", "cut", "samples.parquet as Parquet"),
        ("samples.parquet", None, "samples.parquet is missing"),
    ],
)
def test_a_damaged_folder_is_named(example, tmp_path, file, content, message):
    example.save(tmp_path / "s")
    (tmp_path / "s" / file).unlink()
    if content:
        (tmp_path / "s" / file).write_text(content)
    with pytest.raises(GazelensError, match=message):
        gazelens.load(tmp_path / "s")


def test_saving_overwrites_nothing(example, tmp_path):
    (tmp_path / "thesis.tex").write_text("mine")
    with pytest.raises(GazelensError, match="already exists"):
        example.save(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["thesis.tex"]


def test_a_failed_save_leaves_nothing(example, tmp_path, monkeypatch):
    def full(*_, **__):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(pl.LazyFrame, "sink_parquet", full)
    with pytest.raises(GazelensError, match="No space left"):
        example.save(tmp_path / "s")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"texts": [{"text": "t", "string": "x"}]}, "'texts' lacks the required column 'language'"),
        ({"texts": [TEXT, TEXT]}, "'texts', row 2.*an earlier row has the same text"),
        ({"texts": [TEXT | {"string": " "}]}, "row 1 .text 't'.: the text has no words"),
        ({"items": [ITEM | {"text": "u"}]}, "its text is not listed in the table 'texts'"),
        ({"items": [ITEM | {"rationale": [{"start": 4, "end": 99}]}]}, "item 'i'.*not within"),
        *(
            ({"items": [ITEM | {"rationale": cell}]}, 'such as .{"start": 5, "end": 10}.')
            for cell in ([4, 7], [[4, 7]], "two", [{"from": 4, "to": 7}])
        ),
        ({"words": [{"text": "t", "word": 1, "start": 0, "end": 3}]}, "numbered from 0"),
        ({"words": {"text": "t", "word": [0, 1], "start": [0, 2], "end": [3, 7]}}, "overlaps"),
        ({"samples": [{"trial": "a", "time": None}]}, "'time' is empty"),
        ({"samples": [{"trial": "a", "time": "soon"}]}, "'time' of the table 'samples' must have"),
        ({"samples": [{"trial": "b", "time": 0}]}, "not listed in the table 'trials'"),
        (
            {"fixations": [{"trial": "a", "time": 0, "duration": 1, "word": 3}]},
            "word number is outside",
        ),
        ({"fixations": [{"trial": "a", "time": 0, "duration": -1}]}, "duration is negative"),
    ],
)
def test_a_wrong_table_is_refused_with_its_place(tables, message):
    with pytest.raises(GazelensError, match=message):
        Study("s", **(READ | tables))


def test_samples_are_put_in_time_order_and_lost_ones_kept():
    samples = {"trial": "a", "time": [20, 0, 10], "x": [2.0, 0.0, float("nan")], "y": 5}
    assert Study("s", **READ, samples=samples).samples["x"].to_list() == [0, None, 2]


def test_selecting_a_language_keeps_only_its_rows(tmp_path):
    both = word_study({"a": ("x y", "x"), "b": ("u v", "v")}, {("r", "a"): [1], ("s", "b"): [1]})
    changed(both, texts=both.texts.with_columns(language=pl.Series(["en", "DE"]))).save(
        tmp_path / "s"
    )
    german = gazelens.load(tmp_path / "s", language="de")
    assert german.readers["reader"].to_list() == ["s"]
    assert german.fixations["trial"].to_list() == ["s/b"]
    with pytest.raises(GazelensError, match=r"no texts in 'fr'. Its languages are: de, en"):
        gazelens.load(tmp_path / "s", language="fr")


def test_a_notebook_shows_texts_as_text():
    html = Study("<i>", texts=[TEXT | {"string": "<script>x</script>"}], items=[ITEM])._repr_html_()
    assert "&lt;script&gt;x" in html
    assert "<script>" not in html
    assert "<i>" not in html
