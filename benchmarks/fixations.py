"""How well fixations are detected, by rate and noise, beside pymovements' I-VT and I-DT.

    python benchmarks/fixations.py [ASC...]

The reading is simulated, so its fixations are known. Each figure is the detected value divided by
the true one. With EyeLink files, the tracker's own fixations stand for the truth.
"""

import copy
import sys
import warnings
from pathlib import Path

import numpy as np
import polars as pl
import pymovements

import gazelens
from gazelens.gaze.fixations import fixations_of

sys.path.append(str(Path(__file__).parents[1] / "tests/support"))
from sampled import sampled_reading

SEED = 100  # The tests use lower ones.


def by_peer(study, method):
    """I-VT at 1,000 px/s, or I-DT within 35 px. Both are about the usual settings in degrees."""
    rows = []
    for (trial,), samples in study.samples.group_by("trial", maintain_order=True):
        points, time = samples["x", "y"].to_numpy(), samples["time"].to_numpy()
        step = np.median(np.diff(time))
        shortest = max(2, round(50 / step))
        if method == "I-VT":
            velocity = pymovements.transforms.numpy.pos2vel(points, 1000 / step, "smooth")
            events = pymovements.events.ivt(
                velocity, minimum_duration=shortest, velocity_threshold=1000
            )
        else:
            events = pymovements.events.idt(
                points, minimum_duration=shortest, dispersion_threshold=35
            )
        for first, last in events.frame["onset", "offset"].cast(int).rows():
            centre = points[first : last + 1].mean(axis=0)
            rows.append((trial, time[first], time[last] - time[first] + step, *centre, None))
    detected = copy.copy(study)
    detected.samples = study.samples.clear()
    detected.fixations = pl.DataFrame(rows, study.fixations.schema, orient="row")
    return detected


def ratios(detected, true):
    """Of the total time on words, and of the mean first fixation."""
    found, known = map(gazelens.reading_measures, (detected, true))
    total = found["total_time"].sum() / known["total_time"].sum()
    return (
        f"{total:.2f}, {(found['first_fixation'].mean() or 0) / known['first_fixation'].mean():.2f}"
    )


def main():
    warnings.simplefilter("ignore")
    for file in sys.argv[1:]:
        true = gazelens.import_recordings(file)
        sampled = copy.copy(true)
        sampled.fixations = true.fixations.clear()
        time = fixations_of(sampled)["duration"].sum() / fixations_of(true)["duration"].sum()
        on_words = f"; on words {ratios(sampled, true)}" if true.items.height else ""
        print(f"{file}: time in fixations {time:.3f}{on_words}")
    print("| Hz | Noise, px | gazelens | I-VT | I-DT |")
    for rate in (30, 60, 120, 250, 500, 1000):
        for noise in (0, 2, 5, 10):
            true, sampled = sampled_reading(rate, noise, trials=10, seed=SEED)
            studies = sampled, by_peer(sampled, "I-VT"), by_peer(sampled, "I-DT")
            print(f"| {rate} | {noise} | {' | '.join(ratios(s, true) for s in studies)} |")


if __name__ == "__main__":
    main()
