"""How often does an audit give each answer on readers against annotators? In simulated studies.

python benchmarks/annotators.py [--studies N] [--out FILE]
"""

import argparse
import sys
from pathlib import Path

import numpy as np
import polars as pl

import gazelens

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/support"))
from annotated import annotated_study

DESIGNS = {
    "4 readers equal one annotator": {"equal_at": 4},
    "30 readers do": {"equal_at": 30},
    "100 readers do": {"equal_at": 100},
    "No number does: readers share noise": {"shared_noise": 2.5},
    "No number does: gaze is noise": {"signal": 0},
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=40)
    parser.add_argument("--out", type=Path)
    options = parser.parse_args()
    rows = []
    for number, (name, design) in enumerate(DESIGNS.items()):
        for seed in range(options.studies):
            study = annotated_study(np.random.default_rng([number, seed]), items=60, **design)
            result = gazelens.audit(study, resamples=100, drop_unfit=False)
            answer = result.tables["readers_per_annotator"].row(0, named=True)
            at_four = result.annotators.filter(source="gaze", people=4, measure="same_count")
            rows.append(
                {"design": name} | answer | at_four["gap_low", "gap_high"].row(0, named=True)
            )
    outcomes = ("equal", "no_number", "cannot_tell")
    table = (
        pl.DataFrame(rows, infer_schema_length=None)
        .group_by("design", maintain_order=True)
        .agg(
            pl.len().alias("studies"),
            *((pl.col("outcome") == outcome).sum().alias(outcome) for outcome in outcomes),
            fewest=pl.col("readers").filter(outcome="equal").min(),
            most=pl.col("readers").filter(outcome="equal").max(),
            zero_covered_at_four=((pl.col("gap_low") <= 0) & (pl.col("gap_high") >= 0)).sum(),
        )
    )
    print(table.write_csv())
    if options.out:
        table.write_csv(options.out)


if __name__ == "__main__":
    main()
