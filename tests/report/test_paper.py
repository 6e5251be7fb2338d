"""Figures, tables and the methods paragraph, as they go into a paper."""

import itertools
import json
import re
import shutil
import subprocess
import zipfile
from dataclasses import replace
from importlib import import_module
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest
from annotated import annotated_study
from pages import check_figures, latex_faults, pdf_labels, svg_words
from PIL import Image
from places import RELEASED, ROOT
from planted import as_frame, nearness, with_noise
from pypdf import PdfReader

import gazelens
from gazelens import AuditResult, GazelensError
from gazelens.analysis.estimates import Estimate
from gazelens.datasets import zuco
from gazelens.experiments.methods import on_runs, on_sample
from gazelens.naming import public_names
from gazelens.report import fonts
from gazelens.report.charts import Chart, Dot, Plot
from gazelens.report.drawing import write_pictures
from gazelens.report.figures import figure
from gazelens.report.folders import COMPARE
from gazelens.report.heat_map import HeatMap
from gazelens.report.latex import latex_file, latex_table
from gazelens.report.methods.paragraph import MethodsParagraph, _works, cite, works_named_in
from gazelens.report.sheet import COLUMN, Area, Sheet, Text
from gazelens.report.tables import ExperimentTable, Section, write_tables
from gazelens.saving import OutputFolder
from gazelens.study.passages import passages

MODEL = "/home/somebody/models/my_bert"
TEXTS = {
    "de": "Die Donau-Dampfschifffahrts-Gesellschaft " * 9 + "Rindfleischetikettierung" * 4 + ".",
    "ar": "NASA أطلقت الصاروخ الكبير (إلى القمر)، " * 9,
    "zh": "蜜蜂用舞蹈告诉同伴，花在哪里。" * 9,
}


@pytest.fixture(scope="module")
def report(example, tmp_path_factory):
    """A model that explains only some items, and a reader whom the study excludes by name."""
    study = gazelens.load("example")
    reason = pl.when(pl.col("reader") == "sim02").then(pl.lit("sim02 fell asleep"))
    study.readers = study.readers.with_columns(exclusion=reason)
    rng, folder = np.random.default_rng(0), tmp_path_factory.mktemp("paper")
    noise = {"lrp": 0.05, "rollout": 9, "mine": 20}
    frame = as_frame({m: with_noise(rng, nearness(example), n) for m, n in noise.items()}, MODEL)
    frame = frame.filter(pl.col("item").is_in(example.items["item"][:20].implode()))
    result = gazelens.audit(study, explanations=frame, resamples=100, seed=7, out=folder)
    return result, folder


@pytest.fixture(scope="module")
def page(browser, report):
    with browser.new_page() as page:
        page.goto((report[1] / "report.html").as_uri())
        page.evaluate("document.querySelectorAll('details').forEach(d => d.open = true)")
        yield page


def saved(page, control):
    with page.expect_download() as download:
        control.click()
    return download.value


def test_every_figure_is_legible_in_a_column_and_says_that_it_is_simulated(report):
    check_figures(report[1])
    assert all("(simulated" in svg_words(path) for path in report[1].glob("figures/*.svg"))


def test_a_saved_figure_has_the_pages_rows_colours_and_notes(report, page):
    figures = page.locator("figure:has(.plot)").all()
    assert len(figures) == len(list(report[1].glob("figures/*.tex")))
    for shown in figures:
        links = shown.locator("a[download$='.svg']").all()
        paths = [report[1] / "figures" / link.get_attribute("download") for link in links]
        cells = shown.locator(".plot td:not(.track)").all_text_contents()
        letters = iter("".join(word for path in paths for word in svg_words(path)))
        assert all(letter in letters for letter in "".join("".join(cells).split()))
        notes = shown.locator("figcaption").evaluate("e => e.firstChild.textContent")
        assert "".join(svg_words(paths[0])).endswith("".join(notes.split()))
        colours = shown.locator(".dot").evaluate_all("a => a.map(e => getComputedStyle(e).color)")
        fills = [c.get("fill") for p in paths for c in ElementTree.parse(p).iterfind("{*}circle")]
        assert [f"rgb{tuple(bytes.fromhex(fill[1:]))}" for fill in fills] == colours
    answer = " ".join(svg_words(report[1] / "figures/lift-en.svg"))
    assert re.search("On 20 items LRP .* on 24 items .* cannot be compared directly", answer)
    assert page.locator(".answer .chosen").count() == 1
    for suffix in ("PDF", "SVG", "PNG"):
        file = saved(page, figures[0].get_by_text(f"Save as {suffix}"))
        in_folder = report[1] / "figures" / file.suggested_filename
        assert file.path().read_bytes() == in_folder.read_bytes()


def test_a_tall_figure_goes_on_in_parts_and_loses_no_row(tmp_path):
    dots = [Dot(f"row{n}", Estimate.within(n, n - 1, n + 1), "method", "m") for n in range(60)]
    drawn = figure("tall", "Title", Chart("A note.", [Plot("Axis", dots)]))
    write_pictures([drawn.picture], tmp_path)
    parts = [svg_words(tmp_path / f"figures/{name}.svg") for name in ("tall", "tall-part2")]
    assert [w for part in parts for w in part if "row" in w] == [dot.label for dot in dots]
    assert all({"Title", "Axis", "m", "note."} <= set(part) for part in parts)


def test_a_script_without_a_font_is_named_and_stays_text(tmp_path):
    name = "Ελλάδα Москва \U00010fe0"  # Hardly any machine has a font for Elymaic.
    if not fonts.lacking(name):
        pytest.skip("this machine has one")
    chart = Chart("", [Plot("Axis", [Dot(name, Estimate.point(1), "method")])])
    with pytest.warns(UserWarning, match="No font on this machine has \U00010fe0,"):
        write_pictures([figure("a", name, chart).picture], tmp_path)
    assert name in " ".join(svg_words(tmp_path / "figures/a.svg"))
    _, _, labels = pdf_labels(tmp_path / "figures/a.pdf")
    assert "".join(text for text, _ in labels).replace(" ", "").startswith("ΕλλάδαМосква\ufffd")
    (tmp_path / "a.tex").write_text(latex_file(latex_table([["Name"], [name]], name, "a")), "utf-8")
    assert latex_faults(tmp_path / "a.tex") == []


def check_runs(text, runs, right_to_left):
    """`runs` have a string, left, right and baseline. They must spell the text, and not collide."""
    lines = [
        sorted((r for r in runs if r[3] == y), key=lambda r: r[1])
        for y in sorted({r[3] for r in runs})
    ]
    for line in lines:
        assert line[0][1] >= 0
        assert line[-1][2] <= COLUMN
        assert all(a[2] <= b[1] + 0.1 for a, b in itertools.pairwise(line))
    read = "".join(run[0] for line in lines for run in (line[::-1] if right_to_left else line))
    assert re.sub("[\u200f\ufeff]", "", read) == re.sub(r"[\s\ufeff]", "", text)


LAY_OUT = """([pieces, dir]) => {
  const text = Object.assign(document.createElement("p"), { dir });
  const word = (piece) => Object.assign(document.createElement("span"), { textContent: piece });
  text.append(...pieces.map((piece, index) => (index % 2 ? word(piece) : piece)));
  return figureOf("", text, []).svg;
}"""


def check_heat_maps(page, passage):
    """Both the map that the page saves, and the one that Python does."""
    text, right_to_left = passage.text, passage.language == "ar"
    ends = [0, *passage.words.ravel().tolist(), len(text)]
    pieces = [text[a:b] for a, b in itertools.pairwise(ends)]
    svg = ElementTree.fromstring(
        page.evaluate(LAY_OUT, [pieces, "rtl" if right_to_left else "ltr"])
    )
    runs = []
    for node in svg.iterfind("{*}text"):
        x, y, length = (float(node.get(name)) for name in ("x", "y", "textLength"))
        runs.append((node.text, x - length / 2, x + length / 2, y))
    check_runs(text, runs, right_to_left)

    sheet = Sheet("", tallest=np.inf)
    HeatMap(text, passage.words.tolist(), np.arange(len(passage.words))).draw(sheet)
    runs = []
    for shape in sheet.shapes:
        if isinstance(shape, Text):
            half = fonts.text_width(shape.string, shape.size) / 2
            runs.append((shape.string, shape.x - half, shape.x + half, shape.y))
    check_runs(text, runs, right_to_left)
    assert sum(isinstance(shape, Area) for shape in sheet.shapes) >= len(passage.words)


@pytest.mark.parametrize("language", TEXTS)
def test_a_word_that_wraps_does_not_garble_a_heat_map(page, language):
    texts = [{"text": "t", "string": TEXTS[language].strip(), "language": language}]
    study = gazelens.Study("s", texts=texts, items=[{"item": "i", "text": "t"}])
    check_heat_maps(page, passages(study)["i"])


@pytest.mark.parametrize("language", ["en", "es", "de"])
def test_no_heat_map_of_webqamgaze_is_garbled(real_data, page, language):
    study = gazelens.load("webqamgaze", language=language)
    for passage in {one.text: one for one in passages(study).values()}.values():
        check_heat_maps(page, passage)


def test_a_heat_map_saves_from_the_page_as_pdf_and_png(page):
    buttons = page.locator(".map").first
    (sheet,) = PdfReader(saved(page, buttons.get_by_text("Save as PDF")).path(), strict=True).pages
    assert float(sheet.mediabox.width) == pytest.approx(COLUMN, abs=0.1)
    with Image.open(saved(page, buttons.get_by_text("Save as PNG")).path()) as image:
        assert image.width / image.info["dpi"][0] * 72 == pytest.approx(COLUMN, abs=0.5)
        pixels = np.asarray(image.convert("RGB"))
    assert np.array_equal(pixels, sheet.images[0].image)
    assert (pixels == (240, 120, 30)).all(axis=2).any()


def test_a_heat_map_saves_from_python(report, example, tmp_path):
    path = report[0].save_heat_map("bees-1", "lrp", tmp_path / "map.svg")
    assert "".join(passages(example)["bees-1"].text.split()) in "".join(svg_words(path))
    assert {"LRP,", "my_bert", "(simulated"} <= set(svg_words(path))
    with pytest.raises(GazelensError, match=r"no scores of 'shap'. It has .*lrp"):
        report[0].save_heat_map("bees-1", "shap", tmp_path / "map.pdf")


def test_exported_tables_keep_their_sample_sizes_and_caveats(report):
    result, folder = report
    for path in folder.glob("tables/*.tex"):
        table = path.read_text("utf-8")
        assert r"\raggedright Items" in table
        assert "23 readers in English" in table
        assert pl.read_csv(path.with_suffix(".csv"))["caveats"].str.contains("simulated").all()
    lift = (folder / "tables/lift.tex").read_text("utf-8")
    assert re.findall(r"(\d+) \\tabularnewline", lift) == [
        str(n) for n in result.lift.sort("model", maintain_order=True)["items"]
    ]
    assert "cannot be compared directly" in lift
    assert "rewards flat" in pl.read_csv(folder / "tables/ranking.csv")["caveats"][0]


def test_the_methods_describe_this_run_and_name_no_path_or_reader(report, page):
    result, folder = report
    text = result.methods_paragraph
    for words in (
        "24 items in English (23 readers and 276 trials",
        "We excluded 12 of 288 trials",
        "The gaze is simulated",
        "For my_bert, ",
        "LRP (Ali et al., 2022); mine; attention rollout (Abnar and Zuidema, 2020)",
        "computed elsewhere",
        "100 draws (seed 7)",
        "On 24 items, we measured by ROC-AUC",
        "with and without gaze",
        "each paragraph and person in turn",
    ):
        assert words in text
    assert not re.search("sim02|somebody|AttnLRP|PyTorch|Faithfulness", text + text.latex)
    assert page.inner_text("#method .methods") == text
    assert (folder / "methods.txt").read_text("utf-8").startswith(text)
    assert AuditResult.load(folder).methods_paragraph == text


def test_the_methods_name_only_what_was_done_and_what_the_loader_left_out():
    study = annotated_study(np.random.default_rng(1), items=6, readers=4)
    study.citation = zuco.CITATION
    study.notes = ["gazelens left out 7 trials without any gaze."]
    text = gazelens.audit(study, resamples=100, drop_unfit=False).methods_paragraph
    assert "we left out 7 trials without any gaze. No further trial was excluded." in text
    assert "On 6 items with several annotators" in text
    assert not re.search("seed|ranks", text)
    marked = gazelens.Study("marked", texts=study.texts, items=study.items)
    assert not re.search("unfit|person", gazelens.audit(marked, resamples=100).methods_paragraph)


def test_a_folder_goes_by_its_name_and_a_hub_id_stays_whole(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "private/bert").mkdir(parents=True)
    models = {"a": "private/bert", "b": "google/bert", "c": r"C:\Users\me\bert"}
    assert public_names(models) == {"a": "bert", "b": "google/bert", "c": "bert"}


def test_earlier_results_have_methods_with_their_own_version(tmp_path):
    for release in (1, 2):
        zipfile.ZipFile(RELEASED / f"report-{release}.zip").extractall(tmp_path)
        stored = json.loads((tmp_path / "results.json").read_text("utf-8"))
        (tmp_path / "results.json").write_text(json.dumps(stored | {"gazelens": "0.0.7"}))
        assert AuditResult.load(tmp_path).methods_paragraph.endswith("used gazelens 0.0.7.")


def test_a_pointers_caveat_goes_with_its_methods(report):
    (part,) = report[0]._parts
    mouse = replace(part, settings=part.settings | {"tracker": "mouse"})
    assert "blurred text (Wilcox et al., 2024)" in AuditResult([mouse]).methods_paragraph


def test_every_work_that_a_corpus_names_has_a_reference():
    corpora = "copco etsa meco motr onestop sst_rationales ucl webqamgaze xquad zuco"
    for corpus in corpora.split():
        citation = import_module(f"gazelens.datasets.{corpus}").CITATION
        years = [_works()[key]["year"] for key in works_named_in(citation)]
        assert years == re.findall(r"\((\d{4})\)", citation)


def test_methods_figures_and_all_references_compile(report, tmp_path):
    shutil.copytree(report[1] / "figures", tmp_path / "figures")
    everything = MethodsParagraph.of(
        [report[0].methods_paragraph.marked, f"See {cite(*_works())}."]
    )
    assert "(Deng et al., 2023a" not in report[0].methods_paragraph
    assert "Deng et al., 2023a; Deng et al., 2023b" in everything
    for name, text in everything.files.items():
        (tmp_path / name).write_text(text, "utf-8")
    (tmp_path / "end.tex").write_text(r"\bibliographystyle{plainnat}\bibliography{methods}")
    files = [tmp_path / "methods.tex", *tmp_path.glob("figures/*.tex"), tmp_path / "end.tex"]
    assert latex_faults(*files) == []
    log = subprocess.run(["bibtex", "paper"], cwd=tmp_path, capture_output=True, text=True).stdout
    assert not re.search("Warning|error", log)
    assert (tmp_path / "paper.bbl").read_text("utf-8").count(r"\bibitem") == len(_works())
    assert [fault for fault in latex_faults(*files) if "Overfull" not in fault] == []


def test_the_check_saves_its_curve_trials_and_methods(browser, example, tmp_path):
    check = gazelens.check_gaze(example, out=tmp_path, pictures=1)
    page_of_three = check.save(tmp_path / "three", pictures=3).read_text("utf-8")
    first = re.search(r"<figcaption><b><bdi>(\w+)/", page_of_three)
    assert check.readers.filter(reader=first[1])["advice"].item() == "check"
    check_figures(tmp_path)
    assert "24 recording sessions and 288 trials" in check.methods_paragraph
    assert not re.search(r"sim\d", (tmp_path / "gaze-methods.txt").read_text("utf-8"))
    assert "95%" in pl.read_csv(tmp_path / "reliability.csv")["caveats"][0]
    with browser.new_page() as page:
        page.goto((tmp_path / "gaze.html").as_uri())
        buttons = page.get_by_role("button", name="Save as SVG").all()
        assert len(buttons) == 3
        for button in buttons:
            words = svg_words(saved(page, button).path())
            assert "(simulated" in words
            assert len(words) > 60
        page.emulate_media(media="print")
        assert page.locator("table:not(:has(thead))").count() == 0


def test_an_experiments_methods_come_from_its_stored_runs(tmp_path):
    lines = (ROOT / "results/runs.jsonl").read_text("utf-8").splitlines()
    records = [r for r in map(json.loads, lines) if r["name"].startswith("etsa fold=1 arm=none")]
    records = [record for record in records if record["kind"] == "classifier"][:1]
    rows = [
        {"setting": "", "source": arm, "measure": "F1", "estimate": 80.0, "done": 3, "planned": 3}
        for arm in ("Text only", "Gaze")
    ]
    table = ExperimentTable(
        rows, on_sample(records), controls=["Text only"], method=on_runs(records)
    )
    section = Section("compare", "Title", table, 1, 2, versions=[{"gazelens": "0.0.7"}])
    write_tables("Title", [section], OutputFolder(tmp_path, COMPARE))
    methods = (tmp_path / "methods.txt").read_text("utf-8")
    for words in ("MiniLM", "(Mishra et al., 2016)", "10 folds", "Only 1 of 2 runs", "lens 0.0.7"):
        assert words in methods
    assert "GRU" not in methods
    check_figures(tmp_path)
    for name in ("results.csv", "tables.tex", "tables.md"):
        text = (tmp_path / name).read_text("utf-8")
        assert all(words in text for words in ("tested on 100 texts", "3 runs", "Incomplete"))
