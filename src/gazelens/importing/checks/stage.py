"""Run the checks that need only the file, and read it again after each repair."""

import copy
from dataclasses import replace
from typing import Any

from gazelens.errors import GazelensError
from gazelens.formats.recordings import open_source, recording_loaders
from gazelens.formats.recordings.options import RecordingOptions
from gazelens.formats.recordings.profile import Profile
from gazelens.formats.recordings.rows import NoRowsWantedError
from gazelens.importing.checks import completeness, frozen, phases, stimuli, structure, units
from gazelens.importing.checks.attempt import Attempt
from gazelens.importing.checks.fault import Fault

# A unit must be right before overlaps can be seen, and the readers before a rate can.
_CHECKS = (
    phases.check_phases,
    units.check_words,
    units.check_fixations,
    stimuli.check_stimuli,
    structure.check_structure,
    units.check_samples,
    frozen.check_frozen,
    completeness.check_rows,
)
_MOST_REPAIRS = 12


def read_checked(data: Any, name: str, options: RecordingOptions) -> Attempt:
    """Read a source in the way that passes all checks.

    Args:
        data: A file's path, a data frame or a pymovements `Gaze`.
        name: What messages call it.
        options: The options for this source.

    Raises:
        GazelensError: If nothing in it can be read, or a check fails and no single repair helps.
    """
    repairs = Profile()
    mended: list[Fault] = []
    while True:
        receipt = copy.deepcopy(options.receipt)
        receipt.guessed += [fault.receipt_line() for fault in mended if fault.is_guess]
        receipt.repaired += [fault.receipt_line() for fault in mended if not fault.is_guess]
        repaired = replace(options, profile=options.profile | repairs, receipt=receipt)
        attempt = _read(data, name, repaired)
        fault = next(filter(None, (check(attempt) for check in _CHECKS)), None)
        if fault is None:
            completeness.mark_ending(attempt)
            return attempt
        extended = repairs | (fault.repair or Profile())
        if extended == repairs or len(mended) == _MOST_REPAIRS:
            raise fault.refusal(attempt.source.path)
        repairs = extended
        mended.append(fault)
        del attempt  # Its samples may take most of the memory.


def _read(data: Any, name: str, options: RecordingOptions) -> Attempt:
    """A recording that fails is listed, and the file's others are still read."""
    attempt = Attempt(open_source(data, name, options), [], [])
    unwanted = []
    for load in recording_loaders(attempt.source):
        try:
            attempt.recordings.append(load())
        except NoRowsWantedError as error:
            unwanted.append(str(error))
        except GazelensError as error:
            attempt.failures.append(str(error))
    if not attempt.recordings:
        raise GazelensError("\n".join(dict.fromkeys(attempt.failures or unwanted[:1])))
    return attempt
