"""Does following an audit's advice on items or readers give an answer? All gaze is simulated.

    python benchmarks/advice.py [--pilots N] [--first-seed S] [--out CSV]

Each pilot that gets advice is followed by a new study of the advised size, which shares no data
with it. An answer is a recommendation of one method, or of several that are tied.
"""

import argparse
import sys
from pathlib import Path

import polars as pl

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/support"))
from planted import pilot_and_follow_ups

# The pilot's items, how much readers dwell near the answer, and the noise in each method.
CASES = {
    "gaze holds no signal": (12, 0, [0.3, 0.4, 0.6]),
    "no method holds a signal": (12, 1, [1e6] * 3),
    "one good method": (6, 1, [0.4]),
    "three good methods": (8, 0.8, [0.25, 0.3, 0.4]),
    "one good and two poor methods": (10, 0.8, [0.25, 1, 3]),
    "a weak signal": (25, 0.4, [0.25, 0.5]),
}

parser = argparse.ArgumentParser()
parser.add_argument("--pilots", type=int, default=80)
parser.add_argument("--first-seed", type=int, default=1000)
parser.add_argument("--out")
arguments = parser.parse_args()

rows = []
for name, case in CASES.items():
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.pilots)
    runs = pl.DataFrame(
        [pilot_and_follow_ups(seed, *case) for seed in seeds], infer_schema_length=None
    )
    rows.append(
        {"case": name, "pilots": runs.height, "unclear": (~runs["pilot"]).sum()}
        | {f"{kind}_advised": runs[kind].count() for kind in ("items", "readers")}
        | {f"{kind}_answered": runs[kind].cast(pl.Int64).sum() for kind in ("items", "readers")}
    )
    print(rows[-1], flush=True)
if arguments.out:
    pl.DataFrame(rows).with_columns(simulated=True).write_csv(arguments.out)
