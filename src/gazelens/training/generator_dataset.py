"""What a generator may learn from, and what is held out."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import polars as pl

from gazelens.controls.scanpaths import count_saccades
from gazelens.errors import GazelensError, count
from gazelens.gaze.sequences import RecordedScanpath, Scanpath, measured_scanpaths, with_only_words
from gazelens.scanpaths.provenance import Provenance, person_digest, text_digest
from gazelens.scanpaths.streaming import check_length
from gazelens.study import Study
from gazelens.study.passages import Passage, passages
from gazelens.study.study import restrict
from gazelens.study.words import Words

VALIDATION_SHARE = 0.1
# A text's scanpaths are split into examples of about this many moves, which share its encoding.
MOVES_PER_EXAMPLE = 160


class GeneratorExample(NamedTuple):
    """Some scanpaths on one text."""

    words: Words
    paths: list[Scanpath]
    language: str
    study: int
    """Its index in the dataset's `studies`."""


@dataclass
class GeneratorDataset:
    training: list[GeneratorExample] = field(default_factory=list)
    validation: list[GeneratorExample] = field(default_factory=list)
    studies: list[Study] = field(default_factory=list)
    """Each without the texts and readers that are held out."""

    def add(self, study: Study, hold_out: float, seed: int) -> None:
        """Hold out that share of the study's paragraphs and of its people, and add the rest."""
        scanpaths, kept_words = measured_scanpaths(study)
        passage_of = with_only_words(passages(study), kept_words)
        included = study.readers.filter(pl.col("exclusion").is_null())["reader", "person"]
        trials = study.trials.drop_nulls("item").join(included, on="reader")
        measured = trials.join(study.measures.drop_nulls("word"), on="trial", how="semi")
        # Each is an item and a person who read it.
        readings = {(r.item, r.person) for r in scanpaths} | set(measured["item", "person"].rows())
        if not readings:
            raise GazelensError(
                f"{study.name} has neither fixations on words nor per-word reading measures, so a "
                "generator has nothing to learn from it."
            )

        rng = np.random.default_rng(seed)
        all_paragraphs = {passage_of[item].paragraph for item, _ in readings}
        paragraphs = _after_holding_out(all_paragraphs, hold_out, rng)
        kept_people = set(_after_holding_out({person for _, person in readings}, hold_out, rng))
        kept_paragraphs = set(paragraphs)
        readings = {
            (item, person)
            for item, person in readings
            if passage_of[item].paragraph in kept_paragraphs and person in kept_people
        }
        scanpaths = [r for r in scanpaths if (r.item, r.person) in readings]

        if measured.height:
            # Validation needs scanpaths, and a paragraph may have only measures.
            with_scanpaths = {passage_of[r.item].paragraph for r in scanpaths}
            paragraphs = [paragraph for paragraph in paragraphs if paragraph in with_scanpaths]
        for_validation = set(paragraphs[: math.ceil(VALIDATION_SHARE * len(paragraphs))])
        training: list[RecordedScanpath] = []
        validation: list[RecordedScanpath] = []
        for recording in scanpaths:
            passage = passage_of[recording.item]
            check_length(len(passage.words), f"{study.name}, item '{recording.item}'")
            split = validation if passage.paragraph in for_validation else training
            split.append(recording)
        if not readings or (scanpaths and not (training and validation)):
            raise GazelensError(
                f"{study.name} has recordings of {count(len(all_paragraphs), 'text')}, which is "
                "too few to split into held-out, validation and training texts. Use a study with "
                "more texts."
            )

        self.training += _examples(training, passage_of, len(self.studies))
        self.validation += _examples(validation, passage_of, len(self.studies))
        is_kept = [reading in readings for reading in trials["item", "person"].rows()]
        kept_trials = trials.filter(pl.Series(is_kept))
        self.studies.append(restrict(study, items=kept_trials["item"], trials=kept_trials["trial"]))

    def provenance(self, earlier: Provenance) -> Provenance:
        """Of a generator that learnt from this dataset, and before it from the `earlier` data."""
        texts, people, corpora = set(earlier.texts), set(earlier.people), list(earlier.corpora)
        for study in self.studies:
            texts.update(text_digest(passage.strings) for passage in passages(study).values())
            people.update(person_digest(study.name, person) for person in study.readers["person"])
            corpora.append(f"{study.name}. {study.citation} {study.licence}".strip())
        paths = ((len(example.words), path) for example in self.training for path in example.paths)
        return Provenance(
            corpora=corpora,
            simulated=earlier.simulated or any(study.simulated for study in self.studies),
            texts=sorted(texts),
            people=sorted(people),
            saccades=count_saccades(paths) if self.training else earlier.saccades,
        )


def _after_holding_out(names: set[str], share: float, rng: np.random.Generator) -> list[str]:
    """Those that remain, in a random order."""
    shuffled: list[str] = rng.permutation(sorted(names)).tolist()
    return shuffled[round(share * len(shuffled)) :]


def _examples(
    scanpaths: Sequence[RecordedScanpath], passage_of: Mapping[str, Passage], study_index: int
) -> list[GeneratorExample]:
    paths_by_text: dict[tuple[Words, str], list[Scanpath]] = defaultdict(list)
    for recording in scanpaths:
        passage = passage_of[recording.item]
        paths_by_text[tuple(passage.strings), passage.language].append(recording.path)
    examples = []
    for (words, language), paths in paths_by_text.items():
        n_moves = sum(len(path.words) + 1 for path in paths)
        n_examples = min(len(paths), max(1, round(n_moves / MOVES_PER_EXAMPLE)))
        examples += [
            GeneratorExample(words, paths[first::n_examples], language, study_index)
            for first in range(n_examples)
        ]
    return examples
