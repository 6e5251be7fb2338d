"""Line-drift correction against the answer key of Carr et al. (2022).

    python benchmarks/drift.py FOLDER

The folder is a copy of the repository jwcarr/drift. A fixation that the key discards counts as an
error, as in that paper.
"""

import json
import re
import sys
from pathlib import Path

import numpy as np

import gazelens

LEFT, FIRST_LINE, CHARACTER, SPACING = 360, 155, 16, 64


def word_boxes(layout, lines):
    """The box of each word of a passage, which was shown in a monospaced font."""
    boxes = []
    for row, line in enumerate(lines):
        for word in re.finditer(r"\S+", line):
            left, top = LEFT + CHARACTER * word.start(), FIRST_LINE + SPACING * (row - 0.5)
            size = {"width": CHARACTER * len(word[0]), "height": SPACING}
            boxes.append({"layout": layout, "word": len(boxes), "x": left, "y": top, **size})
    return boxes


def read(folder):
    """The recordings as a study, and the key's height for each fixation."""
    passages, sample, gold = (
        json.loads((Path(folder) / "data" / f"{name}.json").read_text(encoding="utf-8"))
        for name in ("passages", "fixations/sample", "fixations/gold")
    )
    lines = {name: passage["__TextBlock__"]["text"] for name, passage in passages.items()}
    boxes = [box for name, text in lines.items() for box in word_boxes(name, text)]
    study = gazelens.Study(
        "drift",
        texts=[
            {"text": n, "string": " ".join(text), "language": "it"} for n, text in lines.items()
        ],
        items=[{"item": name, "text": name} for name in lines],
        readers=[{"reader": name} for name in sample],
        trials=[
            {
                "trial": name,
                "reader": name,
                "item": trial["passage_id"],
                "layout": trial["passage_id"],
            }
            for name, trial in sample.items()
        ],
        boxes=boxes,
        fixations=[
            {"trial": name, "time": f["start"], "duration": f["end"] - f["start"]}
            | {"x": f["x"], "y": f["y"]}
            for name, trial in sample.items()
            for f in trial["fixations"]["__FixationSequence__"]
        ],
    )
    key = {
        name: [np.nan if f.get("discarded") else f["y"] for f in trial["fixations"].popitem()[1]]
        for name, trial in gold.items()
    }
    return study, key


def agreement(folder):
    """For the model and for the nearest line, each trial's share of fixations on the key's line."""
    study, key = read(folder)
    shares = {"line model": [], "nearest line": []}
    for (trial,), fixations in gazelens.correct_drift(study).fixations.group_by("trial"):
        wanted = np.array(key[trial])
        nearest = FIRST_LINE + SPACING * np.rint((fixations["recorded_y"] - FIRST_LINE) / SPACING)
        shares["line model"].append(np.mean(fixations["y"].to_numpy() == wanted))
        nearest = np.clip(nearest.to_numpy(), FIRST_LINE, np.nanmax(wanted))
        shares["nearest line"].append(np.mean(nearest == wanted))
    return shares


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    for name, shares in agreement(sys.argv[1]).items():
        percent = 100 * np.sort(shares)
        medians = np.median(rng.choice(percent, (1000, len(percent))), axis=1)
        low, high = np.quantile(medians, [0.025, 0.975])
        print(
            f"{name}: median {np.median(percent):.1f}% [{low:.1f}, {high:.1f}], mean "
            f"{percent.mean():.1f}%, worst {percent[0]:.1f}% of {len(percent)} trials"
        )
