"""Does mouse-tracked reading agree with eye tracking, and how many readers does an item need?

python benchmarks/mouse.py [--out FOLDER]

`eyes.csv` sets MoTR's mean total times against an eye tracker's on the same texts. `readers.csv`
has the agreement between groups of readers, measured in one way for the mouse and the webcam.
All intervals come from resampling paragraphs, so they hold for other texts with these readers.
"""

import argparse
import difflib
from pathlib import Path

import numpy as np
import polars as pl
from scipy import stats

import gazelens
from gazelens.auditing.options import GazeScoring
from gazelens.auditing.people import measure_gaze
from gazelens.datasets.download import fetch_file
from gazelens.gaze.filters import TrialFilters, select
from gazelens.study.passages import passages
from gazelens.study.scores import GAZE, OTHER_TEXT

EYE_MEANS = (
    "motr/provo_eye_means.csv",
    "https://raw.githubusercontent.com/SPOClab-ca/cmcl-shared-task/"
    "19d7af001ab3eab8aa4af02e5a4d11fa204bbedd/data/provo.csv",
    "9bb4c367c8eb95b684065a069e1dd0a21430f5eded0fc20fa6676056cb0e93e4",
)
GROUP, DRAWS, RESAMPLES, TARGET = 4, 100, 2000, 0.7
RECORDINGS = [
    ("motr", "normal_reading", "reading_time"),
    ("webqamgaze", "normal_reading", "reading_time"),
    ("webqamgaze", "normal_reading", "robust"),
    ("webqamgaze", "information_seeking", "reading_time"),
    ("webqamgaze", "information_seeking", "robust"),
]


def letters(word):
    return "".join(filter(str.isalnum, word.lower()))


def joined_words(study):
    """Each word's mean total time by mouse and by eye. The second table lacks some words."""
    mouse = (
        gazelens.reading_measures(study)
        .group_by(pl.col("item").cast(int), "word")
        .agg(pl.first("string"), mouse=pl.mean("total_time"))
        .sort("item", "word")
    )
    eyes = pl.read_csv(fetch_file(*EYE_MEANS))
    sides = ([letters(word) for word in side] for side in (mouse["string"], eyes["word"]))
    blocks = difflib.SequenceMatcher(None, *sides, autojunk=False).get_matching_blocks()
    ours, theirs = np.array([(a + n, b + n) for a, b, size in blocks for n in range(size)]).T
    return mouse[ours].with_columns(
        eye=eyes["TRT"][theirs], length=pl.col("string").str.len_chars()
    )


def correlation(first, second, without=None):
    """Pearson's, over the last axis. With `without`, it is the partial one."""
    plain = stats.pearsonr(first, second, axis=-1).statistic
    if without is None:
        return plain
    a, b = correlation(first, without), correlation(second, without)
    return (plain - a * b) / np.sqrt((1 - a**2) * (1 - b**2))


def with_interval(statistic, paragraphs):
    """`statistic` takes the numbers of some rows. `paragraphs` has each row's."""
    rng = np.random.default_rng(0)
    groups = [np.flatnonzero(np.asarray(paragraphs) == name) for name in np.unique(paragraphs)]
    draws = [
        statistic(np.concatenate([groups[n] for n in rng.integers(len(groups), size=len(groups))]))
        for _ in range(RESAMPLES)
    ]
    low, high = np.quantile(draws, [0.025, 0.975], method="nearest")
    return {"estimate": statistic(np.arange(len(paragraphs))), "low": low, "high": high}


def between_groups(people, size, *, ranks=True, without=None):
    """The mean correlation between two separate groups of an item's people, drawn at random."""
    orders = np.random.default_rng(0).random((DRAWS, len(people))).argsort(axis=1)
    sides = [people[orders[:, side : 2 * size : 2]].mean(axis=1) for side in (0, 1)]
    if without is not None:
        sides.append(np.tile(without, (DRAWS, 1)))
    if ranks:
        sides = [stats.rankdata(side, axis=-1) for side in sides]
    return np.nanmean(correlation(*sides))


def against_eyes():
    study = gazelens.load("motr")
    words = joined_words(study)
    mouse, eye, length = words["mouse", "eye", "length"].to_numpy().T
    measures = {
        "mouse_eye": lambda n: correlation(mouse[n], eye[n]),
        "length_eye": lambda n: correlation(length[n], eye[n]),
        "length_mouse": lambda n: correlation(length[n], mouse[n]),
        "mouse_eye_beyond_length": lambda n: correlation(mouse[n], eye[n], length[n]),
    }
    for name, statistic in measures.items():
        yield {"measure": name, "words": words.height} | with_interval(statistic, words["item"])

    trials = gazelens.reading_measures(study).group_by("item", "reader").agg("total_time")
    by_item = trials.sort("item", "reader").partition_by("item")
    times = [np.array(item["total_time"].to_list()) for item in by_item if len(item) >= 2 * GROUP]
    values = np.array([between_groups(people, GROUP, ranks=False) for people in times])
    row = {"measure": "four_four", "words": sum(people.shape[1] for people in times)}
    yield row | with_interval(lambda n: values[n].mean(), np.arange(len(values)))


def readers_needed(of_four, control=0.0):
    """By the Spearman-Brown formula, in which the odds of a correlation grow with the readers.

    They are a ratio of shared to individual variance, so those of a control can be subtracted.
    """
    odds = of_four / (1 - of_four) - max(control, 0) / (1 - control)
    return GROUP * TARGET / (1 - TARGET) / odds if odds > 0 else np.inf


def agreement(study, task, recipe):
    """On the items that have two groups of fit readers, over the words that all of them have."""
    selection = select(study, TrialFilters(task=task, drop_unfit=True))
    gaze = measure_gaze(study, selection, GazeScoring(recipe), from_any_reader=True)
    trials = gaze.trials.drop_nulls("reading_time").sort("item", "person", "trial")
    trials = trials.filter(pl.col("trial").is_in(list(gaze.scores[OTHER_TEXT])))
    trials = trials.unique(["item", "person"], keep="first", maintain_order=True)
    passage_of, rows = passages(study), []
    for item, names in trials.group_by("item", maintain_order=True).agg("trial").rows():
        if len(names) < 2 * GROUP:
            continue
        own, other = (np.array([gaze.scores[s][n] for n in names]) for s in (GAZE, OTHER_TEXT))
        is_measured = ~np.isnan(own).any(axis=0)
        own, other = own[:, is_measured], other[:, is_measured]
        length = np.diff(passage_of[item].words)[is_measured, 0]
        rows.append(
            {
                "paragraph": passage_of[item].paragraph,
                "readers": len(names),
                "halves": between_groups(own, len(names) // 2),
                "four_four": between_groups(own, GROUP),
                "other_text": between_groups(other, GROUP),
                "beyond_length": between_groups(own, GROUP, without=length),
                "other_text_beyond_length": between_groups(other, GROUP, without=length),
            }
        )
    items = pl.DataFrame(rows)
    sizes = {"items": items.height, "readers": items["readers"].median()}
    values = {name: items[name].to_numpy() for name in items.drop("paragraph", "readers").columns}
    for name, of_items in values.items():
        mean = with_interval(lambda n, of_items=of_items: of_items[n].mean(), items["paragraph"])
        yield {"measure": name} | sizes | mean

    def needed(rows, source, control=None):
        means = (values[name][rows].mean() for name in (source, control) if name)
        return readers_needed(*means)

    for name, sources in (
        ("needed", ["four_four"]),
        ("needed_beyond_controls", ["beyond_length", "other_text_beyond_length"]),
    ):
        number = with_interval(lambda n, sources=sources: needed(n, *sources), items["paragraph"])
        yield {"measure": name} | sizes | number


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path)
    out = parser.parse_args().out
    studies = {name: gazelens.load(name, language="en") for name in ("motr", "webqamgaze")}
    readers = [
        {"corpus": corpus, "task": task, "recipe": recipe} | row
        for corpus, task, recipe in RECORDINGS
        for row in agreement(studies[corpus], task, recipe)
    ]
    for name, rows in (("eyes", list(against_eyes())), ("readers", readers)):
        table = pl.DataFrame(rows).write_csv(float_precision=4)
        print(table)
        if out:
            out.mkdir(exist_ok=True)
            (out / f"{name}.csv").write_text(table, "utf-8", newline="\n")


if __name__ == "__main__":
    main()
