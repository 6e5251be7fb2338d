"""Simulated readers who dwell on the word that decides a label. A benchmark uses them too."""

import itertools

import numpy as np

from gazelens import Study

WORDS = ["zq" + "".join(letters) for letters in itertools.product("bcdfghjklmnpv", repeat=2)]
"""Equally long and equally unknown, so that length and frequency say nothing of them."""
N_DECISIVE, TEXT_LENGTH, READERS = 8, 16, 3
USES = ("attention", "target", "input")


def planted_study(seed, texts, shuffled=False):
    """A table of words. With `shuffled`, each text's times are dealt to its words at random."""
    rng = np.random.default_rng(seed)
    vocabulary = rng.permutation(WORDS)
    strings, labels, marks, trials, times = [], [], [], [], []
    for item in range(texts):
        words = rng.choice(vocabulary[N_DECISIVE:], TEXT_LENGTH)
        place, decisive = rng.integers(TEXT_LENGTH), rng.integers(N_DECISIVE)
        words[place] = vocabulary[decisive]
        strings.append(" ".join(words))
        labels.append("ab"[decisive % 2])
        dwelt_on = rng.integers(TEXT_LENGTH) if shuffled else place
        marks.append([{"start": 5 * dwelt_on, "end": 5 * dwelt_on + 4}])
        for reader in range(READERS):
            trials.append({"trial": f"{reader}/{item}", "reader": f"r{reader}", "item": str(item)})
            times.append(rng.lognormal(5.3, 0.3, TEXT_LENGTH))
            times[-1][dwelt_on] *= 5
    ids = [str(item) for item in range(texts)]
    return Study(
        "planted",
        texts={"text": ids, "string": strings, "language": ["en"] * texts},
        items={"item": ids, "text": ids, "label": labels, "rationale": marks},
        readers={"reader": [f"r{reader}" for reader in range(READERS)]},
        trials=trials,
        measures={
            "trial": np.repeat([trial["trial"] for trial in trials], TEXT_LENGTH),
            "word": np.tile(np.arange(TEXT_LENGTH), len(trials)),
            "total_time": np.concatenate(times),
        },
        simulated=True,
    )
