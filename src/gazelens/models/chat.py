"""Chat templates, and the markers between which a model thinks before it answers."""

from datetime import datetime
from typing import Any, NamedTuple

import jinja2
from transformers import PreTrainedTokenizerBase

from gazelens.errors import GazelensError, first_line

TODAY = datetime(2024, 7, 26)
"""The date for templates that state today's date. Llama's templates default to the same one."""
_PLACEHOLDER = "\ue000"
# `transformers` passes no function to a template, so a macro takes the place of its clock.
_DATE_CODES = [f"%{code}" for code in "aAbBdHIjmMpSyY"]
_FIXED_CLOCK = (
    "{% macro strftime_now(format) %}{{ format | replace('%-', '%')"
    " | replace('%F', '%Y-%m-%d') | replace('%T', '%H:%M:%S') | replace('%e', '%d')"
    + "".join(f" | replace('{code}', '{TODAY.strftime(code)}')" for code in _DATE_CODES)
    + " }}{% endmacro %}\n"
)


class ThoughtMarkers(NamedTuple):
    opening: str
    closing: str
    gap: str = ""
    """The white space that the model was trained to put around `closing`."""

    @property
    def ending(self) -> str:
        return self.gap + self.closing + self.gap


THOUGHT_MARKERS = (
    ThoughtMarkers("<think>", "</think>", "\n\n"),
    ThoughtMarkers("<thinking>", "</thinking>", "\n\n"),
    ThoughtMarkers("<thought>", "</thought>", "\n\n"),
    ThoughtMarkers("[THINK]", "[/THINK]"),
    ThoughtMarkers("<seed:think>", "</seed:think>"),
    ThoughtMarkers("<|START_THINKING|>", "<|END_THINKING|>"),
    # Gemma 4.
    ThoughtMarkers("<|channel>thought\n", "<channel|>"),
    # gpt-oss names its channel even when it answers at once.
    ThoughtMarkers(
        "<|channel|>analysis<|message|>", "<|end|><|start|>assistant<|channel|>final<|message|>"
    ),
    ThoughtMarkers("<|channel|>final", "<|message|>"),
)


def thought_opened_by(prompt: str) -> ThoughtMarkers | None:
    """The markers of a thought that the prompt's end opens, as DeepSeek-R1's template does."""
    return next((m for m in THOUGHT_MARKERS if prompt.rstrip().endswith(m.opening.strip())), None)


def thought_starting(reply: str) -> ThoughtMarkers | None:
    """The markers of a thought with which the model's reply begins."""
    return next((m for m in THOUGHT_MARKERS if reply.lstrip().startswith(m.opening.strip())), None)


def may_start_thought(reply: str) -> bool:
    """Whether the reply is still too short to tell."""
    return any(markers.opening.startswith(reply.lstrip()) for markers in THOUGHT_MARKERS)


def around_message(tokenizer: PreTrainedTokenizerBase, thinking: bool) -> tuple[str, str]:
    """What the template puts before a user's message, and between that and the model's reply."""
    # The templates of some multimodal models only take a list of parts.
    contents: list[Any] = [_PLACEHOLDER, [{"type": "text", "text": _PLACEHOLDER}]]
    problem = "leaves out the user's message"
    for content in contents:
        try:
            rendered = tokenizer.apply_chat_template(
                [{"role": "user", "content": content}],
                chat_template=_FIXED_CLOCK + tokenizer.get_chat_template(),
                tokenize=False,
                add_generation_prompt=True,
                enable_thinking=thinking,
                thinking=thinking,
            )
        except (jinja2.TemplateError, TypeError, ValueError) as error:
            problem = f"raised an error ({first_line(error)})"
            continue
        before, placeholder, after = str(rendered).partition(_PLACEHOLDER)
        if not placeholder:
            continue
        if not thinking and (markers := thought_opened_by(after)):
            after = after.rstrip().removesuffix(markers.opening.strip())
            after += markers.opening + markers.ending
        return before, after
    raise GazelensError(f"the model's chat template {problem}")
