"""Train a scanpath generator on recordings."""

import math
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, pad
from torch.nn.utils.rnn import pad_sequence

from gazelens.datasets import load
from gazelens.errors import GazelensError
from gazelens.files import PathLike
from gazelens.progress import track
from gazelens.scanpaths.feature_network import FeatureNetwork
from gazelens.scanpaths.generator import ScanpathGenerator
from gazelens.scanpaths.generator_model import GeneratorModel
from gazelens.scanpaths.network import moves_made, padded_paths
from gazelens.study import Study
from gazelens.study.passages import passages
from gazelens.training.calibration import match_own_times, match_readers
from gazelens.training.generator_dataset import LESSON_MOVES, GeneratorDataset
from gazelens.training.loop import Job, Trainer, TrainingSettings
from gazelens.training.times import fit_times, word_tables

_DURATION_WEIGHT = 0.5
_PATIENCE = 3
_RATE_WITH_ENCODER, _RATE_WITHOUT = 1e-3, 6e-3

Studies = Study | PathLike | Sequence[Study | PathLike]


def train_generator(
    study: Studies,
    out: PathLike,
    *,
    encoder: PathLike | None = None,
    hold_out: float = 0.2,
    epochs: int = 12,
    batch_size: int = 8,
    learning_rate: float | None = None,
    patience: int | None = None,
    seed: int = 0,
    device: str | None = None,
) -> ScanpathGenerator:
    """Train a generator, save it in the new folder `out`, and return it.

    A killed run goes on when it is started again with the same arguments.

    Args:
        study: One or more studies with fixations or with measures of words, or their folders or
            names. If none has fixations, the bundled generator lends its way of moving.
        out: A new or empty folder.
        encoder: A Hugging Face id or folder, for Eyettention. It stays frozen. By default there is
            none, and the generator goes by features of the words.
        hold_out: The share of each study's texts, and of its readers, that is kept for `evaluate`.
        epochs: The learning rate falls to zero over this many.
        batch_size: In lessons: some scanpaths on one text, about 160 fixations in all.
        learning_rate: At the start. By default 0.006, and with an encoder 0.001.
        patience: Stop after this many epochs without a better loss on a tenth of the texts, and
            keep the best. By default 3 with an encoder; without one, all run and the last is kept.
        seed: For the split, the first weights, the order of lessons and dropout.
        device: Such as `cpu` or `cuda:1`. By default CUDA if there is one.

    Returns:
        The generator, as loaded from `out`.
    """
    if not 0 <= hold_out <= 0.5:
        raise GazelensError(f"The share to hold out runs from 0 to 0.5, not {hold_out}.")
    if learning_rate is None:
        learning_rate = _RATE_WITHOUT if encoder is None else _RATE_WITH_ENCODER
    settings = TrainingSettings(
        epochs,
        batch_size,
        learning_rate,
        _PATIENCE if patience is None else patience,
        seed,
        decay=True,
    )
    trainer = Trainer(Path(out), settings, device)
    course = GeneratorDataset()
    for source in [study] if isinstance(study, Study | str | os.PathLike) else study:
        course.add(source if isinstance(source, Study) else load(source), hold_out, seed)

    if encoder is not None:
        _check_scanpaths(course)
    if course.training:
        core = GeneratorModel.untrained(
            None if encoder is None else os.fspath(encoder), trainer.device
        )
    else:
        core = GeneratorModel.load(None, trainer.device)
    core.config.provenance = course.provenance(core.config.provenance)
    if isinstance(core.network, FeatureNetwork):
        _fit_times(core.network, course, seed)

    if course.training:
        lessons = [(own.words, [p.words.tolist() for p in own.paths]) for own in course.training]
        job = GeneratorJob(core, course)
        # The small network hardly overfits, and its rates of moves settle only as learning slows.
        job.stops_early = encoder is not None or patience is not None
        account = trainer.fit(job, [core.encoder, lessons])
        if encoder is None:
            match_readers(core, course.training, seed)
        trainer.finish(lambda place: core.save(place, hold_out=hold_out, **account))
    else:
        shown = [passage for study in course.studies for passage in passages(study).values()]
        match_own_times(core, [(tuple(own.strings), own.language) for own in shown], seed)
        core.config.training = {"hold_out": hold_out, "seed": seed, "saccades": "the bundled ones"}
        trainer.save(core.save)
        trainer.say(
            f"Saved to {out}. The studies have no scanpaths, so only reading times were learnt. "
            "Its way of moving, and any measure that they lack, are the bundled generator's."
        )
    return ScanpathGenerator(out, device=device)


def _check_scanpaths(course: GeneratorDataset) -> None:
    for place, study in enumerate(course.studies):
        if all(lesson.study != place for lesson in course.training):
            raise GazelensError(
                f"{study.name} has no scanpaths, and a generator with an encoder learns from "
                "nothing else. Leave out --encoder."
            )


def _fit_times(network: FeatureNetwork, course: GeneratorDataset, seed: int) -> None:
    tables = [table for study in course.studies for table in word_tables(study)]
    device = network.start.device
    fit_times(network.times.cpu(), tables, seed, fresh=bool(course.training))
    # Moves are learnt from the times as they are. Preferences for words are left to classifiers.
    network.to(device).times.requires_grad_(False)
    network.identity.requires_grad_(False)


class GeneratorJob(Job):
    def __init__(self, core: GeneratorModel, course: GeneratorDataset) -> None:
        super().__init__()
        self.network, self._vectors = core.network, core.vectors
        self._lessons = course.training + course.validation
        self.lengths = [len(lesson.words) for lesson in self._lessons]
        texts = (
            list(dict.fromkeys(lesson.words for lesson in self._lessons)) if core.encoder else []
        )
        for first in track(range(0, len(texts), 64), "Encoding texts"):
            core.vectors(texts[first : first + 64])
        self.training_set = list(range(len(course.training)))
        self.validation_set = list(range(len(course.training), len(self._lessons)))

    def budget(self) -> int:
        return 1500

    def forward(self, examples: list[int]) -> Tensor:
        moves, durations = self._losses(examples)
        return (moves.sum() + _DURATION_WEIGHT * durations.sum()) / LESSON_MOVES

    def outputs(self, examples: list[int]) -> list[Any]:
        found = {}
        for part in self.parts(examples):
            sizes = [sum(len(p.words) + 1 for p in self._lessons[e].paths) for e in part]
            losses = torch.stack(self._losses(part), dim=1).split(sizes)
            for example, size, own in zip(part, sizes, losses, strict=True):
                found[example] = (size, *own.sum(dim=0).tolist())
        return [found[example] for example in examples]

    def evaluate(self, examples: list[int], outputs: list[Any]) -> dict[str, float]:
        size, moves, durations = np.sum(outputs, axis=0).tolist()
        loss = (moves + _DURATION_WEIGHT * durations) / size
        return {"loss": loss, "bits": moves / size / math.log(2)}

    def _losses(self, examples: list[int]) -> tuple[Tensor, Tensor]:
        """The negative log-likelihood of each move, and of the duration of the fixation before."""
        lessons, device = [self._lessons[e] for e in examples], self.network.start.device
        owners = torch.tensor([row for row, own in enumerate(lessons) for _ in own.paths])
        scanpaths = [path for own in lessons for path in own.paths]
        paths = padded_paths([path.words for path in scanpaths], device)
        times = pad_sequence([torch.tensor(path.durations) for path in scanpaths], batch_first=True)
        times = pad(times.to(device).float(), (1, 0))[pad(paths >= 0, (1, 0), value=True)]
        with torch.autocast(device.type, enabled=False):
            texts, languages = [own.words for own in lessons], [own.language for own in lessons]
            page = self.network.lay_out(self._vectors(texts, languages))
            logits, duration = self.network.follow(page, owners.to(device), paths)
        mean, log_spread = duration.unbind(dim=1)
        misfit = ((times.clamp(min=1).log() - mean) / log_spread.exp()).square() / 2 + log_spread
        return cross_entropy(logits, moves_made(paths), reduction="none"), misfit * (times > 0)
