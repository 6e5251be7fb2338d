"""Where training stands, on disk, so that a killed run can go on."""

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
    best_epoch: int = 0
    best_standing: list[float] = field(default_factory=list)


@dataclass
class Checkpoint:
    """A file beside the output. `identity` is a digest of the data and all settings."""

    path: Path
    identity: str
    weights: dict[str, torch.nn.Parameter]
    optimiser: torch.optim.Optimizer
    progress: Progress = field(default_factory=Progress)
    best: dict[str, Tensor] = field(default_factory=dict)

    def save(self) -> None:
        tensors = {f"weight/{name}": weight.detach() for name, weight in self.weights.items()}
        tensors |= {f"best/{name}": weight for name, weight in self.best.items()}
        for number, state in self.optimiser.state_dict()["state"].items():
            tensors |= {f"optimiser/{number}/{key}": value for key, value in state.items()}
        about = {"format_version": FORMAT_VERSION, "identity": self.identity}
        metadata = {"gazelens": json.dumps(about | {"progress": asdict(self.progress)})}
        with writing(self.path) as scratch:
            safetensors.torch.save_file({k: v.cpu() for k, v in tensors.items()}, scratch, metadata)

    def resume(self) -> bool:
        if not self.path.exists():
            return False
        anew = "Delete it to start anew, or choose another output folder."
        try:
            with safetensors.safe_open(self.path, "pt") as file:
                about = json.loads(file.metadata()["gazelens"])
            check_version(self.path, about["format_version"], FORMAT_VERSION)
            if about["identity"] != self.identity:
                raise GazelensError(
                    f"{self.path} is from a run with other data or settings. {anew}"
                )
            tensors = safetensors.torch.load_file(self.path)
        except (OSError, KeyError, TypeError, ValueError, safetensors.SafetensorError) as error:
            raise GazelensError(f"{self.path} is damaged ({first_line(error)}). {anew}") from error

        state: dict[int, dict[str, Any]] = {}
        for key, tensor in tensors.items():
            kind, _, name = key.partition("/")
            if kind == "weight":
                self.weights[name].data.copy_(tensor)
            elif kind == "best":
                self.best[name] = tensor.clone()
            else:
                number, _, name = name.partition("/")
                state.setdefault(int(number), {})[name] = tensor.clone()
        self.optimiser.load_state_dict(self.optimiser.state_dict() | {"state": state})
        self.progress = Progress(**about["progress"])
        return True

    def remove(self) -> None:
        """Also what a kill in the middle of saving left behind."""
        remove_leftovers(self.path)
        self.path.unlink(missing_ok=True)
