"""The options that every kind of training has. They need no torch, so `--help` can list them."""

from dataclasses import dataclass
from typing import Annotated, Any

from gazelens.files import PathLike
from gazelens.options import Device, Flag, Seed
from gazelens.scanpaths.options import Generator, Scanpaths
from gazelens.study.trackers import Trackers

FROZEN_EPOCHS, FROZEN_MIN_STEPS, FROZEN_RATE = 6, 120, 4e-3
"""For the small classifiers on a frozen encoder."""

Epochs = Annotated[int, Flag("N"), "The largest number of epochs to train for."]
BatchSize = Annotated[
    int, Flag("N"), "The number of examples in one optimiser step, summed over all devices."
]
LearningRate = Annotated[float, Flag("RATE"), "The learning rate of the AdamW optimiser."]
Patience = Annotated[
    int, Flag("N"), "Stop after this many epochs without a better validation score."
]
ClassifierEncoder = Annotated[
    PathLike, Flag("MODEL"), "The Hugging Face id or folder of an encoder, such as BERT."
]


@dataclass(frozen=True)
class ClassifierDesign:
    """The model.

    Attributes:
        scanpaths: Where the scanpaths come from. The classifier reads a text's words in the order
            in which a scanpath fixates them. With "joint", they come from a generator that is
            trained together with the classifier. With "frozen", that generator is not trained
            further, and with "untrained" it starts from random weights. "real" uses a study's
            recordings. The controls "left-to-right" and "shuffled" visit each word once, and "none"
            trains a plain classifier.
        supervision_only: Use the scanpaths only for an auxiliary loss during training, and save a
            plain transformers model that needs no scanpaths to predict.
        times_as: Train with each word's reading time instead of scanpaths. "attention" makes the
            times a target for the attention over words, "target" has the classifier predict them as
            an auxiliary task, and "input" adds them to the words' hidden states as a further
            feature.
        times: Where the reading times come from. "recorded" uses a study's readers, "generated"
            uses the generator, and "rationales" uses the words that people marked as evidence. The
            default is "recorded" if the study has recorded times, and otherwise "generated". If the
            times are an input, or you name a generator, the default is always "generated".
        times_control: Train a control classifier on altered reading times. "shuffled" shuffles the
            times among each text's words, and "surface" replaces them with times that are predicted
            from word length and frequency alone.
    """

    encoder: ClassifierEncoder = "google-bert/bert-base-cased"
    scanpaths: Annotated[str, Flag("SOURCE")] = "joint"
    generator: Generator = None
    n: Scanpaths = 7
    supervision_only: bool = False
    times_as: Annotated[str | None, Flag("USE")] = None
    times: Annotated[str | None, Flag("SOURCE")] = None
    times_control: Annotated[str | None, Flag("NAME")] = None
    tracker: Trackers = None


@dataclass(frozen=True)
class ClassifierTraining:
    """Training.

    Attributes:
        validation: Labelled texts whose score decides when training stops. By default a tenth of
            the training texts, but at most 1,000, are held out for this.
        metric: The validation score that decides when training stops. For classes, choose accuracy,
            macro_f1 or matthews, or with two classes also f1 or roc_auc. For a regression, choose
            spearman or pearson. You can always choose loss. The default is a GLUE task's own
            metric, and otherwise accuracy or spearman.
        examples: Train on only this many texts, chosen at random. By default all are used.
        repeat_texts: Make each scanpath a training example of its own, as Deng et al. (2023) do.
            This multiplies the number of steps by the number of scanpaths for each text.
        decay: Let the learning rate fall linearly to zero over the epochs. By default it is
            constant.
    """

    validation: Annotated[Any, Flag("FILE")] = None
    metric: Annotated[str | None, Flag("NAME")] = None
    examples: Annotated[int | None, Flag("N")] = None
    repeat_texts: bool = False
    epochs: Epochs = 20
    batch_size: BatchSize = 32
    learning_rate: LearningRate = 2e-5
    decay: bool = False
    patience: Patience = 3
    seed: Seed = 0
    device: Device = None
