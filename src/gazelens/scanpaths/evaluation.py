"""Compare a generator with baselines and people, on texts and readers that it has not seen.

Scanpaths that were made elsewhere may take the generator's place.
"""

import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from gazelens.analysis.resampling import Resampling
from gazelens.analysis.scanpaths import Sums, behaviour, distances, estimate
from gazelens.analysis.tables import Row
from gazelens.controls.scanpaths import ScanpathBaseline
from gazelens.controls.text import zipf_frequencies
from gazelens.errors import GazelensError, count, some
from gazelens.gaze.by_tracker import for_each_kind, tracker_parts
from gazelens.gaze.sequences import RecordedScanpath, Scanpath, measured_scanpaths, with_only_words
from gazelens.options import Names
from gazelens.progress import track
from gazelens.scanpaths.generator_model import GeneratorModel
from gazelens.scanpaths.given import GivenScanpaths
from gazelens.scanpaths.provenance import person_digest, text_digest
from gazelens.study import Study
from gazelens.study.passages import Passage, passages
from gazelens.study.trackers import stacked_by_tracker

# By whether the text, and the reader, are new to the generator.
SPLITS = {(True, False): "new_texts", (False, True): "new_readers", (True, True): "both_new"}
ALL_TRIALS = "all"
SOURCES = ("humans", "generator", "saccade_distribution", "uniform", "left_to_right")
SCHEMA = pl.Schema(
    dict.fromkeys(["split", "measure", "source"], pl.String)
    | dict.fromkeys(["estimate", "low", "high", "gap", "gap_low", "gap_high"], pl.Float64)
    | dict.fromkeys(["trials", "texts", "readers"], pl.Int64)
    | {"simulated": pl.Boolean}
)


def evaluate(
    generator: GeneratorModel,
    study: Study,
    seed: int,
    given: GivenScanpaths | None = None,
    *,
    held_out_only: bool = True,
    tracker: Names = None,
) -> pl.DataFrame:
    """A row of `SCHEMA` for each split, measure and source of scanpaths, and each kind of tracker.

    With `given` scanpaths, the generator supplies only its saccade distribution and its splits.
    """
    parts = tracker_parts(study, tracker)
    tables, failures = for_each_kind(
        parts, lambda kind: _evaluate(generator, parts[kind], seed, given, held_out_only)
    )
    for note in failures:
        warnings.warn(note, stacklevel=3)
    return stacked_by_tracker(tables)


def _evaluate(
    generator: GeneratorModel,
    study: Study,
    seed: int,
    given: GivenScanpaths | None,
    held_out_only: bool,
) -> pl.DataFrame:
    whole_passages = passages(study)
    recorded, kept_words = measured_scanpaths(study)
    passage_of = with_only_words(whole_passages, kept_words)
    if not recorded:
        raise GazelensError(
            f"{study.name} has no fixations on words, so there is nothing to compare a generator "
            "with. Choose a study that has people's scanpaths."
        )
    seen_texts = set(generator.config.provenance.texts)
    seen_people = set(generator.config.provenance.people)
    by_item: dict[str, list[RecordedScanpath]] = defaultdict(list)
    for recording in recorded:
        by_item[recording.item].append(recording)

    def split_of(recording: RecordedScanpath) -> str | None:
        if not held_out_only:
            return ALL_TRIALS
        new_text = text_digest(whole_passages[recording.item].strings) not in seen_texts
        new_reader = person_digest(study.name, recording.person) not in seen_people
        return SPLITS.get((new_text, new_reader))

    tested = {}
    for item, item_trials in by_item.items():
        if held_out := [recording for recording in item_trials if split_of(recording)]:
            tested[item] = held_out
    if not tested:
        raise GazelensError(
            f"The generator '{generator.name}' was trained on all texts and readers of "
            f"{study.name}, so it cannot be evaluated on that study. Choose another study, or "
            "train a generator that holds out some texts and readers."
        )

    if given:
        given = _on_kept_words(given, kept_words)
        tested, samples = _covered(tested, given), given.by_item
    else:
        requests = {item: (passage_of[item], len(trials)) for item, trials in tested.items()}
        samples = _samples(generator, requests, seed)
    rng = np.random.default_rng([abs(seed)])
    item_sums = []
    for item, item_trials in track(tested.items(), "Evaluating"):
        passage = passage_of[item]
        saccades = generator.config.provenance.saccades
        of_item = _measure(passage, item_trials, by_item[item], samples[item], saccades, rng)
        if not given:
            human = [recording.path for recording in item_trials]
            bits = generator.bits(tuple(passage.strings), human, passage.language)
            of_item["generator"] = _per_fixation(bits, human) | of_item["generator"]
        item_sums.append(of_item)
    sums = {
        (name, measure): np.concatenate([of_item[name][measure] for of_item in item_sums])
        for name in SOURCES
        for measure in item_sums[0][name]
    }
    trials = [recording for item_trials in tested.values() for recording in item_trials]
    splits = np.array([split_of(recording) for recording in trials])
    rows = []
    for split in (*SPLITS.values(), ALL_TRIALS):
        members = np.flatnonzero(splits == split)
        if not members.size:
            continue
        split_sums = {key: values[members] for key, values in sums.items()}
        people = [trials[index].person for index in members]
        paragraphs = [passage_of[trials[index].item].paragraph for index in members]
        for row in _rows(split_sums, people, paragraphs):
            rows.append(row | {"split": split, "simulated": study.simulated})
    return pl.DataFrame(rows, SCHEMA)


def _on_kept_words(given: GivenScanpaths, kept_words: dict[str, np.ndarray]) -> GivenScanpaths:
    by_item = dict(given.by_item)
    for item in by_item.keys() & kept_words.keys():
        paths = (path.among(kept_words[item]) for path in by_item[item])
        by_item[item] = [path for path in paths if len(path.words)]
    return GivenScanpaths(given.name, {item: paths for item, paths in by_item.items() if paths})


def _covered(
    tested: dict[str, list[RecordedScanpath]], given: GivenScanpaths
) -> dict[str, list[RecordedScanpath]]:
    """People and baselines are scored on the same items as the given scanpaths."""
    lacking = [item for item in tested if item not in given.by_item]
    if len(lacking) == len(tested):
        raise GazelensError(
            f"{given.name} has no scanpaths for any of the items that can be scored "
            f"({some(tested, 3)}). Add scanpaths for those items."
        )
    if lacking:
        warnings.warn(
            f"{given.name} has no scanpaths for {count(len(lacking), 'item')} "
            f"({some(lacking, 3)}). The scanpaths, the people and the baselines are all scored on "
            f"the remaining {count(len(tested) - len(lacking), 'item')}.",
            stacklevel=8,
        )
    return {item: trials for item, trials in tested.items() if item in given.by_item}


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
    passage: Passage,
    tested: Sequence[RecordedScanpath],
    everyone: Sequence[RecordedScanpath],
    generated: list[Scanpath],
    saccades: list[int],
    rng: np.random.Generator,
) -> dict[str, Sums]:
    """For each source, a row for each tested trial of one item.

    A source may have any number of scanpaths. Each trial is compared with all of them, and the
    results are averaged.
    """
    size, n = len(passage.words), len(tested)
    human, all_human = [r.path for r in tested], [r.path for r in everyone]
    is_other_person = np.array(
        [[trial.person != other.person for other in everyone] for trial in tested]
    )
    baselines = {
        "saccade_distribution": ScanpathBaseline(saccades),
        "uniform": ScanpathBaseline(),
    }
    paths = {"generator": generated, "left_to_right": [Scanpath(np.arange(size))] * (n + 1)}
    paths |= {name: baseline.sample(size, n + 1, rng) for name, baseline in baselines.items()}

    lengths = np.diff(passage.words)[:, 0].astype(np.float64)
    zipf = zipf_frequencies(passage)
    between_people = distances(human, all_human, is_other_person)
    sums = {"humans": {"distance_to_humans": between_people, "distance_among_own": between_people}}
    sums["humans"] |= behaviour(human, lengths, zipf)
    for name, scanpaths in paths.items():
        among_own = distances(scanpaths, scanpaths, ~np.eye(len(scanpaths), dtype=bool))
        to_humans = distances(human, scanpaths, np.ones((n, len(scanpaths)), dtype=bool))
        sums[name] = {"distance_among_own": _shared(among_own, n), "distance_to_humans": to_humans}
        for measure, rows in behaviour(scanpaths, lengths, zipf).items():
            sums[name][measure] = _shared(rows, n)
    for name, baseline in baselines.items():
        sums[name] |= _per_fixation(baseline.bits(size, human), human)
    return sums


def _shared(rows: np.ndarray, n_trials: int) -> np.ndarray:
    return np.tile(rows.mean(axis=0), (n_trials, 1))


def _per_fixation(bits: np.ndarray, paths: Sequence[Scanpath]) -> Sums:
    """Stopping counts as one more prediction."""
    return {"bits": np.stack([bits, [len(path.words) + 1 for path in paths]], axis=1)}


def _rows(
    sums: dict[tuple[str, str], np.ndarray], people: list[str], paragraphs: list[str]
) -> Iterator[Row]:
    person_of = np.unique(people, return_inverse=True)[1]
    resampling = Resampling(paragraphs, [[person] for person in person_of])
    statistics = {
        key: resampling.statistic(_pseudo_values(key[1], rows)) for key, rows in sums.items()
    }
    sizes = {"trials": len(people), "texts": len(set(paragraphs)), "readers": len(set(people))}
    for (source, measure), of_generator in statistics.items():
        if source != "generator" or not of_generator.items:
            continue
        for name in SOURCES:
            statistic = statistics.get((name, measure))
            if statistic is not None and statistic.items:
                row = {"measure": measure, "source": name} | sizes | statistic.estimate().columns()
                if name != "generator":
                    row |= (of_generator - statistic).estimate().columns("gap")
                yield row


def _pseudo_values(measure: str, rows: np.ndarray) -> np.ndarray:
    """Each trial's jackknife pseudo-value, centred so that their mean is the estimate."""
    total = rows.sum(axis=0, keepdims=True)
    (value,) = estimate(measure, total)
    changes = np.nan_to_num((len(rows) - 1) * (value - estimate(measure, total - rows)))
    # The second row leaves out the trial's reader. A trial has only one, so that row is NaN.
    return np.array([[value + changes - changes.mean()], [np.full(len(rows), np.nan)]])
