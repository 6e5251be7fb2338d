"""Train a scanpath generator on recordings."""

import math
import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, pad
from torch.nn.utils.rnn import pad_sequence

from gazelens.datasets import load
from gazelens.errors import GazelensError
from gazelens.files import PathLike, listed
from gazelens.gaze.by_tracker import of_same_tracker
from gazelens.options import spell, with_options
from gazelens.progress import track
from gazelens.scanpaths.feature_network import FeatureNetwork
from gazelens.scanpaths.generator import ScanpathGenerator
from gazelens.scanpaths.generator_model import GeneratorModel, Text
from gazelens.scanpaths.network import padded_paths, step_mask, target_moves
from gazelens.study import Study
from gazelens.study.passages import passages
from gazelens.training.calibration import calibrate_to_predicted_times, calibrate_to_readers
from gazelens.training.generator_dataset import MOVES_PER_EXAMPLE, GeneratorDataset
from gazelens.training.generator_options import GeneratorSchedule, GeneratorSetup
from gazelens.training.loop import Job, Trainer, TrainingSettings
from gazelens.training.times import fit_times, word_tables

_DURATION_WEIGHT = 0.5
_PATIENCE = 3
_LEARNING_RATE, _LEARNING_RATE_WITH_ENCODER = 6e-3, 1e-3
_WORD_BUDGET = 1500
_TEXTS_ENCODED_AT_ONCE = 64

Studies = Study | PathLike | Sequence[Study | PathLike]


@with_options
def train_generator(
    study: Studies, out: PathLike, *, setup: GeneratorSetup, schedule: GeneratorSchedule
) -> ScanpathGenerator:
    """Train a generator of scanpaths and reading times on people's reading, and save it.

    A tenth of the texts that are not held out is used for validation, and the learning rate falls
    linearly to zero over the epochs. If a run is interrupted, start it again with the same
    arguments to resume.

    Args:
        study: One or more studies, or their folders or names. Each needs fixations on words, or
            per-word reading measures. If none has fixations, the generator learns only reading
            times, and takes its saccades from the bundled generator.
        out: A new or empty folder in which to save the generator.

    Returns:
        The trained generator, loaded from `out`.

    Raises:
        GazelensError: If `out` is not empty, if a study has too little data to learn from, or if
            the studies have several kinds of tracker and you did not choose one.
    """
    encoder, hold_out, seed = setup.encoder, setup.hold_out, setup.seed
    rate = schedule.learning_rate
    if rate is None:
        rate = _LEARNING_RATE if encoder is None else _LEARNING_RATE_WITH_ENCODER
    patience = _PATIENCE if schedule.patience is None else schedule.patience
    settings = TrainingSettings(
        schedule.epochs, schedule.batch_size, rate, patience, seed, decay=True
    )
    trainer = Trainer(Path(out), settings, setup.device)

    dataset = GeneratorDataset()
    studies = [load(source) for source in listed(study)]
    for part in of_same_tracker(studies, setup.tracker, can_choose=True):
        dataset.add(part, hold_out, seed)
    generator = _initial_generator(dataset, encoder, trainer.device)
    if isinstance(generator.network, FeatureNetwork):
        _fit_times(generator.network, dataset, seed)

    if dataset.training:
        job = GeneratorJob(generator, dataset)
        # The small network hardly overfits, and its rates of moves settle only as learning slows.
        job.stops_early = encoder is not None or schedule.patience is not None
        summary = trainer.fit(job, _run_identity(generator, dataset))
        if encoder is None:
            calibrate_to_readers(generator, dataset.training, seed)
        trainer.finish(lambda path: generator.save(path, hold_out=hold_out, **summary))
    else:
        calibrate_to_predicted_times(generator, _all_texts(dataset), seed)
        generator.config.training = {
            "hold_out": hold_out,
            "seed": seed,
            "saccades": "the bundled ones",
        }
        trainer.save(generator.save)
        trainer.say(
            f"Saved the generator to {out}. The training data has no scanpaths, so the generator "
            "learnt only reading times. Its saccades, and any reading measure that the data "
            "lacks, come from the bundled generator."
        )
    return ScanpathGenerator(out, device=setup.device)


def _initial_generator(
    dataset: GeneratorDataset, encoder: PathLike | None, device: torch.device
) -> GeneratorModel:
    """An untrained one or, if there are no scanpaths to learn saccades from, the bundled one."""
    if encoder is not None:
        _check_every_study_has_scanpaths(dataset)
        generator = GeneratorModel.untrained(os.fspath(encoder), device)
    elif dataset.training:
        generator = GeneratorModel.untrained(None, device)
    else:
        generator = GeneratorModel.load(None, device)
    generator.config.provenance = dataset.provenance(generator.config.provenance)
    return generator


def _check_every_study_has_scanpaths(dataset: GeneratorDataset) -> None:
    for index, study in enumerate(dataset.studies):
        if all(example.study != index for example in dataset.training):
            raise GazelensError(
                f"{study.name} has no scanpaths, and a generator with an encoder can learn only "
                f"from scanpaths. Leave out {spell('encoder')} to learn from the study's reading "
                "measures instead."
            )


def _fit_times(network: FeatureNetwork, dataset: GeneratorDataset, seed: int) -> None:
    tables = [table for study in dataset.studies for table in word_tables(study)]
    device = network.start.device
    fit_times(network.times.cpu(), tables, seed, fresh=bool(dataset.training))
    network.to(device)
    # Moves are learnt from the times as they are. Preferences for words are left to classifiers.
    network.times.requires_grad_(False)
    network.identity.requires_grad_(False)


def _run_identity(generator: GeneratorModel, dataset: GeneratorDataset) -> object:
    """What must be equal for a checkpoint to be resumed."""
    scanpaths = [
        (example.words, [path.words.tolist() for path in example.paths])
        for example in dataset.training
    ]
    return [generator.encoder, scanpaths]


def _all_texts(dataset: GeneratorDataset) -> list[Text]:
    return [
        (tuple(passage.strings), passage.language)
        for study in dataset.studies
        for passage in passages(study).values()
    ]


class _ExampleLosses(NamedTuple):
    """Sums over an example's moves."""

    n_moves: int
    move_loss: float
    duration_loss: float


class GeneratorJob(Job):
    """Maximum likelihood of people's moves and durations, by teacher forcing."""

    def __init__(self, generator: GeneratorModel, dataset: GeneratorDataset) -> None:
        super().__init__()
        self.network = generator.network
        self._vectors = generator.vectors
        self._examples = dataset.training + dataset.validation
        self.lengths = [len(example.words) for example in self._examples]
        self.training_set = list(range(len(dataset.training)))
        self.validation_set = list(range(len(dataset.training), len(self._examples)))
        if generator.encoder:
            self._cache_word_vectors()

    def budget(self) -> int:
        return _WORD_BUDGET

    def forward(self, examples: list[int]) -> Tensor:
        move_losses, duration_losses = self._losses(examples)
        return (move_losses.sum() + _DURATION_WEIGHT * duration_losses.sum()) / MOVES_PER_EXAMPLE

    def outputs(self, examples: list[int]) -> list[_ExampleLosses]:
        losses_of = {}
        for part in self.parts(examples):
            n_moves = [sum(len(path.words) + 1 for path in self._examples[i].paths) for i in part]
            by_example = torch.stack(self._losses(part), dim=1).split(n_moves)
            for index, losses in zip(part, by_example, strict=True):
                losses_of[index] = _ExampleLosses(len(losses), *losses.sum(dim=0).tolist())
        return [losses_of[index] for index in examples]

    def evaluate(self, examples: list[int], outputs: list[_ExampleLosses]) -> dict[str, float]:
        n_moves, move_loss, duration_loss = np.sum(outputs, axis=0).tolist()
        loss = (move_loss + _DURATION_WEIGHT * duration_loss) / n_moves
        return {"loss": loss, "bits": move_loss / n_moves / math.log(2)}

    def _cache_word_vectors(self) -> None:
        texts = list(dict.fromkeys(example.words for example in self._examples))
        for first in track(range(0, len(texts), _TEXTS_ENCODED_AT_ONCE), "Encoding texts"):
            self._vectors(texts[first : first + _TEXTS_ENCODED_AT_ONCE])

    def _losses(self, indices: list[int]) -> tuple[Tensor, Tensor]:
        """The negative log-likelihood of each move, and of the duration of the fixation before."""
        device = self.network.start.device
        examples = [self._examples[index] for index in indices]
        texts = [example.words for example in examples]
        languages = [example.language for example in examples]
        scanpaths = [path for example in examples for path in example.paths]
        text_index = [row for row, example in enumerate(examples) for _ in example.paths]
        paths = padded_paths([path.words for path in scanpaths], device)
        with torch.autocast(device.type, enabled=False):
            encoded = self.network.encode(self._vectors(texts, languages))
            prediction = self.network.teacher_force(
                encoded, torch.tensor(text_index, device=device), paths
            )

        # A scanpath's first step has no fixation before it. Its duration is 0, and adds no loss.
        durations = pad_sequence([torch.tensor(p.durations) for p in scanpaths], batch_first=True)
        durations = pad(durations.to(device).float(), (1, 0))[step_mask(paths)]
        mean, log_std = prediction.duration.unbind(dim=1)
        z_scores = (durations.clamp(min=1).log() - mean) / log_std.exp()
        duration_losses = z_scores.square() / 2 + log_std
        move_losses = cross_entropy(prediction.logits, target_moves(paths), reduction="none")
        return move_losses, duration_losses * (durations > 0)
