"""The attention that each token gets in one layer."""

from torch import Tensor

from gazelens.explaining.methods.base import Method
from gazelens.explaining.needs import ATTENTION
from gazelens.explaining.probe import Probe


class FirstLayerAttention(Method):
    name = "attention_first"
    needs = (ATTENTION,)
    pooling = "max"

    def explain(self, probe: Probe) -> Tensor:
        return probe.attending @ probe.attention[0]


class LastLayerAttention(Method):
    name = "attention_last"
    needs = (ATTENTION,)
    pooling = "max"

    def explain(self, probe: Probe) -> Tensor:
        return probe.attending @ probe.attention[-1]
