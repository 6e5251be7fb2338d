"""`gazelens.import_recordings`: the import as a function."""

import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec

from gazelens.files import PathLike, listed
from gazelens.formats.recordings.options import RecordingOptions
from gazelens.formats.recordings.profile import Profile, load_profile, profile_of
from gazelens.importing.request import ImportRequest
from gazelens.importing.run import run_import
from gazelens.saving import OutputFile
from gazelens.study import Study


def import_recordings(
    sources: Any,
    out: PathLike | None = None,
    *,
    texts: PathLike | Sequence[PathLike] | None = None,
    boxes: PathLike | Sequence[PathLike] | None = None,
    language: str | None = None,
    cohort: str | None = None,
    profile: PathLike | None = None,
    save_profile: PathLike | None = None,
    columns: Mapping[str, str] | None = None,
    keep_rows: Mapping[str, str | Sequence[str]] | None = None,
    time_unit: str | Mapping[str, str] | None = None,
    screen: tuple[float, float] | None = None,
    origin: str | None = None,
    scale: float | tuple[float, float] | None = None,
    first_word: int | None = None,
    eye: str | None = None,
    picture_width: float | None = None,
    boxes_on_screen: bool = False,
    correct_drift: bool = False,
    encoding: str | Mapping[str, str] | None = None,
    onset: str | Sequence[str] | None = None,
    offset: str | Sequence[str] | None = None,
    conditions: str | Sequence[str] | None = None,
    skip_checks: str | Sequence[str] | None = None,
    reader: str | None = None,
    sitting: str | None = None,
    replace: bool = False,
    new_readers: bool = False,
    overwrite: bool = False,
    receipt: bool = False,
) -> Study:
    """Make a study from trackers' exports, or add them to the study in `out`.

    The format of each file is told from its content, and each reading of a file is checked against
    what must be true of reading. Readers get pseudonyms, whose key is written beside `out`. What
    the study holds already stays as it is. Each repair, whatever else needs attention, and each
    recording that cannot be read are reported as warnings.

    Args:
        sources: The recordings: a file, a folder, a data frame or a pymovements `Gaze`, or a list
            of them. A folder may be a BIDS dataset or an export. None adds only texts or boxes.
        out: A study folder, new or existing. Without it no study is written.
        texts: Files of texts, with any questions, labels and rationales.
        boxes: Tables of word boxes, or interest-area files.
        language: The ISO code or the name of the language of texts that name none.
        cohort: A name for this group of readers, which goes in their column `cohort`.
        profile: A TOML file that describes the files' layout, or the name of one that comes with
            gazelens. The other arguments win over it.
        save_profile: Where to write what was decided about the layout, as such a file.
        columns: For a role such as `x`, `reader` or `stimulus`, the name of its column. `a+b`
            names two columns together, and an empty name none.
        keep_rows: For a column, the value or values of the rows to keep.
        time_unit: `s`, `ms`, `us`, `ns` or a multiple such as `4ms`, where a header does not say.
            Or a mapping from `time` or `duration` to its unit.
        screen: The screen's width and height in pixels, for positions that run from 0 to 1 or
            have another `origin`.
        origin: Where positions are 0: `top-left`, `bottom-left` or `center`. From the centre, y
            runs upwards unless the boxes show otherwise; `center-up` and `center-down` say which.
        scale: What to multiply positions by to get the boxes' pixels, or one factor for each axis.
        first_word: The number of a text's first word in the files, 0 or 1.
        eye: `left` or `right`: whose fixations count. By default the eye with less data loss.
        picture_width: The width in pixels of the pictures on which `boxes` were measured.
        boxes_on_screen: Take `boxes` as screen pixels, even where an export places a picture.
        correct_drift: Move the fixations of lab recordings onto their lines.
        encoding: The encoding of all text files. Or a mapping from a file's name, or a pattern
            such as `*.txt`, to its encoding. UTF-8, UTF-16 and Western European need no naming.
        onset: The start of the tracker's message that marks when a text appears, or several.
            They replace the usual ones, such as `SYNCTIME`.
        offset: The same for the message that marks when the text disappears.
        conditions: Columns or trial variables to keep, as `condition_NAME` in the trials.
        skip_checks: The checks to leave out, for recordings that are unusual and right.
        reader: The id of the one person whose recordings these are, for files that name nobody.
        sitting: A name for this recording session, if its people have read the same texts before.
        replace: Let trials, items and boxes that differ from the study's take their place.
        new_readers: Say that nobody in this import is in the study yet, if its key is lost.
        overwrite: Let `save_profile` replace a file that gazelens did not write.
        receipt: Print what was taken from each file, and what was guessed, repaired or dropped.

    Returns:
        The whole study, with what it held before.

    Raises:
        GazelensError: If no recording can be read, if a file of texts or boxes cannot, if the gaze
            does not fit them, if a trial conflicts with the study's, or if a name in `columns` or
            `conditions` is in no file. Nothing is written then.
    """
    units = {"": time_unit} if isinstance(time_unit, str) else dict(time_unit or {})
    flags = profile_of(
        {
            "columns": dict(columns or {}),
            "keep_rows": {
                name: list(map(str, listed(kept))) for name, kept in (keep_rows or {}).items()
            },
            "time_unit": units.pop("", None),
            "time_units": units,
            "screen": screen,
            "origin": origin,
            "scale": (scale, scale) if isinstance(scale, int | float) else scale,
            "first_word": first_word,
            "eye": eye,
            "picture_width": picture_width,
            "boxes_on_screen": boxes_on_screen,
            "onset": listed(onset),
            "offset": listed(offset),
            "conditions": listed(conditions),
            "skip_checks": listed(skip_checks),
        }
    )
    encodings = {"": encoding} if isinstance(encoding, str) else encoding or {}
    request = ImportRequest(
        sources=listed(sources),
        options=options_of(flags, profile, encodings, reader, sitting),
        flags=flags,
        texts=[Path(path) for path in listed(texts)],
        boxes=[Path(path) for path in listed(boxes)],
        language=language,
        cohort=cohort,
        correct_drift=correct_drift,
        replace=replace,
        new_readers=new_readers,
        save_profile=OutputFile(Path(save_profile), "import", overwrite) if save_profile else None,
    )
    result = run_import(request, None if out is None else Path(out))
    if receipt:
        print(result.receipt)
    repairs = [] if receipt else result.receipt.repairs()
    for message in result.receipt.failures + repairs + result.receipt.all_notes():
        warnings.warn(message, stacklevel=2)
    return result.study


def options_of(
    flags: Profile,
    profile: PathLike | None,
    encodings: Mapping[str, str],
    reader: str | None,
    sitting: str | None,
) -> RecordingOptions:
    """The options for reading each file, with the flags laid over a profile."""
    stated = load_profile(profile) if profile else Profile()
    if flags.time_unit:  # A flag for all times outranks a profile's units for single roles.
        stated = msgspec.structs.replace(stated, time_units={})
    return RecordingOptions(stated | flags, encodings=encodings, reader=reader, sitting=sitting)
