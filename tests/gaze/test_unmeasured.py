"""A word that was not measured is neither a skip nor a zero, anywhere."""

import numpy as np
import polars as pl
import pytest
from planted import as_frame, nearness, simulated_study
from polars.testing import assert_frame_equal

import gazelens
from gazelens import Study
from gazelens.gaze.unmeasured import unmeasured_words
from gazelens.training.generator_dataset import GeneratorDataset
from gazelens.training.times import word_tables


def of_times(*readers):
    """One text, with a list of times for each reader."""
    return Study(
        "times",
        texts=[{"text": "t", "string": "one two three four", "language": "en"}],
        items=[{"item": "t", "text": "t", "answer": "two"}],
        readers={"reader": [f"r{n}" for n in range(len(readers))]},
        trials=[{"trial": f"r{n}", "reader": f"r{n}", "item": "t"} for n in range(len(readers))],
        measures=[
            {"trial": f"r{n}", "word": word, "total_time": time}
            for n, times in enumerate(readers)
            for word, time in enumerate(times)
        ],
    )


def gaze_of(study, **options):
    scores = gazelens.audit(study, drop_unfit=False, **options).scores
    return scores.filter(source="gaze")["score"].to_list()


def test_an_unmeasured_end_changes_no_figure_of_an_audit():
    rng = np.random.default_rng(0)
    read = simulated_study(rng, 14, readers=4, words=(10, 20))
    measures = gazelens.reading_measures(read)["trial", "word", "total_time"]
    measures = measures.with_columns(pl.col("total_time") * (rng.random(measures.height) > 0.2))
    parts = {name: getattr(read, name) for name in ("items", "readers", "trials")}
    short = Study("short", texts=read.texts, measures=measures, **parts)
    ends = measures.group_by("trial").agg(word=pl.max("word") + 1)
    longer = Study(
        "longer",
        texts=read.texts.with_columns(pl.col("string") + " unmeasured ending"),
        measures=pl.concat([measures, ends], how="diagonal"),  # The very last word has no row.
        **parts,
    )
    method = nearness(short)
    padded = {item: np.append(scores, [9, 9]) for item, scores in method.items()}
    expected, found = (
        gazelens.audit(study, explanations=as_frame({"near": scores}), drop_unfit=False)
        for study, scores in ((short, method), (longer, padded))
    )
    for table in ("decoding", "agreement", "ceiling", "lift", "added_value", "eraser"):
        assert expected.tables[table].height
        assert_frame_equal(found.tables[table], expected.tables[table])
    assert found.scores.filter(source="gaze")["score"].null_count() == 2 * 14
    assert any("nothing was recorded about 28 words in 14 items" in note for note in found.notes)
    assert_frame_equal(*(gazelens.check_gaze(study).reliability for study in (short, longer)))
    assert_frame_equal(*(gazelens.gaze_rationales(study).spans for study in (short, longer)))


def test_a_word_s_mean_is_over_the_readers_who_have_it(tmp_path):
    study = of_times([100, 100, 100, 100], [100, None, 100, 100])
    assert gaze_of(study) == pytest.approx([0.25] * 4)
    with pytest.warns(UserWarning, match="This study has no data for"):
        exported = study.export(tmp_path / "words.csv")["words.csv"].filter(reader="r1", word=1)
    assert exported["total_time", "skipped"].row(0) == (None, None)


def test_a_generator_learns_no_skip_from_an_unmeasured_word():
    (table,) = word_tables(of_times([100, 0, 100, None], [100, 200, None, None]))
    assert table.means[:, 0].tolist() == [0, 0.5, 0, 0]
    assert table.readers[:, 0].tolist() == [2, 2, 1, 0]


@pytest.mark.parametrize(
    ("times", "unmeasured"),
    [(["90", "", "80", "70"], []), (["90", "", "0", "70"], [1]), (["90", "80", "70", ""], [3])],
)
def test_a_file_may_leave_its_skips_empty(times, unmeasured):
    rows = {"reader": "a", "item": "t", "word": [0, 1, 2, 3], "label": ["We", "go", "up", "now"]}
    study = gazelens.import_recordings(pl.DataFrame(rows | {"total_time": times}), language="en")
    assert unmeasured_words(study)["word"].to_list() == unmeasured


def test_a_word_without_a_box_is_not_skipped():
    study = of_times([1])
    box = {"layout": "l", "y": 0, "width": 10, "height": 10}
    study = Study(
        "boxes",
        texts=study.texts,
        items=study.items,
        readers=study.readers,
        trials=study.trials.with_columns(layout=pl.lit("l")),
        boxes=[box | {"word": word, "x": 10 * word} for word in (0, 1, 3)],
        fixations=[{"trial": "r0", "time": x, "duration": 100, "x": x, "y": 5} for x in (5, 35)],
    )
    measures = gazelens.reading_measures(study)
    assert measures["total_time"].to_list() == [100, 0, None, 100]
    assert measures["skipped"].to_list() == [False, True, None, False]
    assert gaze_of(study) == [0.5, 0, None, 0.5]
    assert gaze_of(study, recipe="published") == [0.5, 0, 0, 0.5]


def test_a_word_without_a_box_is_no_skip_to_a_generator():
    """Everybody fixates each word that has a box. The third reader also lacks the last box."""
    texts = [
        {"text": f"t{n}", "string": f"one two three four {n}x", "language": "en"} for n in "abc"
    ]
    trials, boxes, fixations = [], [], []
    for text in (row["text"] for row in texts):
        for reader, words in (("a", [0, 2, 3, 4]), ("b", [0, 2, 3, 4]), ("c", [0, 2, 3])):
            trial = {"trial": f"{reader}/{text}"}
            trials.append(trial | {"reader": reader, "item": text, "layout": trial["trial"]})
            for word in words:
                box = {"word": word, "x": 100 * word, "y": 0, "width": 100, "height": 40}
                boxes.append(box | {"layout": trial["trial"]})
                point = {"time": 300 * word, "duration": 200, "x": 100 * word + 50, "y": 20}
                fixations.append(trial | point)
    items = [{"item": row["text"], "text": row["text"]} for row in texts]
    tables = {"trials": trials, "boxes": boxes, "fixations": fixations}
    study = Study("boxed", texts=texts, items=items, readers={"reader": list("abc")}, **tables)

    dataset = GeneratorDataset()
    with pytest.warns(UserWarning, match="leaves out 3 trials of boxed"):
        dataset.add(study, hold_out=0, seed=0)
    for example in dataset.training:
        assert example.words[:3] == ("one", "three", "four")
        assert [path.words.tolist() for path in example.paths] == [[0, 1, 2, 3]] * 2
    with pytest.warns(UserWarning, match="leaves out 3 trials of boxed"):
        table = gazelens.evaluate_generator(study)
    assert table.filter(measure="skips", source="humans")["estimate"].to_list() == [0]
