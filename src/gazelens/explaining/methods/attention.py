"""The attention that each token gets in one layer."""

from torch import Tensor

from gazelens.explaining.methods.base import Method
from gazelens.explaining.needs import ATTENTION
from gazelens.explaining.probe import Probe


class FirstLayerAttention(Method):
    name = "attention_first"
    needs = (ATTENTION,)
    pooling = "max"
    layer = 0

    def explain(self, probe: Probe) -> Tensor:
        return probe.attending @ probe.attention[self.layer]


class LastLayerAttention(FirstLayerAttention):
    name = "attention_last"
    layer = -1
