"""The options for training to answer questions. They need no torch, so `--help` can list them."""

from dataclasses import dataclass
from typing import Annotated

from gazelens.files import PathLike
from gazelens.options import Device, Flag, Seed
from gazelens.study import Study
from gazelens.training.options import BatchSize, Epochs, LearningRate, Patience


@dataclass(frozen=True)
class AnsweringSetup:
    """The model and its data.

    Attributes:
        encoder: The Hugging Face id or folder of the encoder to fine-tune.
        language: A language code, such as en. For a file or a table, it is the language of texts
            that have none, and the default is en. For a study, it selects the texts in that
            language, and by default all languages are used.
        exclude: Leave this study's texts out of training, and score the model on the questions
            about those texts.
    """

    encoder: Annotated[PathLike, Flag("MODEL")] = "distilbert/distilbert-base-multilingual-cased"
    language: Annotated[str | None, Flag("CODE")] = None
    exclude: Annotated[Study | PathLike | None, Flag("STUDY")] = None
    seed: Seed = 0
    device: Device = None


@dataclass(frozen=True)
class AnsweringSchedule:
    """Training."""

    epochs: Epochs = 7
    batch_size: BatchSize = 16
    learning_rate: LearningRate = 2e-5
    patience: Patience = 7
