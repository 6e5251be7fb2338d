"""Format a generator's evaluation as tables."""

from collections.abc import Iterator

import polars as pl

from gazelens.analysis.estimates import Estimate
from gazelens.analysis.tables import Row
from gazelens.errors import count
from gazelens.report.wording import format_estimate, number

SPLITS = {"new_texts": "New texts", "new_readers": "New readers", "both_new": "Both new"}
_ALL_TRIALS = "The given scanpaths, against all trials of their texts"
SOURCES = {
    "humans": "Humans",
    "generator": "Generator",
    "saccade_distribution": "Saccade distribution",
    "uniform": "Uniform",
    "left_to_right": "Left to right",
}
# For each measure: its name, the factor by which it is shown, and its decimals.
MEASURES = {
    "bits": ("Bits per fixation", 1, 2),
    "distance_to_humans": ("Distance to humans", 1, 3),
    "distance_among_own": ("Distance within the source", 1, 3),
    "fixations": ("Fixations", 1, 1),
    "skips": ("Skipped words, %", 100, 1),
    "skips_short": ("… of short words", 100, 1),
    "skips_long": ("… of long words", 100, 1),
    "first_pass_skips": ("Skipped in first pass, %", 100, 1),
    "regressions": ("Regressions, %", 100, 1),
    "refixations": ("Refixations, %", 100, 1),
    "reaches_end": ("Reaches the end, %", 100, 1),
    "duration": ("Duration, ms", 1, 0),
    "fixations_per_letter": ("Fixations per letter", 1, 3),
    "fixations_per_zipf": ("Fixations per Zipf unit", 1, 3),
    "ms_per_letter": ("Ms per letter", 1, 1),
    "ms_per_zipf": ("Ms per Zipf unit", 1, 1),
}


def split_tables(evaluation: pl.DataFrame) -> Iterator[tuple[str, list[list[str]], str]]:
    """For each split: a title, rows of cells under a header, and a sentence on the baseline."""
    keys = [name for name in ("split", "tracker") if name in evaluation.columns]
    for (split, *kind), part in evaluation.partition_by(keys, as_dict=True).items():
        row_of = {(row["measure"], row["source"]): row for row in part.to_dicts()}
        cells = [["", *SOURCES.values(), "Generator − humans"]]
        for measure in MEASURES:
            if (measure, "generator") in row_of:
                by_source = {source: row_of.get((measure, source)) for source in SOURCES}
                cells.append(_measure_cells(measure, by_source))

        # Scanpaths that were made elsewhere come without a likelihood.
        has_bits = ("bits", "generator") in row_of
        baseline = row_of["bits" if has_bits else "distance_to_humans", "saccade_distribution"]
        sizes = ", ".join(count(baseline[f"{noun}s"], noun) for noun in ("trial", "text", "reader"))
        simulated = "; the study's gaze is simulated" if baseline["simulated"] else ""
        lead = Estimate.from_row(baseline, "gap").negated()
        if has_bits:
            verb = {1: "beats", 0: "is not clearly different from", -1: "is behind"}[lead.direction]
            sentence = (
                f"The generator {verb} the saccade distribution: it saves "
                f"{format_estimate(lead, signed=True)} bits per fixation."
            )
        else:
            how = {1: "closer to", 0: "not clearly closer to", -1: "further from"}[lead.direction]
            sentence = (
                f"The given scanpaths, under “Generator”, are {how} people's than those of the "
                "saccade distribution. Its distance to people minus theirs is "
                f"{format_estimate(lead, 3, signed=True)}."
            )
        title = ", ".join([SPLITS.get(str(split), _ALL_TRIALS), *map(str, kind)])
        yield f"{title} ({sizes}{simulated})", cells, sentence


def _measure_cells(measure: str, by_source: dict[str, Row | None]) -> list[str]:
    """Its name, each source's value, and the generator's difference from humans."""
    name, factor, digits = MEASURES[measure]
    values = [number(row["estimate"] * factor, digits) if row else "" for row in by_source.values()]
    if by_source["humans"] is None:
        return [name, *values, ""]
    gap = Estimate.from_row(by_source["humans"], "gap").mapped(lambda value: value * factor)
    return [name, *values, format_estimate(gap, digits, signed=True)]
