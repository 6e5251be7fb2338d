"""The options for training a generator. They need no torch, so `--help` can list them."""

from dataclasses import dataclass
from typing import Annotated

from gazelens.errors import GazelensError
from gazelens.files import PathLike
from gazelens.options import Device, Flag, Seed, spell
from gazelens.study.trackers import Trackers
from gazelens.training.options import Epochs

_MAX_HOLD_OUT = 0.5


@dataclass(frozen=True)
class GeneratorSetup:
    """The model and its data.

    Attributes:
        encoder: Train an Eyettention model on top of this encoder, which stays frozen. Pass a
            Hugging Face id or a folder. By default no encoder is used, and the generator works from
            word features such as length and frequency.
        hold_out: The share of each study's texts, and of its readers, to keep out of training so
            that you can evaluate the generator on them. It must be from 0 to 0.5.
    """

    encoder: Annotated[PathLike | None, Flag("MODEL")] = None
    hold_out: Annotated[float, Flag("SHARE")] = 0.2
    tracker: Trackers = None
    seed: Seed = 0
    device: Device = None

    def __post_init__(self) -> None:
        if not 0 <= self.hold_out <= _MAX_HOLD_OUT:
            raise GazelensError(
                f"{spell('hold_out')} must be a share from 0 to {_MAX_HOLD_OUT}, not "
                f"{self.hold_out}."
            )


@dataclass(frozen=True)
class GeneratorSchedule:
    """Training.

    Attributes:
        batch_size: The number of examples in one optimiser step. An example is a group of scanpaths
            on one text, with about 160 fixations in all.
        learning_rate: The learning rate at the start, which then falls linearly to zero. The
            default is 0.006, or 0.001 with an encoder.
        patience: Stop after this many epochs without a lower validation loss, and keep the best
            epoch. With an encoder, the default is 3. Without one, by default all epochs run and the
            last one is kept.
    """

    epochs: Epochs = 12
    batch_size: Annotated[int, Flag("N")] = 8
    learning_rate: Annotated[float | None, Flag("RATE")] = None
    patience: Annotated[int | None, Flag("N")] = None
