"""An audit of 10,000 simulated items with five outside methods: its peak memory and its page.

    python benchmarks/scale.py FOLDER [--items N] [--readers N] [--format parquet|csv]

The input is written to FOLDER once. The audit is the command, in a process of its own.
"""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/support"))

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder", type=Path)
parser.add_argument("--items", type=int, default=10_000)
parser.add_argument("--readers", type=int, default=4, help="for each item")
parser.add_argument("--format", choices=["parquet", "csv"], default="parquet")
parser.add_argument("--make", action="store_true", help="only write the input")
options = parser.parse_args()
study, report = options.folder / "study", options.folder / "report"

if options.make:
    from planted import as_frame, nearness, simulated_study, with_noise

    rng = np.random.default_rng(0)
    made = simulated_study(rng, options.items, 200, options.readers, words=(50, 150))
    signal = nearness(made)
    methods = as_frame({f"method_{n}": with_noise(rng, signal, n / 5) for n in range(1, 6)})
    methods.write_parquet(options.folder / "scores.parquet")
    methods.write_csv(options.folder / "scores.csv")
    made.save(study)
    sys.exit()

options.folder.mkdir(parents=True, exist_ok=True)
if not study.exists():
    subprocess.run([sys.executable, *sys.argv, "--make"], check=True)
command = [sys.executable, "-m", "gazelens", "audit", study, "--out", report]
start = time.perf_counter()
audit = subprocess.Popen([*command, "--explanations", options.folder / f"scores.{options.format}"])
_, status, usage = os.wait4(audit.pid, 0)
if status:
    sys.exit("The audit failed.")
page = (report / "report.html").stat().st_size
print(f"{time.perf_counter() - start:.0f} s, {usage.ru_maxrss * 1024 / 1e9:.2f} GB at the peak")
print(f"The page has {page / 1e6:.1f} MB.")
