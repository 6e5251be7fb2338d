"""What the server lets a visit do with each tracker, and how a visit ends."""

import zipfile

import pytest
from places import RELEASED
from polars.testing import assert_frame_equal
from visits import VALIDATION, Reader, let_readers_come, text_of

import gazelens
from gazelens import GazelensError
from gazelens.collecting.settings import CollectionSettings, check_tracker_kept, with_changes
from gazelens.collecting.wording import digest, english, is_default

POINTED = {"tracker": "mouse", "samples": [[0, 40, 130, 0, 0], [200, 9, 9, 0, None]]}


def test_a_screened_out_id_only_ever_gets_that_code(start):
    _, client = start(
        screen_out=["no_camera"], completion_code="DONE", screened_out_code="OUT", max_readers=1
    )
    first, other, again = (Reader(client) for _ in range(3))
    first.arrive("p1")
    first.send("PUT", "visit/screening", {"reason": "no_camera"})
    other.read(other.arrive("p2")[0])
    assert client.get("/api/admission?platform_id=p3").json()["code"] == "full"
    assert client.get("/api/admission?platform_id=P1").is_success
    assert [again.read(item).status_code for item in again.arrive("P1")] == [409] * 3
    assert again.send("PUT", "visit/end").status_code == 409
    assert again.send("GET", "visit").json()["ending"]["code"] == "OUT"


def test_those_who_confirmed_no_marks_count_in_the_half(start):
    collection, client = start(mark=True)
    for marks in ([0, 1], [0, 1], [0], [], []):
        reader = Reader(client)
        item = next(item for item in reader.arrive() if "Beavers" in text_of(item))
        reader.read(item, marks=marks, confirmed_no_marks=not marks)
    study = collection.study()
    assert study.items["rationale"][0].to_list() == [{"start": 0, "end": 7}]
    assert study.marks["rationale"].list.len().to_list() == [1, 1, 1, 0, 0]


@pytest.mark.parametrize(
    ("tracker", "changes", "reason"),
    [
        ("webcam", POINTED, "does not use the mouse"),
        ("mouse", {}, "does not use the webcam"),
        ("mouse", POINTED | {"samples": [[0, 1, 1, 0, 99]]}, "no word 99"),
        ("webcam_or_mouse", POINTED | {"tracker": "webcam"}, "names a word"),
    ],
)
def test_an_upload_must_suit_the_tracker(start, tracker, changes, reason):
    reader = Reader(start(tracker=tracker)[1])
    assert reason in reader.read(reader.arrive()[0], **changes).json()["detail"]


def test_a_change_to_the_mouse_is_consented_to_and_leaves_no_accuracy(start):
    collection, client = start(tracker="Webcam-or-mouse")
    reader = Reader(client)
    items = reader.arrive()
    reader.send("PUT", "visit/validations/first", VALIDATION | {"accuracy": 5})
    for _ in range(2):
        reader.send("PUT", "visit/mouse").raise_for_status()
    reader.read(items[0], **POINTED)
    wording = client.get("/api/experiment").json()["wording"]
    stored = collection.database.visit(1)["consent_text"]
    assert stored == f"{wording['consent']}\n\n{wording['mouse_offer']}"
    study = collection.study()
    assert study.readers["tracker", "accuracy"].rows() == [("mouse", None)]
    assert study.samples["word"].to_list() == [0, None]


def test_the_consent_form_is_the_researchers_or_speaks_of_the_tracker(tmp_path):
    (tmp_path / "form.txt").write_text("Our form.")
    (tmp_path / "ar.toml").write_text('language = "ar"\nconsent = "كاميرا"', "utf-8")
    with pytest.warns(UserWarning, match="mouse_consent"):
        translated = with_changes(CollectionSettings(), {"wording": tmp_path / "ar.toml"})
    mouse = with_changes(translated, {"tracker": "mouse"})
    assert (translated.has_default_consent, mouse.has_default_consent) == (False, True)
    assert "No camera is used" in mouse.whole_wording["consent"]
    assert mouse.whole_wording["direction"] == "rtl"
    own = with_changes(mouse, {"consent": tmp_path / "form.txt"})
    assert own.whole_wording["consent"] == "Our form."


def test_a_tracker_is_known_and_may_only_grow_by_the_mouse():
    with pytest.raises(GazelensError, match="Choose from webcam, mouse, webcam_or_mouse"):
        with_changes(CollectionSettings(), {"tracker": "eyelink"})
    webcam, mouse, either = (
        CollectionSettings(tracker=name) for name in ("webcam", "mouse", "webcam_or_mouse")
    )
    check_tracker_kept(either, webcam)
    for now, earlier in ((webcam, mouse), (mouse, webcam), (webcam, either), (either, mouse)):
        with pytest.raises(GazelensError, match=f"took part with the tracker '{earlier.tracker}'"):
            check_tracker_kept(now, earlier)


def test_a_way_out_without_a_link_takes_the_next_and_never_the_completion():
    settings = CollectionSettings(completion_url="https://example.org/done?cc=C0DE")
    assert settings.exit("screened_out") == {"url": None, "code": None}
    assert settings.platform_url == "https://example.org/"
    assert CollectionSettings(completion_url="https://c0de.example.org/").platform_url is None
    assert CollectionSettings(declined_code="NO").exit("screened_out")["code"] == "NO"


def test_the_last_releases_collection_and_translation_go_on(start, tmp_path):
    """Its third reader marked nothing and was never asked, so does not count in the half."""
    zipfile.ZipFile(RELEASED / "collection-2.zip").extractall(tmp_path)
    before = gazelens.load(tmp_path / "study")
    after = start(None)[0].write_study()
    for name in ("items", "readers", "trials", "samples", "boxes", "marks"):
        earlier = getattr(before, name)
        assert_frame_equal(getattr(after, name)[earlier.columns], earlier)

    with pytest.warns(UserWarning, match="shown in English: mouse_consent, .*failed_on_server"):
        collection, client = start(tmp_path / "design.toml", tracker="webcam_or_mouse")
    assert client.get("/api/experiment").json()["wording"]["agree"] == "Einverstanden"
    halfway, screened_out = Reader(client), Reader(client)
    halfway.token, screened_out.token = "four" * 12, "five" * 12
    first, second = halfway.left()
    assert halfway.read(first).is_success
    assert halfway.read(second, **POINTED).is_success
    assert halfway.send("PUT", "visit/end").is_success
    codes = [r.send("GET", "visit").json()["ending"]["code"] for r in (halfway, screened_out)]
    assert codes == ["DONE", "OUT"]
    assert collection.write_study().trials["tracker"].to_list() == ["WebGazer"] * 11 + ["mouse"]


def test_every_default_phrase_has_its_digest_listed():
    assert {key: digest(text) for key, text in english().items() if not is_default(key, text)} == {}


@pytest.mark.filterwarnings("ignore:.*will be shown in English")
def test_an_earlier_default_in_a_file_is_shown_but_replaces_no_form_of_the_researcher(
    start, tmp_path
):
    released = zipfile.ZipFile(RELEASED / "collection-2.zip")
    released.extractall(tmp_path, ["design.toml", "wording.toml"])
    file, translated = tmp_path / "wording.toml", "Sie lesen, und Ihre Webcam"
    as_released = file.read_text().replace(
        translated, "You will read a few texts while your webcam"
    )
    file.write_text(as_released)
    settings = start(tmp_path / "design.toml")[0].design.settings
    assert settings.has_default_consent
    assert settings.whole_wording["resume_yes"] == "Yes, go on with it" != english()["resume_yes"]

    # Under the release that printed the file, its phrases were the defaults and were not stored.
    file.write_text('agree = "Einverstanden"')
    (tmp_path / "form.txt").write_text("Our form.")
    start(None, consent=tmp_path / "form.txt")
    file.write_text(as_released)
    for changes in ({}, {"wording": file}):
        assert start(None, **changes)[0].design.settings.whole_wording["consent"] == "Our form."


def test_a_mouse_study_fetches_no_webgazer_and_keeps_its_tracker(items, tmp_path, monkeypatch):
    monkeypatch.setattr("gazelens.collecting.server.library_files", lambda: pytest.fail("fetched"))
    with pytest.warns(UserWarning, match="generic consent form"):
        collection = gazelens.collect(
            items, tmp_path / "study", language="en", tracker="mouse", port=0
        )
    with collection:
        let_readers_come(collection, 1)
    with pytest.raises(GazelensError, match="took part with the tracker 'mouse'"):
        gazelens.collect(out=tmp_path / "study", tracker="webcam", serve=False)
