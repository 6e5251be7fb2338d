"""The page and the tables of a gaze check."""

from pathlib import Path

import polars as pl
from markupsafe import Markup

from gazelens.analysis.estimates import Estimate
from gazelens.gaze.advice import CHECK, DROP, KEEP, RULES
from gazelens.naming import without_path
from gazelens.report import check
from gazelens.report.caveats import DIFFERENT_ITEMS, INTERVALS
from gazelens.report.charts import Chart, Dot, Plot, with_sample_sizes
from gazelens.report.drawing import write_pictures
from gazelens.report.figures import Figure, figure
from gazelens.report.methods.check import check_methods
from gazelens.report.over_text import gaze_overlays, thumbnails
from gazelens.report.page import render
from gazelens.report.recruitment import group_name, recruitment_wording
from gazelens.report.stored import write_csv
from gazelens.report.wording import filters_used
from gazelens.saving import OutputFolder, write_text
from gazelens.study.heat import heat_map_html
from gazelens.study.passages import passages
from gazelens.study.scores import GAZE
from gazelens.study.study import restrict

_URGENCY = {DROP: 0, CHECK: 1, KEEP: 2}


def write_check(
    findings: check.GazeFindings, measures: pl.DataFrame, out: OutputFolder, pictures: int
) -> Path:
    """Replace an earlier check in the folder, and leave all other files alone."""
    out.check()
    study = findings.study
    curve, methods = _curve(findings), check_methods(findings)
    passage_of = passages(study)
    maps = []
    for kind, by_item in findings.scores.items():
        for key, scores in list(by_item.items())[:pictures]:
            passage = passage_of[key.item]
            heat_map = heat_map_html(passage.text, passage.words.tolist(), scores)
            maps.append((key.item, kind, passage, Markup(heat_map)))
    trials = study.trials.join(study.items, on="item").join(study.texts, on="text")
    languages = trials.group_by("reader").agg(pl.col("language").unique().sort().str.join(" "))
    kinds = findings.trials.group_by("reader").agg(
        kinds=pl.col("tracker").unique(maintain_order=True).str.join(", ")
    )
    readers = findings.readers.with_columns(urgency=pl.col("advice").replace_strict(_URGENCY))
    for table in (languages, kinds):
        readers = readers.join(table, on="reader", how="left", maintain_order="left")
    drawn = _to_draw(findings, pictures).to_list()
    drawings = gaze_overlays(restrict(study, trials=pl.Series(drawn, dtype=pl.String)))
    page = render(
        "gaze.html",
        ("save_picture.js", "readers.js"),
        study=study,
        findings=findings,
        plan=recruitment_wording(findings.recruitment),
        kind_of=dict(findings.trials["trial", "tracker"].iter_rows()),
        has_several_kinds=findings.trials["tracker"].n_unique() > 1,
        warning=check.SIMULATED,
        reliability_means=check.RELIABILITY_MEANS,
        verdict=check.reader_sentences(findings),
        readers=readers.sort("urgency", maintain_order=True).to_dicts(),
        rules={name: rule for name, rule in RULES.items() if readers[name].count()},
        thumbnails=thumbnails(study) if pictures else {},
        curve=curve,
        methods=methods,
        drawings=sorted(drawings, key=lambda drawing: drawn.index(drawing.trial["trial"])),
        maps=maps,
    )
    tables = {"readers": findings.readers, "trials": findings.trials, "measures": measures}
    tables |= {"reliability": findings.curve, "plan": findings.recruitment.table()}
    caveats = (
        f"{check.RELIABILITY_MEANS} {INTERVALS} {DIFFERENT_ITEMS} "
        f"Data: {without_path(study.name)}. Filters: {filters_used(findings.settings)}."
    )
    with out.writing() as folder:
        for name, table in tables.items():
            is_estimated = name in ("reliability", "plan")
            write_csv(table, folder / f"{name}.csv", study.simulated, caveats * is_estimated)
        write_pictures([curve.picture] if curve else [], folder)
        # An audit may write its own methods into the same folder.
        for name, text in methods.files.items():
            write_text(folder / f"gaze-{name}", text)
        write_text(folder / "gaze.html", page)
    return out.path / "gaze.html"


def _curve(findings: check.GazeFindings) -> Figure | None:
    plots = []
    for (language, kind), part in findings.curve.drop_nulls("estimate").group_by(
        "language", "tracker", maintain_order=True
    ):
        dots = []
        for row in part.iter_rows(named=True):
            if row["source"] == GAZE:
                style, group = "human", "Their gaze on this text"
            else:
                style, group = "control", "Gaze from other texts: the layout alone"
            dots.append(Dot(f"Groups of {row['readers']}", Estimate.from_row(row), style, group))
        plots.append(Plot("Rank correlation", dots, group_name(language, kind), line=0))
    caption = (
        "How well two separate groups of an item's readers agree. Larger groups follow from the "
        "largest here by the Spearman-Brown formula."
    )
    chart = with_sample_sizes(Chart(caption, plots))
    study = findings.study
    title = f"Gaze in {without_path(study.name)}" + " (simulated gaze)" * study.simulated
    return figure("reliability", title, chart) if plots else None


def _to_draw(findings: check.GazeFindings, pictures: int) -> pl.Series:
    """One trial of each reader in turn: first those with word boxes, and the readers to check.

    The kinds of tracker take turns too.
    """
    trials = findings.trials.filter("has_gaze").join(
        findings.readers["reader", "advice"], on="reader", maintain_order="left"
    )
    lacks_boxes = pl.col("on_text").is_null()
    turn = pl.int_range(pl.len()).over("reader", lacks_boxes)
    ordered = trials.sort(lacks_boxes, turn, pl.col("advice") != CHECK, maintain_order=True)
    ordered = ordered.sort(pl.int_range(pl.len()).over("tracker"), maintain_order=True)
    return ordered["trial"].head(pictures)
