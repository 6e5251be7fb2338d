"""The gaze side of WebQAmGaze against merely parsing its files, and its growth with readers.

    GAZELENS_DATA=DATA python benchmarks/gaze.py [--rounds N]

The gaze side reads every recording, aligns the boxes, finds fixations, and makes per-trial and
averaged word scores for all trials of both tasks. The peer calls `json.load` on each recording
and `json.loads` on its two sample strings, and keeps nothing. It runs in a bare interpreter:
beside our imports, garbage collection would double its time and flatter us.
"""

import argparse
import statistics
import subprocess
import sys
import time

import gazelens
from gazelens.datasets.simulate import simulate
from gazelens.gaze.fixations import fixations_of
from gazelens.gaze.reading import average_readers, reading_times, trial_scores

PARSE = """
import json, os, pathlib
folder = pathlib.Path(os.environ["GAZELENS_DATA"], "webqamgaze/scripts/pre_processed_data")
for path in folder.glob("*.json"):
    with path.open(encoding="utf-8") as file:
        content = json.load(file)
    json.loads(content["webgazer_raw_data"])
    json.loads(content["webgazer_filtered_data"])
"""


def parse_only():
    subprocess.run([sys.executable, "-S", "-c", PARSE], check=True)


def word_scores(study):
    scores = trial_scores(study, reading_times(study, fixations_of(study)))
    return average_readers(study, scores, "gaze")


def published(study):
    return gazelens.audit(study, recipe="published")


def compare(rounds, base, **others):
    """Time the jobs in turns, and print each as a multiple of the first."""
    jobs = dict([base]) | others
    seconds = {name: [] for name in jobs}
    for _ in range(rounds):
        for name, job in jobs.items():
            start = time.perf_counter()
            job()
            seconds[name].append(time.perf_counter() - start)
    for name, times in seconds.items():
        ratios = [a / b for a, b in zip(times, seconds[base[0]], strict=True)]
        print(
            f"{name:42} {statistics.median(times):5.2f} s, "
            f"{statistics.median(ratios):.2f}× ({min(ratios):.2f} to {max(ratios):.2f})"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    rounds = parser.parse_args().rounds

    compare(
        rounds,
        ("json.load", parse_only),
        **{
            "files to word scores": lambda: word_scores(gazelens.load("webqamgaze")),
            "files to a whole audit, published": lambda: published("webqamgaze"),
            "files to a whole audit, robust": lambda: gazelens.audit("webqamgaze"),
        },
    )
    few, many = (simulate(gazelens.load("example"), readers) for readers in (100, 1000))
    for name, job in (("word scores", word_scores), ("audit", published)):
        compare(
            rounds,
            (f"{name} of 100 simulated readers", lambda job=job: job(few)),
            **{f"{name} of 1,000": lambda job=job: job(many)},
        )


if __name__ == "__main__":
    main()
