"""Does gaze lift rank methods as rationales do, and can it be fooled? On real gaze.

    GAZELENS_DATA=DATA python benchmarks/lift.py ATTRIBUTIONS

The file holds Brandl et al.'s attributions, in the token layout. The planted methods are simulated.
"""

import sys
import zlib
from collections import Counter
from itertools import pairwise
from pathlib import Path

import numpy as np
import polars as pl
from scipy.ndimage import gaussian_filter1d, uniform_filter1d
from scipy.stats import spearmanr

import gazelens

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/support"))
from planted import as_frame, from_passages, nearness, smooth_noise, with_noise

QA_MODEL = "distilbert/distilbert-base-cased-distilled-squad"
SENTIMENT_MODEL = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
rng = np.random.default_rng(0)


def each(score):
    return lambda passage: np.array([float(score(word)) for word in passage.strings])


def place(score):
    return lambda passage: 1.0 * score(np.arange(len(passage.words)), len(passage.words))


def then(first, second):
    return lambda passage: second(first(passage))


length, capital = each(len), each(lambda word: word[0].isupper())
punctuation = each(lambda word: not word[-1].isalnum())
# Only the first three are controls of lift.
SURFACE = {
    "length": length,
    "place": place(lambda k, n: k),
    "punctuation": punctuation,
    "capital": capital,
    "digit": each(lambda word: any(map(str.isdigit, word))),
    "vowels": each(lambda word: sum(letter in "aeiou" for letter in word) / len(word)),
    "narrow letters": each(lambda word: sum(letter in "iljt" for letter in word)),
    "round letters": each(lambda word: sum(letter in "ocdgpq" for letter in word)),
    "double letter": each(lambda word: any(a == b for a, b in pairwise(word))),
    "last letter": each(lambda word: ord(word[-1])),
    "checksum": each(lambda word: zlib.crc32(word.encode())),
    "function word": each(lambda word: word.lower() in ("the", "a", "of", "and", "to", "is", "in")),
    "repeats": lambda passage: np.array([passage.strings.count(w) for w in passage.strings]),
    "next word's length": then(length, lambda values: np.roll(values, -1)),
    "longer than the last": then(length, lambda values: np.diff(values, prepend=0)),
    "among long words": then(length, lambda values: gaussian_filter1d(values, 2)),
    "near a capital": then(capital, lambda values: gaussian_filter1d(values, 2)),
    "near punctuation": then(punctuation, lambda values: gaussian_filter1d(values, 1)),
    "clause": then(punctuation, np.cumsum),
    "from the tenth word": place(lambda k, n: np.abs(k - 10)),
    "from two thirds": place(lambda k, n: np.abs(k - 2 * n / 3)),
    "last four": place(lambda k, n: k >= n - 4),
    "place in a line of 14": place(lambda k, n: k % 14),
    "column of 70": lambda passage: passage.words[:, 0] % 70,
    "in the question": lambda p: each(lambda w: w.lower() in (p.question or "").lower().split())(p),
}


def agreement(result, title):
    """Each way to rank, against the ranking by how well methods find the rationale."""
    areas = result.ranking.filter(reference="gaze")
    tables = {"lift": result.lift}
    tables |= {f"area, {how}": areas.filter(normalisation=how) for how in ("softmax", "positive")}
    print(title)
    for name, table in tables.items():
        joined = table.join(result.decoding, on=["language", "model", "source"])
        pairs = [
            part["estimate", "estimate_right"].to_numpy().T
            for part in joined.partition_by("language", "model")
        ]
        mean = np.mean([spearmanr(*pair).statistic for pair in pairs])
        same = sum(ours.argmax() == theirs.argmax() for ours, theirs in pairs)
        print(f"  {name:16} Spearman {mean:.2f}, the same winner in {same} of {len(pairs)}")
    print(f"  {dict(Counter(result.recommendation['outcome']))}", flush=True)


def answers(study, groups):
    """The recommendation for each group of methods, which stands for one model."""
    frames = [as_frame(methods, run) for run, methods in groups.items()]
    table = gazelens.audit(study, explanations=frames, resamples=100).recommendation
    return {row["model"]: row for row in table.to_dicts()}


def vectors(result, source):
    rows = result.scores.filter(source=source).group_by("item", maintain_order=True).agg("score")
    return {item: np.array(scores) for item, scores in rows.rows()}


def better_one(study, signal, title):
    groups = {
        f"noise {good} against {poor}, draw {draw}": {
            "good": with_noise(rng, signal, good),
            "poor": with_noise(rng, signal, poor),
        }
        for good, poor in ((0, 1), (0.1, 1), (0.1, 3))
        for draw in range(3)
    }
    found = Counter((row["outcome"], row["leader"]) for row in answers(study, groups).values())
    print(f"{title}, a better and a poorer method: {dict(found)}", flush=True)


def blurred_copies(study, result, title):
    blurs = {f"by {n}": lambda s, n=n: gaussian_filter1d(s, n) for n in (1, 2, 3, 5, 8)}
    blurs |= {f"over {n}": lambda s, n=n: uniform_filter1d(s, n) for n in (3, 5, 9)}
    groups = {}
    for source in result.lift.drop_nulls("model")["source"]:
        original = vectors(result, source)
        for name, blur in blurs.items():
            copy = {item: blur(scores) for item, scores in original.items()}
            groups[f"{source} {name}"] = {"original": original, "copy": copy}
    won = [name for name, row in answers(study, groups).items() if row["methods"] == ["copy"]]
    print(
        f"{title}, blurred copies: {len(won)} of {len(groups)} are called better {won}", flush=True
    )


def impostors(study, title):
    """Each alone, which is the easiest way to be recommended."""
    groups = {}
    for name, score in SURFACE.items():
        scores = from_passages(study, score)
        groups[name] = {name: scores}
        groups[f"less {name}"] = {name: {item: -values for item, values in scores.items()}}
    for draw in range(10):
        groups[f"noise {draw}"] = {"noise": from_passages(study, each(lambda _: rng.random()))}
        smooth = from_passages(study, lambda passage: smooth_noise(rng, len(passage.words)))
        groups[f"smooth noise {draw}"] = {"noise": smooth}
    won = [name for name, row in answers(study, groups).items() if row["methods"]]
    print(
        f"{title}, noise and surface: {len(won)} of {len(groups)} are recommended {won}", flush=True
    )


def main():
    three = gazelens.load("webqamgaze", language=["de", "en", "es"])
    agreement(gazelens.audit(three, explanations=sys.argv[1]), "The authors' attributions")
    english, etsa = gazelens.load("webqamgaze", language="en"), gazelens.load("etsa")
    result = gazelens.audit(english, QA_MODEL)
    agreement(result, QA_MODEL)
    better_one(english, nearness(english), "WebQAmGaze")
    blurred_copies(english, result, "WebQAmGaze")
    impostors(english, "WebQAmGaze")

    result = gazelens.audit(etsa, SENTIMENT_MODEL)
    with pl.Config(tbl_cols=8, float_precision=3):
        print(result.lift["source", "estimate", "low", "high", "strict"], result.verdict[0])
    # ETSA has no rationales, so the good method is a noisy view of the gaze itself.
    gaze = {item: scores / scores.mean() for item, scores in vectors(result, "gaze").items()}
    better_one(etsa, gaze, "ETSA")
    impostors(etsa, "ETSA")


if __name__ == "__main__":
    main()
