"""Integrated gradients (Sundararajan, Taly and Yan 2017), from a hidden text to the real one."""

import numpy as np
import torch
from torch import Tensor

from gazelens.explaining.methods.base import Method
from gazelens.explaining.needs import RERUNS
from gazelens.explaining.probe import Probe

COMPLETENESS_ERROR = "completeness_error"


class IntegratedGradients(Method):
    """The scores should sum to the change in output. The error is given as a share of that."""

    name = "integrated_gradients"
    needs = (RERUNS,)
    pooling = "sum"
    steps = 50

    def explain(self, probe: Probe) -> Tensor:
        start, end = probe.embeddings(hidden=True), probe.embeddings()
        # Gauss-Legendre quadrature. Its nodes lie from -1 to 1, and are mapped to the path.
        nodes, weights = (
            torch.tensor(values).to(end).reshape(-1, 1, 1)
            for values in np.polynomial.legendre.leggauss(self.steps)
        )
        mean_gradient = torch.zeros_like(end)
        size = probe.batch_size
        for node, weight in zip(nodes.split(size), weights.split(size), strict=True):
            path = (start + (node + 1) / 2 * (end - start)).requires_grad_()
            scores = probe.score_embeddings(path)
            (gradients,) = torch.autograd.grad(scores, path, torch.ones_like(scores))
            mean_gradient += (weight / 2 * gradients).sum(dim=0)
        relevance = (mean_gradient * (end - start)).sum(dim=-1)

        change = probe.score - float(probe.score_embeddings(start[None]))
        error = abs(float(relevance.sum()) - change)
        probe.checks[COMPLETENESS_ERROR] = error / max(abs(change), 1e-9)
        return relevance

    def passes(self, words: int) -> float:
        return 2 * self.steps
