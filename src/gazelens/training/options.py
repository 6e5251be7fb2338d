"""The options that every kind of training has. They need no torch, so `--help` can list them."""

from typing import Annotated

from gazelens.options import Flag

Epochs = Annotated[int, Flag("N"), "The most epochs to train for."]
BatchSize = Annotated[int, Flag("N"), "Examples in one optimiser step, over all devices."]
LearningRate = Annotated[float, Flag("RATE"), "AdamW's learning rate."]
Patience = Annotated[
    int, Flag("N"), "Stop after this many epochs without a better validation score."
]
