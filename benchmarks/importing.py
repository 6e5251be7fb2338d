"""The time and memory of importing one million samples, and ten.

    python benchmarks/importing.py [--rate HZ] [--readers N] [--asc] [--against SRC]

The gaze is simulated. Each size runs in a new process, which imports one table (or ASC file) with
its boxes and saves the study. `--against` names the `src` folder of another checkout, which then
imports the same file. pymovements reads the smaller ASC file too. The time to load the libraries is
left out.
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

import gazelens

TEXTS, WORDS, SECONDS = 20, 100, 25


def write(folder, size, rate, asc, readers):
    word = np.tile(np.arange(WORDS), TEXTS)
    boxes = pl.DataFrame({"item": np.repeat(np.arange(TEXTS), WORDS), "word": word}).with_columns(
        label=pl.format("w{}.{}", "item", "word"),
        x=100 + word % 10 * 100,
        y=100 + word // 10 * 60,
        width=100,
        height=60,
    )
    boxes.write_csv(folder / "boxes.csv")
    trial, step = np.divmod(np.arange(size), rate * SECONDS)
    word, noise = step * WORDS // (rate * SECONDS), np.random.default_rng(0).normal(0, 1, (2, size))
    reader = trial * readers // (trial[-1] + 1)
    gaze = pl.DataFrame({"reader": reader, "trial": trial, "item": trial % TEXTS}).with_columns(
        time=step * 1000 // rate,
        x=150 + word % 10 * 100 + noise[0],
        y=130 + word // 10 * 60 + noise[1],
    )
    if not asc:
        gaze.write_csv(folder / "gaze", float_precision=1)
        return
    gaze = gaze.with_columns(pl.col("time") + trial * 2000 * SECONDS, word=word)
    with (folder / "gaze").open("w") as file:
        for (number, item), samples in gaze.group_by("trial", "item", maintain_order=True):
            file.write(as_asc(number, item, samples, rate))


def as_asc(number, item, samples, rate):
    """One trial, with a fixation on each word."""
    first, last = samples["time"][0], samples["time"][-1]
    rows = samples.select("time", "x", "y", pupil=900.0, flags=pl.lit("..."))
    words = samples.group_by("word", maintain_order=True)
    fixations = words.agg(pl.first("time"), pl.mean("x", "y"), end=pl.last("time"))
    return "".join(
        [
            f"MSG\t{first} TRIALID {number}\nSTART\t{first} \tLEFT\tSAMPLES\tEVENTS\n",
            f"SAMPLES\tGAZE\tLEFT\tRATE\t{rate}.00\tTRACKING\tCR\tFILTER\t2\n",
            rows.write_csv(separator="\t", include_header=False, float_precision=1),
            *(
                f"EFIX L   {start}\t{end}\t{end - start + 1}\t{x:.1f}\t{y:.1f}\t900\n"
                for _, start, x, y, end in fixations.rows()
            ),
            f"END\t{last} \tSAMPLES\tEVENTS\tRES\t30.00\t30.00\n",
            f"MSG\t{last} !V TRIAL_VAR item {item}\n",
        ]
    )


def work(folder, peer):
    run = pymovements_reader() if peer else gazelens.import_recordings
    with tempfile.TemporaryDirectory() as out:
        start = time.perf_counter()
        if peer:
            run(folder / "gaze")
        else:
            run(folder / "gaze", Path(out, "study"), boxes=folder / "boxes.csv", language="en")
        seconds = time.perf_counter() - start
    print(seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9)


def pymovements_reader():
    import pymovements

    return pymovements.gaze.from_asc


def measure(command, source=None):
    environment = os.environ | ({"PYTHONPATH": source} if source else {})
    output = subprocess.check_output(command, text=True, env=environment, stderr=subprocess.DEVNULL)
    return map(float, output.split())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rate", type=int, default=1000)
    parser.add_argument("--readers", type=int, default=20)
    parser.add_argument("--asc", action="store_true")
    parser.add_argument("--against")
    parser.add_argument("--step", nargs=2, help=argparse.SUPPRESS)
    parser.add_argument("--peer", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.step:
        folder, size = Path(options.step[0]), int(options.step[1])
        return (
            write(folder, size, options.rate, options.asc, options.readers)
            if size
            else work(folder, options.peer)
        )
    for size in (1_000_000, 10_000_000):
        with tempfile.TemporaryDirectory() as folder:
            again = [sys.executable, *sys.argv, "--step", folder]
            subprocess.run([*again, str(size)], check=True)
            seconds, peak = measure([*again, "0"])
            line = f"{size:>10,} samples: {seconds:.1f} s, {peak:.2f} GB"
            if options.asc and size == 1_000_000:
                theirs, _ = measure([*again, "0", "--peer"])
                line += f"; pymovements' from_asc takes {theirs / seconds:.1f}× as long"
            if options.against:
                theirs, their_peak = measure([*again, "0"], options.against)
                line += f"; the other takes {theirs / seconds:.1f}× as long, {their_peak:.2f} GB"
        print(line)
    return None


if __name__ == "__main__":
    main()
