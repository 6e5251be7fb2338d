"""The planner's arithmetic, its test for a signal, and the check's results for each tracker."""

import io
import re

import numpy as np
import polars as pl
import pytest
from pypdf import PdfReader
from recruited import follow_the_advice, made_up_texts, outcome_of, recorded_study

import gazelens
from gazelens.gaze.planning import UsableShare, trials_to_give, usable_share, visits_needed


@pytest.mark.parametrize(("lacking", "mean", "weight"), [(3, 0.6, 10), (20, 0.4, 200)])
def test_an_item_is_given_out_just_often_enough(lacking, mean, weight):
    rng = np.random.default_rng(0)
    shares = rng.beta(mean * weight, (1 - mean) * weight, 200_000)
    trials = trials_to_give(lacking, UsableShare(mean, weight))
    fewer, enough = ((rng.binomial(n, shares) >= lacking).mean() for n in (trials - 1, trials))
    assert fewer < 0.95 < enough


def test_unusable_readers_leave_the_share_less_certain_than_scattered_trials():
    given = np.full(50, 10)
    by_reader = usable_share(np.repeat([10, 0], [30, 20]), given, assumed=0.6)
    scattered = usable_share(np.tile([5, 7], 25), given, assumed=0.6)
    assert [by_reader.mean, scattered.mean] == pytest.approx([0.6, 0.6])
    assert by_reader.weight == pytest.approx(52)
    assert scattered.weight > 400


def test_a_visit_trades_items_only_within_a_condition_and_has_one_of_a_text():
    items = pl.DataFrame({"wanted": [8, 8, 2, -3], "text": list("abcd"), "set": list("abcd")})
    items = items.with_columns(share_of_visits=0.75, condition=None)
    assert visits_needed(items, "wanted") == 8
    assert visits_needed(items.with_columns(share_of_visits=0.25), "wanted") == 18
    assert visits_needed(items.with_columns(text=pl.Series(list("aacd"))), "wanted") == 16
    conditions = items.with_columns(share_of_visits=0.5, condition=pl.Series(list("xxyy")))
    assert visits_needed(conditions, "wanted") == 16


@pytest.mark.parametrize("losses", [{"readers": 0.4}, {"trials": 0.4}], ids=str)
def test_recruiting_the_advised_number_reaches_the_plan(losses):
    """A short form of `benchmarks/planning.py`."""
    runs = [follow_the_advice(seed, losses, 6, {"texts": 8}) for seed in range(4)]
    people, expected, sizes = map(np.array, zip(*runs, strict=True))
    assert (sizes >= 6).mean() >= 0.9
    assert (people < 2.5 * expected).all()


@pytest.mark.parametrize(
    ("tracker", "gaze", "readers", "outcome"),
    [
        ("WebGazer", "noise", 4, "shows nothing"),
        ("WebGazer", "noise", 30, "shows nothing"),
        ("WebGazer", "layout", 12, "shows nothing"),
        ("mouse", "layout", 12, "shows nothing"),
        ("WebGazer", "signal", 8, "enough"),
        ("WebGazer", "signal", 2, "recruit"),
    ],
)
def test_only_gaze_that_shows_something_is_enough(tracker, gaze, readers, outcome):
    assert outcome_of(0, tracker, gaze, readers, texts=4) == outcome


def test_a_study_without_boxes_is_told_how_to_add_them():
    rng = np.random.default_rng(0)
    study = recorded_study(made_up_texts(rng, 2), [("WebGazer", "signal")] * 2, rng)
    tables = {name: getattr(study, name) for name in ("texts", "items", "readers", "samples")}
    boxless = gazelens.Study("boxless", trials=study.trials.drop("layout"), **tables)
    assert "To add the boxes" in " ".join(gazelens.check_gaze(boxless).verdict)


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    """The webcam's gaze is noise, and the mouse's is not."""
    rng = np.random.default_rng(0)
    readers = [("WebGazer", "noise")] * 24 + [("mouse", "signal")] * 12
    check = gazelens.check_gaze(recorded_study(made_up_texts(rng, 4), readers, rng))
    return check, check.save(tmp_path_factory.mktemp("check"), pictures=2)


def test_each_kind_of_tracker_has_its_own_plan_curve_and_pictures(mixed):
    check, page = mixed
    assert check.plan["tracker", "readers", "outcome", "basis"].rows() == [
        ("mouse", 12, "enough", "gaze"),
        ("webcam", 24, "shows nothing", "rule of thumb"),
    ]
    assert check.verdict[0] == (
        f"Recruit {check.plan['sittings'][1]} more people. "
        "Gaze was recorded, but so far readers in English (webcam) do not clearly agree on which "
        "words they look at. More readers may not change that. First check that the gaze in a few "
        "recordings follows the text, and recruit only if it does."
    )
    largest = check.reliability.group_by("tracker").agg(pl.max("readers"))
    assert dict(largest.rows()) == {"mouse": 6, "webcam": 12}
    html = page.read_text()
    for kind in ("mouse", "webcam"):
        assert f", with the {kind}" in html
        assert html.count(f">({kind})<") == 2
        assert f"The {kind} was used by " in html


def test_a_search_finds_only_that_reader_and_every_printed_sheet_has_headings(mixed, browser):
    page = browser.new_page()
    page.goto(mixed[1].as_uri())
    shown = page.locator("tbody:not([hidden]) .name")
    for wanted, names in (("R1", ["r1"]), ("20", ["r20"])):
        page.fill("#search", wanted)
        assert shown.all_inner_texts() == names
    page.fill("#search", "mouse")
    assert shown.count() == 12
    page.fill("#search", "")
    sheets = [sheet.extract_text() for sheet in PdfReader(io.BytesIO(page.pdf(format="A4"))).pages]
    page.close()
    with_readers = [text for text in sheets if re.search(r"r\d+\s*Keep", text)]
    assert len(with_readers) > 1
    assert all(re.search(r"Reader\s*Advice", text) for text in with_readers)
