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
    """Gives an explanation method access to the model on one item.

    The model reads a long text in overlapping windows, and a method gets one probe for each window.
    *Tokens* are everything that the model reads in that window, including the question or prompt.
    *Words* are only the words of the text.

    gazelens creates the probes. Your method only uses them, and never needs the arguments below.

    Args:
        task: The task, which has the model.
        task_input: The item.
        window: The part of the item that the model reads at once.
        shared: The forward pass over the batch that contains the window.
        row: The window's index in that batch.

    Attributes:
        model: The `transformers` model. Do not change it.
        tokenizer: The model's tokenizer.
        text: The item's whole text.
        question: The item's question, or None.
        score: The model's output that is explained, such as the logit of the predicted class.
        checks: A dict in which your method may store numbers that show how well it worked, such as
            an approximation error.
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
        """The positions of the text's tokens among all tokens, for use as an index.

        For a pair of texts, the special tokens between the two are left out.
        """
        return self._window.text_tokens

    @property
    def attending(self) -> Tensor:
        """A mask over the tokens, which is 1 for those whose outgoing attention counts.

        In an encoder, these are the text's tokens. In a decoder, they are the tokens that make the
        prediction.
        """
        weights = torch.zeros(len(self._window), device=self._adapter.device)
        weights[self._task.attending(self._window)] = 1
        return weights

    @property
    def attention(self) -> list[Tensor]:
        """Each layer's attention weights, averaged over heads, with the axes (from, to).

        If your method lists its `needs`, they must include `attention`.
        """
        self._require(ATTENTION)
        size = len(self._window)
        return [layer[self._row, :size, :size] for layer in self._shared.trace.attention]

    def gradient_x_input(self, rules: str | None = None) -> Tensor:
        """Multiply each token's embedding by the gradient of `score`, and sum over dimensions.

        Args:
            rules: `lrp` or `attnlrp` to follow the rules of that kind of layer-wise relevance
                propagation, or None for the plain gradient. If your method lists its `needs`, they
                must include `lrp_rules` for the rules, and `gradients` for the plain gradient.

        Returns:
            A score for each token.
        """
        if rules not in (None, LRP, ATTNLRP):
            raise GazelensError(
                f"There are no relevance propagation rules named '{rules}'. Choose {LRP} or "
                f"{ATTNLRP}."
            )
        self._require(RULES if rules else GRADIENTS)
        return self._shared.relevance(rules)[self._row, : len(self._window)].clone()

    def score_without(self, hidden: ArrayLike) -> NDArray[np.float64]:
        """Compute `score` again with some words hidden, for many sets of words at once.

        A hidden word's tokens are replaced by the mask token, or by an ellipsis if the model has no
        mask token.

        Args:
            hidden: A Boolean array with a row for each set and a column for each of `words`. True
                means that the word is hidden.

        Returns:
            The model's score for each row.
        """
        tokens = np.atleast_2d(np.asarray(hidden, dtype=bool)) @ self.touches.T
        return self._reruns(tokens, self._task.score).double().numpy()

    def embeddings(self, *, hidden: bool = False) -> Tensor:
        """Look up the model's word embeddings for the tokens of this window.

        Args:
            hidden: Hide all of the text's tokens first. The result can serve as a baseline for
                methods such as integrated gradients.

        Returns:
            A tensor of shape (token, dimension).
        """
        ids = self.token_ids
        if hidden:
            ids[self.text_tokens] = self._adapter.mask_id
        return torch.as_tensor(self._adapter.word_embeddings(ids)).detach().float()

    def score_embeddings(self, embeddings: Tensor) -> Tensor:
        """Run the model on other word embeddings in place of this window's.

        Args:
            embeddings: A tensor of shape (batch, token, dimension). `batch_size` suggests how large
                the batch should be.

        Returns:
            The model's score for each row of the batch. You can take gradients of it.
        """
        windows: Sequence[Window] = [self._window] * len(embeddings)
        with torch.enable_grad():
            return self._task.score(self._adapter.logits(windows, embeddings), windows)

    @property
    def batch_size(self) -> int:
        """How many copies of this window the model can run efficiently in one batch."""
        return self._adapter.batch_size(self._window)

    @cached_property
    def _alignment(self) -> tuple[slice, NDArray[np.bool_]]:
        touches = token_words(self._task_input.words, self._window.offsets)
        in_window = np.flatnonzero(touches.any(axis=0))
        words = slice(int(in_window[0]), int(in_window[-1]) + 1)
        return words, touches[:, words]

    @property
    def word_range(self) -> slice:
        """The slice of the whole text's words that is in this window."""
        return self._alignment[0]

    @property
    def touches(self) -> NDArray[np.bool_]:
        """A matrix of `text_tokens` by `words`, which is true where a token is part of a word."""
        return self._alignment[1]

    @cached_property
    def _reruns(self) -> Reruns:
        return Reruns(self._adapter, self._window)

    def _require(self, need: str) -> None:
        if need in self._adapter.lacks:
            raise GazelensError(self._adapter.lacks[need])
        if need not in self._shared.needs:
            raise GazelensError(
                f"A method uses '{need}', but does not list it. Add '{need}' to the method's "
                "`needs`."
            )
