"""The parts of a generator, as sampling, training and the classifier use them."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import cross_entropy

from gazelens.errors import GazelensError
from gazelens.files import PathLike
from gazelens.gaze.sequences import Scanpath
from gazelens.models import folder
from gazelens.models.batching import batches_by_length
from gazelens.models.loading import silenced
from gazelens.options import spell
from gazelens.progress import track
from gazelens.scanpaths.cards import generator_card
from gazelens.scanpaths.eyettention import Eyettention
from gazelens.scanpaths.feature_network import FeatureNetwork
from gazelens.scanpaths.features import WordFeatures
from gazelens.scanpaths.network import ScanpathNetwork, padded_paths, target_moves
from gazelens.scanpaths.pace import Pace, PaceSettings
from gazelens.scanpaths.provenance import BUNDLED, Provenance
from gazelens.scanpaths.random_numbers import scanpath_keys, text_keys
from gazelens.scanpaths.sampling import (
    SampledScanpaths,
    sample_scanpaths,
    sample_words,
    sampling_copy,
)
from gazelens.scanpaths.vectors import WordVectors
from gazelens.study.languages import UNKNOWN
from gazelens.study.words import Words

KIND = "scanpath generator"
FEATURE_NETWORK, EYETTENTION = "features", "eyettention"
_WEIGHTS_FILE = "generator.safetensors"
_ENCODER_FOLDER = "encoder"
# The limit on words times scanpaths in a batch. Each text counts as having at least
# `_MIN_SCANPATH_COST` scanpaths.
_BATCH_BUDGET = {EYETTENTION: 16_000, FEATURE_NETWORK: 100_000}
_MIN_SCANPATH_COST = 8
# `fixated_words` does no work on a `FeatureNetwork`'s padding, so its batches can be larger.
_WORDS_BUDGET = _BATCH_BUDGET | {FEATURE_NETWORK: 300_000}

Text = tuple[Words, str]
"""Its words and its language."""


@dataclass
class GeneratorConfig:
    encoder: str | None = None
    """For Eyettention: a Hugging Face id, or None if the encoder is in the generator's folder."""
    widths: tuple[int, int] = (0, 0)
    """The widths of that encoder's states and of its input embeddings."""
    training: dict[str, Any] = field(default_factory=dict)
    provenance: Provenance = field(default_factory=Provenance)
    network: str = EYETTENTION
    """Folders of format version 1 lack this field, and are always Eyettention."""
    pace: PaceSettings | None = None
    """How its scanpaths keep to its predicted times. Eyettention and earlier folders have none."""


@dataclass
class GeneratorModel:
    name: str
    config: GeneratorConfig
    network: ScanpathNetwork
    encoder: str | None
    """Where the encoder loads from, if there is one."""

    @classmethod
    def load(cls, name: PathLike | None, device: torch.device) -> "GeneratorModel":
        if not isinstance(name, str | os.PathLike | None):
            raise GazelensError(
                "The generator must be a folder or a Hugging Face id, not a "
                f"{type(name).__name__}. To score scanpaths that you already have, run "
                f"{spell('scanpaths', job='evaluate_generator')}."
            )
        name = os.fspath(name or "default")
        is_bundled = name in BUNDLED and not (Path(name) / folder.MANIFEST).is_file()
        source = BUNDLED[name] if is_bundled else name
        path, config = folder.open_folder(source, KIND, GeneratorConfig)
        network: ScanpathNetwork
        if config.network == EYETTENTION:
            network = Eyettention(config.widths)
            encoder = config.encoder or str(path / _ENCODER_FOLDER)
        elif config.network == FEATURE_NETWORK:
            network = FeatureNetwork()
            encoder = None
            # The bundled folder has no pace, and adding one would change the keys of stored runs.
            if is_bundled:
                config.pace = config.pace or PaceSettings()
        else:
            raise GazelensError(
                f"The generator '{name}' uses a kind of network, '{config.network}', that this "
                "version of gazelens does not know. If a newer version saved it, upgrade "
                "gazelens."
            )
        folder.load_weights(network, path / _WEIGHTS_FILE)
        return cls(name, config, network.to(device).eval(), encoder)

    @classmethod
    def untrained(cls, encoder: str | None, device: torch.device) -> "GeneratorModel":
        if encoder is None:
            config = GeneratorConfig(network=FEATURE_NETWORK, pace=PaceSettings())
            return cls("untrained", config, FeatureNetwork().to(device), None)
        vectors = WordVectors(encoder, device)
        hub_id = None if Path(encoder).is_dir() else encoder
        config = GeneratorConfig(hub_id, vectors.widths)
        generator = cls("untrained", config, Eyettention(vectors.widths).to(device), encoder)
        generator.vectors = vectors
        return generator

    @cached_property
    def vectors(self) -> WordVectors | WordFeatures:
        """Turns texts and their languages into what the network's `encode` takes."""
        if self.encoder is None:
            return WordFeatures()
        vectors = WordVectors(self.encoder, self.network.start.device)
        if vectors.widths != self.config.widths:
            raise GazelensError(
                f"The generator '{self.name}' was trained with an encoder of a different size "
                f"from the one now at {self.encoder}. Restore the original encoder, or train the "
                "generator again."
            )
        return vectors

    def copy(self, device: torch.device) -> "GeneratorModel":
        """A copy that can be trained without changing this generator."""
        network = sampling_copy(self.network).to(device, torch.float32).requires_grad_()
        return replace(self, network=network)

    def save(self, path: Path, **training: Any) -> None:
        """If the encoder is not on the Hugging Face Hub, it is saved in the folder too."""
        path.mkdir(exist_ok=True)
        config = replace(self.config, training=self.config.training | training)
        folder.save_weights(self.network, path / _WEIGHTS_FILE)
        has_local_encoder = self.encoder is not None and config.encoder is None
        encoder_name = f"{_ENCODER_FOLDER}/" if has_local_encoder else config.encoder
        card = generator_card(encoder_name, config.training, config.provenance)
        folder.write_description(path, KIND, config, card)
        if has_local_encoder and isinstance(self.vectors, WordVectors):
            with silenced():
                self.vectors.encoder.save_pretrained(path / _ENCODER_FOLDER)
                self.vectors.tokenizer.save_pretrained(path / _ENCODER_FOLDER)

    def sample(
        self,
        texts: Sequence[Text],
        n: int,
        seed: int,
        *,
        show_progress: bool = True,
        paced: bool = True,
    ) -> list[list[Scanpath]]:
        """`n` scanpaths for each text. Unless `paced`, their moves are the network's alone."""
        network = sampling_copy(self.network)
        scanpaths_of: dict[Text, list[Scanpath]] = {}
        for batch, words, vectors in self._batches(texts, n, _BATCH_BUDGET, show_progress):
            pace = None
            if paced and self.config.pace and isinstance(network, FeatureNetwork):
                pace = Pace(
                    network.total_times(vectors), text_keys(words, seed), n, self.config.pace
                )
            keys = scanpath_keys(words, n, seed)
            scanpaths = _unpad(sample_scanpaths(network, network.encode(vectors), keys, pace))
            for row, text in enumerate(batch):
                scanpaths_of[text] = scanpaths[row * n : (row + 1) * n]
        return [scanpaths_of[text] for text in texts]

    def fixated_words(
        self, texts: Sequence[Text], n: int, seed: int
    ) -> list[list[NDArray[np.int64]]]:
        """The `words` of the scanpaths that `sample` gives if they are not `paced`."""
        network = sampling_copy(self.network)
        paths_of: dict[Text, list[NDArray[np.int64]]] = {}
        for batch, words, vectors in self._batches(texts, n, _WORDS_BUDGET, show_progress=True):
            padded = sample_words(network, network.encode(vectors), scanpath_keys(words, n, seed))
            paths = [path[path >= 0] for path in padded.cpu().numpy()]
            for row, text in enumerate(batch):
                paths_of[text] = paths[row * n : (row + 1) * n]
        return [paths_of[text] for text in texts]

    def _batches(
        self, texts: Sequence[Text], n: int, budgets: dict[str, int], show_progress: bool
    ) -> Iterator[tuple[list[Text], Sequence[Words], list[Tensor]]]:
        """The distinct texts in batches for sampling, each with its words and their vectors."""
        distinct = list(dict.fromkeys(texts))
        costs = [len(words) * max(n, _MIN_SCANPATH_COST) for words, _ in distinct]
        batches = batches_by_length(costs, budgets[self.config.network])
        for indices in track(batches, "Sampling scanpaths") if show_progress else batches:
            batch = [distinct[index] for index in indices]
            words, languages = zip(*batch, strict=True)
            yield batch, words, self.vectors(words, languages)

    @torch.no_grad()
    def bits(
        self, words: Words, paths: Sequence[Scanpath], language: str = UNKNOWN
    ) -> NDArray[np.float64]:
        """Each scanpath's negative log-likelihood, summed over its fixations and its stop."""
        encoded = self.network.eval().encode(self.vectors([words], [language]))
        padded = padded_paths([path.words.tolist() for path in paths], encoded.n_words.device)
        text_index = padded.new_zeros(len(paths))
        logits = self.network.teacher_force(encoded, text_index, padded).logits
        nats = cross_entropy(logits, target_moves(padded), reduction="none")
        n_moves = [len(path.words) + 1 for path in paths]
        totals = [of_scanpath.sum().item() for of_scanpath in nats.split(n_moves)]
        return np.asarray(np.array(totals) / np.log(2))


def _unpad(sampled: SampledScanpaths) -> list[Scanpath]:
    """Durations become whole milliseconds, and at least one."""
    is_fixation = (sampled.paths >= 0).cpu().numpy()
    words = sampled.paths.cpu().numpy()[is_fixation]
    durations = np.rint(sampled.durations.cpu().numpy()[is_fixation]).clip(min=1).astype(np.float64)
    ends = is_fixation.sum(axis=1).cumsum().tolist()
    return [Scanpath(words[start:end], durations[start:end]) for start, end in pairwise([0, *ends])]
