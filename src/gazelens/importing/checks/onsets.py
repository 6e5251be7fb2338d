"""Reading happens while the text is on the screen. If not, the onset or offset message is wrong."""

import re
from collections import Counter

import numpy as np
import polars as pl

from gazelens.errors import some
from gazelens.importing.checks.fault import Fault
from gazelens.importing.checks.fit import LinkedGaze, fit_of
from gazelens.importing.loaded import LoadedFile
from gazelens.options import spell
from gazelens.study.checks import Tables
from gazelens.study.schema import TABLES

_MOST_TRIALS = 12
_BY_FAR = 1.4
# Without boxes, only the times can be compared: a text is shown for at least this share of a trial.
_LEAST_SHOWN = 0.1
_BOOKKEEPING = re.compile(r"!|[A-Z_]+CFG|ELCL|GAZE_COORDS|THRESHOLDS|PUPIL|REGION|DELAY|var ")


def check_onsets(
    tables: Tables, linked: LinkedGaze, trials: list[str], file: LoadedFile
) -> Fault | None:
    """Compare the gaze while a file's texts showed with all the gaze before and after."""
    screens = tables["screens"].filter(pl.col("trial").is_in(trials), pl.len().over("trial") == 1)
    if screens.is_empty() or (file.stated.onset and file.stated.offset):
        return None
    times, scores = np.zeros(3), np.zeros(3)
    for trial, start, end in screens["trial", "start", "end"].head(_MOST_TRIALS).iter_rows():
        parts = ((start, end), (None, start), (end, None))
        for part, (first, last) in enumerate(parts):
            span = pl.DataFrame([(trial, first, last, 0)], TABLES["screens"].columns, orient="row")
            if (first, last) != (None, None) and (gaze := linked.gaze(trial, span)) is not None:
                times[part] += gaze.time_ms
                if trial in linked.boxes:
                    scores[part] += fit_of(gaze, linked.boxes[trial]).score
    outside = 1 + int(times[2] > times[1])
    key = "onset" if outside == 1 else "offset"
    reads_outside = scores[outside] > _BY_FAR * scores[0] and times[outside] > times[0]
    is_too_short = not scores.any() and times[0] < _LEAST_SHOWN * times.sum()
    if not (reads_outside or is_too_short) or getattr(file.stated, key):
        return None
    when, event = ("before", "appears") if outside == 1 else ("after", "disappears")
    used = file.receipt.took.get(key) or file.receipt.took.get("end", "")
    share = times[outside] / times.sum()
    advice = f"That is probably the wrong message. Pass the right one with {spell(key, 'MESSAGE')}."
    if file.messages:
        advice += f" Most trials have these messages: {some(file.messages, 15)}."
    return Fault(
        f"{share:.0%} of the gaze comes {when} the message that was taken to mark when the text "
        f"{event}{f' ({used})' if used else ''}",
        advice=advice,
        check="onsets",
    )


def usual_messages(trials: list[list[tuple[float, str]]]) -> list[str]:
    """The starts of the messages that nearly all trials have, in their order."""
    counts: Counter[str] = Counter()
    for messages in trials:
        starts = (
            re.sub(r"[\s:=]*-?\d.*", "", text)
            for _, text in messages
            if not _BOOKKEEPING.match(text)
        )
        counts.update(dict.fromkeys(filter(None, starts), 1))
    return [start for start, number in counts.items() if number >= 0.8 * len(trials)]
