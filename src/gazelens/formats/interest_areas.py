"""EyeLink's interest areas, in `.ias` files or in messages."""

import re
from collections.abc import Iterable
from pathlib import Path

import polars as pl

from gazelens.errors import GazelensError
from gazelens.files import read_text

BOXES = pl.Schema(
    dict.fromkeys(["x", "y", "width", "height"], pl.Float64)
    | {"word": pl.Int64, "label": pl.String, "area": pl.Int64}
)
_NUMBER = r"-?\d+(?:\.\d+)?"
_OPENING = r"(?:\[?(?P<offset>-?\d+)(?:[,\s]+-?\d+)?\]?\s+)?"
_AREA = re.compile(
    _OPENING + r"(?:RECTANGLE|ELLIPSE)\s+(?P<id>\d+)(?P<points>(?:\s+-?\d+(?:[.,]\d+)?){4})"
    r"(?:\s+(?P<label>.*))?",
    re.IGNORECASE,
)
_POLYGON = re.compile(
    _OPENING + rf"FREEHAND\s+(?P<id>\d+)(?P<points>(?:\s+{_NUMBER}\s*,\s*{_NUMBER}){{3,}})"
    r"(?:\s+(?P<label>.*))?",
    re.IGNORECASE,
)
_PAUSE_BETWEEN_SCREENS_MS = 300


def is_area(line: str) -> bool:
    return bool(_AREA.fullmatch(line.strip()) or _POLYGON.fullmatch(line.strip()))


def read_areas(path: Path, encoding: str) -> pl.DataFrame:
    return areas_of(path, enumerate(read_text(path, encoding).split("\n"), start=1))


def areas_of(path: Path, lines: Iterable[tuple[int, str]]) -> pl.DataFrame:
    """Lines such as `RECTANGLE 1 left top right bottom label`. Any shape becomes a rectangle.

    A number before the shape is how long ago the area appeared, so `onset` is its negative.
    """
    rows = []
    for number, line in lines:
        line = line.strip()
        if not line or line.startswith("#"):
            continue
        if match := _AREA.fullmatch(line):
            points = match["points"].replace(",", ".").split()
        elif match := _POLYGON.fullmatch(line):
            points = match["points"].replace(",", " ").split()
        else:
            raise GazelensError(
                f"{path}, line {number}: this line is not an interest area. It should have the "
                "form 'RECTANGLE id left top right bottom label'."
            )
        xs, ys = ([float(value) for value in points[axis::2]] for axis in (0, 1))
        rectangle = min(xs), min(ys), max(xs) - min(xs), max(ys) - min(ys)
        onset = -int(match["offset"] or 0)
        rows.append((*rectangle, None, match["label"], int(match["id"]), onset))
    if not rows:
        raise GazelensError(f"{path} contains no interest areas.")
    return pl.DataFrame(rows, BOXES | {"onset": pl.Float64}, orient="row")


def in_screens(boxes: pl.DataFrame) -> pl.DataFrame:
    """Group boxes into screens, and sort them. With several, `onset` is that of a box's screen.

    With one screen there is no column `onset`. A new screen begins where an id comes again, or
    where several boxes appear after a pause. A box that appears alone, such as a button, joins the
    current screen.
    """
    boxes = boxes.sort("onset", maintain_order=True)
    onsets, ids = boxes["onset"].to_list(), boxes["area"].to_list()
    follows_pause = [False, *(boxes["onset"].diff()[1:] > _PAUSE_BETWEEN_SCREENS_MS), True]
    screen_of_box = []
    screen_onsets = [onsets[0]]
    seen: dict[int, float] = {}
    for row, (onset, area) in enumerate(zip(onsets, ids, strict=True)):
        id_returns = seen.get(area, onset) < onset
        group_after_pause = follows_pause[row] and not follows_pause[row + 1]
        if id_returns or group_after_pause:
            screen_onsets.append(onset)
            seen = {}
        seen.setdefault(area, onset)
        screen_of_box.append(screen_onsets[-1])
    boxes = boxes.with_columns(onset=pl.Series(screen_of_box))
    boxes = boxes.sort("onset", "area", maintain_order=True)
    return boxes if len(screen_onsets) > 1 else boxes.drop("onset")
