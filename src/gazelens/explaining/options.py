"""How models are to be run on a study."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from gazelens.errors import GazelensError
from gazelens.explaining.arguments import Methods
from gazelens.files import listed

TARGETS = ("predicted", "gold")


def label_names(labels: Sequence[str] | Mapping[Any, Any] | None) -> dict[str, str]:
    """For each label of the data, what the model calls it: from a dict, or from `THEIRS=OURS`."""
    if isinstance(labels, Mapping):
        pairs = [(str(in_data), str(in_model)) for in_data, in_model in labels.items()]
    else:
        # Without `=`, both sides are the whole entry.
        entries = [str(entry) for entry in listed(labels)]
        pairs = [(entry.partition("=")[0], entry.rpartition("=")[2]) for entry in entries]
    if not all(in_data.strip() and in_model.strip() for in_data, in_model in pairs):
        raise GazelensError("A label is empty. Write each as NAME, or as THEIRS=OURS.")
    return {in_data.strip(): in_model.strip() for in_data, in_model in pairs}


@dataclass(frozen=True)
class RunOptions:
    """The arguments of `gazelens.audit` that concern models. Its docstring explains them."""

    methods: Methods = None
    target: str = "predicted"
    prompt: str | None = None
    labels: Mapping[str, str] = field(default_factory=dict)
    pairs: bool | None = None
    device: str | None = None
    dtype: str | None = None
    ray: str | None = None

    def __post_init__(self) -> None:
        if self.target not in TARGETS:
            raise GazelensError(f"There is no target '{self.target}'. Choose predicted or gold.")

    @property
    def gold(self) -> bool:
        return self.target == "gold"
