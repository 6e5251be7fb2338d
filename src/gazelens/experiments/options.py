"""The options of comparing and of reproducing."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Annotated

from gazelens.errors import GazelensError
from gazelens.experiments.scales import SCALES
from gazelens.options import Device, Flag, Names, Overwrite, Seed, spell
from gazelens.scanpaths.options import Generator, Scanpaths
from gazelens.training.options import ClassifierEncoder, Epochs, LearningRate


@dataclass(frozen=True)
class Running:
    """How to run it.

    Attributes:
        dry_run: Train nothing. List the runs that are left, and estimate how long they will take.
            A run is recognised by its data, so a corpus that is missing is still downloaded.
        report_only: Train nothing, and write the report from the runs that are already done.
        ray: Spread the runs over a Ray cluster. Pass its address, or local to start one.
        threads: The number of CPU threads for each run. By default a run uses all of them, or one
            on a Ray cluster. In a screen, this is the number of runs at a time.
    """

    dry_run: bool = False
    report_only: bool = False
    ray: Annotated[str | None, Flag("ADDRESS")] = None
    threads: Annotated[int | None, Flag("N")] = None
    device: Device = None
    overwrite: Overwrite = False

    def __post_init__(self) -> None:
        if self.threads is not None and self.threads < 1:
            raise GazelensError(f"{spell('threads')} must be 1 or more, not {self.threads}.")


@dataclass(frozen=True)
class Reproduction:
    """The experiments.

    Attributes:
        scale: How large the experiments are. With paper, they have the papers' models and sizes.
            With laptop, they have smaller models and fewer seeds. With screen, the encoder is
            frozen, and only the experiments of Deng et al. are run.
        encoder: Use this encoder (a Hugging Face id or a folder) in place of the scale's own.
        only: Do only the runs that have this word in their name, such as fold=1.
    """

    scale: Annotated[str, Flag("NAME")] = "laptop"
    encoder: Annotated[str | None, Flag("MODEL")] = None
    only: Annotated[Names, Flag("WORD", repeats=True)] = None


@dataclass(frozen=True)
class ComparisonDesign:
    """The comparison.

    Attributes:
        arms: An arm to test, that is, a way of using gaze, such as joint or attention-recorded. By
            default, every arm that reads the words along scanpaths is tested. The names attention,
            target and input each stand for the arms that use reading times in that way, times
            stands for all three, and all for every arm. Each arm's controls are always added.
        screen: Run the screen, a quick comparison which freezes the encoder and trains only small
            classifiers on it. That takes minutes where fine-tuning takes hours.
        folds: The number of folds in the cross-validation.
        repeats: How many times the screen repeats the cross-validation with new folds.
        sizes: Draw a learning curve by training on each of these numbers of texts, such as
            200,500,1000. In Python, you may also pass a list.
    """

    arms: Annotated[Names, Flag("NAME", name="--arm", repeats=True)] = None
    screen: bool = False
    folds: Annotated[int, Flag("N")] = 5
    repeats: Annotated[int, Flag("N")] = 5
    sizes: Annotated[str | int | Sequence[int] | None, Flag("N,N,...")] = None
    encoder: ClassifierEncoder = SCALES["laptop"].encoder
    generator: Generator = None
    n: Scanpaths = 3
    epochs: Epochs = SCALES["laptop"].epochs
    learning_rate: LearningRate = SCALES["laptop"].etsa_rate
    seed: Seed = 0

    def training_sizes(self) -> list[int]:
        """The `sizes`, from the smallest up."""
        given: object = self.sizes
        if isinstance(given, Iterable) and not isinstance(given, str):
            given = ",".join(map(str, given))
        written = "" if given is None else str(given)
        numbers = re.findall(r"[^,;\s]+", written)
        if not all(re.fullmatch(r"[1-9][0-9]*", number) for number in numbers):
            raise GazelensError(
                f"{spell('sizes')} takes numbers of training texts, such as 200,500,1000, and not "
                f"{written}. Write whole numbers without a thousands separator."
            )
        return sorted(set(map(int, numbers)))
