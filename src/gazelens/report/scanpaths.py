"""A generator's evaluation, as people read it."""

from collections.abc import Iterator

import polars as pl

from gazelens.compare.estimates import direction
from gazelens.errors import count
from gazelens.report.wording import figure, number

SPLITS = {"new_texts": "New texts", "new_readers": "New readers", "both_new": "Both new"}
SOURCES = {
    "humans": "Humans",
    "generator": "Generator",
    "saccade_distribution": "Saccade distribution",
    "uniform": "Uniform",
    "left_to_right": "Left to right",
}
# For each measure: its name, the factor by which it is shown, and its decimals.
MEASURES = {
    "bits": ("Bits a move", 1, 2),
    "distance_to_humans": ("Distance to humans", 1, 3),
    "distance_among_own": ("Distance among its own", 1, 3),
    "fixations": ("Fixations", 1, 1),
    "skips": ("Skipped words, %", 100, 1),
    "skips_short": ("… of short words", 100, 1),
    "skips_long": ("… of long words", 100, 1),
    "first_pass_skips": ("Skipped in first pass, %", 100, 1),
    "regressions": ("Regressions, %", 100, 1),
    "refixations": ("Refixations, %", 100, 1),
    "reaches_end": ("Reaches the end, %", 100, 1),
    "duration": ("Duration, ms", 1, 0),
    "fixations_per_letter": ("Fixations a letter", 1, 3),
    "fixations_per_zipf": ("Fixations a Zipf unit", 1, 3),
    "ms_per_letter": ("Ms a letter", 1, 1),
    "ms_per_zipf": ("Ms a Zipf unit", 1, 1),
}


def split_tables(evaluation: pl.DataFrame) -> Iterator[tuple[str, list[list[str]], str]]:
    """For each split: a title, rows of cells under a header, and a sentence on the likelihood."""
    for (split,), part in evaluation.partition_by("split", as_dict=True).items():
        found = {(row["measure"], row["source"]): row for row in part.to_dicts()}
        rows = [["", *SOURCES.values(), "Generator − humans"]]
        for measure, (name, factor, digits) in MEASURES.items():
            if (measure, "generator") in found:
                own = [found.get((measure, source)) for source in SOURCES]
                cells = [number(row["estimate"] * factor, digits) if row else "" for row in own]
                gap = figure(_gap(own[0], factor), digits, signed=True) if own[0] else ""
                rows.append([name, *cells, gap])

        rival = found["bits", "saccade_distribution"]
        sizes = ", ".join(count(rival[f"{noun}s"], noun) for noun in ("trial", "text", "reader"))
        simulated = "; the study's gaze is simulated" if rival["simulated"] else ""
        gap_row = _gap(rival, -1)
        verb = ("is not clearly different from", "beats", "is behind")[direction(gap_row)]
        yield (
            f"{SPLITS[str(split)]} ({sizes}{simulated})",
            rows,
            f"The generator {verb} the saccade distribution: it saves "
            f"{figure(gap_row, signed=True)} bits a move.",
        )


def _gap(row: dict[str, float], factor: float) -> dict[str, float | None]:
    ends = [row[end] * factor for end in ("gap_low", "gap_high") if row[end] is not None]
    return {
        "estimate": row["gap"] * factor,
        "low": min(ends, default=None),
        "high": max(ends, default=None),
    }
