"""The three pages in print, on a phone and in the dark; and their tables in a paper."""

import re

import numpy as np
import pytest
from pages import latex_faults, printed_text
from planted import as_frame, nearness, with_noise
from pypdf import PdfReader

import gazelens
from gazelens.datasets.simulate import simulate
from gazelens.experiments.arms import ARMS, arm_rows
from gazelens.experiments.findings import outcomes
from gazelens.report.folders import REPRODUCE
from gazelens.report.tables import ExperimentTable, Section, write_tables
from gazelens.saving import OutputFolder

MODELS = [f"some-laboratory/a-very-long-model-name-multilingual-cased-{n}" for n in range(4)]
# Text that stands at the far end of a table, or in a closed section.
LAST = {
    "audit/report.html": ["Spearman with rationale", "With more controls", "ROC-AUC"],
    "check/gaze.html": ["Groups of 2", "Because then", "sim01", "sim40", "Pace"],
    "runs/report.html": ["Minus shuffled", "Task 7", "Joint, data repeated"],
}


@pytest.fixture(scope="module")
def folder(example, tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("pages"), np.random.default_rng(0)
    methods = {f"integrated_gradients_{n}": 0.3 * n for n in range(1, 6)}
    frames = [
        as_frame({m: with_noise(rng, nearness(example), n) for m, n in methods.items()}, model)
        for model in MODELS
    ]
    gazelens.audit(example, explanations=frames, resamples=100).save(folder / "audit")
    gazelens.check_gaze(simulate(example, 40)).save(folder / "check", pictures=2)

    rows = []
    for task in range(8):
        scores = {arm: [*rng.normal(60, 15, 3), None] for arm in ARMS}
        rows += arm_rows(scores, f"Task {task}", "Matthews", dict.fromkeys(ARMS, 61.25))
    table = ExperimentTable(rows, ["A long note. " * 30], digits=1, against="text only")
    sections = [Section("deng-glue-200", "Eight tasks", table, 3, 4, "all with seed=4")]
    write_tables(
        "Experiments", sections, OutputFolder(folder / "runs", REPRODUCE), outcomes(sections)
    )
    return folder


@pytest.fixture
def opened(browser, folder):
    page = browser.new_page()
    faults = []
    page.on("pageerror", faults.append)

    def opened(name):
        page.goto((folder / name).as_uri())
        return page

    yield opened
    page.close()
    assert faults == []


@pytest.mark.parametrize("name", LAST)
def test_a_page_prints_whole(opened, name):
    page = opened(name)
    text = printed_text(page)
    assert [words for words in LAST[name] if words.replace(" ", "") not in text] == []

    # 680 px is A4 less its margins. Nothing may reach past that, or scroll within a box.
    page.set_viewport_size({"width": 680, "height": 900})
    page.emulate_media(media="print")
    page.evaluate("document.querySelectorAll('details').forEach(d => d.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") <= 680
    clipped = "e => e.scrollWidth > e.clientWidth + 1 || e.scrollHeight > e.clientHeight + 1"
    assert page.evaluate(f"[...document.querySelectorAll('.wide')].filter({clipped}).length") == 0


@pytest.mark.parametrize("name", LAST)
def test_a_page_reads_on_a_phone_and_in_the_dark(opened, name):
    page = opened(name)
    page.set_viewport_size({"width": 390, "height": 800})
    page.emulate_media(color_scheme="dark")
    page.evaluate("document.querySelectorAll('details').forEach(d => d.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    styles = page.locator("main :is(p, td, th, bdi, a, b, span):not(.map *, .rank)").evaluate_all(
        "all => all.map(e => getComputedStyle(e)).map(s => [parseFloat(s.fontSize), s.color])"
    )
    assert min(size for size, _ in styles) >= 12

    def luminance(colour):
        channels = np.array(re.findall(r"\d+", colour)[:3], dtype=float) / 255
        return channels**2.2 @ [0.2126, 0.7152, 0.0722] + 0.05

    paper = luminance(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert min(luminance(colour) for _, colour in styles) / paper >= 4.5


def test_readers_can_be_sorted_and_filtered_and_each_has_a_picture(opened, folder):
    page = opened("check/gaze.html")
    assert page.locator(".thumbnail img").count() == 40

    def column(number):
        cells = page.locator(f"tbody:not([hidden]) .reader td:nth-child({number})")
        return cells.all_inner_texts()

    place = page.locator("#reader-table th").all_inner_texts().index("Accuracy") + 1
    for sign in (1, -1):
        page.get_by_role("button", name="Accuracy").click()
        values = [sign * int(cell.rstrip("%")) for cell in column(place)]
        assert values == sorted(values)
    page.select_option("#advice", "check")
    assert set(column(3)) == {"Check"}
    page.select_option("#advice", "")
    page.fill("#search", "SIM07")
    assert column(2) == ["sim07"]


def test_latex_fits_a_two_column_paper(folder):
    tables = sorted(folder.glob("audit/tables/*.tex"))
    assert {"lift.tex", "recommendation.tex", "ranking.tex"} <= {path.name for path in tables}
    assert latex_faults(*tables) == []
    assert latex_faults(folder / "runs/tables.tex") == []
    pages = [page.extract_text() for page in PdfReader(folder / "runs/paper.pdf").pages]
    assert "".join(pages).count("Matthews") == 8 * len(ARMS)
    assert "Continued." in pages[-1]


def test_the_check_of_latex_sees_a_table_that_is_too_wide(tmp_path):
    wide = r"\begin{table}\begin{tabular}{l}" + "word " * 30 + r"\end{tabular}\end{table}"
    (tmp_path / "wide.tex").write_text(wide)
    assert "Overfull" in latex_faults(tmp_path / "wide.tex")[0]
