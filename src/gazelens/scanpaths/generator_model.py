"""The parts of a generator, as sampling, training and the classifier use them."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from gazelens.errors import GazelensError
from gazelens.files import PathLike
from gazelens.gaze.sequences import Scanpath
from gazelens.models import folder
from gazelens.models.batching import by_budget
from gazelens.models.loading import silenced
from gazelens.progress import track
from gazelens.scanpaths import random_numbers
from gazelens.scanpaths.cards import generator_card
from gazelens.scanpaths.eyettention import Eyettention
from gazelens.scanpaths.feature_network import FeatureNetwork
from gazelens.scanpaths.features import WordFeatures
from gazelens.scanpaths.network import ScanpathNetwork, moves_made, padded_paths
from gazelens.scanpaths.provenance import BUNDLED, Provenance
from gazelens.scanpaths.sampling import draw, exact_copy
from gazelens.scanpaths.vectors import WordVectors
from gazelens.study.languages import UNKNOWN
from gazelens.study.words import Words

KIND = "scanpath generator"
FEATURES, EYETTENTION = "features", "eyettention"
WEIGHTS = "generator.safetensors"
_OWN_ENCODER = "encoder"
_WORDS_AT_ONCE = {EYETTENTION: 16_000, FEATURES: 100_000}

Text = tuple[Words, str]
"""Its words and its language."""


@dataclass
class GeneratorConfig:
    encoder: str | None = None
    """For Eyettention: a Hugging Face id, or None if the encoder is in the generator's folder."""
    widths: tuple[int, int] = (0, 0)
    training: dict[str, Any] = field(default_factory=dict)
    provenance: Provenance = field(default_factory=Provenance)
    network: str = EYETTENTION
    """Folders of version 1 name none."""


@dataclass
class GeneratorModel:
    name: str
    config: GeneratorConfig
    network: ScanpathNetwork
    encoder: str | None
    """Where the encoder loads from, if there is one."""

    @classmethod
    def load(cls, name: PathLike | None, device: torch.device) -> "GeneratorModel":
        name = os.fspath(name or "default")
        bundled = name in BUNDLED and not (Path(name) / folder.MANIFEST).is_file()
        place, config = folder.open_folder(
            BUNDLED[name] if bundled else name, KIND, GeneratorConfig
        )
        if config.network not in _WORDS_AT_ONCE:
            raise GazelensError(f"{name} has an unknown network, '{config.network}'.")
        has_encoder = config.network == EYETTENTION
        network = Eyettention(config.widths) if has_encoder else FeatureNetwork()
        folder.load_weights(network, place / WEIGHTS)
        encoder = (config.encoder or str(place / _OWN_ENCODER)) if has_encoder else None
        return cls(name, config, network.to(device).eval(), encoder)

    @classmethod
    def untrained(cls, encoder: str | None, device: torch.device) -> "GeneratorModel":
        if encoder is None:
            return cls(
                "untrained", GeneratorConfig(network=FEATURES), FeatureNetwork().to(device), None
            )
        vectors = WordVectors(encoder, device)
        config = GeneratorConfig(None if Path(encoder).is_dir() else encoder, vectors.widths)
        core = cls("untrained", config, Eyettention(vectors.widths).to(device), encoder)
        core.vectors = vectors
        return core

    @cached_property
    def vectors(self) -> WordVectors | WordFeatures:
        if self.encoder is None:
            return WordFeatures()
        vectors = WordVectors(self.encoder, self.network.start.device)
        if vectors.widths != self.config.widths:
            raise GazelensError(f"'{self.name}' learnt with another encoder than {self.encoder}.")
        return vectors

    def copy(self, device: torch.device) -> "GeneratorModel":
        """One that is free to be trained."""
        return replace(
            self, network=exact_copy(self.network).to(device, torch.float32).requires_grad_()
        )

    def save(self, place: Path, **training: Any) -> None:
        """Into a new folder. An encoder that is not on the Hub goes with it."""
        place.mkdir()
        config = replace(self.config, training=self.config.training | training)
        folder.save_weights(self.network, place / WEIGHTS)
        encoder = self.encoder and (config.encoder or f"{_OWN_ENCODER}/")
        card = generator_card(encoder, config.training, config.provenance)
        folder.write_description(place, KIND, config, card)
        if self.encoder and config.encoder is None and isinstance(self.vectors, WordVectors):
            with silenced():
                self.vectors.encoder.save_pretrained(place / _OWN_ENCODER)
                self.vectors.tokenizer.save_pretrained(place / _OWN_ENCODER)

    def sample(
        self, texts: Sequence[Text], n: int, seed: int, *, shown: bool = True
    ) -> list[list[Scanpath]]:
        network = exact_copy(self.network)
        found: dict[Text, list[Scanpath]] = {}
        distinct = list(dict.fromkeys(texts))
        sizes = [len(words) * max(n, 8) for words, _ in distinct]
        batches = by_budget(sizes, _WORDS_AT_ONCE[self.config.network])
        for chosen in track(batches, "Sampling scanpaths") if shown else batches:
            batch = [distinct[place] for place in chosen]
            words, languages = zip(*batch, strict=True)
            page = network.lay_out(self.vectors(words, languages))
            drawn = draw(network, page, random_numbers.keys_for(words, n, seed))
            fixated = (drawn.paths >= 0).cpu().numpy()
            places = drawn.paths.cpu().numpy()[fixated]
            times = np.rint(drawn.durations.cpu().numpy()[fixated]).clip(min=1).astype(np.float64)
            ends = fixated.sum(axis=1).cumsum().tolist()
            paths = [
                Scanpath(places[start:end], times[start:end])
                for start, end in zip([0, *ends], ends, strict=False)
            ]
            found |= {text: paths[row * n : (row + 1) * n] for row, text in enumerate(batch)}
        return [found[text] for text in texts]

    @torch.no_grad()
    def bits(
        self, words: Words, paths: Sequence[Scanpath], language: str = UNKNOWN
    ) -> NDArray[np.float64]:
        """How surprising each scanpath on a text is, summed over its fixations and its stop."""
        page = self.network.eval().lay_out(self.vectors([words], [language]))
        padded = padded_paths([path.words.tolist() for path in paths], page.sizes.device)
        logits = self.network.follow(page, padded.new_zeros(len(paths)), padded).logits
        nats = torch.nn.functional.cross_entropy(logits, moves_made(padded), reduction="none")
        sums = [part.sum().item() for part in nats.split([len(path.words) + 1 for path in paths])]
        return np.asarray(np.array(sums) / np.log(2))
