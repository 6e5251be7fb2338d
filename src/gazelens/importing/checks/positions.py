"""Most gaze falls on the text, and moves through its words in order.

Where it does not, y may run upwards, the origin may be the centre, or gaze and boxes may have
different scales. The usual coordinate frames are tried, and one is taken only if it fits far
better than the others.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gazelens.formats.recordings.frames import Frame
from gazelens.formats.recordings.profile import Profile
from gazelens.importing.checks.fault import Fault
from gazelens.importing.checks.fit import Boxes, Gaze, fit_of
from gazelens.importing.loaded import LoadedFile
from gazelens.options import spell
from gazelens.study.schema import WEBGAZER

_SCREENS = (
    *((1920, 1080), (1280, 1024), (1024, 768), (1680, 1050), (1920, 1200), (2560, 1440)),
    *((1366, 768), (1440, 900), (1600, 900), (1600, 1200), (1280, 800), (1280, 720)),
    *((1280, 960), (1536, 864), (800, 600), (3840, 2160)),
)
# What operating systems and browsers scale a screen by.
_SCALES = (2, 1.5, 1.25, 1.75, 3)
_MOST_TRIALS = 12
# A frame wins by far if its score is this many times the present one's, with this share on words.
_BY_FAR, _LEAST_IN_BOXES = 1.4, 0.75
_AS_GOOD = 0.95
# Below these, gaze is not on the text, or goes through it backwards.
_OFF_TEXT, _WEBCAM_OFF_TEXT, _BACKWARDS = 0.25, 0.1, -0.2
_FEWEST_POINTS, _LEAST_TIME_MS = 4, 800


class _Mean(NamedTuple):
    """The mean of several trials' fits."""

    in_boxes: float
    near: float
    order: float
    score: float
    words: np.ndarray


@dataclass
class FileGaze:
    """The trials of one file that have gaze and boxes."""

    file: LoadedFile
    trials: list[tuple[Gaze, Boxes]]
    corrects_drift: bool

    def __post_init__(self) -> None:
        self.trials = self.trials[:: -(-len(self.trials) // _MOST_TRIALS)]
        self._present = self._fit(Frame())

    def _fit(self, frame: Frame) -> _Mean:
        fits = [fit_of(gaze, boxes, frame) for gaze, boxes in self.trials]
        values = [(fit.in_boxes, fit.near, fit.order, fit.score) for fit in fits]
        in_boxes, near, order, score = np.mean(values, axis=0)
        return _Mean(in_boxes, near, order, score, np.concatenate([fit.words for fit in fits]))

    def change_to(self, repair: Profile) -> Frame:
        """What moves the gaze from the frame in which it was read to a repair's."""
        profile = self.file.profile
        return Frame.of(profile | repair).after_undoing(Frame.of(profile))

    def check(self) -> Fault | None:
        points = sum(len(gaze.points) for gaze, _ in self.trials)
        time = sum(gaze.time_ms for gaze, _ in self.trials)
        present = self._present
        if points < _FEWEST_POINTS or (time < _LEAST_TIME_MS and present.near):
            return None
        problem = self._problem()
        may_gain = present.score * _BY_FAR < 1 and WEBGAZER not in self.file.trackers
        if may_gain and (fault := self._better_frame(problem or "the gaze fits the boxes poorly")):
            return fault
        if problem is None:
            return None
        advice = (
            "The gaze and the word boxes may use different coordinates. If gaze is not measured "
            f"from the top left corner, pass {spell('origin')} and {spell('screen')}. If it is not "
            f"in the boxes' pixels, pass a factor with {spell('scale')}. Also check that the "
            "trials have the right boxes."
        )
        if present.near > 0.5 and present.order > 0:
            advice = (
                f"If the gaze drifted off the lines, pass {spell('correct_drift', True)}. {advice}"
            )
        return Fault(problem, advice=advice, check="positions")

    def _problem(self) -> str | None:
        present = self._present
        is_webcam = any(gaze.is_webcam for gaze, _ in self.trials)
        share = present.near if is_webcam or self.corrects_drift else present.in_boxes
        if share < (_WEBCAM_OFF_TEXT if is_webcam else _OFF_TEXT):
            return f"only {share:.0%} of the gaze falls on the text"
        if present.order < _BACKWARDS and WEBGAZER not in self.file.trackers:
            return "the gaze moves through the text backwards, as if y increased upwards"
        return None

    def _better_frame(self, problem: str) -> Fault | None:
        """The repairs that win by far. Those that put the gaze on the same words count as one."""
        fits = [(repair, self._fit(self.change_to(repair))) for repair in self._candidates()]
        fits = [
            (repair, fit)
            for repair, fit in fits
            if fit.in_boxes >= _LEAST_IN_BOXES and fit.order > 0.2
        ]
        best = max((fit.score for _, fit in fits), default=0)
        if not best or best < _BY_FAR * self._present.score:
            return None
        winners: list[tuple[Profile, _Mean]] = []
        for repair, fit in sorted(fits, key=lambda pair: -round(pair[1].score, 2)):
            is_new = all(_differ(fit.words, other.words) for _, other in winners)
            if fit.score >= _AS_GOOD * best and is_new:
                winners.append((repair, fit))
        repairs = [repair for repair, _ in winners]
        stated = self.file.stated
        is_free = not (stated.scale and repairs[0].scale != stated.scale)
        origin = repairs[0].origin or stated.origin or ""
        is_free &= stated.origin in (None, origin, origin.partition("-")[0])
        if repairs[0].screen and self._is_better_shifted(repairs[0], best):
            advice = (
                f"Pass {spell('origin', origin)}, and pass the screen's size in pixels with "
                f"{spell('screen')}."
            )
            return Fault(
                f"{problem}, and the positions seem to have the origin '{origin}'", advice=advice
            )
        return Fault(problem, repairs, is_certain=is_free, check="positions")

    def _candidates(self) -> list[Profile]:
        """The coordinate frames to try. If the screen's size is unknown, usual sizes are tried."""
        profile, present = self.file.profile, self._present
        factors = [1, *(round(factor, 4) for scale in _SCALES for factor in (1 / scale, scale))]
        candidates = [Profile(origin=profile.origin, scale=(factor, factor)) for factor in factors]
        if present.in_boxes > 0.5 and present.order > 0.3:
            return candidates
        candidates.append(Profile(origin="top-left"))
        for screen in [None] if profile.screen else _SCREENS:
            origins = ("bottom-left", "center-up", "center-down")
            candidates += [Profile(origin=origin, screen=screen) for origin in origins]
        if profile.screen:
            width, height = profile.screen
            # PsychoPy's units `norm` and `height`, and percent of the screen.
            for scale in ((0.5, 0.5), (round(height / width, 4), 1.0)):
                candidates.append(Profile(origin="center-up", scale=scale))
            candidates.append(Profile(origin="top-left", scale=(width / 100, height / 100)))
        return candidates

    def _is_better_shifted(self, repair: Profile, score: float) -> bool:
        """A screen of nearly the right size puts most gaze on words too, but a line or word off."""
        frame = self.change_to(repair)
        line = float(np.median([boxes.height for _, boxes in self.trials]))
        shifts = [(0.0, lines * line) for lines in (-1.5, -1, -0.5, 0.5, 1, 1.5)]
        if repair.origin != "bottom-left":
            shifts += [(pixels, 0.0) for pixels in (-120, -80, -40, 40, 80, 120)]
        moved = (
            frame._replace(shift_x=frame.shift_x + x, shift_y=frame.shift_y + y) for x, y in shifts
        )
        return any(self._fit(other).score * _AS_GOOD > score for other in moved)


def _differ(words: np.ndarray, others: np.ndarray) -> bool:
    """Whether two frames put gaze on different words, apart from a little that misses a box."""
    on_both = (words >= 0) & (others >= 0)
    return bool((words != others)[on_both].sum() > len(words) / 10)
