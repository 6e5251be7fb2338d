"""The sample rows of an EyeLink ASC file."""

import polars as pl

from gazelens.formats.recordings.columns import EYES

_LOST = "."


def parse_samples(rows: pl.DataFrame, eyes: tuple[str, ...]) -> tuple[pl.DataFrame, list[int]]:
    """Parse rows of `line` and `text`. Return the samples, and the numbers of damaged lines.

    A row has the time, and then x, y and the pupil's size for each of the `eyes` being recorded.
    """
    text = rows["text"]
    if not text.str.contains("\t", literal=True).all():
        text = text.str.replace_all(r"\s+", "\t")
    # Without a header, the number of cells decides: two eyes take at least seven.
    is_binocular = len(eyes) == 2 if eyes else len(text[-1].split()) >= 7
    if is_binocular:
        places = {"time": 0, "left_x": 1, "left_y": 2, "right_x": 4, "right_y": 5}
        last_pupil = 6
    else:
        places = {"time": 0, "x": 1, "y": 2}
        last_pupil = 3
    cells = text.str.split_exact("\t", last_pupil).struct.unnest()
    cells = cells.select(pl.all().str.strip_chars())
    values = cells.select(pl.nth(n).alias(name) for name, n in places.items())
    values = values.cast(pl.Float64, strict=False).with_columns(rows["line"])
    is_intact = cells.to_series(last_pupil).str.len_bytes() > 0
    for name, place in places.items():
        is_intact &= values[name].is_finite().fill_null(False) | (cells.to_series(place) == _LOST)
    is_intact = is_intact.fill_null(False)
    return values.filter(is_intact), rows["line"].filter(~is_intact).to_list()


def join_samples(parts: list[tuple[tuple[str, ...], pl.DataFrame]]) -> pl.DataFrame:
    """One table from blocks and their eyes. If any block has both, the columns name the eye."""
    schema = {"line": pl.UInt32} | dict.fromkeys(["time", "x", "y"], pl.Float64)
    frames = [frame for _, frame in parts]
    if any(EYES[0] in frame.columns for frame in frames):
        schema |= dict.fromkeys(EYES, pl.Float64)
        sides = ["right" if eyes == ("RIGHT",) else "left" for eyes, _ in parts]
        frames = [
            frame.rename({"x": f"{side}_x", "y": f"{side}_y"}, strict=False)
            for side, frame in zip(sides, frames, strict=True)
        ]
    return pl.concat([pl.DataFrame(schema=schema), *frames], how="diagonal")
