"""What an explanation method is."""

from collections.abc import Callable, Mapping, Sequence
from typing import Literal, TypeAlias

from numpy.typing import ArrayLike
from torch import Tensor

from gazelens.explaining.needs import NEEDS
from gazelens.explaining.probe import Probe
from gazelens.registry import name_of


class Method:
    """The base class for your own explanation method.

    Subclass it, define `explain`, and pass the class or an instance as `methods=`.

    Attributes:
        name: The name of the method's column in an explanation, and its `source` in an audit. The
            default is the name of the class.
        needs: What the method needs from the model, as a list. With `attention`, `gradients` or
            `lrp_rules`, the forward pass that all methods share keeps what that takes. Add `reruns`
            if the method runs the model again, and `attention_in_all_layers` if it follows
            attention from layer to layer. gazelens leaves the method out for a model that cannot
            meet one of its needs. By default, the method gets everything that the model offers.
        pooling: None if `explain` returns a score for each word. If it returns a score for each
            token, set this to `max` or `sum`, which says how a word's tokens are combined.
    """

    name: str = ""
    needs: Sequence[str] | None = None
    pooling: Literal["max", "sum"] | None = None
    _code: str | None = None
    """A digest of its code, if that is in a package. Only then are its scores cached."""

    def explain(self, probe: Probe) -> ArrayLike | Tensor:
        """Score one item, or one window of a long item.

        Args:
            probe: The item, with ways to run and inspect the model on it.

        Returns:
            A list, array or tensor with a number for each word. If `pooling` is set, it has a
            number for each token instead.
        """
        raise NotImplementedError(f"{type(self).__name__} must define explain(self, probe).")

    def passes(self, words: int) -> float:
        """Say what the method costs, so that gazelens can estimate how long a run will take.

        Args:
            words: The number of words in a window.

        Returns:
            Roughly how many forward passes the method needs for that window, besides the one that
            all methods share.
        """
        return 0


class FunctionMethod(Method):
    """A user's function, from a probe to a score for each word."""

    def __init__(self, function: Callable[[Probe], ArrayLike | Tensor]) -> None:
        self._function = function
        self.name = name_of(function)

    def explain(self, probe: Probe) -> ArrayLike | Tensor:
        return self._function(probe)


MethodLike: TypeAlias = str | Method | type[Method] | Callable[[Probe], ArrayLike | Tensor]
"""A registered method's name, a `Method`, or a function from a probe to a score for each word."""
Methods: TypeAlias = MethodLike | Sequence[MethodLike] | Mapping[str, MethodLike] | None
"""One method, a list of them, or a dict by name."""


def needs_of(method: Method) -> set[str]:
    return set(NEEDS if method.needs is None else method.needs)
