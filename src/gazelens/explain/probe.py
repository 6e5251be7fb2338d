"""What a method sees of a model and an item."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor

from gazelens.errors import GazelensError
from gazelens.explain.adapter import Trace
from gazelens.explain.lrp import ATTNLRP, LRP
from gazelens.explain.needs import ATTENTION, GRADIENTS, RULES
from gazelens.explain.reruns import Reruns
from gazelens.explain.tasks import Task, TaskInput
from gazelens.models.windows import Window
from gazelens.study.words import as_array, token_words


class SharedPass:
    """One batch's forward pass. Each kind of backward pass is made once, for all its windows."""

    def __init__(self, trace: Trace, scores: Tensor, needs: set[str]) -> None:
        self.trace, self.scores, self.needs = trace, scores, needs
        self._relevance: dict[str | None, Tensor] = {}

    def release(self) -> None:
        """Free the attention weights, and all that a backward pass would need."""
        self.scores, self.needs = self.scores.detach(), set()
        self.trace.clear()

    def relevance(self, rules: str | None) -> Tensor:
        if rules not in self._relevance:
            with torch.enable_grad():
                self._relevance[rules] = self.trace.relevance(self.scores.sum(), rules)
        return self._relevance[rules]


class Probe:
    """One item before a model, as an explanation method gets it.

    A long text is read in windows, and a method gets a probe for each. *Tokens* are all that the
    model reads there, with the question or prompt. *Words* are only those of the text.

    Attributes:
        model: The `transformers` model. Leave it as it is.
        tokenizer: Its tokenizer.
        text: The whole text.
        question: The item's question, or None.
        score: The quantity that is explained, such as the predicted class's logit.
        checks: A method may put numbers here by which to judge it, such as an error.
    """

    def __init__(
        self, task: Task, request: TaskInput, window: Window, shared: SharedPass, row: int
    ) -> None:
        self._task, self._adapter, self._window = task, task.adapter, window
        self._request, self._shared, self._row = request, shared, row
        self.model: Any = task.adapter.model
        self.tokenizer: Any = task.adapter.tokenizer
        self.text, self.question = request.text, request.question
        self.score = float(shared.scores[row].detach())
        self.checks: dict[str, float] = {}

    @property
    def words(self) -> list[str]:
        """The text's words in this window."""
        spans = as_array(self._request.words)[self.word_range]
        return [self.text[start:end] for start, end in spans.tolist()]

    @property
    def token_ids(self) -> Tensor:
        """The id of each token."""
        return torch.tensor(self._window.inputs["input_ids"], device=self._adapter.device)

    @property
    def text_tokens(self) -> slice | list[int]:
        """An index of the text's tokens. Those of a pair leave out what separates its texts."""
        return self._window.text_tokens

    @property
    def attending(self) -> Tensor:
        """1 for each token whose attention counts: the text's, or those that predict an answer."""
        weights = torch.zeros(len(self._window), device=self._adapter.device)
        weights[self._task.attending(self._window)] = 1
        return weights

    @property
    def attention(self) -> list[Tensor]:
        """For each layer, (from token, to token), averaged over heads. It needs `attention`."""
        self._require(ATTENTION)
        size = len(self._window)
        return [layer[self._row, :size, :size] for layer in self._shared.trace.attention]

    def gradient_x_input(self, rules: str | None = None) -> Tensor:
        """For each token, its embedding times the score's gradient, summed over dimensions.

        Args:
            rules: `lrp` or `attnlrp`, which need `lrp_rules`. Without any, it needs `gradients`.
        """
        if rules not in (None, LRP, ATTNLRP):
            raise GazelensError(f"There are no rules '{rules}'. Choose {LRP} or {ATTNLRP}.")
        self._require(RULES if rules else GRADIENTS)
        return self._shared.relevance(rules)[self._row, : len(self._window)].clone()

    def score_without(self, hidden: ArrayLike) -> NDArray[np.float64]:
        """The score once some words are hidden, for many choices of them at once.

        Args:
            hidden: A row for each choice, which is true for each of `words` to hide.

        Returns:
            A score for each row.
        """
        tokens = np.atleast_2d(np.asarray(hidden, dtype=bool)) @ self.touches.T
        return self._reruns(tokens, self._task.score).double().numpy()

    def embeddings(self, *, hidden: bool = False) -> Tensor:
        """The word embeddings, (token, dimension); with `hidden`, those of a fully hidden text."""
        ids = self.token_ids
        if hidden:
            ids[self.text_tokens] = self._adapter.filler
        return torch.as_tensor(self._adapter.word_embeddings(ids)).detach().float()

    def score_embeddings(self, embeddings: Tensor) -> Tensor:
        """The score for each of a batch of `embeddings`. Gradients pass through it."""
        windows: Sequence[Window] = [self._window] * len(embeddings)
        with torch.enable_grad():
            return self._task.score(self._adapter.logits(windows, embeddings), windows)

    @property
    def batch_size(self) -> int:
        """How many copies of this window run well at once."""
        return self._adapter.batch_size(self._window)

    @cached_property
    def _layout(self) -> tuple[slice, NDArray[np.bool_]]:
        touches = token_words(self._request.words, self._window.offsets)
        seen = np.flatnonzero(touches.any(axis=0))
        words = slice(int(seen[0]), int(seen[-1]) + 1)
        return words, touches[:, words]

    @property
    def word_range(self) -> slice:
        """Which of the whole text's words are in this window."""
        return self._layout[0]

    @property
    def touches(self) -> NDArray[np.bool_]:
        """(text's token, word): whether a token is part of a word."""
        return self._layout[1]

    @cached_property
    def _reruns(self) -> Reruns:
        return Reruns(self._adapter, self._window)

    def _require(self, need: str) -> None:
        if need in self._adapter.lacks:
            raise GazelensError(self._adapter.lacks[need])
        if need not in self._shared.needs:
            raise GazelensError(f"A method uses '{need}', and must name that among its needs.")
