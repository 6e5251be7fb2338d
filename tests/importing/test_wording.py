"""Trials that have a text's wording in place of its id, as jsPsych saves them."""

import pytest
from exports import BOXES, SENTENCES, TEXTS, as_csv, samples
from imported import SHOWN

from gazelens import GazelensError


def export(page, names=SENTENCES):
    rows = [
        {
            "trial_index": number,
            "stimulus": page.format(SENTENCES[name]),
            "webgazer_data": [{"t": t, "x": x, "y": y} for t, x, y in samples(name, 0, 40)],
        }
        for number, name in enumerate(names)
    ]
    return as_csv(rows)


def linked(study):
    return study.trials.drop_nulls("layout")["item"].to_list()


@pytest.mark.parametrize(
    ("page", "options"),
    [
        ("{}", {}),
        ("<p>{}</p>", {}),
        ("<p>{}</p>", {"columns": {"stimulus": "stimulus"}}),
        ("<style>p {{font: 20px serif; margin: 0 auto}}</style><p>{}</p>Press&nbsp;space", {}),
    ],
)
def test_a_trial_finds_its_text_and_boxes_by_the_wording(take, page, options):
    study, notes = take({"p.csv": export(page)}, **SHOWN, **options)
    assert (linked(study), notes) == (["bees", "tides"], "")
    assert "texts by its wording: 2" in study.receipt.text
    assert "placeholder" not in study.receipt.text


def test_a_long_text_finds_its_boxes_too(take):
    more = " and so on" * 20
    texts = TEXTS.replace("flowers", f"flowers{more}")
    study, _ = take({"p.csv": export("{}" + more, ["bees"])}, texts=texts, boxes=BOXES)
    assert linked(study) == ["bees"]


def test_a_page_stays_in_the_key_and_finds_a_text_that_comes_later(take, tmp_path):
    study, _ = take({"p.csv": export("<p>Hello Okafor</p><p>{}</p>")}, "study")
    assert "Okafor" not in study.trials.write_json()
    assert "Okafor" in (tmp_path / "study.key.json").read_text()
    study, _ = take({}, "study", **SHOWN)
    assert linked(study) == ["bees", "tides"]
    assert "Okafor" not in study.trials.write_json()


def test_a_page_that_matches_no_text_is_quoted(take):
    with pytest.raises(GazelensError, match=r"no trial matches.*The first one shows “Get ready”"):
        take({"p.csv": export("<h1>Get ready</h1>")}, **SHOWN)
