"""A generator beside baselines and people, on texts and readers that it has not seen."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import polars as pl

from gazelens.compare.estimates import prefixed
from gazelens.compare.resampling import Resampling
from gazelens.compare.scanpaths import Sums, behaviour, distances, estimate
from gazelens.controls.scanpaths import ScanpathBaseline
from gazelens.controls.text import zipf_frequencies
from gazelens.datasets import load
from gazelens.errors import GazelensError
from gazelens.files import PathLike
from gazelens.gaze.sequences import RecordedScanpath, Scanpath, recordings
from gazelens.progress import track
from gazelens.scanpaths.generator_model import GeneratorModel
from gazelens.scanpaths.provenance import person_mark, text_mark
from gazelens.study import Study
from gazelens.study.passages import Passage, passages

SPLITS = {(True, False): "new_texts", (False, True): "new_readers", (True, True): "both_new"}
SOURCES = ("humans", "generator", "saccade_distribution", "uniform", "left_to_right")
SCHEMA = pl.Schema(
    dict.fromkeys(["split", "measure", "source"], pl.String)
    | dict.fromkeys(["estimate", "low", "high", "gap", "gap_low", "gap_high"], pl.Float64)
    | dict.fromkeys(["trials", "texts", "readers"], pl.Int64)
    | {"simulated": pl.Boolean}
)


def evaluate(core: GeneratorModel, source: Study | PathLike, seed: int) -> pl.DataFrame:
    study = source if isinstance(source, Study) else load(source)
    shown, read = passages(study), recordings(study)
    if not read:
        raise GazelensError(f"{study.name} has no fixations on words to compare a generator with.")
    seen_texts, seen_people = set(core.config.provenance.texts), set(core.config.provenance.people)
    by_item: dict[str, list[RecordedScanpath]] = defaultdict(list)
    for recording in read:
        by_item[recording.item].append(recording)

    def split_of(recording: RecordedScanpath) -> str | None:
        new_text = text_mark(shown[recording.item].strings) not in seen_texts
        return SPLITS.get((new_text, person_mark(study.name, recording.person) not in seen_people))

    tested = {item: [r for r in own if split_of(r)] for item, own in by_item.items()}
    if not (tested := {item: own for item, own in tested.items() if own}):
        raise GazelensError(
            f"The generator '{core.name}' learnt from all texts and readers of {study.name}, so it "
            "cannot be evaluated there. Train one that holds some out."
        )

    samples = _samples(core, {item: (shown[item], len(own)) for item, own in tested.items()}, seed)
    rng = np.random.default_rng([abs(seed)])
    parts = [
        _measure(core, shown[item], own, by_item[item], samples[item], rng)
        for item, own in track(tested.items(), "Evaluating")
    ]
    sums = {
        (name, measure): np.concatenate([part[name][measure] for part in parts])
        for name in SOURCES
        for measure in parts[0][name]
    }
    trials = [recording for own in tested.values() for recording in own]
    splits = np.array([split_of(recording) for recording in trials])
    rows = [
        row | {"split": split, "simulated": study.simulated}
        for split in SPLITS.values()
        if (chosen := np.flatnonzero(splits == split)).size
        for row in _figures(
            {key: values[chosen] for key, values in sums.items()},
            [trials[index].person for index in chosen],
            [shown[trials[index].item].paragraph for index in chosen],
        )
    ]
    return pl.DataFrame(rows, SCHEMA)


def _samples(
    core: GeneratorModel, wanted: dict[str, tuple[Passage, int]], seed: int
) -> dict[str, list[Scanpath]]:
    """One scanpath for each trial of an item, and one more so that each has another to meet."""
    found: dict[str, list[Scanpath]] = {}
    for n in sorted({n for _, n in wanted.values()}):
        items = [item for item, (_, own) in wanted.items() if own == n]
        texts = [(tuple(wanted[item][0].strings), wanted[item][0].language) for item in items]
        found |= dict(zip(items, core.sample(texts, n + 1, seed), strict=True))
    return found


def _measure(
    core: GeneratorModel,
    passage: Passage,
    tested: Sequence[RecordedScanpath],
    everyone: Sequence[RecordedScanpath],
    generated: list[Scanpath],
    rng: np.random.Generator,
) -> dict[str, Sums]:
    """For each source, a row for each tested trial of one item."""
    size, n = len(passage.words), len(tested)
    human, all_human = [r.path for r in tested], [r.path for r in everyone]
    others = np.array([[own.person != other.person for other in everyone] for own in tested])
    walkers = {
        "saccade_distribution": ScanpathBaseline(core.config.provenance.saccades),
        "uniform": ScanpathBaseline(),
    }
    paths = {"generator": generated, "left_to_right": [Scanpath(np.arange(size))] * (n + 1)}
    paths |= {name: walker.sample(size, n + 1, rng) for name, walker in walkers.items()}

    bits = {name: walker.bits(size, human) for name, walker in walkers.items()}
    bits["generator"] = core.bits(tuple(passage.strings), human, passage.language)
    moves = [len(path.words) + 1 for path in human]
    between = distances(human, all_human, others)
    found = {"humans": {"distance_to_humans": between, "distance_among_own": between}}
    for name, own in paths.items():
        found[name] = {"bits": np.stack([bits[name], moves], axis=1)} if name in bits else {}
        found[name]["distance_among_own"] = distances(own[:n], own, ~np.eye(n, n + 1, dtype=bool))
        found[name]["distance_to_humans"] = distances(human, own, np.ones((n, n + 1), dtype=bool))

    lengths, zipf = np.diff(passage.words)[:, 0].astype(np.float64), zipf_frequencies(passage)
    for name, own in (paths | {"humans": human}).items():
        found[name] |= behaviour(own[:n], lengths, zipf)
    return found


def _figures(
    sums: dict[tuple[str, str], np.ndarray], people: list[str], paragraphs: list[str]
) -> Iterator[dict[str, Any]]:
    resampling = Resampling(paragraphs, np.unique(people, return_inverse=True)[1][:, None].tolist())
    values = {key: resampling.statistic(_parts(key[1], rows)) for key, rows in sums.items()}
    sizes = {"trials": len(people), "texts": len(set(paragraphs)), "readers": len(set(people))}
    for measure in (measure for name, measure in values if name == "generator"):
        for name in SOURCES:
            value = values.get((name, measure))
            if value is not None and value.items:
                row = {"measure": measure, "source": name} | sizes | value.figure()
                if name != "generator":
                    row |= prefixed((values["generator", measure] - value).figure(), "gap")
                yield row


def _parts(measure: str, rows: np.ndarray) -> np.ndarray:
    """Each trial's jackknife pseudo-value, centred so that their mean is the estimate."""
    total = rows.sum(axis=0, keepdims=True)
    (value,) = estimate(measure, total)
    changes = np.nan_to_num((len(rows) - 1) * (value - estimate(measure, total - rows)))
    # A trial has one reader, so nothing is left of it without them.
    return np.array([[value + changes - changes.mean()], [np.full(len(rows), np.nan)]])
