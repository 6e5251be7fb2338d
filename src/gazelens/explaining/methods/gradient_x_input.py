"""Gradient×Input, plain and under the rules in `explaining/lrp.py`."""

from torch import Tensor

from gazelens.explaining.lrp import ATTNLRP, LRP
from gazelens.explaining.methods.base import Method
from gazelens.explaining.needs import GRADIENTS, RULES
from gazelens.explaining.probe import Probe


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
