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
    """Map each label in the data to the model's name for it, from a dict or from `DATA=MODEL`."""
    if isinstance(labels, Mapping):
        pairs = [(str(in_data), str(in_model)) for in_data, in_model in labels.items()]
    else:
        # Without `=`, both sides are the whole entry.
        entries = [str(entry) for entry in listed(labels)]
        pairs = [(entry.partition("=")[0], entry.rpartition("=")[2]) for entry in entries]
    if not all(in_data.strip() and in_model.strip() for in_data, in_model in pairs):
        raise GazelensError(
            "A label is empty. Write each label as NAME, or as DATA=MODEL, where DATA is the "
            "label in your data and MODEL is the model's name for it."
        )
    return {in_data.strip(): in_model.strip() for in_data, in_model in pairs}


@dataclass(frozen=True)
class RunOptions:
    """How the model is explained.

    Attributes:
        methods: An explanation method to run, or `all` for every method. The defaults are
            attention_first, attention_last, rollout, gradient_x_input and lrp (layer-wise relevance
            propagation), and for a decoder also attnlrp. In Python, pass a name, a function or a
            `Method`; a list of those; or a dict from names to methods.
        target: Which output to explain: `predicted` for the model's own answer or label, or `gold`
            for the right one. With `gold`, an audit also keeps the items that the model gets wrong.
        prompt: The prompt for a model that generates text, in place of the default one. It must
            contain {text}, and may contain {question}, {labels} and line breaks.
        thinking: Let a model such as Qwen3 write out its reasoning before it answers. Only the
            answer is explained, and the reasoning is held fixed.
        labels: Map a label in your data to the model's name for it, as in pos=LABEL_1. When a model
            that generates text is given a single text, list the labels that it may choose from. In
            Python, pass a dict from your labels to the model's, or a list.
        pairs: Whether a classifier gets each item's question too, as the first text of a pair. By
            default it does, unless all items have the same question.
        device: The device on which models run, such as cpu or cuda:1, or `auto` to spread a large
            model over all GPUs and the CPU. The default is a CUDA GPU if there is one, and
            otherwise the CPU. In Python, a loaded model stays where it is by default.
        dtype: The precision in which the model runs: float32, which is the default, or bfloat16,
            which needs half the memory. In Python, a model that is already loaded in bfloat16 keeps
            that precision by default.
        ray: Divide the items among the workers of the Ray cluster at this address. The address
            `local` starts a cluster on this machine.
    """

    methods: Annotated["Methods", Flag("NAME", name="--method", repeats=True, choices=METHODS)] = (
        None
    )
    target: Annotated[str, Flag("NAME")] = "predicted"
    prompt: Annotated[str | None, Flag("TEXT", escapes=True)] = None
    thinking: bool = False
    labels: Annotated[
        Mapping[Any, Any] | Sequence[str] | None, Flag("DATA=MODEL", name="--label", repeats=True)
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
