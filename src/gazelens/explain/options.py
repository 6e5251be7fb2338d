"""How models are to be run on a study."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from gazelens.errors import GazelensError
from gazelens.files import listed

TARGETS = ("predicted", "gold")


def label_names(labels: Sequence[str] | Mapping[Any, Any] | None) -> dict[str, str]:
    """For each label of the data, what the model calls it: from a dict, or from `THEIRS=OURS`."""
    if isinstance(labels, Mapping):
        pairs = [(str(theirs), str(ours)) for theirs, ours in labels.items()]
    else:
        pairs = [
            (str(one).partition("=")[0], str(one).rpartition("=")[2]) for one in listed(labels)
        ]
    if not all(theirs.strip() and ours.strip() for theirs, ours in pairs):
        raise GazelensError("A label is empty. Write each as NAME, or as THEIRS=OURS.")
    return {theirs.strip(): ours.strip() for theirs, ours in pairs}


@dataclass(frozen=True)
class RunOptions:
    """`gazelens.audit` explains each of these."""

    methods: Any = None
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
