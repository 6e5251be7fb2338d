"""What a generator may learn from, and what is held out."""

import math
from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import polars as pl

from gazelens.controls.scanpaths import count_saccades
from gazelens.errors import GazelensError, count
from gazelens.gaze.sequences import Scanpath, recordings
from gazelens.scanpaths.provenance import Provenance, person_mark, text_mark
from gazelens.scanpaths.streaming import check_length
from gazelens.study import Study
from gazelens.study.passages import passages
from gazelens.study.study import restrict
from gazelens.study.words import Words

VALIDATION_SHARE = 0.1
# A text's scanpaths are learnt in lessons of about this many moves, which share its encoding.
LESSON_MOVES = 160


class GeneratorExample(NamedTuple):
    words: Words
    paths: list[Scanpath]
    language: str
    study: int
    """Its place in the course."""


@dataclass
class GeneratorDataset:
    training: list[GeneratorExample] = field(default_factory=list)
    validation: list[GeneratorExample] = field(default_factory=list)
    studies: list[Study] = field(default_factory=list)
    """Each without the texts and readers that are held out."""

    def add(self, study: Study, hold_out: float, seed: int) -> None:
        shown, read = passages(study), recordings(study)
        included = study.readers.filter(pl.col("exclusion").is_null())["reader", "person"]
        trials = study.trials.drop_nulls("item").join(included, on="reader")
        measured = trials.join(study.measures.drop_nulls("word"), on="trial", how="semi")
        pairs = {(r.item, r.person) for r in read} | set(measured["item", "person"].rows())
        if not pairs:
            raise GazelensError(
                f"{study.name} has neither fixations on words nor their measures, so nothing to "
                "learn from."
            )
        rng = np.random.default_rng(seed)
        paragraphs = rng.permutation(sorted({shown[item].paragraph for item, _ in pairs})).tolist()
        people = rng.permutation(sorted({person for _, person in pairs})).tolist()
        kept = paragraphs[round(hold_out * len(paragraphs)) :]
        allowed, taught = set(kept), set(people[round(hold_out * len(people)) :])
        pairs = {
            (item, person)
            for item, person in pairs
            if shown[item].paragraph in allowed and person in taught
        }

        read = [recording for recording in read if (recording.item, recording.person) in pairs]
        scanned = {shown[recording.item].paragraph for recording in read}
        kept = [own for own in kept if own in scanned] if measured.height else kept
        checked = set(kept[: math.ceil(VALIDATION_SHARE * len(kept))])
        groups: dict[tuple[Words, str, bool], list[Scanpath]] = defaultdict(list)
        for recording in read:
            passage = shown[recording.item]
            words = tuple(passage.strings)
            check_length(len(words), f"{study.name}, item '{recording.item}'")
            groups[words, passage.language, passage.paragraph in checked].append(recording.path)
        if not pairs or (read and len({is_checked for *_, is_checked in groups}) < 2):
            raise GazelensError(
                f"{study.name} has recordings on {count(len(paragraphs), 'text')}: too few to "
                "hold some out, validate on others and train on the rest."
            )
        for (words, language, is_checked), paths in groups.items():
            moves = sum(len(path.words) + 1 for path in paths)
            parts = min(len(paths), max(1, round(moves / LESSON_MOVES)))
            own = self.validation if is_checked else self.training
            own += [
                GeneratorExample(words, paths[first::parts], language, len(self.studies))
                for first in range(parts)
            ]
        seen = trials.filter(pl.Series([pair in pairs for pair in trials["item", "person"].rows()]))
        self.studies.append(restrict(study, items=seen["item"], trials=seen["trial"]))

    def provenance(self, earlier: Provenance) -> Provenance:
        """Of a generator that knew the `earlier` data before."""
        texts = {text_mark(p.strings) for study in self.studies for p in passages(study).values()}
        people = {
            person_mark(s.name, person) for s in self.studies for person in s.readers["person"]
        }
        paths = ((len(lesson.words), path) for lesson in self.training for path in lesson.paths)
        return Provenance(
            corpora=earlier.corpora
            + [f"{s.name}. {s.citation} {s.licence}".strip() for s in self.studies],
            simulated=earlier.simulated or any(study.simulated for study in self.studies),
            texts=sorted(texts.union(earlier.texts)),
            people=sorted(people.union(earlier.people)),
            saccades=count_saccades(paths) if self.training else earlier.saccades,
        )
