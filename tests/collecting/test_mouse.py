"""Mouse-tracked reading in Chromium, with real pointer and key events."""

import io
import itertools
import time

import polars as pl
import pytest
from matplotlib.image import imread
from playwright.sync_api import expect
from visits import Person, Pointer, collecting, expect_link, expect_state, expect_text, long_items

SAMPLE_MS = 50
SCRIPTS = {
    "en": "Beavers fell young willows beside the river and drag them downstream at night. " * 3,
    "ar": "يقطع القندس أشجار الصفصاف الصغيرة قرب النهر ثم يجرها مع التيار في الليل. " * 3,
    "zh": "海狸在河边咬断小柳树，然后在夜里把它们顺流拖走，用来修建自己的水坝。" * 3,
}


def table(folder, text, **columns):
    pl.DataFrame({"text": [text]} | columns).write_csv(folder / "texts.csv")
    return folder / "texts.csv"


def runs(samples):
    """Each stay on a word, as (word, milliseconds). It lasts until the next one begins."""
    rows = samples["word", "time"].rows()
    starts = [next(run) for _, run in itertools.groupby(rows, key=lambda row: row[0])]
    ends = [time for _, time in starts[1:]] + [rows[-1][1]]
    stays = [(word, end - start) for (word, start), end in zip(starts, ends, strict=True)]
    return [(word, length) for word, length in stays if word is not None]


def key(person, *names):
    """Slowly enough that two presses of the space bar do not count as one."""
    for name in names:
        person.page.wait_for_timeout(420 if name in ("Space", "Enter") else 30)
        person.page.keyboard.press(name)


@pytest.mark.parametrize("language", [pytest.param("en", marks=pytest.mark.slow), "ar", "zh"])
def test_each_dwell_comes_back_within_one_sample(window, tmp_path, language):
    """A zoom of 150% leaves a window of 1280 × 720 with 853 × 480 larger pixels."""
    plan = [(0, 200), (1, 90), (2, 310), (1, 170), (20, 240), (-1, 130)]
    moves = []
    with collecting(table(tmp_path, SCRIPTS[language]), tracker="mouse", language=language) as c:
        for context in (window(), window(853, 480, device_scale_factor=1.5)):
            person = Pointer(context)
            person.begin(c.address)
            person.open_text()
            centres, sent = person.centres(), []
            assert (centres[1][0] < centres[0][0]) == (language == "ar")
            assert centres[-1][1] > centres[0][1]
            for place, rest in [*((centres[word], rest) for word, rest in plan), ((5, 5), 0)]:
                before = time.perf_counter()
                person.page.mouse.move(*place)
                sent.append((1000 * before, 1000 * time.perf_counter()))
                time.sleep(rest / 1000)
            person.press("Done")
            expect_text(person, "everything is saved")
            moves.append(sent)
    study = c.study
    assert study.readers["tracker", "accuracy"].rows() == [("mouse", None)] * 2
    for trial, sent in zip(study.trials["trial"], moves, strict=True):
        samples = study.samples.filter(trial=trial)
        words, lengths = zip(*runs(samples), strict=True)
        assert list(words) == [word % study.words.height for word, _ in plan]
        # Each move took place while its call lasted, however busy this machine is.
        for length, (arrives, leaves) in zip(lengths, itertools.pairwise(sent), strict=True):
            assert (
                leaves[0] - arrives[1] - SAMPLE_MS <= length <= leaves[1] - arrives[0] + SAMPLE_MS
            )
        assert samples["time"].diff().max() <= SAMPLE_MS
        boxed = samples.join(study.boxes.filter(layout=trial), on=["page", "word"], suffix="_box")
        inside = boxed.group_by("time").agg(
            (
                (pl.col("x") - pl.col("x_box")).is_between(0, pl.col("width"))
                & (pl.col("y") - pl.col("y_box")).is_between(0, pl.col("height"))
            ).any()
        )
        assert inside["x"].all()


def ink(page, x, y):
    """How dark the darkest pixel is, within 20 px of a place on a line."""
    clip = {"x": x - 20, "y": y - 10, "width": 40, "height": 20}
    return 1 - imread(io.BytesIO(page.screenshot(clip=clip)))[..., :3].mean(axis=2).min()


@pytest.mark.parametrize(
    ("language", "ahead"), [pytest.param("en", 12, marks=pytest.mark.slow), ("ar", -12)]
)
def test_only_the_window_can_be_read(window, tmp_path, language, ahead):
    text, requests = SCRIPTS[language], []
    with collecting(table(tmp_path, text), tracker="mouse", language=language) as collection:
        person = Pointer(window())
        page = person.page
        page.on("request", lambda request: requests.append(request.url))
        page.add_init_script("navigator.mediaDevices.getUserMedia = () => { window.asked = 1; }")
        page.goto(collection.address)
        expect_text(person, "No camera is used")
        assert "webcam" not in page.inner_text("#stage")
        person.press("I agree")
        person.set_up()
        person.open_text()
        near, far = person.centres()[3], person.centres()[9]
        assert ink(page, *near) < 0.2
        page.mouse.move(*near)
        assert ink(page, *near) > 0.7
        assert ink(page, *far) < 0.2
        box = page.locator(".window").bounding_box()
        middle = box["x"] + box["width"] / 2 - near[0], box["y"] + box["height"] / 2 - near[1]
        assert (*middle, box["width"], box["height"]) == pytest.approx((ahead, -6, 102, 38), abs=1)
        copies = [
            page.locator(f"{copy} span").nth(3).bounding_box() for copy in (".blurred", ".sharp")
        ]
        assert copies[0] == pytest.approx(copies[1], abs=0.1)

        word = text.split()[3]
        page.mouse.down()
        page.mouse.move(*far)
        page.mouse.up()
        page.keyboard.press("Control+A")
        assert word not in page.evaluate("getSelection().toString() + document.body.textContent")
        search = "(word) => { getSelection().empty(); return find(word); }"
        assert not page.evaluate(search, word)
        assert page.evaluate("window.asked") is None
    assert not [url for url in requests if "libraries" in url]


def test_keys_move_the_window_and_each_trial_names_what_did(window, tmp_path):
    (tmp_path / "t.csv").write_text(
        "text,label\n" + "".join(f"{SCRIPTS['ar']} {n},{n % 2}\n" for n in range(3)), "utf-8"
    )
    with collecting(tmp_path / "t.csv", tracker="mouse", language="ar") as collection:
        person = Pointer(window())
        person.begin(collection.address)
        for number in range(3):
            person.open_text()
            centres = person.centres()
            if number == 1:
                person.page.mouse.move(*centres[4])
            else:
                key(person, "ArrowLeft", "ArrowLeft", "ArrowLeft", "ArrowRight", "ArrowDown")
                key(person, "End", "ArrowLeft")
            key(person, "Space")
            person.press("1")
        expect_text(person, "everything is saved")
    study = collection.study
    assert study.trials["tracker"].to_list() == ["keyboard", "mouse", "keyboard"]
    assert study.readers["tracker"].item() == "keyboard"
    second_line = [word for word, (_, y) in enumerate(centres) if 30 < y - centres[0][1] < 50]
    below = min(second_line, key=lambda word: abs(centres[word][0] - centres[1][0]))
    stays = runs(study.samples.filter(trial="r001/003"))
    assert [word for word, _ in stays] == [0, 1, 2, 1, below, len(centres) - 1]
    assert stays[-1][1] > 400, "the last stay lasts until the page ends"


def test_a_search_over_pages_with_a_zoom_and_marks(window, tmp_path):
    with collecting(long_items(tmp_path, 500), tracker="mouse", mark=True) as collection:
        person = Pointer(window(has_touch=True))
        page = person.page
        page.add_init_script("matchMedia = () => ({ matches: false })")
        page.goto(collection.address)
        person.press("I agree")
        person.press(after="a short practice")
        person.open_dot()
        page.touchscreen.tap(*person.centres()[0])
        expect(page.locator("#banner")).to_contain_text("Touching the screen does not")
        person.press("Done")
        person.press("Try again", after="did not point at enough words")
        person.open_dot()
        key(person, *["ArrowRight"] * 3)
        person.press("Done")

        person.open_text()
        first_page = person.centres()
        page.mouse.move(*first_page[9])
        page.get_by_role("button", name="Next page").press("Enter")
        page.mouse.move(first_page[9][0] + 1, first_page[9][1])
        expect(page.locator(".window")).to_be_hidden()
        page.mouse.move(*person.centres()[2])
        page.set_viewport_size({"width": 853, "height": 480})
        page.wait_for_function("() => document.querySelector('.sharp')?.offsetWidth < 853")
        page.mouse.move(*person.centres()[30])
        person.press("I have the answer")
        person.answer("word9")
        person.press("word9")
        while page.locator(".text").count():
            page.locator(".reading .main").click()
        expect_text(person, "everything is saved")
    study, turn = collection.study, len(first_page)
    assert [word for word, _ in runs(study.samples)][:3] == [9, turn + 2, turn + 30]
    on_words = study.samples.drop_nulls("word").unique("word", keep="first", maintain_order=True)
    assert on_words["page"].to_list()[:3] == [0, 1, 2]
    assert study.samples.filter(page=0)["word"][-1] == 9
    assert study.trials["correct", "disturbed", "rationale"].rows() == [
        (True, None, [{"start": 54, "end": 59}])
    ]


def test_a_reader_whose_camera_fails_goes_on_with_the_mouse(window, items):
    design = 'completion_url = "https://example.org/done"\nscreen_out = ["no_camera"]'
    with collecting(items, design, tracker="webcam_or_mouse", per_reader=2) as collection:
        person = Person(window())
        person.begin(collection.address)
        person.trial()
        expect_text(person, "Text 2 of 2")
        person.page.evaluate("eyes.stopped = true")
        person.page.clock.run_for(4000)
        person.press()
        expect_text(person, "the researcher then receives where you point")
        person.press("I agree to continue with the mouse")
        person.__class__ = Pointer
        person.set_up()
        person.page.reload()
        person.open_text()
        assert person.page.evaluate("window.webgazer") is None
        person.page.mouse.move(*person.centres()[1])
        person.press("Done")
        person.answer("a")
        expect_link(person, "https://example.org/done")

        without = Person(window())
        without.page.add_init_script("eyes.noCamera = true")
        without.page.goto(collection.address)
        without.press("I agree")
        without.press(after="ask to use the camera")
        without.press("I agree to continue with the mouse", after="No webcam was found")
        expect_state(without, "practice")
    study = collection.study
    assert study.trials["tracker"].to_list() == ["WebGazer", "mouse"]
    words = study.samples.group_by("trial", maintain_order=True).agg(pl.count("word"))["word"]
    assert words[0] == 0 < words[1]


@pytest.mark.slow
def test_a_preview_shows_the_mouse_and_a_phone_is_sent_back(window, items):
    with collecting(items, tracker="webcam_or_mouse", preview=True, per_reader=1) as collection:
        person = Pointer(window())
        person.page.goto(collection.address)
        person.press("I agree")
        person.press("I agree to continue with the mouse")
        person.set_up()
        person.open_text()
        person.press("Done")
        person.answer("a")
        expect_text(person, "Nothing was stored")
        expect(person.page.locator("#banner")).to_contain_text("Preview")
    with collecting(items, 'stopped_code = "STOP"', tracker="mouse") as collection:
        phone = Pointer(window(390, 800, is_mobile=True, has_touch=True))
        phone.page.goto(collection.address)
        expect_text(phone, "needs a computer with a mouse")
        expect_text(phone, "Your code is: STOP")
