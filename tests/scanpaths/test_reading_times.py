"""Predicted reading times, and the generator that goes by features of words."""

import json
import shutil
import zipfile

import numpy as np
import polars as pl
import pytest
import scipy.stats
import wordfreq
from places import RELEASED
from polars.testing import assert_frame_equal
from readings import LONG, PARAGRAPH, SHORT, paths_of, reading_study, reviews

import gazelens
from gazelens import GazelensError, ScanpathGenerator, Study
from gazelens.scanpaths import streaming
from gazelens.scanpaths.classifier import with_generated
from gazelens.scanpaths.features import WORD_FEATURES, features_of
from gazelens.scanpaths.provenance import BUNDLED
from gazelens.scanpaths.tokens import Tokenised
from gazelens.study.languages import UNKNOWN

COLUMNS = ["id", "word", "string", "skip_probability", "total_time", "total_time_if_fixated"]
COLUMNS += ["gaze_duration", "first_fixation"]
TEXTS = pl.DataFrame(
    {
        "ID": ["007", "b", "c"],
        "text": ["The ferry leaves after six.", "Die Fähre legt um sechs ab.", "今天天气很好。"],
        "language": ["English", "de", "zh"],
    }
)


@pytest.fixture(scope="module")
def bundled():
    return ScanpathGenerator()


def sampled_means(generator, texts, n):
    measures = gazelens.reading_measures(generator.sample(texts, n=n, language="en"))
    total = pl.col("total_time")
    return measures.group_by("item", "word", maintain_order=True).agg(
        total.mean(), skips=(total == 0).mean()
    )


def test_features_by_hand():
    rows = features_of([("Owls", "hunt,", "owls", "sleep."), ("天气",)], ["en", None])
    features = dict(zip(WORD_FEATURES, rows.T, strict=False))
    assert features["length"].tolist() == [4, 5, 4, 6, 4]
    assert features["zipf"][1] == pytest.approx(wordfreq.zipf_frequency("hunt", "en"))
    assert features["repeats"] == pytest.approx([0, 0, np.log(2), 0, 0])
    assert (features["clause_end"].argmax(), features["sentence_end"].argmax()) == (1, 3)
    assert np.array_equal(rows[4:], features_of([("天气",)], [None]))


def test_a_row_for_each_word_with_the_user_s_ids(bundled):
    times = bundled.reading_times(TEXTS)
    assert times.columns == COLUMNS
    assert times.filter(id="007")["word", "string"].row(4) == (4, "six.")
    assert times.filter(id="c").height > 1
    expected = (1 - times["skip_probability"]) * times["total_time_if_fixated"]
    assert times["total_time"].to_list() == pytest.approx(expected.to_list(), abs=0.1)
    assert (times["first_fixation"] <= times["gaze_duration"]).all()
    assert (times["gaze_duration"] <= times["total_time_if_fixated"]).all()
    assert_frame_equal(bundled.reading_times(TEXTS[1]), times.filter(id="b"))
    assert not bundled.reading_times(TEXTS[1].drop("language"), language="fr").equals(
        times.filter(id="b")
    )

    study = bundled.sample(TEXTS, n=1)
    assert study.items["item"].to_list() == ["007", "b", "c"]
    assert study.languages == ["de", "en", "zh"]
    with pytest.raises(GazelensError, match="row 2: the id 'b' is already used"):
        bundled.sample(TEXTS[[1, 1]])


def test_a_user_s_own_columns_stay_with_their_words(bundled, monkeypatch):
    monkeypatch.setattr(streaming, "_WORDS_PER_CHUNK", 3)
    rows = [("Owls hunt.", 7, "short", "hunt"), ("Owls hunt mice.", 7, "long", "mice")]
    rows.append(("Bees.", 8, "short", None))
    table = pl.DataFrame(rows, ["text", "item", "Condition", "word"], orient="row")
    times = bundled.reading_times(table, language="en")
    assert times.columns == [*COLUMNS, "item", "Condition", "input_word"]
    assert times["id", "item", "Condition", "input_word"].rows() == [
        *[(1, 7, "short", "hunt")] * 2,
        *[(2, 7, "long", "mice")] * 3,
        (3, 8, "short", None),
    ]


@pytest.mark.parametrize(
    "text", ["The horse fell.", "Stop!", "no full stop here", "Tea and/or “cake?”", PARAGRAPH]
)
def test_a_plain_sentence_is_a_text(bundled, text):
    assert bundled.reading_times(text, language="en")["string"].to_list() == text.split()


@pytest.mark.parametrize("name", ["my new texts.csv", "my study", "old data/second study", "a/.."])
def test_a_mistyped_name_is_not_read_as_a_text(bundled, name):
    with pytest.raises(GazelensError, match=r"There is no file.*pass it in a list"):
        bundled.reading_times(name)


def test_of_two_words_of_one_length_the_rarer_takes_longer(bundled):
    texts = ["We saw the people there again", "We saw the okapis there again"]
    common, rare = bundled.reading_times(texts, language="en").filter(word=3)["total_time"]
    assert rare > 1.15 * common


def test_a_guessed_language_is_named(bundled):
    with pytest.warns(UserWarning, match="2 texts, so .* 1 as English and read 1 without"):
        guessed = bundled.reading_times(TEXTS[:2].drop("language"))
    assert_frame_equal(guessed.filter(id="007"), bundled.reading_times(TEXTS[0]))


def test_the_bundled_scanpaths_agree_with_its_times(bundled):
    times = bundled.reading_times([PARAGRAPH], language="en")
    sampled = sampled_means(bundled, [PARAGRAPH], 100)
    assert scipy.stats.spearmanr(sampled["total_time"], times["total_time"])[0] > 0.9
    assert sampled["total_time"].mean() == pytest.approx(times["total_time"].mean(), rel=0.05)


@pytest.mark.parametrize(
    "text",
    [
        "The horse raced past the barn fell.",
        "It is a bit of a mess, to be sure.",
        "Pharmacokinetic heterogeneity complicates therapeutic anticoagulation.",
        " ".join(PARAGRAPH.split()[:50]),
    ],
)
def test_scanpaths_take_the_predicted_time_with_fixations_of_the_predicted_length(bundled, text):
    times = bundled.reading_times([text], language="en")
    study = bundled.sample([text], n=100, language="en")
    totals = study.trials["duration"]
    assert totals.mean() == pytest.approx(times["total_time"].sum(), rel=0.05)
    assert totals.std() > 0.25 * totals.mean(), "readers differ"
    fixated = gazelens.reading_measures(study).filter(pl.col("total_time") > 0)
    for measure in ("first_fixation", "gaze_duration"):
        assert fixated[measure].mean() == pytest.approx(times[measure].mean(), rel=0.15)


def test_a_paced_scanpath_depends_only_on_the_seed_and_its_text(bundled):
    alone = paths_of(bundled.sample(TEXTS[0], n=3))
    among = paths_of(bundled.sample(TEXTS, n=5))
    assert alone == {trial: among[trial] for trial in alone}


def test_classifiers_and_generators_of_an_earlier_release_keep_no_pace(bundled, tmp_path):
    """The words are those that the release before the pace sampled."""
    words = ("The", "horse", "raced", "past", "the", "barn", "fell.")
    released = [[2, 1, 3, 5, 6], [1, 1, 2, 4, 6, 1, 2]]
    earlier = ScanpathGenerator(shutil.copytree(BUNDLED["default"], tmp_path / "earlier"))
    fixations = earlier.sample([" ".join(words)], n=2, language="en").fixations
    assert fixations["word"].to_list() == [*released[0], *released[1]]
    text = Tokenised({}, words, np.zeros((7, 2)), np.zeros((7, 2)), language="en")
    (read,) = with_generated([text], bundled._model, 2, seed=0)
    assert [path.tolist() for path in read.scanpaths] == released


def test_without_an_encoder_it_learns_whom_to_skip_and_how_long_to_stay(tmp_path):
    generator = gazelens.train_generator(reading_study(), tmp_path, batch_size=2)
    texts = reviews(30, seed=5, words=(5, 10))
    times = generator.reading_times(texts, language="en")
    short, long = (times.filter(pl.col("string").is_in(strings)) for strings in (SHORT, LONG))
    assert short["skip_probability"].mean() == pytest.approx(0.85, abs=0.07)
    assert long["total_time"].mean() == pytest.approx(425, rel=0.07)
    sampled = sampled_means(generator, texts, 20).filter(times["string"].is_in(SHORT))
    assert sampled["skips"].mean() == pytest.approx(0.85, abs=0.1)
    paragraph = [" ".join(texts["text"][:6])]
    assert sampled_means(generator, paragraph, 50)["total_time"].sum() == pytest.approx(
        generator.reading_times(paragraph, language="en")["total_time"].sum(), rel=0.1
    )
    bits = generator.evaluate(reading_study()).filter(measure="bits", split="new_texts")
    assert bits.filter(source="saccade_distribution")["gap_high"].item() < 0


def test_a_table_of_words_teaches_times_that_show_in_scanpaths(tmp_path, encoder):
    """These readers dwell on short words, as no one that the bundled generator knows does."""
    recorded = reading_study(readers=3)
    rng = np.random.default_rng(0)
    words = gazelens.reading_measures(recorded)
    is_short = words["string"].is_in(SHORT).to_numpy()
    total = np.where(is_short, 700.0, 300.0 * (rng.random(words.height) < 0.5))
    tables = {name: getattr(recorded, name) for name in ("texts", "items", "readers", "trials")}
    study = Study("words", **tables, measures=words["trial", "word"].with_columns(total_time=total))
    generator = gazelens.train_generator(study, tmp_path / "trained")
    texts = reviews(30, seed=5, words=(5, 10))
    times = generator.reading_times(texts, language="en")
    sampled = sampled_means(generator, texts, 20)
    short = times["string"].is_in(SHORT)
    assert times.filter(short)["total_time"].mean() == pytest.approx(700, rel=0.1)
    assert (
        sampled.filter(short)["total_time"].mean()
        > 1.5 * sampled.filter(~short)["total_time"].mean()
    )
    assert sampled["total_time"].mean() == pytest.approx(times["total_time"].mean(), rel=0.15)
    assert "Siegelman" in (tmp_path / "trained/README.md").read_text(encoding="utf-8")
    with pytest.raises(GazelensError, match="Leave out `encoder`"):
        gazelens.train_generator(study, tmp_path / "other", encoder=encoder)


def test_a_generator_with_an_encoder_says_that_its_times_are_sampled(generator):
    with pytest.warns(UserWarning, match="means of 200 of its scanpaths"):
        times = ScanpathGenerator(generator).reading_times(["an elephant of yesterday"])
    assert times.columns == COLUMNS
    assert times["skip_probability"][2] > times["skip_probability"][1]


def test_the_commands_write_in_chunks_and_a_killed_sample_resumes(
    run, bundled, tmp_path, monkeypatch
):
    TEXTS.write_csv(tmp_path / "t.csv")
    monkeypatch.setattr(streaming, "_WORDS_PER_CHUNK", 1)
    assert run("scanpaths", "times", "t.csv", "--out", "times.csv")[0] == 0
    saved = pl.read_csv(tmp_path / "times.csv", schema_overrides={"id": pl.String})
    assert_frame_equal(saved, bundled.reading_times(TEXTS))
    assert "is an input" in run("scanpaths", "times", "t.csv", "--out", "t.csv")[1]

    whole = bundled.sample(TEXTS)
    gaze = streaming.TextStream.gaze
    chunks_read = []

    def interrupted(self, items, *rest):
        chunks_read.append(items)
        if len(chunks_read) == 3:
            raise GazelensError("Killed.")
        return gaze(self, items, *rest)

    monkeypatch.setattr(streaming.TextStream, "gaze", interrupted)
    assert [run("scanpaths", "sample", "t.csv", "--out", "made")[0] for _ in range(2)] == [1, 0]
    assert chunks_read == [["007"], ["b"], ["c"], ["c"]]
    assert paths_of(gazelens.load("made")) == paths_of(whole)
    assert not list(tmp_path.glob(".made*"))


def test_the_functions_give_in_memory_what_they_write(bundled, tmp_path):
    frame = TEXTS.rename({"text": "body"})
    times = gazelens.predict_times(frame.to_pandas(), text_column="body")
    assert_frame_equal(times, bundled.reading_times(TEXTS))
    file = tmp_path / "times.parquet"
    file.write_text("Mine.")
    with pytest.raises(GazelensError, match="exists"):
        gazelens.predict_times(TEXTS, out=file)
    gazelens.predict_times(frame, out=str(file), text_column="body", overwrite=True)
    assert_frame_equal(pl.read_parquet(file), times)

    options = {"generator": bundled, "n": 2, "seed": 3, "text_column": "body"}
    gazelens.sample_scanpaths(frame, out=tmp_path / "made", **options)
    sampled = gazelens.sample_scanpaths(frame, **options)
    assert paths_of(gazelens.load(tmp_path / "made")) == paths_of(sampled)
    assert paths_of(sampled) == paths_of(bundled.sample(TEXTS, n=2, seed=3))
    assert paths_of(sampled) != paths_of(bundled.sample(TEXTS, n=2))
    with pytest.raises(GazelensError, match="Leave out `device`"):
        gazelens.sample_scanpaths(TEXTS, generator=bundled, device="cpu")


def test_a_note_names_the_option_as_its_user_types_it(run, tmp_path):
    (tmp_path / "t.txt").write_text("The ferry leaves after six.")
    with pytest.warns(UserWarning, match="Set the language with `language`") as caught:
        gazelens.predict_times("t.txt", "python.csv")
    assert caught[0].filename == __file__
    _, output = run("scanpaths", "times", "t.txt", "--out", "t.csv")
    assert "Set the language with --language" in " ".join(output.split())


def test_a_study_without_a_language_is_not_sent_to_the_option_that_selects_texts(bundled):
    texts = [{"text": "t", "string": "The ferry leaves after six.", "language": UNKNOWN}]
    study = Study("unnamed", texts=texts, items=[{"item": "i", "text": "t"}])
    with pytest.warns(UserWarning, match="'language' of the study's table of texts") as caught:
        bundled.reading_times(study)
    assert "`language`" not in str(caught[0].message)


def test_a_notebook_shows_what_a_generator_learnt_from(bundled, generator):
    assert "Siegelman" in bundled._repr_html_()
    assert "simulated gaze of 4 readers on 32 texts" in ScanpathGenerator(generator)._repr_html_()


@pytest.mark.filterwarnings("ignore")
def test_released_models_keep_their_outputs(tmp_path):
    zipfile.ZipFile(RELEASED / "models-1.zip").extractall(tmp_path)
    released = json.loads((tmp_path / "outputs.json").read_text())
    for name, generator in (
        ("fixations", tmp_path / "frozen/generator"),
        ("bundled", "eyettention"),
    ):
        study = ScanpathGenerator(generator, device="cpu").sample(released["texts"], n=2)
        assert study.fixations["word", "duration"].rows() == list(map(tuple, released[name]))
    for name in ("frozen", "real"):
        table = gazelens.Classifier(tmp_path / name, device="cpu").predict(released["texts"])
        assert table["probability_good"].to_list() == pytest.approx(released[name], abs=2e-5)


def test_on_zuco_which_it_never_saw_it_beats_word_length(bundled, real_data):
    study = gazelens.load("zuco")
    people = (
        gazelens.reading_measures(study)
        .group_by(id="item", word="word")
        .agg(people=pl.mean("total_time"))
        .drop_nulls("people")
    )
    words = bundled.reading_times(study).join(people, on=["id", "word"])
    predicted, length = (
        scipy.stats.spearmanr(predictor, words["people"])[0]
        for predictor in (words["total_time"], words["string"].str.len_chars())
    )
    assert predicted > length + 0.02
