"""Attention through all layers, with their residual connections (Abnar and Zuidema 2020)."""

from torch import Tensor

from gazelens.explaining.methods.base import Method
from gazelens.explaining.needs import ALL_LAYERS, ATTENTION
from gazelens.explaining.probe import Probe


class Rollout(Method):
    name = "rollout"
    needs = (ATTENTION, ALL_LAYERS)
    pooling = "max"

    def explain(self, probe: Probe) -> Tensor:
        # Only column sums of the product are wanted, so a vector stands in for the matrix.
        flow = probe.attending
        for layer in reversed(probe.attention):
            # The identity is added and each row normalised. With sinks, a row sums to less than 1.
            flow = flow / (layer.sum(dim=-1) + 1)
            flow = flow @ layer + flow
        return flow
