"""Occlusion: how far the score falls when one word is hidden."""

import numpy as np

from gazelens.explaining.methods.base import Method
from gazelens.explaining.needs import RERUNS
from gazelens.explaining.probe import Probe


class Occlusion(Method):
    name = "occlusion"
    needs = (RERUNS,)

    def explain(self, probe: Probe) -> np.ndarray:
        return probe.score - probe.score_without(np.eye(len(probe.words), dtype=bool))

    def passes(self, words: int) -> float:
        return words
