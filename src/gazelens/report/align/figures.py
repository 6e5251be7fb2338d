"""A curve over a model's layers and a map of its heads, each as wide as a paper's column."""

from typing import NamedTuple

from gazelens.analysis.tables import Row
from gazelens.errors import count
from gazelens.report.align.results import CEILING, AlignResults, estimate_in
from gazelens.report.align.verdict import MEASURE_NAMES
from gazelens.report.caveats import figure_title, pointer_caveat
from gazelens.report.drawing import Picture, file_name, picture
from gazelens.report.line_plot import (
    LEFT,
    Curve,
    Level,
    draw_axis,
    draw_panel,
    name_axis,
    scale,
    ticks,
)
from gazelens.report.sheet import (
    BLUE,
    INK,
    ORANGE,
    SIZE,
    SOFT,
    Circle,
    Sheet,
    Text,
    box,
    hex_colour,
)

_CAPTIONS = {
    "layers": "How each layer's attention correlates with reading time, on {texts}. The partial "
    "correlation takes out word length, frequency, position and punctuation. Bands are 95% "
    "intervals.",
    "heads": "The partial correlation of each head's attention with reading time, on {texts}. Some "
    "heads stand out by chance. The dot marks the head that was chosen on half of the texts.",
}
# The colours of a map reach at least this far, so that noise does not look like a pattern.
_LEAST_SCALE = 0.2
_MAP_HEIGHT = 150.0
_KEY_STEPS = 40


class ModelFigure(NamedTuple):
    picture: Picture
    caption: str


def model_figures(results: AlignResults, language: str, model: str) -> list[ModelFigure]:
    """The curve and the map. A model without attention has neither."""
    key = {"language": language, "measure": results.measures(language)[0]}
    if not (rows := results.rows("attention", model=model, **key)):
        return []
    title = figure_title(results, language, model, MEASURE_NAMES[key["measure"]])
    texts = count(rows[0]["texts"], "text")
    captions = {
        kind: f"{caption.format(texts=texts)} {pointer_caveat(results)}".strip()
        for kind, caption in _CAPTIONS.items()
    }
    sheets = {kind: Sheet(title, caption) for kind, caption in captions.items()}
    _curves(sheets["layers"], rows, {r["source"]: r for r in results.rows("references", **key)})
    _map(sheets["heads"], rows, results.rows("best_head", model=model, trained=True, **key))
    number = results.models.index(model) + 1
    return [
        ModelFigure(picture(file_name(kind, language, number), sheet), captions[kind])
        for kind, sheet in sheets.items()
    ]


def _curves(sheet: Sheet, rows: list[Row], references: dict[str, Row]) -> None:
    layers = [row for row in rows if row["head"] is None]
    x_ticks = ticks(0.5, max(row["layer"] for row in layers), sheet.right - LEFT, whole=True)
    for name in ("raw", "partial"):
        curves = [
            Curve(
                label,
                colour,
                {r["layer"]: estimate_in(r, name) for r in layers if r["trained"] == trained},
            )
            for trained, label, colour in ((True, "Trained", BLUE), (False, "Untrained", SOFT))
        ]
        levels = [Level("", SOFT, 0, ())]
        if (ceiling := references.get(CEILING, {}).get(name)) is not None:
            levels.append(Level("Readers' ceiling", ORANGE, ceiling))
        if name == "raw" and (length := references["control_length"]["raw"]) is not None:
            levels.append(Level("Word length", INK, length, (1, 1.5)))
        draw_panel(sheet, f"{name.capitalize()} correlation", curves, levels, x_ticks, bands=True)
    name_axis(sheet, "Layer")


def _map(sheet: Sheet, rows: list[Row], best: list[Row]) -> None:
    from matplotlib import colormaps

    cells = [row for row in rows if row["trained"] and row["head"]]
    layers, heads = (max(row[name] for row in cells) for name in ("layer", "head"))
    cells = [row for row in cells if row["partial"] is not None]
    most = max([_LEAST_SCALE, *(abs(row["partial"]) for row in cells)])

    def colour(value: float) -> str:
        return hex_colour([255 * c for c in colormaps["RdBu_r"](0.5 + value / most / 2)])

    sheet.write("Head")
    x = scale(0.5, layers + 0.5, LEFT, sheet.right)
    y = scale(0.5, heads + 0.5, sheet.y + _MAP_HEIGHT, sheet.y)
    for row in cells:
        layer, head = row["layer"], row["head"]
        corners = x(layer - 0.5), y(head + 0.5), x(layer + 0.5), y(head - 0.5)
        sheet.add(box(*corners, colour(row["partial"])))
    sheet.add(*(Circle(x(row["layer"]), y(row["head"]), 2.6, "#ffffff", ring=INK) for row in best))
    for head, label in ticks(0.5, heads, _MAP_HEIGHT, whole=True).items():
        sheet.add(Text(LEFT - 3, y(head) + SIZE / 3, label, SOFT, anchor=1))
    sheet.y += _MAP_HEIGHT
    width = sheet.right - LEFT
    draw_axis(sheet, {x(at): label for at, label in ticks(0.5, layers, width, whole=True).items()})
    name_axis(sheet, "Layer")

    place, step = scale(-most, most, LEFT, sheet.right), 2 * most / _KEY_STEPS
    for low in (-most + step * number for number in range(_KEY_STEPS)):
        sheet.add(box(place(low), sheet.y, sheet.right, sheet.y + 6, colour(low + step / 2)))
    sheet.y += 6
    draw_axis(sheet, {place(at): label for at, label in ticks(-most, most, width).items()})
    name_axis(sheet, "Partial correlation")
