"""How models are to be run on a study. This needs no torch."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

from gazelens.errors import GazelensError
from gazelens.files import listed
from gazelens.options import Device, Flag
from gazelens.registry import METHODS

if TYPE_CHECKING:
    from gazelens.explaining.methods.base import Methods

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
    """Explaining.

    Attributes:
        methods: The explanation methods, or all. By default five for an encoder, and for a decoder
            the six that need one pass. In Python, a name, a function or a `Method`; a list of
            those; or a dict by name.
        target: What to explain: the model's predicted answer, or the gold one, which counts
            whatever the model's F1.
        prompt: For a generative model, a template in place of the default. It holds {text}, and may
            hold {question}, {labels} and line breaks.
        thinking: Let a model such as Qwen3 think before it answers. The answer is explained, with
            the thought held fixed.
        labels: For a label of the study, what the model calls it. In Python, a dict from the one to
            the other.
        pairs: Give a classifier each item's question as the first text of a pair. By default it
            gets them, unless all items have the same one.
        dtype: float32, or bfloat16 for half of the memory. By default a loaded model's, and
            otherwise float32.
        ray: A Ray cluster to share the items over, or local to start one.
    """

    methods: Annotated["Methods", Flag("NAME", name="--method", repeats=True, choices=METHODS)] = (
        None
    )
    target: Annotated[str, Flag("NAME")] = "predicted"
    prompt: Annotated[str | None, Flag("TEXT", escapes=True)] = None
    thinking: bool = False
    labels: Annotated[
        Mapping[Any, Any] | Sequence[str] | None, Flag("THEIRS=OURS", name="--label", repeats=True)
    ] = None
    pairs: bool | None = None
    device: Device = None
    dtype: Annotated[str | None, Flag("NAME")] = None
    ray: Annotated[str | None, Flag("ADDRESS")] = None

    def __post_init__(self) -> None:
        if self.target not in TARGETS:
            raise GazelensError(f"There is no target '{self.target}'. Choose predicted or gold.")
        if isinstance(self.methods, Iterator):  # It is read more than once.
            object.__setattr__(self, "methods", list(self.methods))
        object.__setattr__(self, "labels", label_names(self.labels) or None)

    @property
    def gold(self) -> bool:
        return self.target == "gold"
