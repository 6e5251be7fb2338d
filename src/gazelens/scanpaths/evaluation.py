"""A generator beside baselines and people, on texts and readers that it has not seen."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from gazelens.analysis.resampling import Resampling
from gazelens.analysis.scanpaths import Sums, behaviour, distances, estimate
from gazelens.analysis.tables import Row
from gazelens.controls.scanpaths import ScanpathBaseline
from gazelens.controls.text import zipf_frequencies
from gazelens.errors import GazelensError
from gazelens.gaze.sequences import RecordedScanpath, Scanpath, recorded_scanpaths
from gazelens.progress import track
from gazelens.scanpaths.generator_model import GeneratorModel
from gazelens.scanpaths.provenance import person_digest, text_digest
from gazelens.study import Study
from gazelens.study.passages import Passage, passages

# By whether the text, and the reader, are new to the generator.
SPLITS = {(True, False): "new_texts", (False, True): "new_readers", (True, True): "both_new"}
SOURCES = ("humans", "generator", "saccade_distribution", "uniform", "left_to_right")
SCHEMA = pl.Schema(
    dict.fromkeys(["split", "measure", "source"], pl.String)
    | dict.fromkeys(["estimate", "low", "high", "gap", "gap_low", "gap_high"], pl.Float64)
    | dict.fromkeys(["trials", "texts", "readers"], pl.Int64)
    | {"simulated": pl.Boolean}
)


def evaluate(generator: GeneratorModel, study: Study, seed: int) -> pl.DataFrame:
    """A row of `SCHEMA` for each split, measure and source of scanpaths."""
    passage_of = passages(study)
    recorded = recorded_scanpaths(study)
    if not recorded:
        raise GazelensError(f"{study.name} has no fixations on words to compare a generator with.")
    seen_texts = set(generator.config.provenance.texts)
    seen_people = set(generator.config.provenance.people)
    by_item: dict[str, list[RecordedScanpath]] = defaultdict(list)
    for recording in recorded:
        by_item[recording.item].append(recording)

    def split_of(recording: RecordedScanpath) -> str | None:
        new_text = text_digest(passage_of[recording.item].strings) not in seen_texts
        new_reader = person_digest(study.name, recording.person) not in seen_people
        return SPLITS.get((new_text, new_reader))

    tested = {}
    for item, item_trials in by_item.items():
        if held_out := [recording for recording in item_trials if split_of(recording)]:
            tested[item] = held_out
    if not tested:
        raise GazelensError(
            f"The generator '{generator.name}' learnt from all texts and readers of "
            f"{study.name}, so it cannot be evaluated there. Train one that holds some out."
        )

    samples = _samples(
        generator,
        {item: (passage_of[item], len(item_trials)) for item, item_trials in tested.items()},
        seed,
    )
    rng = np.random.default_rng([abs(seed)])
    item_sums = [
        _measure(generator, passage_of[item], item_trials, by_item[item], samples[item], rng)
        for item, item_trials in track(tested.items(), "Evaluating")
    ]
    sums = {
        (name, measure): np.concatenate([of_item[name][measure] for of_item in item_sums])
        for name in SOURCES
        for measure in item_sums[0][name]
    }
    trials = [recording for item_trials in tested.values() for recording in item_trials]
    splits = np.array([split_of(recording) for recording in trials])
    rows = []
    for split in SPLITS.values():
        members = np.flatnonzero(splits == split)
        if not members.size:
            continue
        split_sums = {key: values[members] for key, values in sums.items()}
        people = [trials[index].person for index in members]
        paragraphs = [passage_of[trials[index].item].paragraph for index in members]
        for row in _rows(split_sums, people, paragraphs):
            rows.append(row | {"split": split, "simulated": study.simulated})
    return pl.DataFrame(rows, SCHEMA)


def _samples(
    generator: GeneratorModel, requests: dict[str, tuple[Passage, int]], seed: int
) -> dict[str, list[Scanpath]]:
    """One scanpath for each trial of an item, and one more, so that each has a distance."""
    samples: dict[str, list[Scanpath]] = {}
    for n in sorted({n for _, n in requests.values()}):
        items = [item for item, (_, trials) in requests.items() if trials == n]
        texts = [(tuple(requests[item][0].strings), requests[item][0].language) for item in items]
        samples |= dict(zip(items, generator.sample(texts, n + 1, seed), strict=True))
    return samples


def _measure(
    generator: GeneratorModel,
    passage: Passage,
    tested: Sequence[RecordedScanpath],
    everyone: Sequence[RecordedScanpath],
    generated: list[Scanpath],
    rng: np.random.Generator,
) -> dict[str, Sums]:
    """For each source, a row for each tested trial of one item."""
    size, n = len(passage.words), len(tested)
    human, all_human = [r.path for r in tested], [r.path for r in everyone]
    is_other_person = np.array(
        [[trial.person != other.person for other in everyone] for trial in tested]
    )
    baselines = {
        "saccade_distribution": ScanpathBaseline(generator.config.provenance.saccades),
        "uniform": ScanpathBaseline(),
    }
    paths = {"generator": generated, "left_to_right": [Scanpath(np.arange(size))] * (n + 1)}
    paths |= {name: baseline.sample(size, n + 1, rng) for name, baseline in baselines.items()}

    bits = {name: baseline.bits(size, human) for name, baseline in baselines.items()}
    bits["generator"] = generator.bits(tuple(passage.strings), human, passage.language)
    # Stopping counts as one more prediction.
    predictions = [len(path.words) + 1 for path in human]
    between_people = distances(human, all_human, is_other_person)
    sums = {"humans": {"distance_to_humans": between_people, "distance_among_own": between_people}}
    for name, scanpaths in paths.items():
        sums[name] = {"bits": np.stack([bits[name], predictions], axis=1)} if name in bits else {}
        sums[name]["distance_among_own"] = distances(
            scanpaths[:n], scanpaths, ~np.eye(n, n + 1, dtype=bool)
        )
        sums[name]["distance_to_humans"] = distances(
            human, scanpaths, np.ones((n, n + 1), dtype=bool)
        )

    lengths = np.diff(passage.words)[:, 0].astype(np.float64)
    zipf = zipf_frequencies(passage)
    for name, scanpaths in (paths | {"humans": human}).items():
        sums[name] |= behaviour(scanpaths[:n], lengths, zipf)
    return sums


def _rows(
    sums: dict[tuple[str, str], np.ndarray], people: list[str], paragraphs: list[str]
) -> Iterator[Row]:
    person_of = np.unique(people, return_inverse=True)[1]
    resampling = Resampling(paragraphs, [[person] for person in person_of])
    statistics = {
        key: resampling.statistic(_pseudo_values(key[1], rows)) for key, rows in sums.items()
    }
    sizes = {"trials": len(people), "texts": len(set(paragraphs)), "readers": len(set(people))}
    for measure in (measure for name, measure in statistics if name == "generator"):
        for name in SOURCES:
            statistic = statistics.get((name, measure))
            if statistic is not None and statistic.items:
                row = {"measure": measure, "source": name} | sizes | statistic.estimate().columns()
                if name != "generator":
                    gap = statistics["generator", measure] - statistic
                    row |= gap.estimate().columns("gap")
                yield row


def _pseudo_values(measure: str, rows: np.ndarray) -> np.ndarray:
    """Each trial's jackknife pseudo-value, centred so that their mean is the estimate."""
    total = rows.sum(axis=0, keepdims=True)
    (value,) = estimate(measure, total)
    changes = np.nan_to_num((len(rows) - 1) * (value - estimate(measure, total - rows)))
    # A trial has one reader, so nothing is left of it without them.
    return np.array([[value + changes - changes.mean()], [np.full(len(rows), np.nan)]])
