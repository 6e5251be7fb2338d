"""Every row of a file is in the study or in the receipt, and the file goes on to its end."""

import statistics
from collections import defaultdict

from gazelens.errors import count
from gazelens.formats.recordings.recording import ROW, RecordedTrial, Recording
from gazelens.importing.checks.attempt import Attempt
from gazelens.importing.checks.fault import Fault
from gazelens.study.trackers import is_pointer

_MOST_UNEXPLAINED = 0.05
# The last trial seems cut if it has fewer rows than this share of others' on the same text.
_SHORT_TRIAL = 0.4


def check_rows(attempt: Attempt) -> Fault | None:
    """A format that reads a table must pass on each row, or count it in the receipt."""
    if attempt.failures:
        return None
    kept = (max(recording.rows.height, len(recording.trials)) for recording in attempt.recordings)
    unexplained = attempt.source.rows - sum(kept) - attempt.options.receipt.rows_left_out
    if unexplained <= _MOST_UNEXPLAINED * attempt.source.rows:
        attempt.options.receipt.drop(max(unexplained, 0), "rows that belong to no trial")
        return None
    return Fault(
        f"{unexplained:,} of its {count(attempt.source.rows, 'row')} would not belong to any trial",
        advice="This is a fault in how gazelens reads the format. Please report it.",
    )


def mark_ending(attempt: Attempt) -> None:
    """Mark the trial in which a table breaks off, or say so if it seems to end early.

    A file that is cut at the end of a line looks complete, except that its last reader lacks data.
    """
    if not attempt.is_table:
        return
    last = max(attempt.recordings, key=lambda recording: recording.rows[ROW].to_numpy().max())
    trial = last.trials[last.rows["trial"][last.rows[ROW].arg_max() or 0]]
    if attempt.source.cut_at:
        trial.cut_off = True
        return
    others = [recording for recording in attempt.recordings if recording is not last]
    sizes = defaultdict(list)
    for recording in others:
        for other, size in _sizes(recording):
            sizes[other.stimulus or other.name].append(size)
    size = next(size for other, size in _sizes(last) if other is trial)
    # With a pointer, a trial is as short as its reader is quick to click on.
    has_own_pace = attempt.kind == "samples" and is_pointer(last.reader.get("tracker"))
    usual = [] if has_own_pace else sizes[trial.stimulus or trial.name]
    has_every_word = attempt.kind == "measures" and len(usual) > 1 and len(set(usual)) == 1
    trial_counts = {len(recording.trials) for recording in others}
    if has_every_word and size < usual[0]:
        lack = f"its last trial has only {size:,} of the {usual[0]:,} words that other readers have"
    elif usual and size < _SHORT_TRIAL * min(statistics.median(usual), 2 * min(usual)):
        lack = "its last trial is far shorter than other readers' trials on the same text"
    elif len(trial_counts) == 1 and len(last.trials) < min(trial_counts):
        lack = (
            f"its last reader has {count(len(last.trials), 'trial')}, while every other reader has "
            f"{min(trial_counts)}"
        )
    else:
        return
    attempt.options.receipt.notes.append(
        f"{attempt.source.path} may have been cut off: {lack}. The import used the file as it is, "
        "so check that it is complete."
    )


def _sizes(recording: Recording) -> list[tuple[RecordedTrial, int]]:
    """Each trial that has rows, with their number."""
    lengths, numbers = recording.rows["trial"].rle().struct.unnest()
    return [(recording.trials[n], length) for length, n in zip(lengths, numbers, strict=True)]
