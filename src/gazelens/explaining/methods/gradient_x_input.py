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
    rules: str | None = None

    def explain(self, probe: Probe) -> Tensor:
        return probe.gradient_x_input(self.rules)

    def passes(self, words: int) -> float:
        return 1


class Lrp(GradientXInput):
    name = LRP
    needs = (RULES,)
    rules = LRP


class AttnLrp(Lrp):
    name = ATTNLRP
    rules = ATTNLRP
