"""What every task does: encode an item, predict, score a target, and decode and evaluate."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import ClassVar

import torch
from torch import Tensor

from gazelens.errors import GazelensError
from gazelens.explaining.adapter import ModelAdapter
from gazelens.explaining.decoding import Thought
from gazelens.models.loading import vocabulary_size
from gazelens.models.windows import Target, Window
from gazelens.study.languages import UNKNOWN
from gazelens.study.words import Span, Spans


@dataclass(frozen=True)
class TaskOptions:
    gold: bool = False
    """Explain the right answer or label, and not the model's prediction."""
    prompt: str | None = None
    labels: Mapping[str, str] = field(default_factory=dict)
    """For each label of the data, what the model calls it."""
    thinking: bool = False
    """Let a generative model think before it answers."""


@dataclass(frozen=True)
class TaskInput:
    """A text to explain, and its gold answer or label if there is one."""

    text: str
    words: Spans
    question: str | None = None
    answer: str | None = None
    answer_span: Span | None = None
    label: str | None = None
    language: str = UNKNOWN
    pair_start: int | None = None


@dataclass(frozen=True)
class TargetedWindows:
    """A text's windows, with each target that has to be known before the shared pass."""

    windows: list[Window]
    prediction: str | None = None
    """None if the shared pass is to make it."""
    is_cut: bool = False
    """Whether the generated answer was cut off."""
    thought: Thought = field(default_factory=Thought)


class Task(ABC):
    head: ClassVar[str]
    pools_windows: ClassVar[bool] = False
    """Whether all windows of a long text make the prediction together."""

    def __init__(self, adapter: ModelAdapter, options: TaskOptions) -> None:
        self.adapter, self.options = adapter, options

    def encode(self, task_input: TaskInput) -> list[Window]:
        """The item's windows.

        Raises:
            GazelensError: If the model cannot take it. The message can follow "because".
        """
        windows = self._windows(task_input)
        highest = max(max(window.inputs["input_ids"]) for window in windows)
        if highest >= vocabulary_size(self.adapter.model):
            token = self.adapter.tokenizer.convert_ids_to_tokens(highest)
            raise GazelensError(
                f"the input contains the token {token}, for which the model has no embedding"
            )
        return [replace(window, language=task_input.language) for window in windows]

    @abstractmethod
    def _windows(self, task_input: TaskInput) -> list[Window]:
        """As `encode`, before their tokens are checked."""

    @abstractmethod
    def fix_targets(self, task_input: TaskInput, windows: list[Window]) -> TargetedWindows:
        """Fix the targets that the shared pass cannot choose, which may take running the model."""

    def cache_key(self, task_input: TaskInput) -> object:
        """What the prediction depends on beside the model and the windows."""
        return None

    def with_target(self, window: Window, target: Target, thought: Sequence[int] = ()) -> Window:
        """An encoded window, ready for this target to be scored after the `thought`'s tokens."""
        return replace(window, target=target)

    def predict(self, logits: Tensor, window: Window) -> Target:
        """The predicted target in a window that was given none."""
        raise NotImplementedError

    @abstractmethod
    def score(self, logits: Tensor, windows: Sequence[Window]) -> Tensor:
        """For each window, the quantity that is explained: a sum of its target's logits."""

    def decode(self, window: Window, scores: Sequence[float]) -> str:
        """The best window's target as people read it. `scores` are those of all windows."""
        raise NotImplementedError

    @abstractmethod
    def evidence(self, logits: Tensor, windows: Sequence[Window]) -> Tensor:
        """For each window, the few numbers from which `probability` follows."""

    @abstractmethod
    def probability(self, evidence: Tensor, window: Window) -> Tensor:
        """The target's probability, for each row of evidence."""

    @abstractmethod
    def f1(self, task_input: TaskInput, prediction: str) -> float | None:
        """The prediction's F1, or None without a gold answer or label."""

    def attending(self, window: Window) -> slice | list[int]:
        """The tokens whose attention is read."""
        return window.text_tokens

    def _logits(self, windows: Sequence[Window]) -> list[Tensor]:
        """Each window's logits, from a plain pass."""
        by_index: dict[int, Tensor] = {}
        with torch.no_grad():
            for batch in self.adapter.batches(windows, self.adapter.batch_tokens):
                logits = self.adapter.logits([windows[index] for index in batch])
                by_index.update(zip(batch, logits.cpu(), strict=True))
        return [by_index[index] for index in range(len(windows))]
