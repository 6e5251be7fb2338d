"""EyeLink's ASC files: their samples, fixations, validations, trials and interest areas."""

import re
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

import polars as pl

from gazelens.errors import GazelensError, some
from gazelens.files import blocks_of
from gazelens.formats.recordings.cleaning import clean_recording, cut_at
from gazelens.formats.recordings.columns import EYES
from gazelens.formats.recordings.eyelink_scan import AscContents
from gazelens.formats.recordings.eyelink_trials import TrialSection, trial_of, trial_sections
from gazelens.formats.recordings.options import RecordingOptions
from gazelens.formats.recordings.recording import (
    FIXATIONS,
    Recording,
    RecordingLoader,
    one_eye_is_used,
)
from gazelens.formats.recordings.source import DetectionOrder, RecordingFormat, RecordingSource
from gazelens.formats.recordings.variables import apply_variables
from gazelens.options import spell

_OPENING = re.compile(r"^(\*\* |MSG\s+\d|START\s+\d|EFIX\s+[LR]\s)", re.MULTILINE)


def recognises(source: RecordingSource) -> bool:
    if not source.opening:
        return False
    return source.suffix == ".asc" or bool(_OPENING.search(source.opening))


def read(source: RecordingSource) -> Iterator[RecordingLoader]:
    blocks = blocks_of(source.path, source.options.encoding)
    yield partial(read_asc, source.path, blocks, source.options)


def read_asc(path: Path, blocks: Iterable[str], options: RecordingOptions) -> Recording:
    """`blocks` are the file's text, in pieces of whole lines."""
    contents = AscContents(path, blocks)
    if contents.samples.is_empty() and contents.fixations.is_empty():
        raise GazelensError(f"{path} contains neither samples nor fixations.")
    kinds = {
        "samples": contents.samples.height,
        "fixations (EFIX lines)": contents.fixations.height,
    }
    options.receipt.took["gaze"] = " and ".join(kind for kind, rows in kinds.items() if rows)
    options.receipt.units |= {"gaze": "px, ms"}
    sections = trial_sections(contents, options)
    section_starts = pl.Series([section.line for section in sections[1:]], dtype=pl.UInt32)

    def with_trials(gaze: pl.DataFrame) -> pl.DataFrame:
        trials = section_starts.search_sorted(gaze["line"], "right")
        return gaze.drop("line").with_columns(trial=trials)

    eye = options.profile.eye or _better_eye(contents.samples, contents.fixations)
    reader = {"tracker": "EyeLink", "eye": eye, "error_degrees": contents.errors.get(eye.upper())}
    samples = with_trials(contents.samples)
    recording = Recording(str(path), None, reader, [], samples, notes=contents.notes())
    fixations = _of_one_eye(with_trials(contents.fixations), eye, recording, options)
    recording.fixations = _cut_between_trials(fixations, sections)
    missing: list[str] = []
    recording.trials = [
        trial_of(path, number, section, options, missing)
        for number, section in enumerate(sections, 1)
    ]
    apply_variables(recording.trials, options)
    recording.trials[-1].cut_off = contents.is_cut_off
    if missing:
        recording.notes.append(
            f"{path} refers to interest-area files that were not found in or below its folder "
            f"({some(dict.fromkeys(missing))}). Copy them into that folder to import their word "
            "boxes."
        )
    _extend_boxes_to_constant_y(recording, options)
    return clean_recording(recording, options, units_known=True)


def _cut_between_trials(fixations: pl.DataFrame, sections: list[TrialSection]) -> pl.DataFrame:
    """Give the part of a fixation that precedes a trial's start to the previous trial.

    The file lists a fixation when it ends, so it is at first counted in the later trial.
    """
    for number, section in reversed(list(enumerate(sections))):
        if section.cuts_at is not None:
            in_trial = pl.col("trial") == number
            parts = cut_at(fixations.filter(in_trial), pl.Series([section.cuts_at]))
            earlier = (pl.col("time") < section.cuts_at).cast(pl.UInt32)
            parts = parts.with_columns(pl.col("trial") - earlier)
            fixations = pl.concat([fixations.filter(~in_trial), parts])
    return fixations.sort("trial", maintain_order=True)


def _better_eye(samples: pl.DataFrame, fixations: pl.DataFrame) -> str:
    """The eye with more samples or, if those do not decide it, with more fixations."""
    left_fixations = int((fixations["eye"] == "L").sum())
    if fixations["eye"].n_unique() == 1 or EYES[0] not in samples.columns:
        return "left" if 2 * left_fixations > fixations.height else "right"
    return "left" if samples["left_x"].count() > samples["right_x"].count() else "right"


def _of_one_eye(
    fixations: pl.DataFrame, eye: str, recording: Recording, options: RecordingOptions
) -> pl.DataFrame:
    """Keep one eye's fixations. A trial without any keeps the other's, unless an eye was named."""
    is_that_eye = pl.col("eye") == eye[0].upper()
    kept = fixations.filter(
        is_that_eye if options.profile.eye else is_that_eye | ~is_that_eye.any().over("trial")
    )
    if fixations.height and not kept.height:
        raise GazelensError(
            f"{recording.place} has no fixations of the {eye} eye. Leave out {spell('eye')} to use "
            "the eye that was recorded."
        )
    options.receipt.used.add("eye")
    options.receipt.drop(fixations.height - kept.height, "fixations of the other eye")
    if kept.height < fixations.height and not options.profile.eye:
        recording.notes.append(one_eye_is_used(recording.place, eye))
    if others := kept.filter(~is_that_eye)["trial"].n_unique():
        options.receipt.found["trials that have only the other eye's fixations"] += others
    return kept.select(FIXATIONS.names())


def _extend_boxes_to_constant_y(recording: Recording, options: RecordingOptions) -> None:
    """A horizontal calibration gives one y for all gaze. Stretch one-line texts to cover it."""
    all_y = recording.fixations["y"].drop_nulls()
    if len(all_y) < 3 or all_y.n_unique() > 1:
        return
    gaze_y = all_y[0]
    top = pl.col("y")
    bottom = top + pl.col("height")
    new_top = pl.min_horizontal(top, gaze_y)
    new_bottom = pl.max_horizontal(bottom, gaze_y + 1)
    for trial in recording.trials:
        if trial.boxes is None or trial.boxes["y"].n_unique() > 1:
            continue
        if trial.boxes.filter((gaze_y < top) | (gaze_y >= bottom)).height:
            trial.boxes = trial.boxes.with_columns(y=new_top, height=new_bottom - new_top)
            options.receipt.guess(
                "y never changes, so on a text of one line, only x decides which word is fixated"
            )


FORMAT = RecordingFormat(
    "EyeLink ASC", recognises, read, order=DetectionOrder.BY_CONTENT, suffixes=(".asc",)
)
