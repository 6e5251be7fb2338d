"""Gradient×Input, plain and under the rules in `explain/lrp.py`."""

from torch import Tensor

from gazelens.explain.lrp import ATTNLRP, LRP
from gazelens.explain.methods.base import Method
from gazelens.explain.needs import GRADIENTS, RULES
from gazelens.explain.probe import Probe


class GradientXInput(Method):
    name = "gradient_x_input"
    needs = (GRADIENTS,)
    pooling = "max"

    def explain(self, probe: Probe) -> Tensor:
        return probe.gradient_x_input()

    def passes(self, words: int) -> float:
        return 1


class Lrp(Method):
    name = LRP
    needs = (RULES,)
    pooling = "max"

    def explain(self, probe: Probe) -> Tensor:
        return probe.gradient_x_input(LRP)

    def passes(self, words: int) -> float:
        return 1


class AttnLrp(Lrp):
    name = ATTNLRP

    def explain(self, probe: Probe) -> Tensor:
        return probe.gradient_x_input(ATTNLRP)
