"""What needs the user's attention in the study that an import has made."""

from gazelens.errors import count
from gazelens.formats.recordings.cleaning import name_trials
from gazelens.gaze.quality import _share_on_text as share_on_text
from gazelens.gaze.screens import gaze_outside_screens
from gazelens.importing.receipt import Receipt
from gazelens.importing.sittings import TrialOrigin
from gazelens.study import Study
from gazelens.study.languages import UNKNOWN, is_known


def review_study(study: Study, origins: dict[str, TrialOrigin], receipt: Receipt) -> None:
    """Add to the receipt. `origins` says where the trials of this import came from."""
    if study.screens.height:
        _note_gaze_without_text(study, receipt)
    _note_gaze_off_text(study, origins, receipt)
    _note_unknown_languages(study, receipt)


def _note_gaze_without_text(study: Study, receipt: Receipt) -> None:
    samples, fixations, time = gaze_outside_screens(study)
    all_samples = study.samples.height
    all_time = float(study.fixations["duration"].sum())
    parts = []
    if all_samples:
        parts.append(f"{samples:,} of {count(all_samples, 'sample')}")
    if all_time:
        parts.append(f"{fixations:,} of {count(study.fixations.height, 'fixation')}")
        parts.append(f"{time:,.0f} of {all_time:,.0f} ms of fixation")
    line = f"Gaze while no text showed, which is kept and counts for no word: {', '.join(parts)}."
    if samples > all_samples / 2 or time > all_time / 2:
        receipt.notes.append(f"{line} If that is too much, name your own --onset and --offset.")
    else:
        receipt.lines.append(line)


def _note_gaze_off_text(study: Study, origins: dict[str, TrialOrigin], receipt: Receipt) -> None:
    reader_of = dict(study.trials["trial", "reader"].rows())
    trials_of_recording: dict[str, list[str]] = {}
    for trial in share_on_text(study).filter(on_text=0)["trial"]:
        origin = origins.get(trial, TrialOrigin(f"Reader {reader_of[trial]}", trial))
        trials_of_recording.setdefault(origin.recording, []).append(origin.name)
    for recording, names in trials_of_recording.items():
        receipt.notes.append(
            f"{recording}: gaze is wholly off the text in {name_trials(names)}. Are gaze and boxes "
            "in the same pixels?"
        )


def _note_unknown_languages(study: Study, receipt: Receipt) -> None:
    if UNKNOWN in study.languages:
        receipt.notes.append(
            "The texts' language is unknown, so an audit has no word-frequency control. Name it "
            "with --language."
        )
    receipt.notes += [
        f"'{code}' is no language that gazelens knows, so it has no word-frequency control."
        for code in study.languages
        if not is_known(code)
    ]
