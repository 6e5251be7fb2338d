"""The options for using a generator. They need no torch, so `--help` can list them."""

from dataclasses import dataclass
from typing import Annotated, Any

from gazelens.options import Device, Flag, Seed
from gazelens.scanpaths.options import Generator, Scanpaths


@dataclass(frozen=True)
class GeneratorChoice:
    generator: Generator = None
    device: Device = None


@dataclass(frozen=True)
class Sampling:
    n: Scanpaths = 7
    seed: Seed = 0


Language = Annotated[
    str | None,
    Flag("CODE"),
    "The language of texts that name none, such as en. For a study, it selects the texts in that "
    "language.",
]
OtherScanpaths = Annotated[
    Any,
    Flag("OTHER"),
    "Scanpaths that were made elsewhere, to score in the generator's place: a study on the same "
    "texts, or a table of fixations with the columns item, reader, word and perhaps duration.",
]
