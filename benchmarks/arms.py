"""How often the arms with reading times claim a gain, on simulated readers.

    python benchmarks/arms.py --out FILE [--planted 10] [--shuffled 60]

The readers dwell on the one word that decides each text's label. An arm should find that gain, and
should claim none in at least 95% of the studies in which the same times fall on words at random.
A study takes about half a minute of one core. A new call goes on from those that the file has.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import polars as pl

import gazelens
from gazelens.experiments.arms import ALL_ARMS

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/support"))
from planted_times import USES, WORDS, planted_study
from readings import save_encoder


def screened(study, encoder, arms, **options):
    """For each arm whether its intervals put it above all three controls."""
    result = gazelens.compare(study, screen=True, encoder=encoder, arms=arms, **options)
    rows = result.tables["screen"].rows_by_key("source", named=True, unique=True)
    lows = ("gap_low", "shuffled_gap_low", "surface_gap_low")
    return {arm: all(rows[ALL_ARMS[arm].label][low] > 0 for low in lows) for arm in arms}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--planted", type=int, default=10, help="studies with a gain")
    parser.add_argument("--shuffled", type=int, default=60, help="studies without one")
    parser.add_argument("--texts", type=int, default=200)
    parser.add_argument("--folds", type=int, default=2)
    parser.add_argument("--repeats", type=int, default=4)
    parser.add_argument("--out", type=Path, required=True)
    options = parser.parse_args()

    arms = [f"{use}-recorded" for use in USES]
    rows = pl.read_csv(options.out).to_dicts() if options.out.exists() else []
    design = {"folds": options.folds, "repeats": options.repeats}
    with tempfile.TemporaryDirectory() as folder:
        encoder = save_encoder(folder, words=WORDS)
        for gaze in ("planted", "shuffled"):
            for seed in range(sum(row["gaze"] == gaze for row in rows), vars(options)[gaze]):
                study = planted_study(seed, options.texts, shuffled=gaze == "shuffled")
                helps = screened(study, encoder, arms, seed=seed, **design)
                rows.append({"gaze": gaze, "seed": seed} | helps)
                pl.DataFrame(rows).write_csv(options.out)
    print(pl.DataFrame(rows).group_by("gaze").agg(pl.len(), pl.sum(*arms)))


if __name__ == "__main__":
    main()
