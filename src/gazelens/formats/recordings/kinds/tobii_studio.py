"""Tobii Studio's data export. Its fixations are in the picture's pixels, and its samples not."""

from functools import partial

from gazelens.formats.recordings.source import Format, Source
from gazelens.formats.recordings.tobii_rows import read_tobii
from gazelens.formats.roles import Names

NAMES: Names = {
    "reader": "participantname",
    "sitting": "recordingname",
    "trial": "",
    "stimulus": "medianame stimuliname",
    "correct": "",
    "time": "recordingtimestamp timestamp",
    "message": "studioevent event",
    "mouse": "mouseevent",
    "key": "keypressevent",
    "x": "gazepointx_(adcspx) gazepointx",
    "y": "gazepointy_(adcspx) gazepointy",
    "valid": "",
    "left_valid": "validityleft",
    "right_valid": "validityright",
    "kind": "gazeeventtype",
    "index": "fixationindex",
    "duration": "gazeeventduration fixationduration",
    "fixation_x": "fixationpointx_(mcspx) fixationpointx",
    "fixation_y": "fixationpointy_(mcspx) fixationpointy",
    "picture_x": "mediaposx",
    "picture_y": "mediaposy",
    "picture_width": "mediawidth",
}


def recognises(source: Source) -> bool:
    return source.has("recordingtimestamp") or source.has("timestamp", "gazepointx", "validityleft")


FORMAT = Format("Tobii Studio", recognises, partial(read_tobii, names=NAMES), NAMES)
