"""What an explanation method is."""

from collections.abc import Callable, Mapping, Sequence
from typing import Literal, TypeAlias

from numpy.typing import ArrayLike
from torch import Tensor

from gazelens.explaining.needs import NEEDS
from gazelens.explaining.probe import Probe
from gazelens.registry import name_of


class Method:
    """A way to score words. Subclass it, and give the class or an instance to `methods=`.

    Attributes:
        name: Its column in an explanation, and its `source` in an audit. By default the class's
            name.
        needs: Any of `attention`, `gradients` and `lrp_rules`, which the shared pass then keeps;
            `reruns`, if it runs the model again; and `attention_in_all_layers`, if it
            follows attention from layer to layer. It is left out for a model that lacks one. By
            default it gets all that the model has.
        pooling: None if `explain` scores words. If it scores tokens, a word gets their `max` or
            their `sum`.
    """

    name: str = ""
    needs: Sequence[str] | None = None
    pooling: Literal["max", "sum"] | None = None
    _code: str | None = None
    """A digest of its code, if that is in a package. Only then are its scores cached."""

    def explain(self, probe: Probe) -> ArrayLike | Tensor:
        """Score one window of one item.

        Args:
            probe: The item, and the ways to look into the model.

        Returns:
            A list, array or tensor with a number for each word or, with `pooling`, each token.
        """
        raise NotImplementedError(f"{type(self).__name__} must define explain(self, probe).")

    def passes(self, words: int) -> float:
        """The method's cost, from which the time of a long run is estimated.

        Args:
            words: How many words a window has.

        Returns:
            About how many forward passes that window takes, beside the one that all methods share.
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
