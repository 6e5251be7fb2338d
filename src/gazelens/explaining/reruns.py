"""Run one window many times, each with some of its text's tokens hidden."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from transformers import DynamicCache

from gazelens.explaining.adapter import ModelAdapter
from gazelens.models.architectures import is_standard, looks_ahead
from gazelens.models.windows import Window

TargetScorer = Callable[[Tensor, Sequence[Window]], Tensor]
"""From the logits of some windows, the few numbers that are wanted of each."""


class Reruns:
    """Hidden tokens become the adapter's `mask_id`, so that all others keep their places.

    In a decoder, hiding a token leaves the keys and values of all earlier ones as they were. Those
    are computed once, and a batch is run only from its first hidden token on.
    """

    def __init__(self, adapter: ModelAdapter, window: Window) -> None:
        self._adapter, self._window = adapter, window
        self._unhidden_cache: list[tuple[Tensor, Tensor]] = []
        config = adapter.model.config
        # Other decoders may keep more than keys and values.
        is_plain_decoder = adapter.is_decoder and is_standard(config) and not looks_ahead(config)
        self._reuses_cache = is_plain_decoder and adapter.head != "question answering"

    @torch.no_grad()
    def __call__(self, hidden: NDArray[np.bool_], scorer: TargetScorer) -> Tensor:
        """`hidden` has a row for each rerun, and a column for each of the text's tokens."""
        window, adapter = self._window, self._adapter
        ids = np.tile(window.inputs["input_ids"], (len(hidden), 1))
        tokens = np.arange(len(window))[window.text_tokens]
        ids[:, tokens] = np.where(hidden, adapter.mask_id, ids[:, tokens])
        starts = tokens[hidden.argmax(axis=1)]

        order = np.argsort(starts, kind="stable")
        results = []
        size = adapter.batch_size(window)
        for rows in np.split(order, range(size, len(order), size)):
            batch = [
                replace(window, inputs=window.inputs | {"input_ids": row_ids})
                for row_ids in ids[rows].tolist()
            ]
            arguments = (
                self._arguments_from(int(starts[rows[0]]), ids[rows]) if self._reuses_cache else {}
            )
            results.append(scorer(adapter.logits(batch, None, **arguments), batch).cpu())
        return torch.cat(results)[np.argsort(order)]

    def _arguments_from(self, start: int, ids: np.ndarray) -> dict[str, Any]:
        """The model's arguments to run only the tokens from `start` on."""
        if not start:
            return {}
        model, device = self._adapter.model, self._adapter.device
        parameters = inspect.signature(model.forward).parameters
        cache_argument = "cache" if "cache" in parameters else "past_key_values"
        if not self._unhidden_cache:
            prefilled: Any = DynamicCache()
            text = [self._window.inputs["input_ids"][: self._window.context.stop]]
            tokens = torch.tensor(text, device=device)
            model.base_model(input_ids=tokens, use_cache=True, **{cache_argument: prefilled})
            self._unhidden_cache = [(layer.keys, layer.values) for layer in prefilled.layers]
        cache = DynamicCache()
        for layer, pair in enumerate(self._unhidden_cache):
            keys, values = (part[:, :, :start].expand(len(ids), -1, -1, -1) for part in pair)
            cache.update(keys, values, layer)
        arguments = {
            "input_ids": torch.tensor(ids[:, start:], device=device),
            cache_argument: cache,
        }
        if "token_type_ids" in self._window.inputs:
            types = torch.tensor(self._window.inputs["token_type_ids"][start:], device=device)
            arguments["token_type_ids"] = types.expand(len(ids), -1)
        return arguments | {"use_cache": True}
