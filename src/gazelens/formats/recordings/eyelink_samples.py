"""The sample rows of an EyeLink ASC file."""

import polars as pl

from gazelens.formats.recordings.columns import EYES

_LOST = "."


def parse_samples(rows: pl.DataFrame, eyes: tuple[str, ...]) -> tuple[pl.DataFrame, list[int]]:
    """From each `line` and its `text`: the time and positions, and the lines that are damaged.

    A row has the time, and then x, y and the pupil's size for each of the `eyes` being recorded.
    """
    text = rows["text"]
    if not text.str.contains("\t", literal=True).all():
        text = text.str.replace_all(r"\s+", "\t")
    # Without a header, the flags tell: there are three for one eye and five for two.
    both = len(eyes) == 2 if eyes else len(text[-1].split()) >= 7
    places = {"time": 0} | (
        dict(zip(EYES, (1, 2, 4, 5), strict=True)) if both else {"x": 1, "y": 2}
    )
    last = 6 if both else 3
    cells = text.str.split_exact("\t", last).struct.unnest().select(pl.all().str.strip_chars())
    values = cells.select(
        **{name: pl.nth(n).cast(pl.Float64, strict=False) for name, n in places.items()}
    )
    whole = cells.to_series(last).str.len_bytes() > 0
    for name, place in places.items():
        whole &= values[name].is_finite().fill_null(False) | (cells.to_series(place) == _LOST)
    whole = whole.fill_null(False)
    return values.with_columns(rows["line"]).filter(whole), rows["line"].filter(~whole).to_list()


def joined(parts: list[tuple[tuple[str, ...], pl.DataFrame]]) -> pl.DataFrame:
    """One table from blocks with these eyes. If any has two, the columns name the eye."""
    schema = {"line": pl.UInt32} | dict.fromkeys(["time", "x", "y"], pl.Float64)
    frames = [frame for _, frame in parts]
    if any(EYES[0] in frame.columns for frame in frames):
        schema = {"line": pl.UInt32} | dict.fromkeys(["time", "x", "y", *EYES], pl.Float64)
        sides = ["right" if eyes == ("RIGHT",) else "left" for eyes, _ in parts]
        frames = [
            frame.rename({"x": f"{side}_x", "y": f"{side}_y"}, strict=False)
            for side, frame in zip(sides, frames, strict=True)
        ]
    return pl.concat([pl.DataFrame(schema=schema), *frames], how="diagonal")
