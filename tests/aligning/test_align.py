"""`align` on simulated readers, against formulas that are written out with other libraries."""

import functools
import json
import re

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
import torch
import transformers
from aligned import CURVES, Stored, claims
from makers import changed, tokenizer_for
from pages import check_figures, latex_faults
from planted import VOCABULARY
from scipy import stats
from small_vocabulary import small_model
from wordfreq import zipf_frequency

import gazelens
from gazelens import GazelensError
from gazelens.aligning import runner
from gazelens.aligning.ceiling import ceilings
from gazelens.aligning.texts import read_texts
from gazelens.datasets.corpus import study_of_words

TEXTS, WORDS = 10, 40
KNOWN_TOKENS = 2000


def study_with(times, words=None, language="en"):
    """`times` has the axes (reader, text, word)."""
    if words is None:
        words = np.random.default_rng(0).choice(VOCABULARY, times.shape[1:])
    reader, text, word = (axis.ravel() for axis in np.indices(times.shape))
    rows = {"reader": reader, "item": text, "word": word, "label": words[text, word]}
    table = pl.DataFrame(rows | {"total_time": times.ravel()}, nan_to_null=True)
    table = table.with_columns(pl.col("reader", "item").cast(str), language=pl.lit(language))
    return study_of_words("Made <up>", table, simulated=True)


def texts_of(study, count_skips=True):
    return next(read_texts(study, ["total_time"], count_skips=count_skips, seed=0))


@pytest.fixture(scope="module")
def study():
    rng = np.random.default_rng(1)
    shared = rng.gamma(9, 25, (TEXTS, WORDS))
    return study_with(shared * rng.gamma(9, 1 / 9, (3, TEXTS, WORDS)))


@functools.cache
def small_tokenizer():
    """GPT-2's kind, with so few tokens that rare words take several."""
    return tokenizer_for("gpt2").train_new_from_iterator([" ".join(VOCABULARY)], 900)


def random_decoder(seed=0):
    tokenizer = small_tokenizer()
    sizes = {"n_embd": 16, "n_layer": 2, "n_head": 2, "initializer_range": 0.3}
    ends = dict.fromkeys(["bos_token_id", "eos_token_id"], tokenizer.bos_token_id)
    config = transformers.GPT2Config(
        vocab_size=KNOWN_TOKENS, tie_word_embeddings=False, **sizes, **ends
    )
    torch.manual_seed(seed + 1)
    return transformers.GPT2LMHeadModel(config), tokenizer


@pytest.fixture(scope="module")
def decoder():
    """A tiny model that has learnt which of these texts' tokens are frequent, and no more."""
    model, tokenizer = random_decoder()
    counts = np.bincount(tokenizer(" ".join(VOCABULARY))["input_ids"], minlength=KNOWN_TOKENS)
    with torch.no_grad():
        model.transformer.ln_f.weight[0], model.transformer.ln_f.bias[0] = 0, 1
        model.lm_head.weight[:, 0] = torch.tensor(np.log(counts + 1e-3))
    return model, tokenizer


def beyond_tokens(stored):
    """The part of surprisal that a word's number of tokens does not explain, standardised."""
    bits = np.concatenate([surprisal for _, surprisal in stored.trained])
    return stats.zscore(sm.OLS(bits, sm.add_constant(stored.tokens)).fit().resid)


@pytest.fixture(scope="module")
def stored(decoder, study):
    return Stored(decoder, texts_of(study))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("aligned")


@pytest.fixture(scope="module")
def result(study, decoder, folder):
    return gazelens.align(study, {"<b>a": decoder, "b": random_decoder(1)}, out=folder)


def words_of(study):
    """A row for each word with its mean time and its form, made without the library's features."""
    rows = gazelens.reading_measures(study).group_by("item", "word", "string", maintain_order=True)
    return rows.agg(time=pl.mean("total_time")).with_columns(
        length=pl.col("string").str.len_chars().cast(float),
        zipf=pl.col("string").map_elements(lambda word: zipf_frequency(word, "en")),
        mark=pl.col("string").str.contains(r"\W$").cast(float),
    )


def test_correlations_are_spearmans_within_texts(study, stored, result):
    raw, partial = [], []
    for text, (heads, _) in zip(words_of(study).partition_by("item"), stored.trained, strict=True):
        controls = sm.add_constant(stats.rankdata(text["length", "zipf", "word", "mark"], axis=0))
        pair = heads[4], text["time"].to_numpy()
        raw.append(stats.spearmanr(*pair).statistic)
        rests = [sm.OLS(stats.rankdata(values), controls).fit().resid for values in pair]
        partial.append(stats.pearsonr(*rests).statistic)
    row = result.attention.filter(model="<b>a", trained=True, layer=2, head=1).row(0, named=True)
    assert (row["raw"], row["partial"]) == pytest.approx((np.mean(raw), np.mean(partial)))
    interval = stats.ttest_1samp(partial, 0).confidence_interval()
    assert (row["low"], row["high"]) == pytest.approx(tuple(interval), abs=0.01)


@pytest.mark.parametrize("baseline", ["strict", "usual"])
def test_the_gain_is_that_of_regressions_refitted_without_each_text(
    study, decoder, stored, result, baseline
):
    bits = np.concatenate([surprisal for _, surprisal in stored.trained])
    words = words_of(study).with_columns(bits=bits, tokens=stored.tokens)

    def lagged(*names):
        return [
            pl.col(n).shift(by).over("item").alias(f"{n}{by}") for n in names for by in range(3)
        ]

    features = [*lagged("length", "zipf"), "word", "mark"]
    if baseline == "strict":
        features += [*lagged("tokens"), pl.col("length", "zipf") ** 2]
    used = words["word"].to_numpy() >= 2
    time, item = words["time"].to_numpy()[used], words["item"].to_numpy()[used]
    target = np.log(time) if baseline == "strict" else time

    def held_out(columns):
        design, total = sm.add_constant(words.select(columns).to_numpy()[used]), 0
        for name in set(item):
            fit = sm.OLS(target[item != name], design[item != name]).fit()
            errors = target[item == name] - fit.predict(design[item == name])
            total += stats.norm.logpdf(errors, scale=np.sqrt(fit.ssr / fit.nobs)).sum()
        return total / len(target), sm.OLS(target, design).fit().params[-3]

    (without, _), (with_it, slope) = held_out(features), held_out([*features, *lagged("bits")])
    found = result if baseline == "strict" else gazelens.align(study, decoder, baseline=baseline)
    row = found.surprisal.filter(trained=True).row(0, named=True)
    assert row["gain"] == pytest.approx(with_it - without, abs=1e-6)
    assert row["ms_per_bit"] == pytest.approx(
        slope * (time.mean() if baseline == "strict" else 1), rel=1e-4
    )


def test_reading_that_follows_length_and_frequency_gets_no_claim(stored):
    rng = np.random.default_rng(0)
    cases = [(curve, noise) for curve in CURVES for noise in (0, 0.02, 0.1, 0.3)] * 5
    found = [claims(stored.rows(rng, stored.times(rng, *case))) for case in cases]
    assert sum(map(bool, found)) <= 0.05 * len(cases)


def test_a_head_that_knows_only_the_curve_gets_no_claim(stored):
    """Its partial correlation is large, since ranks of length and frequency miss the curve."""
    rng = np.random.default_rng(0)
    form = stored.texts.form
    curve = 200 + 40 * (form.zipf - 5) ** 2
    knowing = Stored.__new__(Stored)
    values = [
        (np.tile(curve[w] + rng.normal(0, 30, WORDS), (6, 1)), None) for w in stored.texts.words
    ]
    vars(knowing).update(
        vars(stored), trained=values, untrained=[(a, None) for a, _ in stored.untrained]
    )
    (best,) = knowing.rows(rng, curve * np.exp(rng.normal(0, 0.1, len(curve))))["best_head"]
    assert best["low"] > 0.3
    assert best["outcome"] == "form"


def planted_in(stored, decoder, effect):
    times = stored.times(np.random.default_rng(0), noise=0.05) * np.exp(0.3 * effect)
    return gazelens.align(study_with(times.reshape(1, TEXTS, WORDS)), decoder)


def test_a_planted_head_is_found_and_named(stored, decoder):
    result = planted_in(stored, decoder, stored.attention(4))
    best = result.tables["best_head"].filter(trained=True)
    assert best["layer", "head", "outcome", "texts", "chosen_on"].row(0) == (2, 1, "clear", 5, 5)
    assert re.search("in part: .*attention", result.verdict[1])
    assert "head 1 of layer 2" in result.verdict[2]


@pytest.mark.parametrize(("sign", "outcome"), [(1, "clear"), (-1, "backwards")])
def test_planted_surprisal_is_a_gain_if_it_slows_reading(stored, decoder, sign, outcome):
    result = planted_in(stored, decoder, sign * beyond_tokens(stored))
    assert result.surprisal["outcome"].to_list() == [outcome, None]
    assert ("its surprisal follow" in result.verdict[1].partition("in part")[2]) == (sign > 0)


def test_an_untrained_models_surprisal_is_no_gain_even_if_it_predicts_time(study):
    untrained = random_decoder()
    stored = Stored(untrained, texts_of(study))
    bits = beyond_tokens(stored)
    times = stored.times(np.random.default_rng(0), noise=0.1) * np.exp(0.3 * bits)
    result = gazelens.align(study_with(times.reshape(1, TEXTS, WORDS)), untrained)
    assert result.surprisal["low"][0] > 0
    assert result.surprisal["outcome"][0] == "no_predictor"
    assert "hardly predicts the text" in " ".join(result.verdict)


def test_the_ceiling_is_what_the_true_pattern_reaches():
    rng = np.random.default_rng(0)
    words = rng.choice(VOCABULARY, (30, WORDS))
    truth = 100 + 20 * np.char.str_len(words) + rng.normal(0, 25, words.shape)
    times = truth + 500 + rng.normal(0, 70, (6, *words.shape))
    texts = texts_of(study_with(times, words))
    raw, partial = ceilings(texts, "total_time", count_skips=True, seed=0)
    reached = []
    for n, where in enumerate(texts.words):
        controls = sm.add_constant(stats.rankdata(texts.form.controls()[:, where].T, axis=0))
        ranks = stats.rankdata([truth[n], times[:, n].mean(axis=0)], axis=1)
        rests = [sm.OLS(row, controls).fit().resid for row in ranks]
        reached.append([np.corrcoef(ranks)[0, 1], np.corrcoef(rests)[0, 1]])
    assert (raw.value, partial.value) == pytest.approx(tuple(np.mean(reached, axis=0)), abs=0.06)


def test_a_skip_counts_as_zero_and_an_unmeasured_word_not_at_all():
    times = np.array([[[100, 0, np.nan, 0.0]], [[300, 200, np.nan, 0]], [[np.nan, 400, np.nan, 0]]])
    with_skips, without = (texts_of(study_with(times), skips).times for skips in (True, False))
    np.testing.assert_equal(with_skips["total_time"], [200, 200, np.nan, 0])
    np.testing.assert_equal(without["total_time"], [200, 300, np.nan, np.nan])


def test_a_table_that_leaves_out_skipped_words_gives_the_same_times():
    written = study_with(np.array([[[100, 300, 200.0]], [[300, 0, 400]]]))
    left_out = changed(written, measures=written.measures.filter(pl.col("total_time") > 0))
    for study in (written, left_out):
        assert texts_of(study).times["total_time"].tolist() == [200, 150, 300]


def test_models_are_compared_in_pairs(result):
    layers = result.attention.filter(pl.col("head").is_null(), trained=True)
    first, second = (layers.filter(model=name)["partial"] for name in ("<b>a", "b"))
    gaps = result.tables["differences"]
    assert gaps.filter(quantity="layer")["estimate"].to_list() == pytest.approx(
        list(first - second)
    )
    assert gaps.filter(quantity="all_layers")["estimate"].item() == pytest.approx(
        (first - second).mean()
    )
    assert "<b>a minus those of b. In attention over all layers," in result.verdict[-1]


def test_the_report_is_stored_whole_and_says_that_it_is_simulated(result, folder):
    again = gazelens.AlignResult.load(folder)
    assert again.verdict == result.verdict
    assert all(again.tables[name].equals(table) for name, table in result.tables.items())
    tables = json.loads((folder / "results.json").read_text("utf-8"))["tables"]
    key = {"model", "trained", "language", "measure", "low", "high"}
    assert set(tables["attention"][0]) > key | {"layer", "head", "raw", "partial"}
    assert set(tables["surprisal"][0]) > key | {"gain"}
    files = [
        file for file in folder.rglob("[a-z]*.*") if file.suffix not in (".pdf", ".png", ".bib")
    ]
    assert len(files) > 12
    assert [file for file in files if "simulated" not in file.read_text("utf-8")] == []
    assert not re.search("<b>a|<up>", (folder / "report.html").read_text("utf-8"))
    with pytest.raises(GazelensError, match="report of 'align', not of 'audit'"):
        gazelens.AuditResult.load(folder)


def test_its_tables_and_figures_fit_a_paper(result, folder):
    check_figures(folder)
    assert gazelens.AlignResult.load(folder).methods_paragraph == result.methods_paragraph
    assert not latex_faults(*folder.glob("tables/*.tex"))


def test_slow_pseudo_surprisal_waits_to_be_asked_for(study, monkeypatch):
    model = small_model("bert", "ForMaskedLM")
    small = study.filter(item=["0"])
    assert gazelens.align(small, model).surprisal["kind"].to_list() == ["masked"] * 2
    monkeypatch.setattr(runner, "QUICK_PSEUDO_SURPRISAL", 1)
    assert "Pass `surprisal=True` to test it" in " ".join(gazelens.align(small, model).verdict)
    assert gazelens.align(small, model, surprisal=True).surprisal.height == 2


@pytest.mark.parametrize(
    ("shape", "language", "said"),
    [
        ((1, 1, 30), "en", "too few texts or words"),
        ((2, 8, 3), "en", "too few texts or words"),
        ((1, 5, 30), "sw", "no list of word frequencies for Swahili"),
    ],
)
def test_a_small_or_unusual_study_gets_a_page_that_says_so(
    decoder, tmp_path, shape, language, said
):
    study = study_with(np.random.default_rng(0).gamma(9, 25, shape), language=language)
    gazelens.align(study, decoder, out=tmp_path)
    assert said in (tmp_path / "report.html").read_text("utf-8")


def test_what_cannot_work_is_refused_before_a_model_loads(study, tmp_path):
    (tmp_path / "report.html").write_text("mine")
    for arguments, message in [
        ({"out": tmp_path}, "would be overwritten"),
        ({"measure": "go past"}, "no values for the measure go_past"),
        ({"measure": "speed"}, "no measure 'speed'"),
        ({"baseline": "lax"}, "no baseline"),
        ({"study": changed(study, trials=None, measures=None)}, "no gaze on any text"),
        ({"model": ["absent", "absent"]}, "named 'absent'"),
    ]:
        with pytest.raises(GazelensError, match=message):
            gazelens.align(**{"study": study, "model": "absent"} | arguments)


def test_english_meco_gives_the_figures_of_an_independent_analysis(real_data):
    """That gave 0.71 and 0.66 for the words' form, and 2,083 words for surprisal."""
    result = gazelens.align("meco", random_decoder(), language="en")
    floors = result.tables["references"].filter(measure="total_time")["raw"]
    assert floors.to_list() == pytest.approx([0.71, 0.66], abs=0.006)
    assert result.surprisal["words"][0] == 2083
    assert "only means over readers" in result.verdict[-1]
