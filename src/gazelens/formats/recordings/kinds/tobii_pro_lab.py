"""Tobii Pro Lab's data export."""

from functools import partial

from gazelens.formats.recordings.source import RecordingFormat, RecordingSource
from gazelens.formats.recordings.tobii_rows import read_tobii
from gazelens.formats.roles import ColumnAliases

TIME_COLUMN = "recording_timestamp"
# Each is also offered in millimetres or as a share of the picture. The pixels come first.
NAMES: ColumnAliases = {
    "reader": "participant_name participant",
    "sitting": "recording_name recording",
    "trial": "",
    "stimulus": "presented_stimulus_name presented_media_name",
    "correct": "",
    "time": TIME_COLUMN,
    "sensor": "sensor",
    "message": "event",
    "x": "gaze_point_x_[dacs_px] gaze_point_x",
    "y": "gaze_point_y_[dacs_px] gaze_point_y",
    "valid": "",
    "kind": "eye_movement_type",
    "index": "eye_movement_type_index",
    "duration": "eye_movement_event_duration gaze_event_duration",
    "fixation_x": "fixation_point_x_[dacs_px] fixation_point_x",
    "fixation_y": "fixation_point_y_[dacs_px] fixation_point_y",
    "picture_x": "presented_media_position_x",
    "picture_y": "presented_media_position_y",
    "picture_width": "presented_media_width",
    "unscaled_width": "original_media_width",
    "error": "average_validation_accuracy_[°] average_validation_accuracy_(degrees)",
}


def recognises(source: RecordingSource) -> bool:
    return source.has(TIME_COLUMN) and not source.has("gaze_event_type")


FORMAT = RecordingFormat("Tobii Pro Lab", recognises, partial(read_tobii, names=NAMES), NAMES)
