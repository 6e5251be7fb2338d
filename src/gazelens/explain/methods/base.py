"""What an explanation method is."""

from collections.abc import Callable, Sequence
from typing import Any, Literal

from gazelens.explain.needs import NEEDS
from gazelens.explain.probe import Probe


class Method:
    """A way to score words. Subclass it, and give the class or an instance to `methods=`.

    Attributes:
        name: Of its source in tables. By default the class's name.
        needs: Any of `attention`, `gradients` and `lrp_rules`, which the shared pass then keeps;
            and `reruns`, if it runs the model again. It is left out for a model that lacks one.
            By default it gets all that the model has.
        pooling: None if `explain` scores words. If it scores tokens, a word gets their `max` or
            their `sum`.
    """

    name: str = ""
    needs: Sequence[str] | None = None
    pooling: Literal["max", "sum"] | None = None

    def explain(self, probe: Probe) -> Any:
        """Score one window of one item.

        Args:
            probe: The item, and the ways to look into the model.

        Returns:
            A list, array or tensor with a number for each word or, with `pooling`, each token.
        """
        raise NotImplementedError(f"{type(self).__name__} must define explain(self, probe).")

    def passes(self, words: int) -> float:
        """About how many further forward passes a window of so many `words` costs."""
        return 0


class FunctionMethod(Method):
    """A user's function, from a probe to a score for each word."""

    def __init__(self, function: Callable[[Probe], Any]) -> None:
        self._function = function
        self.name = getattr(
            getattr(function, "func", function), "__name__", type(function).__name__
        )

    def explain(self, probe: Probe) -> Any:
        return self._function(probe)


def needs_of(method: Method) -> set[str]:
    return set(NEEDS if method.needs is None else method.needs)
