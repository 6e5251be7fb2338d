"""Kernel SHAP and LIME, from Captum: linear models of the score over which words are shown."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from gazelens.explaining.methods.base import Method
from gazelens.explaining.needs import RERUNS
from gazelens.explaining.probe import Probe


class Surrogate(Method):
    needs = (RERUNS,)
    package = "captum"

    def explainer(self, score: Callable[[Tensor], Tensor]) -> Any:
        """Captum's explainer of `score`, which takes a mask of the words that are shown."""
        raise NotImplementedError

    def passes(self, words: int) -> float:
        """The number of samples: enough to fit a weight for each word in a reasonable time."""
        return 3 * words + 100

    def explain(self, probe: Probe) -> Any:
        def score(shown: Tensor) -> Tensor:
            return torch.from_numpy(probe.score_without(shown.numpy() == 0)).float()

        words = len(probe.words)
        if words == 1:
            return probe.score - probe.score_without([[True]])
        samples = int(self.passes(words))
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(0)
            fitted = self.explainer(score).attribute(
                torch.ones(1, words), n_samples=samples, perturbations_per_eval=samples
            )
        return fitted[0]


class Shap(Surrogate):
    name = "shap"

    def explainer(self, score: Callable[[Tensor], Tensor]) -> Any:
        from captum import attr

        return attr.KernelShap(score)


class Lime(Surrogate):
    name = "lime"

    def explainer(self, score: Callable[[Tensor], Tensor]) -> Any:
        """With LIME's own ridge regression. Captum's lasso would tie most words at zero."""
        from captum import attr
        from captum._utils.models.linear_model import SkLearnRidge

        return attr.Lime(score, interpretable_model=SkLearnRidge(alpha=1.0))
