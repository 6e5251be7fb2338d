"""Tobii Studio's data export. Its fixations are in the picture's pixels, and its samples not."""

import re
from functools import partial

from gazelens.formats.recordings.source import RecordingFormat, RecordingSource
from gazelens.formats.recordings.tobii_rows import read_tobii
from gazelens.formats.roles import ColumnAliases

_SPACED_NAMES: ColumnAliases = {
    "reader": "participant_name",
    "sitting": "recording_name",
    "trial": "",
    "stimulus": "media_name stimuli_name",
    "correct": "",
    "time": "recording_timestamp timestamp",
    "message": "studio_event event",
    "mouse": "mouse_event",
    "key": "key_press_event",
    "x": "gaze_point_x_(adcspx) gaze_point_x",
    "y": "gaze_point_y_(adcspx) gaze_point_y",
    "valid": "",
    "left_valid": "validity_left",
    "right_valid": "validity_right",
    "kind": "gaze_event_type",
    "index": "fixation_index",
    "duration": "gaze_event_duration fixation_duration",
    "fixation_x": "fixation_point_x_(mcspx) fixation_point_x",
    "fixation_y": "fixation_point_y_(mcspx) fixation_point_y",
    "picture_x": "media_pos_x",
    "picture_y": "media_pos_y",
    "picture_width": "media_width",
}
# Studio writes no spaces between the words, but people add them.
NAMES = {
    role: f"{re.sub(r'_(?=[a-z])', '', names)} {names}" for role, names in _SPACED_NAMES.items()
}


def recognises(source: RecordingSource) -> bool:
    return (
        source.has("recordingtimestamp")
        or source.has("recording_timestamp", "gaze_event_type")
        or source.has("timestamp", "gazepointx", "validityleft")
    )


FORMAT = RecordingFormat("Tobii Studio", recognises, partial(read_tobii, names=NAMES), NAMES)
