"""The options of comparing and of reproducing."""

from dataclasses import dataclass
from typing import Annotated, ClassVar

from gazelens.errors import GazelensError
from gazelens.experiments.scales import SCALES
from gazelens.options import Device, Names, Option, Overwrite, Seed, spell
from gazelens.scanpaths.options import Generator, Scanpaths
from gazelens.training.options import ClassifierEncoder, Epochs, LearningRate


@dataclass(frozen=True)
class Running:
    """Where the runs are done, and whether they are."""

    panel: ClassVar[str] = "Running"

    dry_run: Annotated[
        bool, Option("Only list the runs that are left, and estimate their time.")
    ] = False
    report_only: Annotated[bool, Option("Run nothing, and report on what is done.")] = False
    ray: Annotated[
        str | None, Option("The address of a Ray cluster, or local to start one.", "ADDRESS")
    ] = None
    threads: Annotated[
        int | None, Option("Threads for each run. By default all, and on Ray one.", "N")
    ] = None
    device: Device = None
    overwrite: Overwrite = False

    def __post_init__(self) -> None:
        if self.threads is not None and self.threads < 1:
            raise GazelensError(f"{spell('threads')} must be 1 or more, not {self.threads}.")


@dataclass(frozen=True)
class Reproduction:
    scale: Annotated[str, Option("How large the experiments are: laptop or paper.", "NAME")] = (
        "laptop"
    )
    encoder: Annotated[str | None, Option("An encoder in place of the scale's.", "MODEL")] = None
    only: Annotated[
        Names,
        Option("Do only the runs with this in their name, such as fold=1.", "WORD", repeats=True),
    ] = None


@dataclass(frozen=True)
class ComparisonDesign:
    """Which classifiers are compared, and on which folds."""

    arms: Annotated[
        Names,
        Option(
            "The arms with gaze, such as joint. By default all. Their controls always run.",
            "NAME",
            flag="--arm",
            repeats=True,
        ),
    ] = None
    screen: Annotated[bool, Option("Freeze the encoder, and answer in minutes.")] = False
    folds: Annotated[int, Option("The number of folds in the cross-validation.", "N")] = 5
    repeats: Annotated[int, Option("How often the screen repeats that with other folds.", "N")] = 5
    encoder: ClassifierEncoder = SCALES["laptop"].encoder
    generator: Generator = None
    n: Scanpaths = 3
    epochs: Epochs = SCALES["laptop"].epochs
    learning_rate: LearningRate = SCALES["laptop"].etsa_rate
    seed: Seed = 0
