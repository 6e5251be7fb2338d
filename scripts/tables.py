"""Write the manual's tables from the stored results.

    python scripts/tables.py [--experiments]

In docs/results.md, the table under a line `<!-- table: NAME -->` is made by the function of that
name here, from the files that `scripts/measure` leaves in results/measured. `--experiments` also
packs the runs of `gazelens reproduce` in results/, and writes their tables. That needs the corpora.
"""

import argparse
import re
import subprocess
import sys
from pathlib import Path

import polars as pl

from gazelens.analysis.paired import mean_with_interval
from gazelens.experiments.arms import ALL_ARMS
from gazelens.experiments.scales import MBERT, XLMR
from gazelens.experiments.store import RunStore
from gazelens.report.annotators import label_of
from gazelens.report.scanpaths import SOURCES, SPLITS
from gazelens.report.wording import language_name
from gazelens.study.scores import source_label

ROOT = Path(__file__).parents[1]
PAGE = ROOT / "docs/results.md"
MARKED_TABLE = re.compile(r"(<!-- table: (\w+) -->\n\n)(?:\|.*\n)*")

EXPERIMENTS = {
    "results": "all",
    "results/paper": "brandl-decoding brandl-ranking deng-etsa --scale paper",
    "results/mbert": f"brandl-decoding brandl-ranking --encoder {MBERT}",
    "results/xlm-r": f"brandl-decoding brandl-ranking --encoder {XLMR}",
}
CORPORA = {"etsa": "ETSA", "ucl": "UCL", "copco": "CopCo"}
_GROUPS_OF_FOUR = ["Two groups of four", "Other texts' gaze", "Readers needed"]


def measured(name):
    return pl.read_csv(ROOT / "results/measured" / f"{name}.csv")


def row_of(table, **values):
    """The one row with these values, or None."""
    rows = table.filter(**values)
    return None if rows.is_empty() else rows.row(by_predicate=pl.lit(True), named=True)


def number(value, digits):
    return f"{value:.{digits}f}".replace("-", "−")


def estimate(row, digits, scale=1, name=None):
    """A row's estimate with its interval; or, by `name`, a further one such as `gap`."""
    columns = (name, f"{name}_low", f"{name}_high") if name else ("estimate", "low", "high")
    if row is None or row[columns[0]] is None:
        return ""
    value, *ends = (scale * row[column] for column in columns)
    low, high = (number(end, digits) for end in sorted(ends))
    return f"{number(value, digits)} [{low}, {high}]"


def audit_rows(model, digits):
    """The methods in the order of their lift, and then the baseline of the question's words."""
    lift, decoding = measured(f"{model}/lift"), measured(f"{model}/decoding")
    lift = lift.filter(pl.col("model").is_not_null() | (pl.col("source") == "control_question"))
    for row in lift.sort("model", "estimate", descending=True, nulls_last=True).to_dicts():
        roc_auc = row_of(decoding, source=row["source"])
        yield row["source"], [estimate(row, 1, scale=100), estimate(roc_auc, digits)]


def encoder_audit():
    areas = measured("encoder/ranking").filter(normalisation="softmax", reference="gaze")
    yield ["Source", "Gaze lift, %", "Decoding", "The paper's area with gaze"]
    for source, cells in audit_rows("encoder", digits=2):
        yield [source_label(source), *cells, estimate(row_of(areas, source=source), 2)]


def decoder_audit():
    yield ["Source", "Gaze lift, %", "Decoding"]
    for source, cells in audit_rows("decoder", digits=3):
        yield [source_label(source), *cells]


def against_annotators():
    table = measured("marks/annotators")
    is_last = pl.col("people").eq_missing(pl.max("people").over("source"))
    table = table.filter(is_last | (pl.col("people") == 1))
    yield ["Source", "Balanced accuracy", "Minus one annotator", "ROC-AUC against one annotator"]
    pairs = (table.filter(measure=name).to_dicts() for name in ("same_count", "roc_auc"))
    for row, graded in zip(*pairs, strict=True):
        yield [label_of(row), estimate(row, 3), estimate(row, 3, name="gap"), estimate(graded, 3)]


def planted_readers():
    yield ["What is true", "Audits that give a number", "“No number”", "“Cannot tell”"]
    for row in measured("annotators").to_dicts():
        found = f" ({row['fewest']} to {row['most']} readers)" if row["equal"] else ""
        counts = [f"{row['equal']}{found}", str(row["no_number"]), str(row["cannot_tell"])]
        yield [row["design"], *counts]


def aligned(table, **values):
    """For each corpus and model, on total time: its label, and its trained and untrained rows."""
    for corpus, name in (("meco", "MECO"), ("ucl", "UCL"), ("zuco", "ZuCo")):
        rows = measured(f"align/{corpus}/{table}").filter(measure="total_time", **values)
        for (model,), part in rows.group_by("model", maintain_order=True):
            yield [name, model], part.filter(trained=True), part.filter(trained=False)


def starred(row, name, digits):
    return estimate(row | {"estimate": row[name]}, digits) + "\\*" * (row["outcome"] == "clear")


def attention_against_reading():
    def span(values):
        return f"{number(values.min(), 2)} to {number(values.max(), 2)}"

    yield [
        "Corpus",
        "Model",
        "Layers: raw correlation",
        "Untrained layers: raw",
        "Layers: partial correlation",
        "Best head: partial",
    ]
    for (labels, layers, untrained), (_, best, _) in zip(
        aligned("layers"), aligned("best_head"), strict=True
    ):
        partial = span(layers["partial"]) + "\\*" * ("clear" in layers["outcome"])
        head = starred(best.row(0, named=True), "partial", 2)
        yield [*labels, span(layers["raw"]), span(untrained["raw"]), partial, head]


def surprisal_against_reading():
    yield ["Corpus", "Model", "Gain, nats per word", "Untrained", "ms per bit"]
    for labels, trained, untrained in aligned("surprisal"):
        row, floor = trained.row(0, named=True), untrained.row(0, named=True)
        gains = [starred(row, "gain", 3), starred(floor, "gain", 3)]
        yield [*labels, *gains, number(row["ms_per_bit"], 1)]


def false_claims():
    yield ["Texts", "Model", "Studies with a false claim", "Studies that find the planted head"]
    for row in measured("claims").to_dicts():
        counts = [f"{row['false']} of {row['studies']}", f"{row['found']} of {row['planted']}"]
        yield [row["corpus"].upper(), row["model"].rpartition("/")[2], *counts]


def advice():
    yield [
        "Simulated case",
        "Pilots without an answer",
        "Answered after adding items",
        "Answered after adding readers",
    ]
    for row in measured("advice").to_dicts():
        counts = [
            f"{row[f'{kind}_answered']} of {row[f'{kind}_advised']}"
            if row[f"{kind}_advised"]
            else "never advised"
            for kind in ("items", "readers")
        ]
        yield [row["case"].capitalize(), str(row["unclear"]), *counts]


def coverage():
    table = measured("intervals").pivot("items", index=["event", "of"], values="share")
    events = {
        "covered": "The interval contains the true value: {}",
        "winner": "A winner is named among {} equal methods",
    }
    yield ["How often, in %", *(f"{items} items" for items in table.columns[2:])]
    for event, name, *shares in table.rows():
        yield [events[event].format(name), *(number(100 * share, 1) for share in shares)]


def robust_sources():
    names = {
        "robust": "`robust`",
        "published": "`published`",
        "without gaze": "The same model, fitted without gaze",
        "another text's gaze": "The same recipe, on another text's gaze",
        "control_length": "Word length",
        "control_frequency": "Word frequency",
    }
    yield ["Source", "Decoding", "`robust` is ahead by"]
    for row in measured("robust").filter(group="all").to_dicts():
        yield [names[row["source"]], estimate(row, 3), estimate(row, 3, name="lead")]


def robust_languages():
    groups = {"en": "English", "es": "Spanish", "de": "German"}
    groups["not explored"] = "The 95 items that we did not use to design the recipe"
    table = measured("robust")
    yield ["Items", "`robust`", "`published`", "Difference"]
    for group, label in groups.items():
        robust = row_of(table, group=group, source="robust")
        published = row_of(table, group=group, source="published")
        decoding = [number(row["estimate"], 3) for row in (robust, published)]
        yield [label, *decoding, estimate(published, 3, name="lead")]


def robust_ingredients():
    table = measured("robust").filter(group="Ingredients").drop_nulls("lead")
    yield ["The recipe", "Decoding", "The whole recipe is ahead by"]
    for row in table.sort("lead", descending=True).to_dicts():
        label = row["source"].capitalize()
        yield [label, number(row["estimate"], 3), estimate(row, 3, name="lead")]


def reading_times():
    table = measured("times")
    predictors = {
        "generator": "**Generator**",
        "length": "Word length",
        "length and frequency": "Length and frequency",
        "with the encoder": "With an encoder's word vectors",
    }
    yield ["Source", *map(language_name, table["language"]), "Mean", "The generator is ahead by"]
    for column, label in predictors.items():
        lead = mean_with_interval((table["generator"] - table[column]).to_list())
        lead_cell = "" if column == "generator" else estimate(lead.columns(), 3)
        languages = [number(value, 2) for value in table[column]]
        yield [label, *languages, number(table[column].mean(), 3), lead_cell]


def scanpaths():
    sources = SOURCES | {"humans": "People", "generator": "**Generator**"}
    # Each measure's heading, scale and digits.
    measures = {
        "bits": ("Bits per fixation", 1, 2),
        "distance_to_humans": ("Distance to people", 1, 3),
        "distance_among_own": ("Distance within the source", 1, 3),
        "fixations": ("Fixations", 1, 1),
        "skips": ("Skips, %", 100, 1),
        "regressions": ("Regressions, %", 100, 1),
        "refixations": ("Refixations, %", 100, 1),
        "reaches_end": ("Reaches the end, %", 100, 0),
    }
    yield ["Corpus", "Source", *(heading for heading, _, _ in measures.values())]
    for corpus, name in CORPORA.items():
        table = measured(f"generator/{corpus}").filter(split="new_texts")
        for source, label in sources.items():
            cells = [name if source == "humans" else "", label]
            for measure, (_, scale, digits) in measures.items():
                row = row_of(table, source=source, measure=measure)
                cells.append(number(scale * row["estimate"], digits) if row else "")
            yield cells


def bits_saved():
    tables = [measured(f"generator/{corpus}") for corpus in CORPORA]
    yield ["Bits per fixation saved on the saccade distribution", *CORPORA.values()]
    for split, label in SPLITS.items():
        rows = [
            row_of(t, split=split, measure="bits", source="saccade_distribution") for t in tables
        ]
        yield [label, *(estimate(row, 2, scale=-1, name="gap") for row in rows)]


def word_effects():
    # Each measure's label and scale.
    measures = {
        "skips_short": ("Short words skipped, %", 100),
        "skips_long": ("Long words skipped, %", 100),
        "duration": ("A fixation's duration, ms", 1),
        "ms_per_letter": ("A word's time per letter, ms", 1),
        "ms_per_zipf": ("A word's time per Zipf unit, ms", 1),
    }
    tables = [measured(f"generator/{corpus}").filter(split="new_texts") for corpus in CORPORA]
    yield ["Measure (people; the generator)", *CORPORA.values()]
    for measure, (label, scale) in measures.items():
        cells = [label]
        for table in tables:
            rows = [row_of(table, measure=measure, source=s) for s in ("humans", "generator")]
            cells.append("; ".join(number(scale * row["estimate"], 1) for row in rows))
        yield cells


def screen():
    yield ["Arm", "Macro F1", "Against text only", "Against shuffled"]
    for row in measured("screen").to_dicts():
        gaps = [estimate(row, 1, name=name) for name in ("gap", "shuffled_gap")]
        yield [row["source"], estimate(row, 1), *gaps]


def times_arms():
    yield ["Corpus", "Arm", "Against text only", "Against shuffled", "Against length and frequency"]
    for corpus, name in (("etsa", "ETSA"), ("zuco", "`zuco-sst`")):
        for row in measured(f"arms-{corpus}").drop_nulls("surface_gap").to_dicts():
            gaps = [estimate(row, 1, name=gap) for gap in ("gap", "shuffled_gap", "surface_gap")]
            yield [name, row["source"], *gaps]


def times_claims():
    yield ["Arm", "Studies that find the planted gain", "Shuffled studies with a false claim"]
    studies = measured("arms")
    for arm in studies.drop("gaze", "seed").columns:
        claims = (studies.filter(gaze=gaze)[arm] for gaze in ("planted", "shuffled"))
        yield [ALL_ARMS[arm].label, *(f"{claimed.sum()} of {len(claimed)}" for claimed in claims)]


def mouse_and_eyes():
    labels = {
        "mouse_eye": "Mouse with eye tracker",
        "length_eye": "Word length with eye tracker",
        "length_mouse": "Word length with mouse",
        "mouse_eye_beyond_length": "Mouse with eye tracker, after length is taken out of both",
        "four_four": "Four mouse readers with four others, within a text",
    }
    yield ["Mean total time", "Pearson's correlation over words"]
    for row in measured("mouse/eyes").to_dicts():
        yield [labels[row["measure"]], estimate(row, 2)]


def mouse_rows(*measures):
    """For each kind of recording, its label and these correlations or numbers of readers."""

    def cell(row):
        if not row["measure"].startswith("needed"):
            return estimate(row, 2)
        return estimate(row, 0).replace("inf", "∞")

    trackers = {"motr": "Mouse", "webqamgaze": "Webcam"}
    tasks = {"normal_reading": "normal reading", "information_seeking": "question first"}
    groups = measured("mouse/readers").group_by("corpus", "task", "recipe", maintain_order=True)
    for (corpus, task, recipe), rows in groups:
        cells = [cell(row_of(rows, measure=measure)) for measure in measures]
        yield [f"{trackers[corpus]}, {tasks[task]}", f"`{recipe}`", *cells]


def mouse_and_webcam():
    yield ["Recording", "Recipe", "Two halves", *_GROUPS_OF_FOUR]
    yield from mouse_rows("halves", "four_four", "other_text", "needed")


def mouse_beyond_controls():
    yield ["Recording, with word length taken out", "Recipe", *_GROUPS_OF_FOUR]
    yield from mouse_rows("beyond_length", "other_text_beyond_length", "needed_beyond_controls")


def with_tables(page):
    """The page's text, with each marked table made anew."""

    def table(match):
        header, *rows = globals()[match[2]]()
        lines = [f"| {' | '.join(cells)} |\n" for cells in (header, *rows)]
        lines.insert(1, "|---" * len(header) + "|\n")
        return match[1] + "".join(lines)

    return MARKED_TABLE.sub(table, page)


def main():
    """Rewrite the page and, if asked, the experiments' tables."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--experiments", action="store_true")
    if parser.parse_args().experiments:
        for folder, arguments in EXPERIMENTS.items():
            RunStore(ROOT / folder).pack()
            command = [sys.executable, "-m", "gazelens", "reproduce", *arguments.split()]
            flags = ["--report-only", "--overwrite", "--out", ROOT / folder]
            subprocess.run([*command, *flags], check=True)
    PAGE.write_text(with_tables(PAGE.read_text("utf-8")), "utf-8", newline="\n")


if __name__ == "__main__":
    main()
