"""Attention through all layers, with their residual connections (Abnar and Zuidema 2020)."""

from torch import Tensor

from gazelens.explaining.methods.base import Method
from gazelens.explaining.needs import ATTENTION
from gazelens.explaining.probe import Probe


class Rollout(Method):
    name = "rollout"
    needs = (ATTENTION,)
    pooling = "max"

    def explain(self, probe: Probe) -> Tensor:
        # Rows of attention sum to 1, so adding the identity and normalising halves both. Only
        # column sums of the product are wanted, so a vector stands in for the matrix.
        flow = probe.attending
        for layer in reversed(probe.attention):
            flow = (flow @ layer + flow) / 2
        return flow
