"""What readers really do, in Chromium with scripted eyes."""

import re

import pytest
from playwright.sync_api import expect
from visits import ANSWERS, Person, expect_state, expect_text, long_items

import gazelens

DONE = "https://example.org/done"


def test_reloads_keep_a_reading_and_mark_a_rereading(serve, window, tmp_path):
    with serve("--per-reader", 2, "--completion-url", DONE) as server:
        person = Person(window())
        person.begin(server.address)
        person.open_text()
        person.read(9000)
        person.page.reload()
        person.answer(" ")
        expect_state(person, "answer")
        person.answer("kept")
        person.set_up()
        person.open_text()
        person.page.goto("about:blank")
        person.page.go_back()
        person.set_up()
        expect_text(person, "You have seen this text before")
        person.trial()
        expect_state(person, "validation")
        person.page.reload()
        person.page.evaluate("eyes.error = 50")
        person.set_up()
        expect_text(person, "everything is saved")
        person.page.reload()
        expect(person.page.get_by_role("link")).to_have_attribute("href", DONE)
    study = gazelens.load(tmp_path / "study")
    assert study.trials["disturbed"].to_list() == [None, "reread"]
    assert study.trials["duration"][0] >= 9000
    assert study.readers["offset_x"].item() == pytest.approx(50, abs=1)


def test_each_tab_keeps_its_own_visit_or_is_told(serve, window, tmp_path):
    with serve("--per-reader", 1) as server:
        first = Person(context := window())
        first.begin(server.address)
        first.open_text()
        (words,) = first.read()
        second = Person(context)
        second.page.goto(server.address)
        second.press("No, I am a new participant")
        second.press("I agree")
        expect_state(second, "camera")
        first.answer("the first reader's")
        expect_state(first, "validation")
        third = Person(context)
        third.page.goto(server.address)
        third.press("Yes, it was me")
        expect_text(second, "now open in another tab")
        expect_state(first, "validation")
    study = gazelens.load(tmp_path / "study")
    trial = study.trials.join(study.items, on="item").join(study.texts, on="text")
    assert trial["reader", "answer", "string"].rows() == [
        ("r001", "the first reader's", " ".join(words))
    ]


def test_a_login_page_is_waited_out_and_a_proxy_s_limit_blocks_nothing(serve, window, tmp_path):
    def small_only(route):
        big = len(route.request.post_data or "") > 600
        if big:
            route.fulfill(status=413, body="Too large")
        else:
            route.continue_()

    with serve() as server:
        person = Person(window())
        page = person.page
        page.route("**/face_mesh/*.wasm", lambda route: route.abort(), times=1)
        person.begin(server.address)
        page.route(
            "**/trials/0", lambda route: route.fulfill(content_type="text/html", body="Log in")
        )
        person.trial()
        expect(page.get_by_role("status")).to_contain_text("cannot be reached")
        page.unroute("**/trials/0")
        page.route("**/trials/1", small_only)
        person.trial()
        person.press(after="could not be sent")
        expect_text(person, "Text 3 of 3")
    trials = gazelens.load(tmp_path / "study").trials
    assert trials["correct", "disturbed"].rows() == [(True, None), (True, "gaze_refused")]


HIDE = """(hidden) => {
  Object.defineProperty(document, "hidden", { value: hidden, configurable: true });
  document.dispatchEvent(new Event("visibilitychange"));
}"""


def test_whatever_disturbs_a_text_is_told_and_marked(serve, window, tmp_path):
    with serve() as server:
        person = Person(window())
        page = person.page
        person.begin(server.address)
        person.open_text()
        page.set_viewport_size({"width": 700, "height": 720})
        expect(page.locator("#small")).to_be_visible()
        page.clock.run_for(8000)
        page.set_viewport_size({"width": 1280, "height": 720})
        person.read(1000)
        person.answer("a")
        person.press(after="window was too small")

        person.open_text()
        for change in (HIDE, "(away) => { eyes.away = away; }"):
            page.evaluate(change, True)
            page.clock.run_for(2600)
            page.evaluate(change, False)
        person.read()
        person.answer("b")
        expect_text(person, re.compile("left this tab.*could not see your face"))
        person.press()

        person.open_text()
        page.clock.run_for(2000)
        page.evaluate("eyes.stopped = true")
        page.clock.run_for(30_000)
        expect(page.locator("#banner")).to_contain_text("The camera stopped")
        person.read(0)
        person.answer("c")
        person.press(after="stopped while you were reading. Please check")
        person.press("Try again", after="The camera has stopped")
        expect_state(person, "camera")
    study = gazelens.load(tmp_path / "study")
    assert study.trials["disturbed"].to_list() == ["covered", "hidden, face_lost", "camera_lost"]
    losses = gazelens.check_gaze(study).trials["data_loss"]
    assert losses[0] > 0.7
    assert losses[2] > 0.85


def test_a_double_press_is_one_step_and_space_ends_a_search(serve, window, tmp_path):
    with serve("--mark", items=long_items(tmp_path)) as server:
        person = Person(window())
        page = person.page
        person.begin(server.address)
        person.open_text()
        first = page.locator(".text span").count()
        page.get_by_role("button", name="Next page").dblclick()
        expect(page.locator(".text span").first).to_have_text(f"word{first}")
        page.locator(".text span").first.click()
        page.keyboard.press("Space")
        page.get_by_label("Your answer").fill("word9")
        page.clock.run_for(500)
        page.clock.pause_at(page.evaluate("Date.now()") / 1000 + 1)
        for _ in range(2):
            page.keyboard.press("Enter")
        expect_state(person, "marks")
        assert page.locator("[aria-pressed=true]").count() == 0


def test_a_whole_visit_by_keyboard_alone(serve, window, tmp_path):
    (tmp_path / "t.csv").write_text(
        "text,question,choices,answer\nOwls hunt mice,Who?,bats|owls,owls\n"
    )
    (tmp_path / "d.toml").write_text(
        'items = "t.csv"\nmark = true\nask = ["glasses", "age"]\ninstructions = ["Sit still."]\n'
        'completion_code = "C0DE"\n'
    )
    with serve(items=tmp_path / "d.toml") as server:
        person = Person(window())
        page = person.page

        def keys(after, *names, wait=0):
            page.locator(after if after.startswith(".") else f"text={after}").first.wait_for()
            for name in names:
                page.clock.run_for(450)
                page.keyboard.press(name)
            page.clock.run_for(wait)

        page.goto(server.address)
        keys("No video", "Tab", "Enter")
        keys("about yourself", "ArrowDown", "Tab", "3", "0", "Enter")
        for screen in ("Sit still", "ask to use the camera", "can see your face", "we will set up"):
            keys(screen, "Space")
        for _ in range(13):
            keys(".dot:enabled", "Space", wait=200)
        keys("Only look at each dot", "Enter", wait=10_500)
        keys("Text 1 of 1", "Enter", wait=800)
        keys(".text", "Space")
        keys("bats", "Tab", "Tab", "Enter")
        keys("Click the words", "Space", "Tab", "Enter")
        keys("Only look at each dot", "Enter", wait=10_500)
        expect_text(person, "Your code is: C0DE")
    study = gazelens.load(tmp_path / "study")
    assert study.readers["glasses", "age", "finished"].rows() == [(True, 30, True)]
    assert study.trials["correct", "rationale"].rows() == [(True, [{"start": 0, "end": 4}])]


def test_each_way_out_has_its_own_link_and_comes_early(serve, window, tmp_path):
    lines = [
        'items = "items.json"',
        'id_parameter = "id"',
        'screen_out = ["no_camera", "poor_calibration"]',
    ]
    lines += [f'{name}_url = "https://example.org/{name}"' for name in ("declined", "screened_out")]
    (tmp_path / "d.toml").write_text("\n".join(lines))
    with serve(items=tmp_path / "d.toml") as server:
        person = Person(window())
        page, link = person.page, person.page.get_by_role("link")
        for query in ("", "?id={{%PROLIFIC_PID%}}"):
            page.goto(server.address + query)
            expect_text(person, "does not contain a valid participant ID")
        page.goto(f"{server.address}?id=a+b%20")
        person.press("I do not agree")
        expect(link).to_have_attribute("href", "https://example.org/declined")
        page.reload()
        page.evaluate("eyes.noCamera = true")
        person.press("I agree")
        person.press(after="ask to use the camera")
        person.press("Leave the study", after="No webcam was found")
        expect(link).to_have_attribute("href", "https://example.org/screened_out")

        elsewhere = Person(window())
        elsewhere.page.add_init_script("eyes.error = 300")
        elsewhere.begin(f"{server.address}?id=b")
        for _ in range(2):
            elsewhere.calibrate("could not follow your eyes")
        expect_text(elsewhere, "This is not your fault")

        phone = Person(window(980, 1700, is_mobile=True, has_touch=True))
        phone.page.goto(f"{server.address}?id=c")
        expect_text(phone, "needs a computer")
        expect(phone.page.get_by_role("link")).to_have_attribute(
            "href", "https://example.org/declined"
        )


def test_a_preview_needs_no_camera_and_stores_nothing(serve, window, tmp_path):
    (tmp_path / "t.csv").write_text(
        "text\nاشتريت iPhone 15 Pro Max من متجر Apple Store.\n", "utf-8"
    )
    with serve("--preview", items=tmp_path / "t.csv", language="ar") as server:
        person = Person(window(), ANSWERS)
        person.page.goto(server.address)
        person.press("I agree")
        person.open_text()
        expect(person.page.locator(".text")).to_have_attribute("dir", "rtl")
        person.read()
        expect_text(person, "The preview ends here. Nothing was stored.")
        assert person.page.evaluate("window.webgazer") is None
    assert not list(tmp_path.glob("study*"))


def test_a_new_tab_after_the_end_asks_before_it_begins_another_visit(serve, window):
    with serve("--per-reader", 1, "--completion-url", "https://example.org/done") as server:
        browser = window()
        person = Person(browser)
        person.begin(server.address)
        person.trial()
        person.finish()
        again = Person(browser)
        again.page.goto(server.address)
        again.press("Yes, it was me", after="Was it you?")
        expect(again.page.get_by_role("link")).to_have_attribute("href", "https://example.org/done")
