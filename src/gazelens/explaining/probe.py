"""What a method sees of a model and an item."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from gazelens.errors import GazelensError
from gazelens.explaining.adapter import Trace
from gazelens.explaining.lrp import ATTNLRP, LRP
from gazelens.explaining.needs import ATTENTION, GRADIENTS, RULES
from gazelens.explaining.reruns import Reruns
from gazelens.explaining.tasks import Task, TaskInput
from gazelens.models.windows import Window
from gazelens.study.words import as_array, token_words


class SharedPass:
    """One batch's forward pass. Each kind of backward pass is made once, for all its windows."""

    def __init__(self, trace: Trace, scores: Tensor, needs: set[str]) -> None:
        self.trace = trace
        self.scores = scores
        self.needs = needs
        self._relevance: dict[str | None, Tensor] = {}

    def release(self) -> None:
        """Free the attention weights, and all that a backward pass would need."""
        self.scores = self.scores.detach()
        self.needs = set()
        self.trace.clear()

    def relevance(self, rules: str | None) -> Tensor:
        if rules not in self._relevance:
            with torch.enable_grad():
                self._relevance[rules] = self.trace.relevance(self.scores.sum(), rules)
        return self._relevance[rules]


class Probe:
    """What an explanation method is given: one item, and ways to run and inspect the model on it.

    A long text is read in windows, and a method gets a probe for each. *Tokens* are all that the
    model reads there, with the question or prompt. *Words* are only those of the text.

    Args:
        task: Holds the model. Probes are made by gazelens; a method only uses them.
        task_input: The item.
        window: The part of the item that the model reads at once.
        shared: The forward pass of the window's batch.
        row: The window's index in that batch.

    Attributes:
        model: The `transformers` model. Leave it as it is.
        tokenizer: Its tokenizer.
        text: The whole text.
        question: The item's question, or None.
        score: The quantity that is explained, such as the predicted class's logit.
        checks: A method may put numbers here by which to evaluate it, such as an error.
    """

    def __init__(
        self, task: Task, task_input: TaskInput, window: Window, shared: SharedPass, row: int
    ) -> None:
        self._task = task
        self._adapter = task.adapter
        self._task_input = task_input
        self._window = window
        self._shared = shared
        self._row = row
        self.model: PreTrainedModel = task.adapter.model
        self.tokenizer: PreTrainedTokenizerBase = task.adapter.tokenizer
        self.text, self.question = task_input.text, task_input.question
        self.score = float(shared.scores[row].detach())
        self.checks: dict[str, float] = {}

    @property
    def words(self) -> list[str]:
        """The text's words in this window."""
        spans = as_array(self._task_input.words)[self.word_range]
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

        Returns:
            A score for each token.
        """
        if rules not in (None, LRP, ATTNLRP):
            raise GazelensError(f"There are no rules '{rules}'. Choose {LRP} or {ATTNLRP}.")
        self._require(RULES if rules else GRADIENTS)
        return self._shared.relevance(rules)[self._row, : len(self._window)].clone()

    def score_without(self, hidden: ArrayLike) -> NDArray[np.float64]:
        """The score once some words are hidden, for many choices of them at once.

        A hidden word's tokens become the mask token or, in a model without one, an ellipsis.

        Args:
            hidden: A row for each choice, which is true for each of `words` to hide.

        Returns:
            A score for each row.
        """
        tokens = np.atleast_2d(np.asarray(hidden, dtype=bool)) @ self.touches.T
        return self._reruns(tokens, self._task.score).double().numpy()

    def embeddings(self, *, hidden: bool = False) -> Tensor:
        """The model's word embeddings of this window.

        Args:
            hidden: Hide all of the text's tokens first, which gives a baseline.

        Returns:
            A tensor of the shape (token, dimension).
        """
        ids = self.token_ids
        if hidden:
            ids[self.text_tokens] = self._adapter.mask_id
        return torch.as_tensor(self._adapter.word_embeddings(ids)).detach().float()

    def score_embeddings(self, embeddings: Tensor) -> Tensor:
        """Run the model on other word embeddings in place of this window's.

        Args:
            embeddings: A tensor of the shape (batch, token, dimension). See `batch_size`.

        Returns:
            The score for each of the batch. Gradients pass through it.
        """
        windows: Sequence[Window] = [self._window] * len(embeddings)
        with torch.enable_grad():
            return self._task.score(self._adapter.logits(windows, embeddings), windows)

    @property
    def batch_size(self) -> int:
        """How many copies of this window run well at once."""
        return self._adapter.batch_size(self._window)

    @cached_property
    def _alignment(self) -> tuple[slice, NDArray[np.bool_]]:
        touches = token_words(self._task_input.words, self._window.offsets)
        in_window = np.flatnonzero(touches.any(axis=0))
        words = slice(int(in_window[0]), int(in_window[-1]) + 1)
        return words, touches[:, words]

    @property
    def word_range(self) -> slice:
        """Which of the whole text's words are in this window."""
        return self._alignment[0]

    @property
    def touches(self) -> NDArray[np.bool_]:
        """Whether a token is part of a word, with a row for each of `text_tokens`."""
        return self._alignment[1]

    @cached_property
    def _reruns(self) -> Reruns:
        return Reruns(self._adapter, self._window)

    def _require(self, need: str) -> None:
        if need in self._adapter.lacks:
            raise GazelensError(self._adapter.lacks[need])
        if need not in self._shared.needs:
            raise GazelensError(f"A method uses '{need}', and must name that among its needs.")
