"""The coordinate systems in which gaze may be measured, and their conversion to pixels."""

from typing import NamedTuple

import polars as pl

from gazelens.errors import GazelensError
from gazelens.formats.recordings.columns import POSITIONS
from gazelens.formats.recordings.profile import Profile
from gazelens.options import spell


class Frame(NamedTuple):
    """A position in pixels from the top left is `shift + factor * value`, on each axis."""

    shift_x: float = 0
    shift_y: float = 0
    factor_x: float = 1
    factor_y: float = 1

    @classmethod
    def of(cls, profile: Profile, place: object = "") -> "Frame":
        """From a profile's `origin`, `scale` and `screen`. From the centre, y runs upwards."""
        origin = profile.origin or "top-left"
        scale_x, scale_y = profile.scale or (1, 1)
        if origin == "top-left":
            return cls(0, 0, scale_x, scale_y)
        if not profile.screen:
            start = "bottom left" if origin == "bottom-left" else "centre"
            raise GazelensError(
                f"{place}: the positions are measured from the {start} of the screen, so gazelens "
                "needs the screen's size to convert them. Pass it in pixels, as in "
                f"{spell('screen', (1920, 1080))}."
            )
        width, height = profile.screen
        if origin == "bottom-left":
            return cls(0, height, scale_x, -scale_y)
        return cls(width / 2, height / 2, scale_x, scale_y if origin == "center-down" else -scale_y)

    def after_undoing(self, other: "Frame") -> "Frame":
        """The conversion that first undoes `other`, and then applies this one."""
        factor_x, factor_y = self.factor_x / other.factor_x, self.factor_y / other.factor_y
        shift_x = self.shift_x - factor_x * other.shift_x
        return Frame(shift_x, self.shift_y - factor_y * other.shift_y, factor_x, factor_y)

    def moved(self, columns: list[str]) -> list[pl.Expr]:
        """Those of the columns that are positions, in pixels from the top left."""
        axes = {"x": (self.shift_x, self.factor_x), "y": (self.shift_y, self.factor_y)}
        return [
            (pl.col(name) * axes[name[-1]][1] + axes[name[-1]][0]).round(4)
            for name in POSITIONS
            if name in columns and self != Frame()
        ]
