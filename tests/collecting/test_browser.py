"""Whole visits in Chromium. Gaze is scripted, but for the tests of the real WebGazer."""

import re

import httpx
import polars as pl
import pytest
from makers import save_tiny_model
from playwright.sync_api import expect
from visits import VALIDATION, Person, Reader, write_squad

import gazelens
from gazelens.gaze.robust import RobustParameters, word_scores
from gazelens.gaze.tracks import tracks


def longest_read(study):
    """The word that each trial spent most time on."""
    measures = gazelens.reading_measures(study).sort("total_time")
    return dict(measures.group_by("trial").agg(pl.last("string")).rows())


def test_scripted_gaze_ends_on_its_words_at_two_sizes_and_after_a_zoom(
    serve, window, run, tmp_path
):
    done = "https://example.org/complete?cc=C0DE"
    with serve("--completion-url", done) as server:
        for number, size in enumerate([(1920, 1080), (1024, 640)]):
            person = Person(window(*size))
            person.begin(f"{server.address}?PROLIFIC_PID=person{number}&STUDY_ID=s")
            person.trial()
            person.open_text()
            if number == 0:
                person.page.clock.run_for(300)
                person.zoom(1.5)
            person.read()
            person.answer("no idea")
            if number == 0:
                person.calibrate("set up the camera again")
            person.trial()
            person.finish()
            expect(person.page.get_by_role("link")).to_have_attribute("href", done)

    study = gazelens.load(tmp_path / "study")
    trials = study.trials.join(study.items.select("item", right="answer"), on="item")
    longest = {trial: word.strip(".") for trial, word in longest_read(study).items()}
    assert longest == dict(trials["trial", "right"].rows())
    assert trials.sort("trial")["correct"].to_list() == [True, False, True] * 2
    assert study.readers["accuracy"].to_list() == [100, 100]
    heights = study.boxes.group_by("layout", "page").agg(pl.first("height")).sort("layout", "page")
    assert heights["height"].to_list() == [118.8, 118.8, 79.2, 79.2, 70.4, 70.4, 70.4]

    model = save_tiny_model(tmp_path / "model")
    code, output = run("audit", "study", "--model", model, "--min-f1", 0, "--resamples", 100)
    assert code == 0, output
    assert "There are only 3 paragraphs in English" in output
    decoding = gazelens.audit(study, recipe="published", resamples=100).decoding
    assert decoding.filter(source="gaze")["estimate"].item() == 1


def test_a_long_text_is_paged_and_each_page_keeps_its_own_gaze(serve, window, tmp_path):
    words = [f"word{number}" for number in range(150)]
    words[140] = "marzipan"
    items = write_squad(tmp_path / "long.json", {" ".join(words): ("Which sweet?", "marzipan")})
    with serve(items=items) as server:
        person = Person(window(), ["marzipan"])
        person.begin(server.address)
        person.open_text()
        pages = person.read()
        person.answer("marzipan")
        person.finish()
    assert len(pages) > 2
    assert [word for page in pages for word in page] == words
    study = gazelens.load(tmp_path / "study")
    boxes = study.boxes
    assert boxes["page"].to_list() == [number for number, page in enumerate(pages) for _ in page]
    assert (boxes["y"] + boxes["height"]).max() < 720
    assert longest_read(study) == {"r001/001": "marzipan"}
    (track,) = tracks(study).values()
    # These eyes validated without error, so the recipe keeps the lone word that they favour.
    assert words[word_scores(track, RobustParameters()).argmax()] == "marzipan"
    gazelens.check_gaze(study).save(tmp_path / "check")


def test_markup_stays_text_in_any_script_and_translation(serve, window, tmp_path):
    markup = "<script>window.ran=1</script><b>bold</b>"
    texts = {
        "en": (f"Type {markup} here", "bold"),
        "he": ("הדבורים רוקדות כדי להראות את הדרך", "להראות"),
        "zh": ("蜜蜂通过跳舞告诉同伴花朵的方向", "同伴"),
    }
    rows = [(code, text, markup, code) for code, (text, _) in texts.items()]
    table = pl.DataFrame(rows, ["id", "text", "question", "language"], orient="row")
    table.write_csv(tmp_path / "texts.csv")
    (tmp_path / "consent.txt").write_text(f"Our own form. {markup}")
    (tmp_path / "de.toml").write_text('agree = "Einverstanden"')
    options = "--consent", tmp_path / "consent.txt", "--wording", tmp_path / "de.toml"
    with serve(*options, items=tmp_path / "texts.csv") as server:
        person = Person(window(), [target for _, target in texts.values()])
        person.page.goto(server.address)
        person.press("Einverstanden", after=f"Our own form. {markup}")
        person.set_up()
        shown = []
        for _ in texts:
            person.open_text()
            shown.append(person.page.locator(".text").inner_text())
            expect(person.page.locator("header")).to_have_text(markup)
            assert person.page.locator("#stage b, #stage script").count() == 0
            person.read()
            person.answer("=1+1")
        person.finish()
        assert person.page.evaluate("window.ran") is None
    assert sorted(shown) == sorted(text for text, _ in texts.values())
    study = gazelens.load(tmp_path / "study")
    longest = longest_read(study)
    for trial, item in study.trials["trial", "item"].rows():
        assert texts[item][1] in longest[trial]
        steps = study.boxes.filter(layout=trial)["x"].diff().drop_nulls()
        assert (steps < 0).all() if item == "he" else (steps > 0).all()


def test_a_poor_calibration_is_repeated_and_a_reload_loses_nothing(serve, window, tmp_path):
    with serve() as server:
        person = Person(window())
        page = person.page
        page.goto(f"{server.address}?PROLIFIC_PID=p1")
        page.evaluate("eyes.error = 300")
        person.press("I agree")
        person.set_up()
        page.get_by_text("could not follow your eyes").wait_for()
        page.evaluate("eyes.error = 30")
        person.calibrate("could not follow your eyes")
        page.route("**/trials/*", lambda route: route.abort())
        person.trial()
        expect(page.get_by_role("status")).to_contain_text("cannot be reached")
        page.unroute("**/trials/*")
        page.reload()
        page.evaluate("eyes.error = 30")
        person.set_up()
        page.get_by_text("Text 2 of 3").wait_for()
    study = gazelens.load(tmp_path / "study")
    assert study.trials["correct"].to_list() == [True]
    assert study.readers["offset_x"].item() == pytest.approx(30, abs=1)


def test_a_reader_classifies_marks_and_is_recalibrated(serve, window, tmp_path):
    (tmp_path / "reviews.csv").write_text("text,label\nA warm film,good\nA dull film,bad\n")
    options = "--mark", "--recalibrate-every", 1
    with serve(*options, items=tmp_path / "reviews.csv") as server:
        person = Person(window())
        person.begin(server.address)
        for number in range(2):
            if number:
                person.calibrate("set up the camera again")
            person.open_text()
            ((_, word, _),) = person.read()
            person.press("good")
            for clicked in ("film", word, "film", "Done"):
                person.press(clicked)
        person.finish()
    study = gazelens.load(tmp_path / "study")
    assert study.items["rationale"].to_list() == [[{"start": 2, "end": 6}]] * 2
    assert sorted(study.trials["correct"]) == [False, True]


def test_the_researcher_sees_readers_as_they_come_and_erases_one(serve, window, tmp_path):
    with serve() as server, httpx.Client(base_url=server.address, trust_env=False) as client:
        page = window().new_page()
        page.goto(server.researcher + "x")
        expect(page.get_by_role("alert")).to_contain_text(
            "token after the # in this address is wrong"
        )
        page.goto(server.researcher)
        for name in ("p1", "p2"):
            reader = Reader(client)
            reader.read(reader.arrive(name)[0])
            reader.send("PUT", "visit/validations/first", VALIDATION)
        row = page.get_by_role("row").filter(has_text="r001")
        expect(row).to_contain_text(re.compile("p1.*1 of 3.*80%.*20 Hz"), timeout=20_000)
        expect(page.locator("#answer")).to_contain_text(re.compile(r"^Recruit \d+ more people"))
        row.get_by_role("button", name="Show gaze").focus()
        reader.read(reader.left()[0])
        expect(page.get_by_role("row").filter(has_text="r002")).to_contain_text("2 of 3")
        page.keyboard.press("Enter")
        expect(page.locator("dialog circle").first).to_be_visible()
        assert page.locator("dialog circle").count() == 6 * page.locator("dialog text").count()
        page.keyboard.press("Escape")
        with page.expect_download() as download:
            page.get_by_role("button", name="Export").click()
        assert pl.read_csv(download.value.path())["platform_id"].to_list() == ["p1", "p2"]
        page.set_viewport_size({"width": 375, "height": 700})
        assert page.evaluate("document.documentElement.scrollWidth") == 375
        page.on("dialog", lambda dialog: dialog.accept())
        row.get_by_role("button", name="Erase").click()
        expect(row).to_have_count(0)
        assert gazelens.load(tmp_path / "study").readers["reader"].to_list() == ["r002"]


def test_declining_stores_nothing_and_a_refused_camera_is_explained(serve, launch):
    flags = "--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream=deny"
    with serve() as server, launch(*flags) as browser:
        page, sent = browser.new_page(), []
        page.on("request", lambda request: sent.append(request.method))
        page.goto(server.address)
        page.get_by_role("button", name="I do not agree").click()
        page.get_by_text("Nothing was recorded").wait_for()
        assert set(sent) == {"GET"}
        page.reload()
        for button in ("I agree", "Continue", "Try again"):
            page.get_by_role("button", name=button).click()
        page.get_by_text("not allowed to use your camera").wait_for()
