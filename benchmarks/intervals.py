"""Do 95% intervals cover 95%, and how often does one of several equal methods win? Simulated.

    python benchmarks/intervals.py [--audits N] [--items N ...] [--people N] [--readers N]
                                   [--out CSV]

Each audit is of a new study from `tests/support/planted.py`, through `gazelens.audit`. The truth is
the mean estimate over all audits of that size.
"""

import argparse
import sys
from pathlib import Path

import numpy as np
import polars as pl

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/support"))
from planted import coverage, simulated_audit

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--audits", type=int, default=400)
parser.add_argument("--items", type=int, nargs="+", default=[25, 100])
parser.add_argument("--people", type=int, default=16)
parser.add_argument("--readers", type=int, default=8, help="for each item")
parser.add_argument("--out", type=Path)
options = parser.parse_args()

rows = []
for items in options.items:
    design = {"people": options.people, "readers": options.readers}
    audits = [simulated_audit(seed, items, **design) for seed in range(options.audits)]
    print(f"{items} items, {options.audits} audits")
    for name, (covered, width) in coverage(audits).items():
        print(f"  {name:30} covers {covered:.1%}, {width:.2f} times the true width")
        rows.append((items, "covered", name, covered))
    for group in audits[0][1]:
        won = np.mean([winners[group] for _, winners in audits])
        print(f"  {group + ' equal methods':30} have a winner in {won:.1%}", flush=True)
        rows.append((items, "winner", group, won))
if options.out:
    table = pl.DataFrame(rows, ["items", "event", "of", "share"], orient="row")
    table.with_columns(simulated_audits=options.audits).write_csv(options.out)
