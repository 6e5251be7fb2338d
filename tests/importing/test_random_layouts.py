"""A known study, in a random layout and in random batches, imports as that study or is refused.

`GAZELENS_LAYOUTS=1000` tries that many layouts.
"""

import json
import os
import random
from collections import Counter

import polars as pl
import pytest
from known_study import KnownStudy
from random_layouts import Layout

import gazelens

LAYOUTS = int(os.environ.get("GAZELENS_LAYOUTS", "24"))


def batches_of(rng, trials):
    """Together they hold every trial, and some hold the same."""
    number = rng.choice([1, 1, 2, 3])
    batches = [[] for _ in range(number)]
    for trial in trials:
        for batch in rng.sample(batches, min(number, rng.choice([1, 1, 2]))):
            batch.append(trial)
    return [batch for batch in batches if batch]


def people_in(key, layout, readers):
    """Each reader's pseudonym. A reader without a column goes by a file or a folder."""
    ids = {name.partition("/")[0]: person for name, person in key["people"].items()}
    if layout.files == "one" and len(readers) == 1:
        return dict.fromkeys(readers, "r001")
    if layout.files == "folder":
        ids = {name.split("/")[-2].casefold(): person for name, person in key["files"].items()}
    return {reader: ids[reader.casefold()] for reader in readers}


def assert_is_the_study(folder, layout, trials):
    study = gazelens.load(folder / "study")
    key = json.loads((folder / "study.key.json").read_text("utf-8"))
    people = people_in(key, layout, {trial.reader for trial in trials})
    assert sorted(study.readers["reader"]) == sorted(people.values())
    expected = sorted((people[trial.reader], trial.text) for trial in trials)
    assert sorted(study.trials["reader", "item"].rows()) == expected
    measures = gazelens.reading_measures(study).with_columns(pl.col("total_time").fill_null(0))
    for trial in trials:
        found = measures.filter(reader=people[trial.reader], item=trial.text)
        words = range(len(layout.study.texts[trial.text]))
        totals = [trial.total_time(word) for word in words]
        if (
            layout.kind == "samples"
        ):  # A saccade takes up to 40 ms, which may count for either word.
            fixations = Counter(fixation.word for fixation in trial.fixations)
            for word, time in enumerate(found["total_time"]):
                assert time == pytest.approx(totals[word], abs=20 + 40 * fixations[word])
        else:
            assert found["total_time"].to_list() == pytest.approx(totals)
            assert found["first_fixation"].to_list() == list(map(trial.first_fixation, words))


@pytest.mark.parametrize("seed", range(LAYOUTS))
def test_a_random_layout_gives_the_study_or_a_refusal(seed, run, tmp_path, record_property):
    rng = random.Random(f"study {seed}")
    layout = Layout(KnownStudy(rng), seed)
    shown = layout.write_texts_and_boxes(tmp_path)
    imported = []
    batches = batches_of(rng, layout.study.trials)
    if layout.files == "one" and layout.names["reader"] in ("ID", "code", "xq"):
        # In a few trials, nothing shows what such a column is. The study must have seen it.
        batches.insert(0, layout.study.trials)
    for number, batch in enumerate(batches):
        files = layout.write(tmp_path, batch)
        flags = layout.flags + (shown if number == 0 or rng.random() < 0.5 else [])
        status, printed = run("import", *files, *flags, "--language", "en", "--out", "study")
        print(layout, printed)
        if status:
            record_property("refused", layout.doubts)
            assert layout.doubts, printed[printed.index("Error") :]
            return
        imported += [trial for trial in batch if trial not in imported]
        assert_is_the_study(tmp_path, layout, imported)
