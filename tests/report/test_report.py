import json
import shutil
from xml.etree import ElementTree

import polars as pl
import pytest
from makers import tiny_model
from places import RELEASED

import gazelens
from gazelens import Explainer, Study
from gazelens.datasets.simulate import simulate

HOSTILE = '</script><script>document.title="x"</script><img src=x> $a^$ 😀'
ARABIC = "NASA أطلقت الصاروخ الكبير إلى القمر"


@pytest.fixture(scope="module")
def report(example, tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    models = {name: Explainer(*tiny_model(seed=seed)) for seed, name in enumerate("ab")}
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GAZELENS_CACHE", str(tmp_path_factory.mktemp("cache")))
        result = gazelens.audit(example, models, min_f1=0, resamples=100)
    result.save(folder)
    return result, folder


@pytest.fixture
def open_page(browser):
    """Opens a report, and fails the test if it logs an error or asks for any other file."""
    page, faults = browser.new_page(), []
    page.on("pageerror", faults.append)
    page.on("console", lambda message: faults.append(message.text))
    page.on(
        "request",
        lambda r: r.url.startswith("data:") or r.is_navigation_request() or faults.append(r.url),
    )

    def open_page(folder):
        page.goto((folder / "report.html").as_uri())
        return page

    yield open_page
    page.close()
    assert faults == []


def test_the_files_hold_every_number(report):
    result, folder = report
    saved = json.loads((folder / "results.json").read_text())
    assert saved["format_version"] == 1
    assert saved["tables"] == {name: table.to_dicts() for name, table in result.tables.items()}
    scores = pl.read_parquet(folder / "scores.parquet")
    assert scores.columns == [
        "item",
        "source",
        "run",
        "word",
        "start",
        "end",
        "score",
        "prediction",
        "f1",
    ]
    assert scores.equals(result.scores)


def test_every_estimate_lies_in_its_interval(report):
    for name, table in report[0].tables.items():
        if "estimate" in table.columns:
            inside = pl.col("estimate").is_between(pl.col("low") - 1e-9, pl.col("high") + 1e-9)
            assert table.filter(inside).height == table.height, name


def test_simulated_gaze_says_so_everywhere(report, open_page):
    result, folder = report
    assert "simulated" in result.verdict[0]
    assert "simulated" in result._repr_html_()
    assert "simulated" in open_page(folder).inner_text("#verdict")
    figures = list(folder.glob("figures/*.svg"))
    assert len(figures) >= 6
    for path in figures:
        assert "simulated" in "".join(ElementTree.parse(path).getroot().itertext())


def test_the_page_opens_with_one_row_for_each_model(report, open_page):
    result, folder = report
    page = open_page(folder)
    assert page.locator("h2").first.inner_text() == "Which explanation method should you use?"
    rows = page.locator(".summary tr:not(.group)").all_inner_texts()[1:]
    for row, choice in zip(rows, result.recommendation.to_dicts(), strict=True):
        lift = result.lift.filter(model=choice["model"], source=choice["leader"])["estimate"].item()
        assert row.startswith(choice["model"])
        assert f"{abs(100 * lift):.1f}%" in row
    assert "rewards flat explanations" in page.inner_text("#ranking")


def test_a_figure_saves_as_svg(report, open_page):
    page = open_page(report[1])
    with page.expect_download() as download:
        page.locator("#comparisons").get_by_text("Save as SVG").first.click()
    exported = report[1] / "figures" / download.value.suggested_filename
    assert download.value.path().read_text() == exported.read_text()


def test_browsing_texts(report, open_page):
    page = open_page(report[1])
    marked = page.locator(".map").first.locator(
        "span[style='background-color: rgb(240, 120, 30);']"
    )
    assert page.locator(".map").count() == 7
    assert marked.all_inner_texts() == ["a", "waggle", "dance"]
    page.click("#next")
    assert marked.all_inner_texts() == ["their", "antennae"]
    before = page.inner_html("#maps")
    page.select_option("#run", "b")
    assert page.inner_html("#maps") != before
    page.check("#controls")
    assert page.locator(".map").count() == 11


def test_a_text_can_be_found_linked_to_and_returned_to(report, open_page, tmp_path):
    page = open_page(report[1])
    page.fill("#search", "PANAMA")
    assert page.locator("#item option").count() == 2
    page.click("#next")
    page.select_option("#run", "b")

    def state():
        return page.input_value("#item"), page.input_value("#run"), page.inner_html("#maps")

    selection, link = state(), page.locator("#link").evaluate("link => link.href")
    assert selection[:2] == ("canal-2", "b")
    (tmp_path / "other.html").write_text("<p>Elsewhere")
    for come_back in (page.go_back, lambda: page.goto(link)):
        page.goto((tmp_path / "other.html").as_uri())
        come_back()
        assert state() == selection
    page.fill("#search", "no such words")
    assert page.inner_text("#question") == "No text matches."


def test_the_browser_opens_on_an_item_that_counts_and_searches_as_people_type(open_page, tmp_path):
    strings = {
        "t-10": "Eins und zwei, 1 und 2.",
        "t-1": "Die Straße am Café in İzmir",
        "t-2": "Müller’s well-known\nbook",
    }
    study = Study(
        "texts",
        texts=[{"text": name, "string": text, "language": "de"} for name, text in strings.items()],
        items=[
            {"item": name, "text": name, "question": f"Wo {n}?", "answer": answer}
            for n, (name, answer) in enumerate(zip(strings, ["zwei", "Café", "Roman"], strict=True))
        ],
    )
    scores = pl.DataFrame({"item": list(strings), "f1": [0.0, 1, 1], "prediction": "Ort"})
    scores = scores.with_columns(word=0, score=1.0, source=pl.lit("mine"))
    gazelens.audit(study, explanations=scores, resamples=100).save(tmp_path)
    page = open_page(tmp_path)
    assert page.input_value("#item") == "t-1"
    for typed, found in {
        "IZMIR  cafe strasse": ["t-1"],
        "muller's well known book": ["t-2"],
        "roman": ["t-2"],
        "wo 2? book": ["t-2"],
        " T-1 ": ["t-1", "t-10"],
        "cafe book": [],
    }.items():
        page.fill("#search", typed)
        listed = page.locator("#item option").evaluate_all("all => all.map(e => e.value)")
        assert (listed, page.input_value("#item")) == (found, "".join(found[:1]))


def test_a_heat_map_saves_as_svg(report, open_page):
    page = open_page(report[1])
    with page.expect_download() as download:
        page.locator(".map").first.get_by_text("Save as SVG").click()
    words = [node.text for node in ElementTree.parse(download.value.path()).iter() if node.text]
    shown = f"Rationale (study of simulated gaze) {page.inner_text('.map p')}"
    assert "".join(words).startswith("".join(shown.split()))


def test_a_large_audit_shows_a_sample_of_its_texts_and_says_so(report, monkeypatch, tmp_path):
    monkeypatch.setattr("gazelens.report.browser.MOST_SCORES", 5000)
    page = report[0].save(tmp_path).read_text()
    shown = page.count('"pieces":')
    assert 1 < shown < 24
    assert f"holds a random {shown} of the" in page


def test_tables_come_as_csv_and_a_users_own_is_not_replaced(report, tmp_path):
    result, folder = report
    saved = pl.read_csv(folder / "tables/lift.csv")
    assert saved["estimate"].to_list() == result.lift["estimate"].to_list()
    assert saved["simulated"].all()
    assert "simulated" in (folder / "tables/lift.tex").read_text()

    (tmp_path / "tables").mkdir()
    (tmp_path / "tables/lift.tex").write_text("mine")
    with pytest.raises(gazelens.GazelensError, match="tex, which would be overwritten"):
        result.save(tmp_path)
    assert [path.name for path in tmp_path.rglob("*.*")] == ["lift.tex"]


def test_all_that_the_first_release_wrote_is_still_written(report, tmp_path):
    released = RELEASED / "audit-results-1.json"
    old, new = (json.loads(path.read_text()) for path in (released, report[1] / "results.json"))
    assert old.keys() <= new.keys()
    assert old["settings"].keys() <= new["settings"].keys()
    for name, rows in old["tables"].items():
        for row in rows:
            assert report[0].tables[name].columns[: len(row)] == list(row)

    # That release kept no list of its files, so nothing shows that they are unchanged.
    shutil.copy(released, tmp_path / "results.json")
    shutil.copy(report[1] / "report.html", tmp_path)
    with pytest.raises(gazelens.GazelensError, match=r"contains report\.html, results\.json"):
        report[0].save(tmp_path)
    assert (tmp_path / "results.json").read_bytes() == released.read_bytes()


def test_text_stays_text_and_arabic_runs_right_to_left(open_page, tmp_path):
    study = Study(
        HOSTILE,
        texts=[
            {"text": "x", "string": f"{HOSTILE} end", "language": "en"},
            {"text": "y", "string": ARABIC, "language": "ar"},
        ],
        items=[
            {"item": HOSTILE, "text": "x", "question": HOSTILE, "answer": "end"},
            {"item": "y", "text": "y", "question": "إلى أين؟", "answer": "القمر"},
        ],
    )
    model = {HOSTILE: Explainer(*tiny_model())}
    gazelens.audit(simulate(study, 4), model, min_f1=0, resamples=100).save(tmp_path)
    page = open_page(tmp_path)
    assert page.title().startswith("Audit of </script>")
    assert page.locator("script").count() == 2
    assert page.locator(".map p").first.inner_text() == f"{HOSTILE} end"
    page.click("#next")
    words = page.locator(".map p").first.locator("span").all()[:3]
    lefts = [word.bounding_box()["x"] for word in words]
    assert lefts == sorted(lefts, reverse=True)


def test_a_second_report_replaces_the_first_and_nothing_else(report, example, tmp_path):
    report[0].save(tmp_path)
    (tmp_path / "figures/mine.svg").write_text("mine")
    gazelens.audit(example, resamples=100).save(tmp_path)
    assert not (tmp_path / "figures/alignment-en.svg").exists()
    assert not (tmp_path / "tables/lift.tex").exists()
    assert (tmp_path / "figures/mine.svg").read_text() == "mine"
