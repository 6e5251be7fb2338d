"""Gaze counts only while a text is shown. A lab's own column or message may say when that was."""

import re

from gazelens.errors import some
from gazelens.formats.recordings.profile import Profile
from gazelens.importing.checks.attempt import Attempt
from gazelens.importing.checks.fault import Fault
from gazelens.importing.checks.onsets import usual_messages
from gazelens.options import spell

_TEXT = "(?:read(?:ing)?|text|sentence|stim(?:ulus)?|passage|page)"
_OTHER_PHASE = r"fix(?:ation)?.?(?:cross|dot|point)?|cross|drift.*|blank|question|calib.*|i[st]i"
_ONSET = f"(?:show|start|begin|present)[ _]?{_TEXT}|{_TEXT}[ _]?(?:on|start|shown|displayed)"


def check_phases(attempt: Attempt) -> Fault | None:
    return _rows_of_other_phases(attempt) if attempt.is_table else _unknown_onset(attempt)


def _rows_of_other_phases(attempt: Attempt) -> Fault | None:
    source = attempt.source
    if attempt.kind == "measures" or attempt.options.profile.keep_rows or attempt.skips("onsets"):
        return None
    for column in source.spare_columns():
        phases = source.first_rows.strings(column).drop_nulls().unique()
        reading = phases.filter(phases.str.contains(f"(?i)^{_TEXT}$"))
        others = phases.str.contains(f"(?i)^(?:{_OTHER_PHASE})$").sum()
        if len(reading) == 1 and others >= max(1, (len(phases) - 1) / 2):
            name = attempt.written(column)
            problem = (
                f"the column '{name}' shows that some rows are from before or after the reading"
            )
            return Fault(problem, [Profile(keep_rows={name: [reading[0]]})])
    return None


def _unknown_onset(attempt: Attempt) -> Fault | None:
    receipt = attempt.options.receipt
    if "onset" in receipt.took or attempt.options.profile.onset or attempt.skips("onsets"):
        return None
    messages = usual_messages([trial.messages for trial in attempt.trials])
    if onsets := [text for text in messages if re.fullmatch(_ONSET, text, re.IGNORECASE)]:
        problem = "the experiment seems to use its own message to mark when the text appears"
        return Fault(problem, [Profile(onset=[text]) for text in onsets])
    if others := [text for text in messages if not re.match("TRIAL|st(art|op)_trial", text)]:
        receipt.guess(
            "None of the usual messages marks when the text appears, so gaze counts from the start "
            "of each trial. If one of these messages marks it, pass that one with "
            f"{spell('onset')}: {some(others, 8)}."
        )
    return None
