"""A seeded random walk of simulated readers, through all that can happen to a visit."""

import json
import random
import time
from collections import Counter
from contextlib import ExitStack, suppress
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import Error
from visits import EYES

import gazelens
from gazelens.collecting.wording import english

HURRY = """
window.eyes = { targets: [], error: 0 };
for (const name of ["setTimeout", "setInterval"]) {
  const original = window[name];
  window[name] = (work, delay) => original(work, delay === 1000 ? delay : delay / 50);
}
new MutationObserver((changes) => {
  const added = changes.flatMap((change) => [...change.addedNodes]);
  const text = added.find((node) => node.className === "reading")?.querySelector(".text");
  if (text && document.body.dataset.state === "reading") {
    const key = `shown/${sessionStorage.who}/${text.textContent}`;
    localStorage[key] = Number(localStorage[key] ?? 0) + 1;
    localStorage[`last/${sessionStorage.who}`] = `${text.textContent}|${localStorage[key]}`;
  }
}).observe(document, { childList: true, subtree: true });
setInterval(() => document.querySelector(".dot:enabled")?.click(), 200);
"""
LOOK = """() => {
  const input = document.querySelector("input");
  if (input) input.value = `${sessionStorage.who}|${localStorage[`last/${sessionStorage.who}`]}`;
  document.querySelector("[aria-pressed=false]")?.click();
  const onward = "#stage button:enabled:not(.dot, .way-out, [hidden])";
  const buttons = [...document.querySelectorAll(onward)];
  const main = buttons.find((button) => button.className === "main") ?? buttons[0];
  const { x, y } = main?.getBoundingClientRect() ?? {};
  return [document.querySelector("#stage")?.textContent ?? "", main ? [x + 9, y + 9] : null];
}"""
OTHER_TAB = english()["other_tab"]
MISHAPS = ["reload", "back", "second tab", "someone else", "cut", "lost answer", "kill"]
WEIGHTS = [6, 3, 4, 1, 4, 3, 0.4]


class Walk:
    def __init__(self, serve, stack, seed):
        self.serve, self.stack, self.rng = serve, stack, random.Random(seed)
        self.server = stack.enter_context(serve("--per-reader", 2, "--mark"))
        self.happened, self.people = Counter(), 0

    def tab(self, context, address, who):
        page = context.new_page()
        page.add_init_script(f"try {{ sessionStorage.who = {json.dumps(who)} }} catch {{}}")
        page.goto(address)
        return page

    def visit(self, context):
        """One person's, and those of anyone who takes their browser meanwhile."""
        context.add_init_script(HURRY)
        context.route("**/webgazer.js", lambda route: route.fulfill(path=EYES))
        context.route("**/face_mesh/*", lambda route: route.fulfill(body=""))
        self.people += 1
        who = f"p{self.people}"
        address = self.server.address
        if self.rng.random() < 0.5:
            address += f"?PROLIFIC_PID={who}"
        try:
            self.finish(context, self.tab(context, address, who), address, who)
        finally:
            for routed in (*context.pages, context):
                routed.unroute_all(behavior="ignoreErrors")

    def finish(self, context, page, address, who):
        deadline, may_share = time.monotonic() + 240, True
        while time.monotonic() < deadline:
            text, button = "", None
            with suppress(Error):
                text, button = page.evaluate(LOOK)
            if "everything is saved" in text:
                return
            assert "went wrong" not in text
            if not button:
                page.wait_for_timeout(10)
                continue
            page.mouse.click(*button, click_count=1)
            if self.rng.random() < 0.2:
                self.happened["double press"] += 1
                page.mouse.down(click_count=2)
                page.mouse.up(click_count=2)
            # Taking a visit back from another tab reloads the page, which is mishap enough.
            if self.rng.random() > 0.09 or OTHER_TAB in text:
                continue
            page.wait_for_timeout(self.rng.choice([0, 10, 40]))
            (mishap,) = self.rng.choices(MISHAPS, WEIGHTS)
            # Without an id, a new tab is offered only the browser's latest unfinished visit.
            latest = page.evaluate("Object.keys(localStorage).some((key) => key.endsWith('/'))")
            if mishap == "second tab" and ("?" in address or (latest and may_share)):
                other = self.tab(context, address, who)
                page = self.rng.choice([page, other])
                self.settle(other)
            elif mishap == "someone else" and "?" not in address and latest:
                may_share = False
                self.people += 1
                other = self.tab(context, address, f"p{self.people}")
                other.get_by_role("button", name="No, I am a new participant").click()
                self.finish(context, other, address, f"p{self.people}")
            elif mishap not in ("second tab", "someone else"):
                self.disturb(page, mishap)
            else:
                continue
            self.happened[mishap] += 1
        pytest.fail(f"{who} could not finish: {text}")

    def settle(self, page):
        page.locator("body[data-state]").wait_for(state="attached")
        if page.get_by_role("button", name="Yes, it was me").count():
            page.get_by_role("button", name="Yes, it was me").click()

    def disturb(self, page, mishap):
        if mishap == "reload":
            page.reload()
        elif mishap == "back":
            page.goto("about:blank")
            page.go_back()
        elif mishap == "cut":
            page.route("**/api/**", lambda route: route.abort(), times=self.rng.randint(1, 4))
        elif mishap == "lost answer":
            page.route("**/api/visit/**", _lose_the_answer, times=2)
        else:
            self.server.kill()
            self.server.wait()
            port = urlsplit(self.server.address).port
            self.server = self.stack.enter_context(self.serve(port=port))


def _lose_the_answer(route):
    with suppress(Error):
        route.fetch()
    with suppress(Error):
        route.abort()


@pytest.mark.parametrize("visits", [5, pytest.param(200, marks=pytest.mark.slow)])
def test_no_trial_is_stored_twice_under_another_or_as_a_first_reading(
    serve, browser, tmp_path, visits
):
    with ExitStack() as stack:
        walk = Walk(serve, stack, seed=visits)
        while walk.people < visits:
            with browser.new_context(viewport={"width": 1280, "height": 720}) as context:
                walk.visit(context)
    study = gazelens.load(tmp_path / "study")
    assert study.readers["finished"].to_list() == [True] * walk.people
    trials = study.trials.join(study.items.drop("answer"), on="item").join(study.texts, on="text")
    assert trials.n_unique(["reader", "item"]) == trials.height == 2 * walk.people
    owners, rereadings = set(), 0
    for trial in trials.to_dicts():
        who, text, showing = trial["answer"].split("|")
        owners.add((who, trial["reader"]))
        assert text == trial["string"]
        assert study.boxes.filter(layout=trial["trial"]).height == len(text.split())
        assert showing == "1" or "reread" in trial["disturbed"]
        rereadings += showing != "1"
    assert len(owners) == walk.people
    marked = trials["disturbed"].str.contains("reread").sum()
    print(f"{walk.people} visits, {rereadings} rereadings, {marked} marked, {dict(walk.happened)}")
    assert marked < trials.height / 2
