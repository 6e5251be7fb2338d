"""Simulated readers and methods whose quality is known. The benchmarks use them too."""

import numpy as np
import polars as pl
from scipy.ndimage import gaussian_filter1d

import gazelens
from gazelens import Study
from gazelens.study.passages import passages
from gazelens.study.scores import rationale_scores

VOCABULARY = " ".join(gazelens.load("example").texts["string"]).split()


def simulated_study(rng, items, people=None, readers=8, interest=0.6, words=(20, 80)):
    """People who share texts of unequal length, some of which have two questions.

    All dwell near the answer. Each does so to a degree of their own, and has their own liking for
    long and for early words, so that items with the same readers are alike.
    """
    people, (fewest, most) = people or 2 * readers, words
    habits = rng.normal([interest, 0.3, 0], [interest / 2, 0.15, 0.4], (people, 3))
    texts, tasks, trials, times = [], [], [], []
    while len(tasks) < items:
        words, text = rng.choice(VOCABULARY, rng.integers(fewest, most + 1)), f"t{len(texts)}"
        texts.append({"text": text, "string": " ".join(words), "language": "en"})
        lengths, place = np.char.str_len(words), np.arange(len(words))
        starts = np.cumsum(lengths + 1) - lengths - 1
        ease = rng.normal(0, 0.25, len(words))
        for _ in range(min(rng.integers(1, 3), items - len(tasks))):
            answer, item = int(rng.integers(len(words) - 1)), f"i{len(tasks)}"
            span = {"start": starts[answer], "end": starts[answer + 1] + lengths[answer + 1]}
            tasks.append({"item": item, "text": text, "rationale": [span]})
            near = np.exp(-(((place - answer - 0.5) / 2.5) ** 2))
            pulls = np.array([near, np.log(lengths), place / len(words)])
            for person in rng.choice(people, readers, replace=False):
                noise = 0.5 * rng.normal(size=len(words)) + 0.5 * smooth_noise(rng, len(words))
                trials.append({"trial": f"{person}/{item}", "reader": f"r{person}", "item": item})
                times.append(200 * np.exp(habits[person] @ pulls + ease + noise))
    trials = pl.DataFrame(trials)
    words = np.concatenate([np.arange(len(trial)) for trial in times])
    owner = np.repeat(np.arange(len(times)), [len(trial) for trial in times])
    fixations = {"time": words, "word": words, "duration": np.concatenate(times)}
    return Study(
        "planted",
        texts=texts,
        items=tasks,
        readers=trials.select(pl.col("reader").unique(maintain_order=True)),
        trials=trials,
        fixations=fixations | {"trial": trials["trial"].gather(owner)},
        simulated=True,
    )


def smooth_noise(rng, size, words=3):
    """With a variance of about 1."""
    return gaussian_filter1d(rng.normal(size=size), words) * (2 * np.pi**0.5 * words) ** 0.5


def nearness(study):
    """For each item with a rationale: 1 on its words, and falling away from them."""
    found = {}
    for key, marked in rationale_scores(study).items():
        apart = np.abs(np.arange(len(marked))[:, None] - np.flatnonzero(marked)).min(axis=1)
        found[key.item] = np.exp(-apart / 4)
    return found


def with_noise(rng, scores, size, smooth=False):
    draw = smooth_noise if smooth else lambda rng, n: rng.normal(size=n)
    return {item: values + size * draw(rng, len(values)) for item, values in scores.items()}


def from_passages(study, score):
    return {item: score(passage) for item, passage in passages(study).items()}


def as_frame(methods, run="planted"):
    """From `{method: {item: a score for each word}}`, the table that `audit` takes."""
    frames = []
    for source, scores in methods.items():
        sizes = [len(values) for values in scores.values()]
        columns = {
            "item": pl.Series(list(scores)).gather(np.repeat(np.arange(len(sizes)), sizes)),
            "word": np.concatenate([np.arange(size) for size in sizes]),
            "score": np.concatenate(list(scores.values()), dtype=float),
        }
        frames.append(pl.DataFrame(columns).with_columns(source=pl.lit(source), run=pl.lit(run)))
    return pl.concat(frames)


def simulated_audit(seed, items, **design):
    """The figures of one audit, by name; and for each group of equal methods, whether one won."""
    rng = np.random.default_rng([seed, items])
    study = simulated_study(rng, items, **design)
    signal = nearness(study)
    sharp = {name: with_noise(rng, signal, 0.25) for name in "abc"}
    smooth = {name: with_noise(rng, signal, 0.25, smooth=True) for name in "ab"}
    mixed = {
        "sharp": sharp["a"],
        "smooth": smooth["a"],
        "noise": with_noise(rng, signal, 1e6, True),
    }
    groups = {"three sharp": sharp, "two smooth": smooth, "mixed": mixed}
    frames = [as_frame(methods, run) for run, methods in groups.items()]
    result = gazelens.audit(study, explanations=frames, resamples=100, drop_unfit=False)

    figures = {"decoding, gaze": result.decoding.filter(source="gaze")}
    for table in ("decoding", "lift"):
        for name in mixed:
            figures[f"{table}, {name}"] = result.tables[table].filter(model="mixed", source=name)
    gaps = result.tables["differences"]
    figures["decoding, gaze less length"] = gaps.filter(
        measure="decoding", source="gaze", other_source="control_length"
    )
    figures["lift, sharp less smooth"] = gaps.filter(
        measure="lift", source="sharp", other_source="smooth"
    )
    winners = result.recommendation.filter(pl.col("model") != "mixed")
    return (
        {name: table["estimate", "low", "high"].row(0) for name, table in figures.items()},
        {model: outcome == "use" for model, outcome in winners["model", "outcome"].rows()},
    )


def coverage(audits):
    """For each figure: how often its interval holds the mean of all estimates, and its width over
    that of an interval from their true spread."""
    found = {}
    for name in audits[0][0]:
        estimate, low, high = np.array([figures[name] for figures, _ in audits]).T
        covered = (low <= estimate.mean()) & (estimate.mean() <= high)
        found[name] = covered.mean(), np.mean(high - low) / (2 * 1.96 * estimate.std(ddof=1))
    return found


def planted_advice(rng, items, readers, interest, noises):
    """The recommendation on a new study, with a method for each size of noise."""
    study = simulated_study(rng, items, 4 * items + readers, readers, interest, words=(20, 40))
    signal = nearness(study)
    methods = {f"m{n}": with_noise(rng, signal, noise) for n, noise in enumerate(noises)}
    result = gazelens.audit(study, explanations=as_frame(methods), resamples=100, drop_unfit=False)
    return result.recommendation.row(0, named=True)


def pilot_and_follow_ups(seed, items, interest, noises, readers=4):
    """Whether each gave an answer: the pilot, and a study with the advised items, or readers."""
    rng = np.random.default_rng([seed, items])
    advice = planted_advice(rng, items, readers, interest, noises)
    answered = {"pilot": bool(advice["methods"]), "items": None, "readers": None}
    if more := advice["more_items"]:
        answered["items"] = bool(
            planted_advice(rng, items + more, readers, interest, noises)["methods"]
        )
    if more := advice["more_readers"]:
        answered["readers"] = bool(
            planted_advice(rng, items, readers + more, interest, noises)["methods"]
        )
    return answered
