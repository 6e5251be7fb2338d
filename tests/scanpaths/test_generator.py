import json
import shutil
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest
import scipy.stats
import torch
from readings import LONG, PARAGRAPH, SHORT, paths_of, reading_study, reviews

import gazelens
from gazelens import GazelensError, ScanpathGenerator
from gazelens.analysis.scanpaths import behaviour, distances, estimate
from gazelens.controls.scanpaths import ScanpathBaseline, count_saccades
from gazelens.gaze.sequences import Scanpath
from gazelens.scanpaths import random_numbers, sampling
from gazelens.scanpaths.eyettention import Eyettention
from gazelens.scanpaths.feature_network import FeatureNetwork
from gazelens.scanpaths.features import HASH_BUCKETS, N_FEATURES
from gazelens.scanpaths.network import (
    MARGIN,
    EncodedTexts,
    FixationHistory,
    padded_paths,
    target_moves,
)
from gazelens.scanpaths.provenance import BUNDLED
from gazelens.scanpaths.sampling import gumbel_softmax, sample_scanpaths, sample_words
from gazelens.scanpaths.vectors import WordVectors

CPU = torch.device("cpu")


@pytest.fixture(params=["eyettention", "features"])
def network(request):
    torch.manual_seed(0)
    network = Eyettention((4, 3)) if request.param == "eyettention" else FeatureNetwork()
    return network.double().eval()


def encode_random_texts(network, *sizes):
    width = N_FEATURES + 1 if isinstance(network, FeatureNetwork) else 8
    return network.encode([torch.rand(size, width) for size in sizes])


def test_each_sampled_move_is_the_peak_of_its_relaxation(network):
    """Sampling goes step by step and the relaxation all at once, so this ties the two together."""
    encoded = encode_random_texts(network, 30, 1, 6)
    keys = random_numbers.scanpath_keys([("a",), ("b",), ("c",)], 4, 0)
    paths = sample_scanpaths(network, encoded, keys).paths
    relaxed_paths = gumbel_softmax(network, encoded, keys, paths)
    assert (paths >= 0).sum() > 100
    assert torch.equal(relaxed_paths.argmax(dim=1), paths[paths >= 0])
    assert paths[4:8].max() == 0
    assert paths[8:].max() <= 5


def test_word_scores_and_their_gradients_follow_their_formula():
    """With saccades beyond the last class, padding, and steps that are not sorted by text."""
    torch.manual_seed(0)
    n_words, texts, words, furthest = (
        [30, 7],
        [1, 0, 0, 1, 0],
        [-1, 29, 2, 6, -1],
        [-1, 29, 9, 6, -1],
    )
    shapes = (2, 30, 4), (5, 4), (5, 45), (5, 9)
    leaves = [torch.randn(shape, dtype=torch.float64, requires_grad=True) for shape in shapes]
    keys, query, saccade_logits, offset_logits = leaves
    expected = torch.full((5, 30), -torch.inf, dtype=torch.float64)
    for step, text in enumerate(texts):
        for target in range(n_words[text]):
            saccade, offset = target - words[step], target - furthest[step]
            expected[step, target] = (
                query[step] @ keys[text, target] / 2
                + saccade_logits[step, np.clip(saccade, -22, 22) + 22]
                - 2 * np.log(max(abs(saccade) / 22, 1))
                + offset_logits[step, np.clip(offset, -4, 4) + 4]
            )

    encoded = EncodedTexts(torch.tensor(n_words), keys, keys, keys)
    text, word, furthest = torch.tensor([texts, words, furthest])[..., None]
    history = FixationHistory(text, word, word, furthest, None)
    scores = encoded.word_scores(history, furthest, *leaves[1:])
    torch.testing.assert_close(scores, expected)
    torch.testing.assert_close(
        *(torch.autograd.grad(s.logsumexp(dim=1).sum(), leaves) for s in (scores, expected))
    )
    without_gradients = encoded.word_scores(history, furthest, query.detach(), *leaves[2:])
    torch.testing.assert_close(without_gradients, expected)


def test_the_relaxation_and_its_gradients_equal_those_of_one_step_after_another(network):
    encoded = encode_random_texts(network, 3, 1)
    keys = random_numbers.scanpath_keys([("a",), ("b",)], 2, 0)
    paths = sample_scanpaths(network, encoded, keys).paths[:, :6]
    expected = []
    for row, path in enumerate(paths.tolist()):
        state, words = network.initial_state(1), [-1, -1]
        for step, word in enumerate(word for word in path if word >= 0):
            visited = torch.tensor([[w in words[2:] for w in range(-MARGIN, 3 + MARGIN)]]).double()
            places = torch.tensor([row // 2, words[-1], words[-2], max(words)]).view(4, 1, 1)
            (logits, _), state = network.step(encoded, FixationHistory(*places, visited), state)
            noise = torch.from_numpy(random_numbers.gumbel(keys[row : row + 1], step, 4))
            expected.append(((logits + noise)[0, 1:] / 0.5).softmax(dim=0))
            words.append(word)
    both = gumbel_softmax(network, encoded, keys, paths), torch.stack(expected)
    torch.testing.assert_close(*both)
    weights, options = list(network.parameters()), {"retain_graph": True, "materialize_grads": True}
    torch.testing.assert_close(
        *(torch.autograd.grad(rows.square().sum(), weights, **options) for rows in both)
    )


def test_scanpaths_are_the_same_however_seldom_their_ends_are_looked_for(network, monkeypatch):
    encoded = encode_random_texts(network, 12, 1, 6)
    keys = random_numbers.scanpath_keys([("a",), ("b",), ("c",)], 4, 0)
    monkeypatch.setattr(sampling, "CPU_STRIDE", 1)
    each_step = sample_scanpaths(network, encoded, keys)
    monkeypatch.setattr(sampling, "CPU_STRIDE", sampling.GPU_STRIDE)
    torch.testing.assert_close(sample_scanpaths(network, encoded, keys), each_step)
    assert torch.equal(each_step.durations > 0, each_step.paths >= 0)


@pytest.mark.parametrize("cut_short", [False, True])
@pytest.mark.parametrize("n", [1, 5])
def test_the_words_alone_are_those_of_the_whole_scanpaths(n, cut_short):
    """Every weight is disturbed, so that each term of a move's score decides some of the moves."""
    torch.manual_seed(0)
    network = FeatureNetwork().double()
    for weight in network.parameters():
        weight.data += 0.1 * torch.randn_like(weight)
    if cut_short:
        network.max_fixations = lambda n_words: n_words + 2
    sizes = 6, 1, 60, 2, 30, 1, 45, 3
    encoded = encode_random_texts(network, *sizes)
    keys = random_numbers.scanpath_keys([(str(text),) for text in range(len(sizes))], n, 0)
    expected = sample_scanpaths(network, encoded, keys).paths
    assert (expected >= 0).sum() > 30 * n
    assert torch.equal(sample_words(network, encoded, keys), expected)


@pytest.mark.parametrize("dtype, factor", [(torch.bfloat16, 1), (torch.float32, torch.nan)])
def test_words_are_sampled_in_half_precision_and_after_training_has_diverged(dtype, factor):
    network = ScanpathGenerator()._model.network.to(dtype)
    network.out.bias.data *= factor
    vectors = torch.rand(5, N_FEATURES + 1)
    vectors[:, -1] = HASH_BUCKETS - 1
    encoded, keys = network.encode([vectors]), keys_of(3)
    expected = sample_scanpaths(network, encoded, keys).paths
    assert torch.equal(sample_words(network, encoded, keys), expected)


def test_a_classifier_gets_the_bundled_generator_s_own_moves():
    model = ScanpathGenerator()._model
    words = tuple(PARAGRAPH.split())
    texts = [(words[:length], "en") for length in (4, len(words), 1, 2, 12, 4, 3, 6)]
    whole = model.sample(texts, 100, 3, paced=False)
    assert [[path.tolist() for path in paths] for paths in model.fixated_words(texts, 100, 3)] == [
        [path.words.tolist() for path in paths] for paths in whole
    ]


def test_scanpaths_are_sampled_as_often_as_their_likelihood_says(network):
    encoded = encode_random_texts(network, 2)
    n = 3000
    sampled = [
        tuple(p[p >= 0].tolist()) for p in sample_scanpaths(network, encoded, keys_of(n)).paths
    ]
    short = [(0,), (1,), (0, 0), (0, 1), (1, 0), (1, 1)]
    probabilities = []
    for path in short:
        padded = padded_paths([path], CPU)
        logits = network.teacher_force(encoded, torch.tensor([0]), padded).logits
        probabilities.append(
            logits.softmax(1).gather(1, target_moves(padded)[:, None]).prod().item()
        )
    counts = [sampled.count(path) for path in short]
    expected = n * np.array([*probabilities, 1 - sum(probabilities)])
    assert scipy.stats.chisquare([*counts, n - sum(counts)], expected).pvalue > 0.001


def keys_of(n):
    return random_numbers.scanpath_keys([("text",)], n, 0)


def test_the_noise_has_its_distributions():
    assert (
        scipy.stats.kstest(random_numbers.gumbel(keys_of(500), 3, 20).ravel(), "gumbel_r").pvalue
        > 0.001
    )
    assert scipy.stats.kstest(random_numbers.normal(keys_of(5000), 3), "norm").pvalue > 0.001


def test_a_word_is_the_sum_of_its_tokens_also_past_the_window(encoder):
    vectors = WordVectors(encoder, CPU)
    ids = vectors.tokenizer("of cat", return_tensors="pt")
    states = vectors.encoder(**ids).last_hidden_state[0]
    (short,) = vectors([("of", "cat")])
    torch.testing.assert_close(short[:, :32], torch.stack([states[1], states[2:5].sum(dim=0)]))
    (long,) = vectors([("of", "cat") * 100])
    torch.testing.assert_close(long[:, 32:], short[:, 32:].repeat(100, 1))


def test_it_learns_whom_to_skip_and_how_long_to_stay(generator):
    study = ScanpathGenerator(generator).sample(reviews(30, seed=5, words=(5, 10)))
    words = gazelens.reading_measures(study)
    short, long = (words.filter(pl.col("string").is_in(strings)) for strings in (SHORT, LONG))
    assert short["skipped"].mean() > 0.6
    assert long["skipped"].mean() < 0.2
    assert long["first_fixation"].mean() == pytest.approx(425, rel=0.15)
    assert study.simulated


def test_a_seed_gives_the_same_scanpaths_whatever_shares_the_batch(generator):
    sample, text = ScanpathGenerator(generator).sample, "to elephant of mountain in a sandwich"
    alone = paths_of(sample([text], n=3, seed=4))
    among = paths_of(sample([text, "a", " ".join(LONG * 30)], n=5, seed=4))
    assert alone == {trial: among[trial] for trial in alone}
    assert alone != paths_of(sample([text], n=3, seed=5))


def test_one_word_and_pairs(generator):
    sample = ScanpathGenerator(generator).sample
    assert set(sample(["elephant"]).fixations["word"]) == {0}
    assert sample([("elephant to", "a mountain")]).fixations["word"].max() == 3


@pytest.mark.parametrize(
    ("texts", "options", "message"),
    [
        (["fine", " "], {}, "row 2: 'text' is empty"),
        (["a " * 2001], {}, "row 1: the text has 2,001 words"),
        ([], {}, "no texts"),
        (["fine"], {"n": 0}, "from 1 to 1,000"),
        ("some words", {}, "There is no file 'some words'"),
    ],
)
def test_bad_texts_are_named(generator, texts, options, message):
    with pytest.raises(GazelensError, match=message):
        ScanpathGenerator(generator).sample(texts, **options)


def test_the_evaluation_uses_only_what_was_held_out(generator, tmp_path):
    table = gazelens.evaluate_generator(reading_study(), tmp_path / "t.csv", generator=generator)
    assert pl.read_csv(tmp_path / "t.csv")["estimate"].equals(table["estimate"])
    sizes = table.select("split", "texts", "readers").unique().sort("split").rows()
    assert sizes == [("both_new", 8, 1), ("new_readers", 32, 1), ("new_texts", 8, 4)]
    bits = table.filter(measure="bits", split="new_texts").rows_by_key("source", named=True)
    assert bits["saccade_distribution"][0]["gap_high"] < 0
    assert bits["saccade_distribution"][0]["estimate"] < bits["uniform"][0]["estimate"]


def test_a_generator_is_not_evaluated_on_what_it_learnt(encoder, tmp_path):
    study = reading_study(6, 2)
    trained = gazelens.train_generator(study, tmp_path, encoder=encoder, hold_out=0, epochs=1)
    assert "**simulated**" in (tmp_path / "README.md").read_text(encoding="utf-8")
    with pytest.raises(GazelensError, match="trained on all texts and readers"):
        trained.evaluate(study)


def test_measures_of_behaviour_by_hand():
    path = Scanpath(np.array([0, 2, 2, 1, 4]), np.array([100.0, 200, 100, 50, 50]))
    sums = behaviour([path], np.array([2.0, 3, 9, 1, 8]), None)
    measures = {name: estimate(name, rows)[0] for name, rows in sums.items() if "_per_" not in name}
    assert measures == pytest.approx(
        {"fixations": 5, "skips": 1 / 5, "first_pass_skips": 2 / 5, "regressions": 1 / 4}
        | {"refixations": 1 / 4, "reaches_end": 1, "skips_short": 1 / 3, "skips_long": 0}
        | {"duration": 100}
    )
    other = Scanpath(np.array([0, 2, 4]))
    assert distances([path], [other, path], np.array([[True, False]])).tolist() == [[0.4, 1]]


def test_the_effects_of_length_and_frequency_are_a_regression_s_slopes():
    lengths, zipf = np.array([2.0, 7, 4, 9, 3]), np.array([6.0, 3, 5, 4, 2])
    sums = behaviour([Scanpath(np.arange(5), 300 + 11 * lengths - 20 * zipf)], lengths, zipf)
    slopes = [estimate(name, sums[name])[0] for name in ("ms_per_letter", "ms_per_zipf")]
    assert slopes == pytest.approx([11, -20])


def test_the_baselines_likelihoods():
    forward = Scanpath(np.arange(3))
    assert ScanpathBaseline().bits(3, [forward]) == pytest.approx(np.log2(3 * 4**3))
    practised = ScanpathBaseline(count_saccades([(3, forward)] * 100_000))
    assert practised.bits(3, [forward])[0] < 0.01
    assert practised.sample(5, 1, np.random.default_rng(0))[0].words.tolist() == [0, 1, 2, 3, 4]


def test_a_folder_loads_by_hub_id(generator, monkeypatch):
    monkeypatch.setattr("huggingface_hub.hf_hub_download", lambda *_: None)
    monkeypatch.setattr("huggingface_hub.snapshot_download", lambda *_, **__: str(generator))
    by_id, by_path = (ScanpathGenerator(name).sample(LONG) for name in ("lab/reader", generator))
    assert paths_of(by_id) == paths_of(by_path)


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("gazelens.json", {"format_version": 3}, "format version 3"),
        ("gazelens.json", {"format_version": 1, "kind": "classifier"}, "is a classifier, not"),
        ("generator.safetensors", {}, "Cannot load the weights"),
    ],
)
def test_a_wrong_folder_is_named(generator, tmp_path, file, content, message):
    shutil.copytree(generator, tmp_path / "copy")
    (tmp_path / "copy" / file).write_text(json.dumps(content))
    with pytest.raises(GazelensError, match=message):
        ScanpathGenerator(tmp_path / "copy")


def test_the_default_is_small_credited_and_reads_a_paragraph_to_its_end():
    assert sum(file.stat().st_size for file in BUNDLED["default"].iterdir()) < 1_000_000
    card = (BUNDLED["default"] / "README.md").read_text(encoding="utf-8")
    assert "Mishra" in card
    assert "Hollenstein" in card
    assert "Siegelman" in card
    assert "Opedal" in card
    assert len(PARAGRAPH.split()) == 150
    by_trial = (
        ScanpathGenerator().sample([PARAGRAPH], n=40, language="en").fixations.group_by("trial")
    )
    ends = by_trial.agg(last=pl.col("word").max(), seen=pl.col("word").n_unique())
    assert (ends["last"] >= 135).mean() >= 0.9
    assert ends["seen"].median() > 60


def test_arcs_show_each_fixation_and_keep_text_as_text(generator):
    study = ScanpathGenerator(generator).sample(["elephant <script>&x \x01mountain"], n=2)
    picture = ElementTree.fromstring(gazelens.draw_scanpaths(study))
    assert len(picture.findall(".//{*}circle")) == study.fixations.height
    texts = [text.text for text in picture.iterfind(".//{*}text")]
    assert "<script>&x" in texts
    assert texts[0].endswith("(simulated)")


def test_a_drawing_takes_a_study_s_name_and_replaces_no_file_unasked(example, tmp_path):
    file = tmp_path / "arcs.svg"
    file.write_text("Mine.")
    with pytest.raises(GazelensError, match="exists"):
        gazelens.draw_scanpaths("example", out=file)
    with pytest.raises(GazelensError, match=r"must end in \.svg"):
        gazelens.draw_scanpaths("example", out=tmp_path / "arcs.gif")
    gazelens.draw_scanpaths("example", n=1, out=tmp_path / "arcs.pdf")
    assert (tmp_path / "arcs.pdf").read_bytes().startswith(b"%PDF")
    drawing = gazelens.draw_scanpaths("example", n=1, out=file, overwrite=True)
    assert file.read_text("utf-8") == drawing._repr_svg_() == gazelens.draw_scanpaths(example, n=1)


def test_synthetic_gaze_is_a_source_in_an_audit(generator, example):
    result = gazelens.audit(example, generator=generator, resamples=100)
    assert "synthetic_gaze" in result.decoding["source"]
    assert "synthetic_gaze" in result.tables["agreement"]["source"]


def test_from_the_command_line(run, generator, tmp_path):
    (tmp_path / "texts.txt").write_text("an elephant, a mountain\n\nof yesterday\n")
    flags = ["--generator", generator]
    assert run("scanpaths", "sample", "texts.txt", *flags, "--n", 2, "--out", "made")[0] == 0
    assert gazelens.load("made").trials.height == 4
    assert run("scanpaths", "plot", "made", "--item", 2, "--out", "arcs.svg")[0] == 0
    assert "yesterday" in (tmp_path / "arcs.svg").read_text()
    reading_study().save("real")
    code, output = run("scanpaths", "evaluate", "real", *flags, "--out", "table.csv")
    assert code == 0
    assert "beats the saccade distribution" in output
    assert "simulated" in output
