"""How far off each reader's tracker was, by whatever its validation reported."""

import math
from typing import Any

# A validation reports mean absolute offsets and a median distance. For Gaussian errors, these
# factors turn them into root mean squares.
_MEAN_ABSOLUTE_TO_RMS = math.sqrt(math.pi / 2)
_MEDIAN_DISTANCE_TO_RMS = 1 / math.sqrt(math.log(2))

_USUAL_ACCURACY = 30
"""The percentage of a usual webcam's samples that fall near their target."""
USUAL_ERROR = 200 / 1160
"""A usual webcam's error as a share of the text's width: 200 px on WebQAmGaze's 1,160."""
_TEXT_WIDTH_DEGREES = 25
_LAB_ERROR_DEGREES = 0.5


def relative_error(reader: dict[str, Any], text_width: float, *, lab_rate: bool) -> float | None:
    """The tracker's error as a multiple of a usual webcam's, or None if it is unknown.

    Args:
        reader: A row of the study's `readers`.
        text_width: Of the widest text that this reader saw, in the pixels of their gaze.
        lab_rate: Whether the samples come as fast as only a lab tracker's do.
    """
    if reader["spread"] is not None:
        offset = _MEAN_ABSOLUTE_TO_RMS * math.hypot(
            reader["offset_x"] or 0, reader["offset_y"] or 0
        )
        pixels = math.hypot(offset, _MEDIAN_DISTANCE_TO_RMS * reader["spread"])
        return pixels / text_width / USUAL_ERROR
    if reader["error_degrees"] is not None:
        return float(reader["error_degrees"]) / _TEXT_WIDTH_DEGREES / USUAL_ERROR
    if reader["accuracy"] is not None:
        # A Gaussian error of size s misses a circle of radius r with probability exp(-r² / s²).
        missed = min(max(1 - reader["accuracy"] / 100, 1e-6), 1 - 1e-6)
        return math.sqrt(math.log(1 - _USUAL_ACCURACY / 100) / math.log(missed))
    return _LAB_ERROR_DEGREES / _TEXT_WIDTH_DEGREES / USUAL_ERROR if lab_rate else None
