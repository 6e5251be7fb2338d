"""Put a text into a prompt and a chat template, and find its tokens there again."""

import re
from collections.abc import Sequence

import numpy as np
from transformers import PreTrainedTokenizerBase

from gazelens.errors import GazelensError
from gazelens.models.chat import around_message
from gazelens.models.windows import Window, encode

ANSWER = (
    "Answer the question with a few words from the text.\n\nText: {text}\n\nQuestion: {question}"
)
LABEL = (
    "Text: {text}\n\nWhich of these labels fits the text: {labels}? Answer with the label alone."
)
LABEL_WITH_QUESTION = (
    "Text: {text}\n\nQuestion: {question}\n\nAnswer with one of these alone: {labels}."
)
CUE = "\n\nAnswer:"
"""What ends a default prompt for a decoder that has no chat template."""

_FIELD = re.compile(r"\{(text|question|labels)\}")


def check_prompt(prompt: str) -> None:
    if prompt.count("{text}") != 1:
        raise GazelensError(
            "A prompt must contain {text} exactly once. It may also contain {question} and "
            "{labels}."
        )
    if unknown := re.search(r"\{(?!(?:text|question|labels)\})[A-Za-z_]+\}", prompt):
        raise GazelensError(
            f"The prompt contains {unknown[0]}, but gazelens can fill in only {{text}}, "
            f"{{question}} and {{labels}}."
        )


def prompt_window(
    tokenizer: PreTrainedTokenizerBase,
    prompt: str,
    text: str,
    question: str | None,
    labels: Sequence[str],
    thinking: bool = False,
) -> Window:
    """The whole prompt as one window, up to where the model's reply begins."""
    values = {"question": (question or "").strip(), "labels": ", ".join(labels)}
    for field in _FIELD.findall(prompt):
        if field in values and not values[field]:
            raise GazelensError(
                f"the prompt contains {{{field}}}, and there is nothing to fill it with"
            )
    before, after = (
        _FIELD.sub(lambda match: values[match[1]], part) for part in prompt.split("{text}")
    )
    message = before + text + after
    start = len(before)

    if tokenizer.chat_template:
        # Many templates strip a message, and some add a start token of their own.
        start -= len(message) - len(message.lstrip())
        ids, spans, shift = _encode_chat_turn(tokenizer, message.strip(), thinking)
        start += shift
    else:
        encoded, spans = encode(tokenizer, message)
        ids = encoded["input_ids"]

    inside = np.flatnonzero((spans[:, 1] > start) & (spans[:, 0] < start + len(text)))
    if not text.strip() or not len(inside):
        raise GazelensError("the text has no tokens")
    context = slice(int(inside[0]), int(inside[-1]) + 1)
    part_of = [0 if context.start <= token < context.stop else None for token in range(len(ids))]
    inputs = {"input_ids": ids, "attention_mask": [1] * len(ids)}
    return Window(inputs, context, 0, (text,), part_of, (spans - start).clip(0, len(text)))


def _encode_chat_turn(
    tokenizer: PreTrainedTokenizerBase, message: str, thinking: bool
) -> tuple[list[int], np.ndarray, int]:
    """The tokens of one user's turn, their spans, and where the message starts."""
    opening, closing = around_message(tokenizer, thinking)
    markers = [token.content for token in tokenizer.added_tokens_decoder.values() if token.special]
    pieces = [(opening + message + closing, False)]
    if any(marker in message for marker in markers):
        # The template's markers are special tokens, but the same characters in a message are text.
        pieces = [(opening, False), (message, True), (closing, False)]

    ids, spans = [], []
    offset = 0
    for piece, is_text in pieces:
        encoded, piece_spans = encode(
            tokenizer, piece, add_special_tokens=False, split_special_tokens=is_text
        )
        ids += encoded["input_ids"]
        spans.append(piece_spans + offset)
        offset += len(piece)
    return ids, np.concatenate(spans), len(opening)
