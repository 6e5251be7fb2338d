"""The options for training to answer questions. They need no torch, so `--help` can list them."""

from dataclasses import dataclass
from typing import Annotated, ClassVar

from gazelens.files import PathLike
from gazelens.options import Device, Option, Seed
from gazelens.study import Study
from gazelens.training.options import BatchSize, Epochs, LearningRate, Patience


@dataclass(frozen=True)
class AnsweringSetup:
    encoder: Annotated[PathLike, Option("The encoder's Hugging Face id or folder.", "MODEL")] = (
        "distilbert/distilbert-base-multilingual-cased"
    )
    language: Annotated[
        str | None,
        Option(
            "For a file or a table, the language of texts that name none; by default en. For a "
            "study, the one language to use; by default all.",
            "CODE",
        ),
    ] = None
    exclude: Annotated[
        Study | PathLike | None,
        Option("Leave this study's texts out of training, and test the model on them.", "STUDY"),
    ] = None
    seed: Seed = 0
    device: Device = None


@dataclass(frozen=True)
class AnsweringSchedule:
    panel: ClassVar[str] = "Training"

    epochs: Epochs = 7
    batch_size: BatchSize = 16
    learning_rate: LearningRate = 2e-5
    patience: Patience = 7
