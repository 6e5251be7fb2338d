"""What every task does: encode an item, predict, score a target, and decode and mark."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import ClassVar

import torch
from torch import Tensor

from gazelens.explain.adapter import ModelAdapter
from gazelens.models.batching import by_budget
from gazelens.models.windows import Target, Window
from gazelens.study.words import Span, Spans


@dataclass(frozen=True)
class TaskOptions:
    gold: bool = False
    """Explain the right answer or label, and not the model's own."""
    prompt: str | None = None
    labels: Mapping[str, str] = field(default_factory=dict)
    """For each label of the data, what the model calls it."""


@dataclass(frozen=True)
class TaskInput:
    """A text to explain, and what is known to be right of it."""

    text: str
    words: Spans
    question: str | None = None
    answer: str | None = None
    answer_span: Span | None = None
    label: str | None = None
    language: str = "en"
    pair_start: int | None = None


@dataclass(frozen=True)
class TargetedWindows:
    """A text's windows, with each target that has to be known before the shared pass."""

    windows: list[Window]
    prediction: str | None = None
    """None if the shared pass is to make it."""
    is_cut: bool = False
    """Whether the model's written answer had not ended."""


class Task(ABC):
    head: ClassVar[str]
    pools_windows: ClassVar[bool] = False
    """Whether all windows of a long text make the prediction together."""

    def __init__(self, adapter: ModelAdapter, options: TaskOptions) -> None:
        self.adapter, self.options = adapter, options

    @abstractmethod
    def encode(self, request: TaskInput) -> list[Window]:
        """Raises a `GazelensError` whose message goes on from “because”."""

    @abstractmethod
    def settle(self, request: TaskInput, windows: list[Window]) -> TargetedWindows:
        """Predict, if a target depends on that or is not the prediction."""

    def asks(self, request: TaskInput) -> object:
        """What the prediction depends on beside the model and the windows."""
        return None

    def with_target(self, window: Window, target: Target) -> Window:
        """An encoded window, ready for this target to be scored."""
        return replace(window, target=target)

    def predict(self, logits: Tensor, window: Window) -> Target:
        """The model's own target in a window that was given none."""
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
        """The target's, for each row of evidence."""

    @abstractmethod
    def mark(self, request: TaskInput, prediction: str) -> float | None:
        """The prediction's F1, or None if nothing is known to be right."""

    def attending(self, window: Window) -> slice | list[int]:
        """The tokens whose attention is read."""
        return window.text_tokens

    def _logits(self, windows: Sequence[Window]) -> list[Tensor]:
        """Each window's, from a plain pass."""
        found: dict[int, Tensor] = {}
        with torch.no_grad():
            for chosen in by_budget([len(w) for w in windows], self.adapter.batch_tokens):
                logits = self.adapter.logits([windows[index] for index in chosen])
                found.update(zip(chosen, logits.cpu(), strict=True))
        return [found[index] for index in range(len(windows))]
