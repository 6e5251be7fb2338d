"""The data behind the page's browser of texts."""

import base64
from collections import Counter
from itertools import pairwise
from typing import Any

import numpy as np

from gazelens.report.results import Results
from gazelens.study.heat import COOL, WARM, shades
from gazelens.study.scores import is_control, source_label, source_order

MOST_SCORES = 2_000_000
"""About 5 MB of the page. A larger audit shows a sample of its texts, and says so."""
_UNMEASURED = -128
"""The shade that stands for a word without a score."""


def browser_data(results: Results) -> dict[str, Any]:
    """Texts come cut into pieces, since JavaScript counts characters differently from Python."""
    items: dict[str, dict[str, Any]] = {}
    for name in _shown_items(results):
        passage = results.passages[name]
        boundaries = [0, *passage.words.ravel().tolist(), len(passage.text)]
        items[name] = {
            "name": name,
            "language": passage.language,
            "question": passage.question,
            "expected": passage.answer or passage.label,
            "pieces": [passage.text[a:b] for a, b in pairwise(boundaries)],
            "maps": [],
            "predictions": [],
        }

    decoded = results.tables["per_item"].filter(measure="decoding")
    rows = decoded.select("item", "source", "run", "value").iter_rows()
    auc = {(item, source, run): value for item, source, run, value in rows}
    keys = [key for key in results.scores if key.item in items]
    for key in sorted(keys, key=lambda key: source_order(key.source)):
        scores = results.scores[key]
        as_bytes = np.where(np.isnan(scores), _UNMEASURED, shades(scores)).astype(np.int8).tobytes()
        items[key.item]["maps"].append(
            {
                "label": source_label(key.source),
                "run": key.run,
                "control": is_control(key.source),
                "auc": None if key not in auc else round(auc[key], 2),
                "shades": base64.b64encode(as_bytes).decode(),
            }
        )
    for prediction in results.rows("predictions"):
        if (item := prediction.pop("item")) in items:
            items[item]["predictions"].append(prediction)
    simulated = results.study["simulated"]
    colours = {"warm": WARM, "cool": COOL, "unmeasured": _UNMEASURED}
    return {"items": list(items.values()), **colours, "simulated": simulated}


def _shown_items(results: Results) -> list[str]:
    sizes: Counter[str] = Counter()
    for key, scores in results.scores.items():
        sizes[key.item] += len(scores)
    names = list(results.passages)
    order = np.random.default_rng(results.settings["seed"]).permutation(len(names))
    fitting = np.cumsum([sizes[names[n]] for n in order]) <= MOST_SCORES
    return [names[n] for n in np.sort(order[: max(fitting.sum(), 1)])]
