"""Generate a model's thought and answer greedily, whatever its `generation_config` says."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any
from unittest.mock import patch

import numpy as np
import torch
from torch import Tensor
from transformers import GenerationConfig

from gazelens.explaining.adapter import ModelAdapter
from gazelens.models import chat
from gazelens.models.loading import silenced
from gazelens.models.running import failures_of

# Both in tokens.
LONGEST_ANSWER = 32
LONGEST_THOUGHT = 1024


@dataclass(frozen=True)
class Thought:
    """A model's reasoning between the prompt and the answer. It is held fixed, as the prompt is."""

    ids: Sequence[int] = ()
    """The thought's tokens, including the markers that open and close it."""
    text: str | None = None
    """None if the model did not think."""
    is_cut: bool = False


class GreedyWriter:
    """Takes the likeliest token at each step. Every call is made inside `adapter.prepared()`."""

    def __init__(self, adapter: ModelAdapter) -> None:
        self._adapter = adapter

    @property
    def settings(self) -> dict[str, Any]:
        """All that is kept of the model's `generation_config`: how an answer starts and ends."""
        own = self._adapter.model.generation_config
        ends = {self._adapter.tokenizer.eos_token_id, *np.ravel(own.eos_token_id).tolist()} - {None}
        settings = {"eos_token_id": sorted(ends) or None, "pad_token_id": min(ends, default=0)}
        if not self._adapter.is_decoder:
            # A translation model's forced first token names the language that it is to write.
            starts = ("bos_token_id", "decoder_start_token_id", "forced_bos_token_id")
            settings |= {name: getattr(own, name, None) for name in starts}
        return settings

    def text_of(self, ids: Sequence[int], *, skip_special_tokens: bool = False) -> str:
        tokenizer = self._adapter.tokenizer
        return str(tokenizer.decode(list(ids), skip_special_tokens=skip_special_tokens))

    def first_line(self, prompt: list[int]) -> tuple[tuple[int, ...], bool]:
        """The reply up to the end of its first line, and whether it was cut off."""
        ids, is_cut = self._write(prompt, LONGEST_ANSWER, lambda text: "\n" in text.lstrip())
        while ids and not self.text_of(ids[-1:]).strip():
            ids.pop()
        return tuple(ids), is_cut

    def first_tokens(self, prompt: list[int]) -> tuple[int, ...]:
        """Just enough of the reply to tell whether it begins with a thought."""
        ids, _ = self._write(prompt, LONGEST_ANSWER, lambda text: not chat.may_start_thought(text))
        return tuple(ids)

    def empty_thought(self, markers: chat.ThoughtMarkers) -> Thought:
        return Thought(self._ids_of(markers.opening + markers.ending))

    def thought(self, prompt: list[int], markers: chat.ThoughtMarkers, room: int) -> Thought:
        """Generate the thought and the white space after it, cutting it off at `room` tokens."""
        ending = self._ids_of(markers.ending)
        limit = max(1, min(LONGEST_THOUGHT, room - len(ending)))
        ids, _ = self._write(
            prompt, limit, lambda text: bool(text.partition(markers.closing)[2].strip())
        )
        inside, closing, answer = self.text_of(ids).partition(markers.closing)
        text = inside.strip().removeprefix(markers.opening.strip()).strip()
        if not closing:
            return Thought(ids + ending, text, is_cut=True)
        if answer.strip() and markers.closing in self.text_of(ids[:-1]):
            ids.pop()
        return Thought(ids, text)

    def _ids_of(self, markers: str) -> list[int]:
        tokenizer = self._adapter.tokenizer
        return list(tokenizer.encode(markers, add_special_tokens=False, split_special_tokens=False))

    def _write(
        self, prompt: list[int], limit: int, is_done: Callable[[str], bool]
    ) -> tuple[list[int], bool]:
        """The reply without its end token, and whether only the `limit` stopped it."""
        adapter, settings = self._adapter, self.settings
        start = len(prompt) if adapter.is_decoder else 1

        def stop(ids: Tensor, *_: Any, **__: Any) -> Tensor:
            return torch.tensor([is_done(self.text_of(ids[0, start:].tolist()))], device=ids.device)

        inputs = torch.tensor([prompt], device=adapter.device)
        greedy = GenerationConfig(max_new_tokens=limit, **settings)
        # `generate` would fill in all that is not given from the model's own settings.
        with (
            silenced(),
            failures_of(adapter.name),
            patch.object(adapter.model, "generation_config", greedy),
        ):
            generated = adapter.model.generate(
                input_ids=inputs,
                attention_mask=torch.ones_like(inputs),
                generation_config=greedy,
                stopping_criteria=[stop],
            )
        ids = generated[0, start:].tolist()
        if ids[-1] in (settings["eos_token_id"] or ()):
            return ids[:-1], False
        return ids, not is_done(self.text_of(ids))
