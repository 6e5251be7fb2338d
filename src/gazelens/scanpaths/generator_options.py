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
    "The code of the texts' language, such as en. It applies to texts that have no language of "
    "their own. For a study, it instead selects the texts in that language.",
]
OtherScanpaths = Annotated[
    Any,
    Flag("STUDY_OR_FILE"),
    "Score these scanpaths, which were made elsewhere, instead of the generator's. Pass a study "
    "with the same texts, or a table with a row for each fixation and the columns item, reader, "
    "word (counted from 0) and optionally duration (in ms).",
]
