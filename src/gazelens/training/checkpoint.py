"""Save the state of training to disk, so that an interrupted run can resume."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
import torch
from torch import Tensor

from gazelens.errors import GazelensError, first_line
from gazelens.saving import remove_leftovers, writing
from gazelens.versions import check_version

FORMAT_VERSION = 1


@dataclass
class Progress:
    step: int = 0
    """Optimiser steps taken, over all epochs."""
    loss: float = 0.0
    """The summed loss of the epoch under way."""
    history: list[dict[str, float]] = field(default_factory=list)
    """For each finished epoch: its number, its training loss and its validation metrics."""
    best_epoch: int = 0
    best_standing: list[float] = field(default_factory=list)
    """What that epoch was chosen by. Lists compare in order, and higher is better."""


@dataclass
class Checkpoint:
    """A file beside the output. `identity` is a digest of the data and all settings."""

    path: Path
    identity: str
    weights: dict[str, torch.nn.Parameter]
    optimiser: torch.optim.Optimizer
    progress: Progress = field(default_factory=Progress)
    best_weights: dict[str, Tensor] = field(default_factory=dict)

    def save(self) -> None:
        tensors = {f"weight/{name}": weight.detach() for name, weight in self.weights.items()}
        tensors |= {f"best/{name}": weight for name, weight in self.best_weights.items()}
        for number, state in self.optimiser.state_dict()["state"].items():
            tensors |= {f"optimiser/{number}/{key}": value for key, value in state.items()}
        header = {
            "format_version": FORMAT_VERSION,
            "identity": self.identity,
            "progress": asdict(self.progress),
        }
        on_cpu = {key: tensor.cpu() for key, tensor in tensors.items()}
        with writing(self.path) as scratch:
            safetensors.torch.save_file(on_cpu, scratch, {"gazelens": json.dumps(header)})

    def resume(self) -> bool:
        """Load the file into the weights and the optimiser. Returns whether there was one."""
        if not self.path.exists():
            return False
        header, tensors = self._read()
        optimiser_state: dict[int, dict[str, Tensor]] = {}
        for key, tensor in tensors.items():
            kind, _, name = key.partition("/")
            if kind == "weight":
                self.weights[name].data.copy_(tensor)
            elif kind == "best":
                self.best_weights[name] = tensor.clone()
            else:
                number, _, name = name.partition("/")
                optimiser_state.setdefault(int(number), {})[name] = tensor.clone()
        self.optimiser.load_state_dict(self.optimiser.state_dict() | {"state": optimiser_state})
        self.progress = Progress(**header["progress"])
        return True

    def remove(self) -> None:
        """Remove the file, and anything that an interrupted save left behind."""
        remove_leftovers(self.path)
        self.path.unlink(missing_ok=True)

    def _read(self) -> tuple[dict[str, Any], dict[str, Tensor]]:
        advice = "Delete that file to start again, or choose another output folder."
        try:
            with safetensors.safe_open(self.path, "pt") as file:
                header = json.loads(file.metadata()["gazelens"])
            check_version(self.path, header["format_version"], FORMAT_VERSION)
            if header["identity"] != self.identity:
                raise GazelensError(
                    f"The checkpoint {self.path} is from a run with other data or settings, so "
                    f"this run cannot resume from it. {advice}"
                )
            return header, safetensors.torch.load_file(self.path)
        except (OSError, KeyError, TypeError, ValueError, safetensors.SafetensorError) as error:
            raise GazelensError(
                f"The checkpoint {self.path} is damaged ({first_line(error)}). {advice}"
            ) from error
