"""The options that every kind of training has. They need no torch, so `--help` can list them."""

from typing import Annotated

from gazelens.options import Option

Epochs = Annotated[int, Option("The most epochs to train for.", "N")]
BatchSize = Annotated[int, Option("Examples in one optimiser step, over all devices.", "N")]
LearningRate = Annotated[float, Option("AdamW's learning rate.", "RATE")]
Patience = Annotated[
    int, Option("Stop after this many epochs without a better validation score.", "N")
]
