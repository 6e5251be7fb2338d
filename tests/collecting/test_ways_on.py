"""No reader is stuck or stored as someone else. In Chromium, with scripted eyes."""

import re

import httpx
import pytest
from playwright.sync_api import expect
from visits import (
    Person,
    Pointer,
    Reader,
    collecting,
    expect_link,
    expect_state,
    expect_text,
    long_items,
)

DONE, OUT, STOPPED = (f"https://example.org/{name}" for name in ("done", "out", "stopped"))
LINKS = f'completion_url = "{DONE}"\nscreened_out_url = "{OUT}"\nstopped_url = "{STOPPED}"\n'


def test_the_next_person_in_the_same_tab_is_asked_and_a_code_outlasts_the_space_bar(window, items):
    with collecting(items, 'completion_code = "C0DE"', tracker="mouse", per_reader=1) as collection:
        person = Pointer(window())
        page = person.page
        person.begin(collection.address)
        person.open_text()
        person.press("Done")
        page.goto("about:blank")
        page.go_back()
        person.press("Yes, it was me")
        expect_state(person, "answer")
        page.goto(collection.address)
        expect_text(person, "Was it you?")
        page.reload()
        person.press("No, I am a new participant")
        person.press("I agree")
        person.set_up()
        person.open_text()
        person.press("Done")
        person.answer("the second person's")
        expect_text(person, "C0DE")
        page.wait_for_timeout(450)
        page.keyboard.press("Space")
        person.press("Start the study for another person", after="C0DE")
        person.press("Yes, it was me")
        expect_text(person, "C0DE")
    assert collection.study.trials["reader", "answer"].rows() == [("r002", "the second person's")]


@pytest.mark.parametrize(
    ("fault", "screen_out", "link"),
    [
        ("away", "no_camera", OUT),
        pytest.param("stopped", "poor_calibration", STOPPED, marks=pytest.mark.slow),
    ],
)
def test_a_reader_without_a_face_or_a_picture_can_leave(window, items, fault, screen_out, link):
    with collecting(items, f'{LINKS}screen_out = ["{screen_out}"]') as collection:
        person = Person(window())
        person.page.add_init_script(f"eyes.{fault} = true")
        person.page.goto(collection.address)
        person.press("I agree")
        person.press(after="ask to use the camera")
        expect_text(person, "cannot see your face")
        person.page.clock.run_for(4500)
        person.press("The camera does not work")
        expect_text(person, "could not find your face" if fault == "away" else "has stopped")
        person.press("Leave the study")
        expect_link(person, link)


def test_a_camera_that_dies_costs_neither_the_code_nor_the_accuracy(window, items):
    """The first reader's dies in the last validation, and the second's before a text."""
    with collecting(items, f'{LINKS}screen_out = ["no_camera"]', per_reader=2) as collection:
        for texts_with_camera in (2, 1):
            person = Person(window())
            person.begin(collection.address)
            for _ in range(texts_with_camera):
                person.trial()
            expect_text(person, re.compile("Only look at each dot|Text 2"))
            person.page.evaluate("eyes.stopped = true")
            person.press()
            person.page.clock.run_for(23_000)
            expect(person.page.get_by_role("button", name="Try again")).to_be_visible()
            person.press("Continue without the camera", after="The camera has stopped")
            if texts_with_camera == 1:
                person.trial()
            expect_link(person, DONE)
    study = collection.study
    assert study.readers["accuracy", "finished"].rows() == [(100, True)] * 2
    assert study.trials["disturbed"].to_list() == [None, None, None, "camera_lost"]


def test_a_changed_window_is_calibrated_anew_or_marked(window, items):
    with collecting(items) as collection:
        person = Person(window())
        person.begin(collection.address)
        expect_text(person, "Text 1 of 3")
        person.page.set_viewport_size({"width": 1000, "height": 600})
        person.press()
        person.calibrate("set up the camera again")
        person.open_text()
        person.page.set_viewport_size({"width": 1100, "height": 600})
        person.read(500)
        person.answer("a")
        person.press(after="its size changed")
        expect_text(person, "set up the camera again")
    assert collection.study.trials["disturbed"].to_list() == ["resized"]


def test_marks_by_drag_double_click_and_keys_and_none_only_if_confirmed(window, tmp_path):
    with collecting(long_items(tmp_path, 12), tracker="mouse", mark=True) as collection:
        person = Pointer(window())
        page = person.page
        person.begin(collection.address)
        person.open_text()
        person.press("Done")
        person.answer("word9")
        person.press("Done")
        person.press("Go back and mark words", after="You have not marked any words")
        words, marked = page.locator(".text span"), page.locator("[aria-pressed=true]")
        words.nth(3).drag_to(words.nth(1))
        words.nth(5).dblclick()
        expect(marked).to_have_text(["word1", "word2", "word3", "word5"])
        for key in ("End", "Space", "ArrowLeft", "ArrowLeft", "Shift+ArrowLeft"):
            page.keyboard.press(key)
        expect(marked).to_have_text([f"word{n}" for n in (1, 2, 3, 5, 8, 9, 11)])
        words.nth(1).drag_to(words.nth(11))
        page.keyboard.press("Tab")
        expect(page.get_by_role("button", name="Done")).to_be_focused()
        person.press("Done")
        person.press("Continue without marking")
        expect_text(person, "everything is saved")
    assert collection.study.marks["rationale"].to_list() == [[]]


def test_long_instructions_latin_names_and_the_space_bar_on_previous_page(window, tmp_path):
    (tmp_path / "t.csv").write_text(f"text,question\n{'كلمة ' * 900},iPhone من اشترى؟\n", "utf-8")
    design = f'instructions = ["{"Read this. " * 500}"]\n[[practice]]\ntext = "نص قصير"'
    with collecting(tmp_path / "t.csv", design, tracker="mouse", language="ar") as collection:
        person = Pointer(window())
        page = person.page
        page.goto(collection.address)
        person.press("I agree")
        expect_text(person, "Read this")
        assert page.locator(".screen").evaluate("(screen) => screen.scrollTop") == 0
        person.press()
        person.set_up()
        person.press(after="Practice")
        person.open_dot()
        person.press("Done")
        expect_text(person, "Text 1 of 1")
        expect(page.locator(".question")).to_have_css("direction", "rtl")
        person.open_text()
        expect(page.locator("header p")).to_have_css("direction", "rtl")
        person.press("Next page")
        back = page.get_by_role("button", name="Previous page")
        back.press("Space")
        expect(back).to_be_disabled()
        expect_state(person, "reading")


def test_a_full_study_says_so_before_consent_and_every_error_leads_back(window, items):
    with (
        collecting(items, LINKS, tracker="mouse", max_readers=1) as collection,
        httpx.Client(base_url=collection.address, trust_env=False) as client,
    ):
        person = Pointer(window())
        page = person.page
        refusal = {"code": "failed", "detail": "TypeError: face_lost"}
        page.route("**/api/visit", lambda route: route.fulfill(status=409, json=refusal))
        page.goto(f"{collection.address}?PROLIFIC_PID=early")
        person.press("I agree")
        expect_text(person, "The server did not accept")
        assert "TypeError" not in page.inner_text("body")
        person.press("Leave the study")
        expect_link(person, STOPPED)
        person.press("Go back to the study")
        expect_state(person, "consent")
        page.set_viewport_size({"width": 500, "height": 400})
        person.press("Leave the study", after="window is too small")
        expect_link(person, STOPPED)

        reader = Reader(client)
        for item in reader.arrive("first"):
            reader.read(item, tracker="mouse")
        reader.send("PUT", "visit/end")
        for name, text, link in (
            ("late", "has enough participants", STOPPED),
            ("first", "already finished this study", "https://example.org/"),
            ("{{%PID%}}", "not contain a valid participant ID", STOPPED),
        ):
            page.goto(f"{collection.address}?PROLIFIC_PID={name}")
            expect_text(person, text)
            expect_link(person, link)


@pytest.mark.slow
def test_a_server_that_stays_away_leads_back_to_the_site_that_sent_the_reader(window, items):
    with collecting(items, tracker="mouse") as collection:
        person = Pointer(window())
        person.page.route("**/api/admission", lambda route: route.abort())
        person.page.goto(collection.address, referer="http://platform.test/studies")
        for _ in range(3):
            person.press("Try again")
        person.press("Leave the study")
        expect_link(person, "http://platform.test/studies")
