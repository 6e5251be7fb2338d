"""The results of `align` as tables of text, for the page and for a paper."""

from collections.abc import Iterator
from typing import NamedTuple

from gazelens.analysis.tables import Row
from gazelens.errors import count
from gazelens.report.align.results import CEILING, CLEAR, AlignResults, estimate_in
from gazelens.report.align.verdict import MEASURE_NAMES, QUANTITIES, best_layer
from gazelens.report.wording import format_estimate, language_name, number
from gazelens.study.scores import source_label

Cells = list[list[str]]

BASELINES = {
    "strict": "log time from length, frequency, their squares, and the number of tokens",
    "usual": "time from length and frequency",
}
_PARTIAL = "Partial takes out word length, frequency, position and punctuation."
_STAR = (
    "A star marks an effect that is clearly above zero and the untrained model, and remains when "
    "length and frequency may have any curve."
)


class TextTable(NamedTuple):
    caption: str
    cells: Cells
    """A header and rows. The first column holds the headings of groups of rows."""


def text_tables(results: AlignResults) -> dict[str, TextTable]:
    """Those that have rows, by the name of the table that they show."""
    baseline = BASELINES[results.settings["baseline"]]
    spearman = "Spearman's correlation with reading time, as a mean over texts."
    tables = {
        "attention": TextTable(
            f"Attention by layer: {spearman} {_PARTIAL} {_STAR}",
            [["", "Layer", "Raw", "Untrained", "Partial", "Untrained"], *_layers(results)],
        ),
        "best_head": TextTable(
            "The head with the highest partial correlation on half of the texts, scored on the "
            f"other half. Layers and heads are numbered from 1. {_PARTIAL} {_STAR}",
            [["", "Measure", "Layer, head", "Raw", "Partial", "Untrained"], *_heads(results)],
        ),
        "surprisal": TextTable(
            "The gain in held-out log-likelihood, in nats per word, when the surprisal of a word "
            f"and of the two before it joins a model that predicts {baseline}, with position and "
            f"punctuation. A masked model's pseudo-surprisal sees the words to the right. {_STAR}",
            [["", "Measure", "Gain", "Untrained", "ms per bit", "Words"], *_gains(results)],
        ),
        "references": TextTable(
            f"The floor and the ceiling: {spearman} The ceiling is what a source would reach that "
            f"knew the readers' true pattern. {_PARTIAL}",
            [["", "Source", "Raw", "Partial"], *_references(results)],
        ),
        "differences": TextTable(
            "Paired differences between models: in partial correlation for attention, and in nats "
            "per word for surprisal. A star marks an interval that leaves out zero.",
            [["", "Measure", "In", "Difference"], *_differences(results)],
        ),
    }
    return {name: table for name, table in tables.items() if len(table.cells) > 1}


def summary_cells(results: AlignResults) -> Cells:
    """A row for each language and model, on the first reading measure."""
    cells = [["Language", "Model", "Best layer", "Best head", "Gain from surprisal"]]
    for language in results.languages:
        for model in results.models:
            key = {"language": language, "model": model, "trained": True}
            key |= {"measure": results.measures(language)[0]}
            layer = best_layer(results.rows("attention", head=None, **key))
            head, gain = (
                next(iter(results.rows(t, **key)), None) for t in ("best_head", "surprisal")
            )
            figures = [
                _starred(layer, "partial"),
                _starred(head, "partial"),
                _starred(gain, "gain"),
            ]
            group = f"{language_name(language)}, {MEASURE_NAMES[results.measures(language)[0]]}"
            cells.append([group, model, *(figure or "not tested" for figure in figures)])
    return cells


def _starred(row: Row | None, name: str) -> str:
    if row is None:
        return ""
    figure = format_estimate(estimate_in(row, name), 3 if name == "gain" else 2)
    return figure + "*" * (row.get("outcome") == CLEAR)


def _with_untrained(
    results: AlignResults, table: str, **values: object
) -> Iterator[tuple[Row, Row]]:
    sides = (results.rows(table, trained=trained, **values) for trained in (True, False))
    return zip(*sides, strict=True)


def _group(results: AlignResults, row: Row, *parts: str) -> str:
    """A heading: the language, how many texts the row rests on, and the `parts`."""
    size = row.get("texts") or results.rows("sizes", language=row["language"])[0]["texts"]
    return ", ".join([f"{language_name(row['language'])} ({count(size, 'text')})", *parts])


def _layers(results: AlignResults) -> Iterator[list[str]]:
    for language in results.languages:
        measure = results.measures(language)[0]
        key = {"language": language, "measure": measure, "head": None}
        for row, floor in _with_untrained(results, "attention", **key):
            group = _group(results, row, row["model"], MEASURE_NAMES[measure])
            figures = [_starred(row, "partial"), _starred(floor, "partial")]
            yield [group, str(row["layer"]), number(row["raw"]), number(floor["raw"]), *figures]


def _heads(results: AlignResults) -> Iterator[list[str]]:
    for row, floor in _with_untrained(results, "best_head"):
        labels = [_group(results, row, row["model"]), MEASURE_NAMES[row["measure"]].capitalize()]
        figures = [number(row["raw"]), _starred(row, "partial"), _starred(floor, "partial")]
        yield [*labels, f"{row['layer']}, {row['head']}", *figures]


def _gains(results: AlignResults) -> Iterator[list[str]]:
    for row, floor in _with_untrained(results, "surprisal"):
        labels = [_group(results, row, row["model"]), MEASURE_NAMES[row["measure"]].capitalize()]
        figures = [_starred(row, "gain"), _starred(floor, "gain"), number(row["ms_per_bit"], 1)]
        yield [*labels, *figures, f"{row['words']:,}"]


def _references(results: AlignResults) -> Iterator[list[str]]:
    for row in results.rows("references"):
        is_ceiling = row["source"] == CEILING
        label = "The readers' ceiling" if is_ceiling else source_label(row["source"])
        label += ", reversed" * (row["source"] == "control_frequency")
        figures = [_starred(row, "raw"), _starred(row, "partial") if is_ceiling else ""]
        yield [_group(results, row, MEASURE_NAMES[row["measure"]]), label, *figures]


def _differences(results: AlignResults) -> Iterator[list[str]]:
    for row in results.rows("differences", layer=None):
        gap = estimate_in(row, "estimate")
        yield [
            _group(results, row, f"{row['model']} minus {row['other_model']}"),
            MEASURE_NAMES[row["measure"]].capitalize(),
            QUANTITIES[row["quantity"]].capitalize(),
            format_estimate(gap, 3, signed=True) + "*" * abs(gap.direction),
        ]
