"""A generative model: it answers a question, or picks a label.

The answer is generated once and then teacher-forced, so that it is a target like any other.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from gazelens.analysis.answers import answer_f1
from gazelens.errors import GazelensError
from gazelens.explaining.adapter import ModelAdapter
from gazelens.explaining.decoding import LONGEST_ANSWER, GreedyWriter, Thought
from gazelens.explaining.tasks.base import TargetedWindows, Task, TaskInput, TaskOptions
from gazelens.models import chat, prompts
from gazelens.models.windows import Target, Window

LONGEST_PROMPT = 2048
"""The attention weights that are kept grow with the square of a prompt's tokens."""
MOST_LABELS = 50


class Generation(Task):
    head = "generation"

    def __init__(self, adapter: ModelAdapter, options: TaskOptions) -> None:
        super().__init__(adapter, options)
        if options.prompt is not None:
            prompts.check_prompt(options.prompt)
        self._label_names = {
            in_data.casefold(): in_model for in_data, in_model in options.labels.items()
        }
        self._choices = list(dict.fromkeys(options.labels.values()))
        self._continues_text = adapter.is_decoder and not adapter.tokenizer.chat_template
        self._writer = GreedyWriter(adapter)

    def _picks_label(self, task_input: TaskInput) -> bool:
        return bool(self._choices) and not task_input.answer

    def _gold(self, task_input: TaskInput) -> str | None:
        if self._picks_label(task_input):
            return self._label_names.get((task_input.label or "").strip().casefold())
        return task_input.answer

    def _prompt(self, task_input: TaskInput) -> str:
        if self.options.prompt is not None:
            return self.options.prompt
        prompt = prompts.ANSWER
        if self._picks_label(task_input):
            prompt = prompts.LABEL_WITH_QUESTION if task_input.question else prompts.LABEL
        return prompt + prompts.CUE if self._continues_text else prompt

    def _windows(self, task_input: TaskInput) -> list[Window]:
        if self._picks_label(task_input) and not 2 <= len(self._choices) <= MOST_LABELS:
            raise GazelensError(
                f"the model needs between 2 and {MOST_LABELS} labels to choose from, but was given "
                f"{len(self._choices)}"
            )
        if self.options.prompt is None and not (
            task_input.question or self._picks_label(task_input)
        ):
            raise GazelensError(
                "there is no question to answer, and there are no labels to choose from"
            )
        adapter, prompt = self.adapter, self._prompt(task_input)
        window = prompts.prompt_window(
            adapter.tokenizer,
            prompt,
            task_input.text,
            task_input.question,
            self._choices,
            self.options.thinking,
        )
        if self.options.gold:
            if not (gold := (self._gold(task_input) or "").strip()):
                raise GazelensError("there is no right answer or label to explain")
            window = replace(window, target=self._answer_ids(gold, prompt))
        if (room := self._room(window)) < 0:
            most = len(window) + room
            raise GazelensError(f"the prompt is longer than the limit of {most:,} tokens")
        return [window]

    def _room(self, window: Window) -> int:
        """How many tokens the prompt could grow by, and still leave room for the answer."""
        reserved = max(LONGEST_ANSWER, len(window.target)) if self.adapter.is_decoder else 0
        return min(self.adapter.max_tokens - reserved, LONGEST_PROMPT) - len(window)

    def _answer_ids(self, answer: str, prompt: str) -> tuple[int, ...]:
        space = " " if self._continues_text and not prompt[-1].isspace() else ""
        encoded = self.adapter.tokenizer(
            space + answer, add_special_tokens=False, split_special_tokens=True
        )
        if not encoded["input_ids"]:
            raise GazelensError(f"the tokenizer finds no tokens in the answer '{answer}'")
        return tuple(encoded["input_ids"])

    def cache_key(self, task_input: TaskInput) -> object:
        choices = self._choices if self._picks_label(task_input) else None
        return [choices, self.options.thinking, self._writer.settings]

    def fix_targets(self, task_input: TaskInput, windows: list[Window]) -> TargetedWindows:
        (window,) = windows
        picks_label = self._picks_label(task_input)
        prompt = window.inputs["input_ids"]
        tokens, is_cut = self._reply(prompt, picks_label)
        thought = self._thought(window, tokens)
        if thought.ids:
            tokens, is_cut = self._reply([*prompt, *thought.ids], picks_label)
            if chat.thought_starting(self._writer.text_of(tokens)):
                raise GazelensError("the model starts another thought instead of answering")
        if picks_label:
            prediction, tokens = self._pick_label(window, self._prompt(task_input), thought)
        else:
            text = self._writer.text_of(tokens, skip_special_tokens=True)
            prediction = text.strip().partition("\n")[0]
        if not (window.target or prediction):
            raise GazelensError("the model's answer is empty")
        targeted = self.with_target(window, window.target or tokens, thought.ids)
        return TargetedWindows([targeted], prediction, is_cut, thought)

    def _reply(self, prompt: list[int], picks_label: bool) -> tuple[tuple[int, ...], bool]:
        """What the model writes, and whether it was cut off. A label is picked and not written."""
        if not picks_label:
            return self._writer.first_line(prompt)
        may_think = self.adapter.is_decoder and not self._continues_text
        return self._writer.first_tokens(prompt) if may_think else (), False

    def _thought(self, window: Window, reply: Sequence[int]) -> Thought:
        """The model's thought. A template may ignore `thinking=False`, so check the reply too."""
        writer, prompt = self._writer, window.inputs["input_ids"]
        opened = chat.thought_opened_by(writer.text_of(prompt[window.context.stop :]))
        markers = opened or chat.thought_starting(writer.text_of(reply))
        if markers is None or not self.adapter.is_decoder:
            return Thought()
        room = self._room(window)
        if opened or self.options.thinking:
            thought = writer.thought(prompt, markers, room)
        else:
            thought = writer.empty_thought(markers)
        if len(thought.ids) > room:
            raise GazelensError("the prompt is too long to leave room for the model's thought")
        return thought

    def with_target(self, window: Window, target: Target, thought: Sequence[int] = ()) -> Window:
        """A decoder reads its answer after the prompt. Nothing depends on the last token."""
        forced_ids = [*thought, *target[:-1]] if self.adapter.is_decoder else []
        ids = window.inputs["input_ids"] + forced_ids
        return replace(
            window,
            inputs={"input_ids": ids, "attention_mask": [1] * len(ids)},
            part_of=window.part_of + [None] * len(forced_ids),
            spans=np.vstack([window.spans, np.zeros((len(forced_ids), 2), dtype=np.int64)]),
            target=target,
        )

    def _pick_label(
        self, window: Window, prompt: str, thought: Thought
    ) -> tuple[str, tuple[int, ...]]:
        """The likeliest label, as it is written or with a capital."""
        spellings = {
            self._answer_ids(spelling, prompt): label
            for label in self._choices
            for spelling in (label[0].upper() + label[1:], label)
        }
        forced = [self.with_target(window, tokens, thought.ids) for tokens in spellings]
        # `evidence` is a mean over tokens, and a label's probability needs their sum.
        log_probabilities = [
            float(self.evidence(logits[None], [option])) * len(option.target)
            for logits, option in zip(self._logits(forced), forced, strict=True)
        ]
        best = forced[int(np.argmax(log_probabilities))].target
        return spellings[best], best

    def score(self, logits: Tensor, windows: Sequence[Window]) -> Tensor:
        return torch.stack(
            [_at_answer_tokens(row, w).sum() for row, w in zip(logits, windows, strict=True)]
        )

    def evidence(self, logits: Tensor, windows: Sequence[Window]) -> Tensor:
        """The mean log-probability of the answer's tokens, so that long answers compare."""
        log_probs = logits.log_softmax(dim=-1)
        return torch.stack(
            [_at_answer_tokens(row, w).mean() for row, w in zip(log_probs, windows, strict=True)]
        )

    def probability(self, evidence: Tensor, window: Window) -> Tensor:
        return evidence.exp()

    def f1(self, task_input: TaskInput, prediction: str) -> float | None:
        if not (gold := self._gold(task_input)):
            return None
        if self._picks_label(task_input):
            return float(prediction == gold)
        return answer_f1(prediction, gold, task_input.language)

    def attending(self, window: Window) -> slice:
        """The positions that predict the answer's tokens."""
        return slice(len(window) - len(window.target), len(window))


def _at_answer_tokens(values: Tensor, window: Window) -> Tensor:
    """From (token of the answer, vocabulary), the value of each token that the answer has."""
    return values[torch.arange(len(window.target)), list(window.target)]
