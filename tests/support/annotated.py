"""Simulated annotators and readers, with a known number of readers that equals one annotator."""

import numpy as np
from planted import VOCABULARY

from gazelens import Study


def annotated_study(
    rng, items=40, readers=12, equal_at=4.0, signal=1.0, shared_noise=0.0, same_people=False
):
    """Everybody sees each word's importance through noise, and annotators mark their top words.

    A reader's noise has `equal_at` times an annotator's variance, so the mean of that many readers
    is as good as one annotator. Less `signal`, or noise that readers share, keeps gaze from that.
    With `same_people`, the four annotators are also the readers, and dwell on what they marked.
    """
    texts, trials, measures, marks = [], [], [], []
    for item in map(str, range(items)):
        words = rng.choice(VOCABULARY, rng.integers(12, 25))
        texts.append({"text": item, "string": " ".join(words), "language": "en"})
        ends = np.cumsum(np.char.str_len(words) + 1) - 1
        importance = rng.normal(size=len(words))
        views = importance + 0.8 * rng.normal(size=(4, len(words)))
        tops = [np.argsort(-view)[: rng.integers(3, 7)] for view in views]
        names = [f"r{n}" for n in range(4)] if same_people else rng.permutation(12)[:4].astype(str)
        for name, top in zip(names, tops, strict=True):
            spans = [{"start": ends[w] - len(words[w]), "end": ends[w]} for w in sorted(top)]
            marks.append({"item": item, "annotator": str(name), "rationale": spans})
        common = signal * importance + shared_noise * rng.normal(size=len(words))
        for reader in range(4 if same_people else readers):
            dwell = common + 0.8 * equal_at**0.5 * rng.normal(size=len(words))
            dwell[tops[reader] if same_people else []] += 50
            trial = {"trial": f"r{reader}/{item}", "reader": f"r{reader}", "item": item}
            trials.append(trial | {"task": "normal_reading"})
            measures += [
                {"trial": trial["trial"], "word": word, "total_time": 300 + 5 * value}
                for word, value in enumerate(dwell)
            ]
    return Study(
        "planted",
        texts=texts,
        items=[{"item": text["text"], "text": text["text"]} for text in texts],
        readers={"reader": list(dict.fromkeys(trial["reader"] for trial in trials))},
        trials=trials,
        measures=measures,
        marks=marks,
        simulated=True,
    )
