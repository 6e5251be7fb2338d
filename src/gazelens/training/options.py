"""The options that every kind of training has. They need no torch, so `--help` can list them."""

from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

from gazelens.files import PathLike
from gazelens.options import Device, Option, Seed
from gazelens.scanpaths.options import Generator, Scanpaths

Epochs = Annotated[int, Option("The most epochs to train for.", "N")]
BatchSize = Annotated[int, Option("Examples in one optimiser step, over all devices.", "N")]
LearningRate = Annotated[float, Option("AdamW's learning rate.", "RATE")]
Patience = Annotated[
    int, Option("Stop after this many epochs without a better validation score.", "N")
]
ClassifierEncoder = Annotated[
    PathLike, Option("The Hugging Face id or folder of an encoder, such as BERT.", "MODEL")
]


@dataclass(frozen=True)
class ClassifierDesign:
    """Which classifier is trained."""

    panel: ClassVar[str] = "Model"

    encoder: ClassifierEncoder = "google-bert/bert-base-cased"
    scanpaths: Annotated[
        str,
        Option(
            "Where they come from. A generator that is trained along with the classifier (joint), "
            "that stays as it is (frozen), or that starts from random weights (untrained); the "
            "study's recordings (real); or a control: left-to-right, shuffled or none.",
            "SOURCE",
        ),
    ] = "joint"
    generator: Generator = None
    n: Scanpaths = 7
    supervision_only: Annotated[
        bool,
        Option("Use scanpaths only for an auxiliary loss, and save a plain transformers model."),
    ] = False


@dataclass(frozen=True)
class ClassifierTraining:
    """How a classifier is trained, and when that stops."""

    panel: ClassVar[str] = "Training"

    validation: Annotated[
        Any,
        Option("Texts that decide when to stop. By default a tenth, and at most 1,000.", "FILE"),
    ] = None
    metric: Annotated[
        str | None,
        Option(
            "The validation score that decides when to stop: accuracy, macro_f1, f1, matthews, "
            "roc_auc, spearman, pearson or loss. By default accuracy or Spearman.",
            "NAME",
        ),
    ] = None
    examples: Annotated[
        int | None, Option("Train on only this many texts, chosen at random.", "N")
    ] = None
    repeat_texts: Annotated[
        bool, Option("Make each scanpath an example, as Deng et al. do. That multiplies the steps.")
    ] = False
    epochs: Epochs = 20
    batch_size: BatchSize = 32
    learning_rate: LearningRate = 2e-5
    decay: Annotated[bool, Option("Let the learning rate fall to zero over the epochs.")] = False
    patience: Patience = 3
    seed: Seed = 0
    device: Device = None
