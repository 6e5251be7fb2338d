"""A collection's server as a process, and simulated readers: over HTTP, and in a browser."""

import json
import os
import re
import subprocess
import sys
import time
import uuid
import warnings
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import httpx
from playwright.sync_api import expect

TEXTS = {
    "Beavers fell young willows beside the river and drag them downstream at night.": (
        "Which trees do beavers fell?",
        "willows",
    ),
    "The old ferry carried wool and salt between two islands until a bridge opened.": (
        "What replaced the ferry?",
        "bridge",
    ),
    "Every autumn the village bakes plum cakes and sells them to repair its tower.": (
        "What is repaired?",
        "tower",
    ),
}
ANSWERS = [answer for _, answer in TEXTS.values()]
VALIDATION = {"accuracy": 80, "offset_x": 20, "offset_y": 30, "spread": 40}


def write_squad(path, texts=TEXTS):
    paragraphs = [
        {
            "context": text,
            "qas": [
                {
                    "id": f"q{number}",
                    "question": question,
                    "answers": [{"text": answer, "answer_start": text.index(answer)}],
                }
            ],
        }
        for number, (text, (question, answer)) in enumerate(texts.items())
    ]
    path.write_text(json.dumps({"data": [{"title": "", "paragraphs": paragraphs}]}), "utf-8")
    return path


def long_items(folder, words=150):
    text = " ".join(f"word{number}" for number in range(words))
    return write_squad(folder / "long.json", {text: ("Which?", "word9")})


def upload(item):
    """Gaze that passes once along a line of words."""
    words = range(len(item["words"]))
    return {
        "duration": 300 * len(words),
        "pages": [[[word, 80 * word, 100, 80, 60] for word in words]],
        "samples": [[50 * n, 80 * (n // 6) + 40, 130, 0] for n in range(6 * len(words))],
        "cut": False,
        "answer": "a guess",
        "marks": None,
    }


def pointed(item):
    """What makes that upload a pointer's."""
    samples = [[*sample, n // 6] for n, sample in enumerate(upload(item)["samples"])]
    return {"tracker": "mouse", "samples": samples}


class Reader:
    """Does what the page does, and like it repeats a request until there is an answer."""

    def __init__(self, client):
        self.client, self.token, self.visit = client, str(uuid.uuid4()), None

    def send(self, method, path, body=None, **options):
        headers = {"Authorization": f"Bearer {self.token}"}
        for _ in range(240):
            try:
                return self.client.request(
                    method, f"/api/{path}", json=body, headers=headers, **options
                )
            except httpx.TransportError:
                time.sleep(0.25)
        raise TimeoutError(path)

    def arrive(self, platform_id=None):
        self.send("PUT", "visit", {"consent": True, "platform_id": platform_id}).raise_for_status()
        return self.left()

    def left(self):
        progress = self.send("GET", "visit").json()
        self.visit = progress["visit"]
        return progress["left"]

    def read(self, item, /, **changes):
        recording = {"visit": self.visit, "item": item["item"]} | upload(item) | changes
        return self.send("PUT", f"visit/trials/{item['position']}", recording)


def let_readers_come(collection, readers=2):
    """Scripted readers go through a `gazelens.Collection` that is serving."""
    with httpx.Client(base_url=collection.address, trust_env=False) as client:
        by_mouse = client.get("/api/experiment").json()["tracker"] == "mouse"
        for _ in range(readers):
            reader = Reader(client)
            for item in reader.arrive(str(uuid.uuid4())):
                reader.read(item, **(pointed(item) if by_mouse else {})).raise_for_status()
            reader.send("PUT", "visit/end").raise_for_status()


def serve_to_scripted_readers(monkeypatch):
    """Collections take a free port and fetch no tracker. Two readers come in place of a wait."""
    from gazelens.collecting import api, server

    def wait(collection):
        let_readers_come(collection)
        return collection.stop()

    listening = server.listening
    monkeypatch.setattr(server, "listening", lambda host, _: listening(host, 0))
    monkeypatch.setattr(server, "library_files", dict)
    monkeypatch.setattr(api.Collection, "wait", wait)


def collecting(items, design="", **options):
    """A collection that this process serves, beside the items. It starts much faster than `served`.

    It has no WebGazer, for which `Person` brings a stand-in.
    """
    import gazelens

    (items.parent / "design.toml").write_text(f'items = "{items.name}"\n{design}', "utf-8")
    options = {"out": items.parent / "study", "language": "en", "port": 0} | options
    with (
        mock.patch("gazelens.collecting.server.library_files", dict),
        warnings.catch_warnings(action="ignore"),
    ):
        return gazelens.collect(items.parent / "design.toml", **options)


@contextmanager
def served(cache, items, out, *options, port=0):
    """Gives the process, with the two addresses that it printed."""
    command = [sys.executable, "-m", "gazelens", "collect", items, "--out", out, "--port", port]
    with subprocess.Popen(
        [str(word) for word in (*command, *options)],
        env=os.environ | {"GAZELENS_CACHE": str(cache)},
        stdout=subprocess.PIPE,
        text=True,
    ) as server:
        try:
            server.address, server.researcher = (
                re.search(r"http\S+", server.stdout.readline())[0] for _ in range(2)
            )
            yield server
        finally:
            server.terminate()
            server.wait(60)


class Person:
    """Goes through the pages, with scripted eyes in place of WebGazer and a clock that we wind."""

    def __init__(self, context, targets=ANSWERS):
        self.page = page = context.new_page()
        page.set_default_timeout(15_000)
        page.route("**/webgazer.js", lambda route: route.fulfill(path=EYES))
        page.route("**/face_mesh/*", lambda route: route.fulfill(body=""))
        page.add_init_script(f"window.eyes = {{targets: {json.dumps(targets)}, error: 0}}")
        page.clock.install()

    def press(self, name="Continue", after=None):
        if after:
            self.page.get_by_text(after).wait_for()
        self.page.get_by_role("button", name=name, exact=True).click()

    def begin(self, address):
        self.page.goto(address)
        self.press("I agree")
        self.set_up()

    def set_up(self):
        self.press(after="ask to use the camera")
        self.press(after="can see your face")
        self.calibrate("Now we will set up the camera")

    def calibrate(self, introduction):
        self.press(after=introduction)
        for _ in range(13):
            self.page.locator(".dot:enabled").click()
            self.page.clock.run_for(200)
        self.validate()

    def validate(self):
        self.press(after="Only look at each dot")
        self.page.clock.run_for(10_500)

    def open_text(self):
        self.press(after=re.compile(r"Text \d+ of"))
        self.page.clock.run_for(800)
        self.page.locator(".text").wait_for()

    def read(self, milliseconds=4000):
        """Every page, to the end. Gives the words that each showed."""
        pages = []
        while not pages or self.page.locator(".text").count():
            self.page.clock.run_for(milliseconds)
            pages.append(self.page.locator(".text span").all_inner_texts())
            self.page.locator(".reading .main").click()
        return pages

    def answer(self, text):
        self.page.get_by_label("Your answer").fill(text)
        self.press()

    def trial(self):
        self.open_text()
        words = [word for page in self.read() for word in page]
        self.answer(next((answer for answer in ANSWERS if answer in " ".join(words)), "no idea"))

    def finish(self):
        self.validate()
        self.page.get_by_text("everything is saved").wait_for()

    def zoom(self, factor):
        """As a browser's zoom does: fewer and larger pixels in the same window."""
        size = {side: round(length / factor) for side, length in self.page.viewport_size.items()}
        self._device = self.page.context.new_cdp_session(self.page)
        self._device.send(
            "Emulation.setDeviceMetricsOverride",
            size | {"deviceScaleFactor": factor, "mobile": False},
        )
        self.page.wait_for_function(f"() => innerWidth === {size['width']}")
        self.page.clock.run_for(400)


class Pointer(Person):
    """Reads blurred texts with real pointer events, by the real clock."""

    def __init__(self, context):
        self.page = context.new_page()
        self.page.set_default_timeout(15_000)

    def set_up(self):
        self.press(after="a short practice")
        self.open_dot()
        for x, y in self.centres()[:3]:
            self.page.mouse.move(x, y)
        self.press("Done")

    def open_dot(self):
        self.page.locator(".dot").click()
        self.page.locator(".blurred").wait_for()

    def open_text(self):
        self.press(after=re.compile(r"Text \d+ of"))
        self.open_dot()

    def centres(self):
        """Of each word on the page, as the browser has laid it out."""
        return self.page.locator(".blurred span").evaluate_all(
            "(words) => words.map((word) => word.getClientRects()[0])"
            ".map(({ x, y, width, height }) => [x + width / 2, y + height / 2])"
        )


def expect_state(person, name):
    expect(person.page.locator("body")).to_have_attribute("data-state", name)


def expect_text(person, text):
    expect(person.page.locator("#stage")).to_contain_text(text)


def expect_link(person, address):
    expect(person.page.get_by_role("link")).to_have_attribute("href", address)


EYES = Path(__file__).with_name("eyes.js")


def researcher(collection, client):
    """Sends requests as a reader does, with the researcher's token."""
    session = Reader(client)
    session.token = collection.database.token
    return session


def text_of(item):
    return "".join(word + after for word, after in item["words"])
