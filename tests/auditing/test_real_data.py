"""Against the publisher's tables, and figures recomputed from the public data."""

import csv
import json
from collections import defaultdict

import numpy as np
import polars as pl
import pytest
from makers import changed
from planted import as_frame, from_passages

import gazelens
from gazelens.datasets.webqamgaze.recordings import SET_NAME, _reader
from gazelens.gaze.fixations import fixations_of
from gazelens.gaze.quality import trial_quality
from gazelens.gaze.reading import reading_times

LRP_DECODING = {
    "bert-base-multilingual-cased": {"de": 0.71, "en": 0.74, "es": 0.79},
    "distilbert-base-multilingual-cased": {"de": 0.82, "en": 0.86, "es": 0.92},
    "xlm-roberta-base": {"de": 0.97, "en": 0.91, "es": 0.96},
    "xlm-roberta-large": {"de": 0.73, "en": 0.81, "es": 0.68},
}


@pytest.fixture(scope="module")
def study(data_folder):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GAZELENS_DATA", str(data_folder))
        return gazelens.load("webqamgaze", language=["de", "en", "es"])


@pytest.fixture(scope="module")
def crowd(study):
    return gazelens.audit(study, cohort="crowd", recipe="published", resamples=100)


def read_rows(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_reading_times_from_raw_samples_equal_the_publishers(study, data_folder):
    """The publisher's tables are by OCR box, so each box stands in for a word here."""
    root = data_folder / "webqamgaze/scripts"
    boxes, names = [], defaultdict(list)
    for path in root.glob("target_dataframes/*.csv"):
        for row in read_rows(path):
            if row["is_word"] == "1.0":
                layout = f"{SET_NAME.search(path.name)[0][6:]}/{row['text_name']}"
                sides = {side: float(row[side]) for side in ("x", "y", "width", "height")}
                boxes.append(sides | {"layout": layout, "word": len(names[layout])})
                names[layout].append(row["target_name"].removeprefix(f"{row['text_name']}_"))
    texts = study.texts.with_columns(string=pl.lit("w " * 400))
    by_box = changed(
        study, texts=texts, words=None, items=study.items.drop("rationale"), boxes=boxes
    )
    computed = defaultdict(dict)
    times = reading_times(by_box, fixations_of(by_box)).join(study.trials, on="trial")
    for reader, layout, word, time in times["reader", "layout", "word", "time"].rows():
        computed[reader, layout.partition("/")[2]][names[layout][word]] = time

    equal = []
    for path in root.glob("pre_processed_data/*.json"):
        key = path.parent / "fixation_data_per_part" / f"{path.stem}_fix_dict.csv"
        if key.exists() and SET_NAME.search(path.name)["language"].lower() in study.languages:
            content = json.loads(path.read_text())
            reader = _reader(content, path.stem.partition("mturk_")[2])["reader"]
            published = {page: {} for page in content["set_trials"]}
            for row in read_rows(key):
                if float(row["TRT"]) > 0:
                    published[row["text_id"]][row["word_id"]] = float(row["TRT"])
            equal += [computed[reader, page] == times for page, times in published.items()]
    print(f"{sum(equal)} of {len(equal)} trials are equal")
    assert len(equal) > 3500
    assert sum(equal) / len(equal) >= 0.98


@pytest.mark.parametrize(
    ("language", "readers", "accuracy", "gaze", "length", "entropy"),
    [
        ("en", 128, 23.6, 0.610, 0.598, 4.10),
        ("es", 52, 33.7, 0.586, 0.628, 3.98),
        ("de", 19, 41.7, 0.724, 0.596, 3.66),
    ],
)
def test_the_crowd_cohort_matches_the_reference(
    crowd, language, readers, accuracy, gaze, length, entropy
):
    def row(table, **values):
        return crowd.tables[table].filter(language=language, **values).row(0, named=True)

    assert row("tracker")["readers"] == readers
    assert row("tracker", measure="median_accuracy")["estimate"] == pytest.approx(
        accuracy, abs=0.05
    )
    assert row("decoding", source="gaze")["estimate"] == pytest.approx(gaze, abs=0.015)
    assert row("decoding", source="control_length")["estimate"] == pytest.approx(length, abs=0.015)
    assert row("breakdowns", measure="entropy")["estimate"] == pytest.approx(entropy, abs=0.02)


def test_the_authors_attributions_give_their_decoding_and_ranks(study, data_folder):
    path = data_folder / "brandl-attributions/attributions.parquet"
    result = gazelens.audit(
        study, explanations=path, cohort="crowd", recipe="published", resamples=100
    )
    for model, references in LRP_DECODING.items():
        for language, reference in references.items():
            keys = {"model": model, "language": language}
            decoded = result.decoding.filter(source="lrp", **keys)["estimate"].item()
            assert decoded == pytest.approx(reference, abs=0.05 if language == "de" else 0.02)
            ranks = result.ranking.filter(normalisation="softmax", **keys).sort("rank")
            assert ranks.filter(reference="gaze")["rank"].to_list() == [1, 2, 3, 4, 5]
            order = ranks.filter(reference="rationale")["source"]
            assert order[0] == ("attention_first" if "large" in model else "lrp")
            assert order[-1] == "attention_last"


def test_nearly_every_word_has_a_box(study):
    layouts = study.trials.join(study.items, on="item")["layout", "text"].unique()
    words = layouts.join(study.words, on="text")
    assert words.join(study.boxes, on=["layout", "word"], how="anti").height < 0.001 * words.height


def test_every_answer_of_xquad_is_where_its_rationale_says(real_data):
    study = gazelens.load("xquad")
    assert study.items.height == 12 * 1190
    rows = study.items.join(study.texts, on="text")["string", "answer", "rationale"].rows()
    for string, answer, (span,) in rows:
        assert string[span["start"] : span["end"]] == answer.strip()


def test_lift_ranks_the_authors_methods_much_as_rationales_do(study, data_folder):
    path = data_folder / "brandl-attributions/attributions.parquet"
    recommendation = gazelens.audit(study, explanations=path, resamples=100).recommendation
    assert recommendation.height == 12
    assert recommendation["spearman"].mean() == pytest.approx(0.60, abs=0.01)  # As the docs say.
    assert (recommendation["leader"] == recommendation["rationale_pick"]).sum() >= 9


@pytest.mark.parametrize("corpus", ["webqamgaze", "etsa"])
def test_on_real_gaze_noise_and_surface_features_are_not_recommended(study, real_data, corpus):
    corpus_study = study.filter(language="en") if corpus == "webqamgaze" else gazelens.load("etsa")
    rng = np.random.default_rng(0)
    features = {
        "noise": lambda words: rng.random(len(words)),
        "vowels": lambda words: [sum(map(word.count, "aeiou")) / len(word) for word in words],
        "tenth word": lambda words: np.abs(np.arange(len(words)) - 10),
        "near commas": lambda words: np.convolve([w[-1] == "," for w in words], [1, 2, 1])[1:-1],
    }
    frames = [
        as_frame(
            {
                "m": from_passages(
                    corpus_study, lambda p, f=feature, s=sign: s * np.array(f(p.strings))
                )
            },
            f"{sign} {name}",
        )
        for name, feature in features.items()
        for sign in (1, -1)
    ]
    recommendation = gazelens.audit(corpus_study, explanations=frames, resamples=100).recommendation
    assert recommendation["outcome"].to_list() == ["cannot_tell"] * 8


def test_the_reader_whose_tracker_stuck_is_frozen(study):
    quality = trial_quality(study).filter(reader="p351afc43/ES_v09")
    assert quality["frozen"].mean() >= 0.8
