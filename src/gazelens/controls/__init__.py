"""Controls: word scores that use no gaze on their text. Gaze must beat them to be worthwhile."""

from gazelens.controls.other_text import (
    choose_other_trials,
    other_text_fixations,
    other_text_tracks,
)
from gazelens.controls.text import text_controls

__all__ = ["choose_other_trials", "other_text_fixations", "other_text_tracks", "text_controls"]
