"""`Explainer`: the public interface to the explanation methods."""

import copy
import os
import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import TypeAlias

import numpy as np
import polars as pl
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from gazelens.errors import GazelensError, count
from gazelens.explaining.adapter import ModelAdapter
from gazelens.explaining.along_scanpaths import classifier_adapter
from gazelens.explaining.decoding import LONGEST_ANSWER, Thought
from gazelens.explaining.engine import ExplainedText, explain_texts
from gazelens.explaining.explanation import Explanation
from gazelens.explaining.methods import default_methods, resolve, why_unsupported
from gazelens.explaining.methods.base import Method, Methods
from gazelens.explaining.needs import RERUNS
from gazelens.explaining.options import RunOptions, label_names
from gazelens.explaining.tasks import Task, TaskInput, TaskOptions, task_for
from gazelens.explaining.timing import announce_run
from gazelens.files import PathLike, listed
from gazelens.models.folder import QUESTION_ANSWERING, is_other_than
from gazelens.scanpaths.classifier import Classifier
from gazelens.scanpaths.modules import ScanpathModel
from gazelens.study.languages import language_code
from gazelens.study.words import Spans, locate_answer, split_words, word_of_tokens


class Explainer:
    """Explains a model's predictions, by scoring how much each word of a text matters to them.

    The model may extract an answer from the text, classify the text, or generate an answer.

    Args:
        model: The model to explain: a Hugging Face id, a folder, a `Classifier`, or a loaded
            `transformers` or PEFT model. gazelens leaves a loaded model unchanged.
        tokenizer: A fast tokenizer, or its id or folder. You need it only if the tokenizer cannot
            be loaded from the same place as the model.
        device: The device to run on, such as `cpu` or `cuda:1`. By default, a loaded model stays
            where it is, and any other runs on a CUDA GPU if there is one. `auto` spreads a model
            that is not loaded yet over all GPUs and the CPU.
        prompt: The prompt for a model that generates text, in place of the default one. It must
            contain `{text}`, and may contain `{question}` and `{labels}`.
        dtype: The precision to run in, `float32` or `bfloat16`. By default, a loaded model keeps
            its precision (but float16 is copied to `float32`), and any other runs in `float32`.
        thinking: Let a model such as Qwen3 write out its reasoning before it answers. Only the
            answer is explained, and the reasoning is held fixed.

    Raises:
        GazelensError: If the model cannot be loaded, has no trained head, or does not match the
            tokenizer.
    """

    def __init__(
        self,
        model: PathLike | PreTrainedModel | Classifier,
        tokenizer: PathLike | PreTrainedTokenizerBase | None = None,
        *,
        device: str | None = None,
        prompt: str | None = None,
        dtype: str | None = None,
        thinking: bool = False,
    ) -> None:
        if isinstance(model, ScanpathModel):
            model = Classifier(model, device=device)
        if isinstance(model, str | os.PathLike) and is_other_than(model, QUESTION_ANSWERING):
            model = Classifier(model, device=device)
        if not isinstance(model, Classifier):
            self._adapter = ModelAdapter(model, tokenizer, device, dtype)
        elif dtype in (None, "float32"):
            self._adapter = classifier_adapter(model)
        else:
            raise GazelensError(
                f"{model.name} is a classifier that gazelens trained, and those run only in "
                "float32. Leave out the dtype."
            )
        self._prompt, self._thinking = prompt, thinking
        if prompt is not None and self._adapter.head != "generation":
            raise GazelensError(
                f"{self.name} is a {self._adapter.head} model, and takes no prompt. Only a model "
                "that generates text does."
            )
        task_for(self._adapter, TaskOptions(prompt=prompt))

    @property
    def name(self) -> str:
        """The model's id or folder. An audit reports the model's results under this name."""
        return self._adapter.name

    def __repr__(self) -> str:
        return f"<Explainer of {self.name} ({self._adapter.head})>"

    def explain(
        self,
        context: str,
        *,
        question: str | None = None,
        methods: Methods = None,
        answer: str | None = None,
        labels: Sequence[str] | Mapping[str, str] | None = None,
        language: str | None = None,
    ) -> Explanation:
        """Explain the model's prediction on one text, with one or more methods.

        Args:
            context: The text whose words are scored.
            question: The question about the text. A classifier gets it as the first text of a pair.
            methods: The explanation methods to run. Pass a method's name, `all`, a function or a
                `Method`; a list of those; or a dict from names to methods. A method that does not
                work for this model is left out with a warning, and it is an error if none works.
                The defaults are `attention_first`, `attention_last`, `rollout`, `gradient_x_input`
                and `lrp`, and for a decoder also `attnlrp`.
            answer: An answer or label to explain, in place of the model's prediction.
            labels: The labels from which a model that generates text has to choose. You can also
                pass a dict from each label in your data to the model's name for it.
            language: The text's language, such as `de`. It matters only to a classifier that
                generates gaze, which by default assumes the language that it was trained with.

        Returns:
            An `Explanation`, with the prediction and each method's scores for words and tokens.

        Raises:
            GazelensError: If a method is unknown, or if the model cannot take this text.
        """
        options = TaskOptions(answer is not None, self._prompt, label_names(labels), self._thinking)
        task = task_for(self._adapter, options)
        selected, notes = choose_methods(task, methods)
        spans = split_words(context)
        is_label = bool(labels) or task.head == "classification"
        task_input = TaskInput(
            context,
            spans,
            question,
            answer=None if is_label else answer,
            answer_span=locate_answer(context, answer) if answer else None,
            label=answer if is_label else None,
            language=language_code(language),
        )
        explained = self._explained(task, task_input, selected)
        notes += unsupported_notes(task, selected) + precision_notes(task, selected)
        thought = explained.targeted.thought
        notes += thinking_notes(task, [thought])
        if explained.targeted.is_cut:
            notes.append(f"The answer of {self.name} is cut off after {LONGEST_ANSWER} tokens.")
        for note in notes:
            warnings.warn(note, stacklevel=2)

        words = pl.DataFrame(
            [(word, *span, context[span[0] : span[1]]) for word, span in enumerate(spans)],
            {"word": pl.Int64, "start": pl.Int64, "end": pl.Int64, "string": pl.String},
            orient="row",
        ).with_columns(
            pl.Series(method.name, explained.word_scores(method, spans), nan_to_null=True)
            for method in selected
            if explained.has(method)
        )
        best = explained.results[explained.best]
        tokens = _token_table(task, explained, spans)
        prediction = explained.prediction(task)
        checks: dict[str, float] = {}
        for method_checks in best.checks.values():
            checks |= method_checks
        return Explanation(
            context, question, prediction, best.score, words, tokens, checks, answer, thought.text
        )

    def _explained(self, task: Task, task_input: TaskInput, methods: list[Method]) -> ExplainedText:
        try:
            texts = [(task_input, task.encode(task_input))]
        except GazelensError as error:
            raise GazelensError(f"{self.name} cannot explain this item: {error}.") from None
        announce_run(task, texts, methods)
        ((_, explained),) = explain_texts(task, texts, methods)
        if isinstance(explained, GazelensError):
            raise GazelensError(f"{self.name} cannot explain this item: {explained}.")
        return explained


ModelLike: TypeAlias = PathLike | PreTrainedModel | Classifier | Explainer
"""A Hugging Face id, a folder, a loaded model, or an explainer of one."""


def explainer_of(model: ModelLike, options: RunOptions, prompt: str | None = None) -> Explainer:
    """Make an `Explainer` for a model, or copy an existing one with these options."""
    if isinstance(model, Explainer):
        explainer = copy.copy(model)
        explainer._prompt = model._prompt if prompt is None else prompt
        explainer._thinking = model._thinking or options.thinking
        return explainer
    device = options.device
    if options.ray is not None:
        # The device is that of the workers. Here the model is only held, to be sent to them.
        device = "cpu" if isinstance(model, str | os.PathLike) else None
    return Explainer(
        model, device=device, dtype=options.dtype, prompt=prompt, thinking=options.thinking
    )


def choose_methods(task: Task, wanted: Methods) -> tuple[list[Method], list[str]]:
    """The wanted methods or the model's usual ones, and notes on any that are not installed."""
    if isinstance(wanted, Iterator):
        wanted = list(wanted)
    methods, notes = resolve(wanted) if listed(wanted) else (default_methods(task.adapter), [])
    unsupported_notes(task, methods)  # Raises if the model supports none of them.
    return methods, notes


def unsupported_notes(task: Task, methods: Sequence[Method]) -> list[str]:
    """Why some of the methods do not work on this model. It is an error if none does."""
    refused: dict[str, list[str]] = {}
    for method in methods:
        if reason := why_unsupported(method, task.adapter):
            refused.setdefault(reason, []).append(method.name)
    notes = [
        f"{reason} gazelens therefore cannot run {', '.join(names)}."
        for reason, names in refused.items()
    ]
    if sum(map(len, refused.values())) == len(methods):
        raise GazelensError(" ".join(notes))
    return notes


def precision_notes(task: Task, methods: Sequence[Method]) -> list[str]:
    """Warn of low precision, which most affects methods that subtract one output from another."""
    dtype = task.adapter.model.dtype
    rerunning = [method.name for method in methods if RERUNS in (method.needs or ())]
    if dtype.itemsize >= 4 or not rerunning:
        return []
    return [
        f"{task.adapter.name} runs in {str(dtype).removeprefix('torch.')}, which rounds logits "
        f"to about three digits, so small scores of {', '.join(rerunning)} are noise. Use "
        "float32 if those scores matter."
    ]


def thinking_notes(task: Task, thoughts: Sequence[Thought]) -> list[str]:
    """Say if a model was allowed to think and did not, or if its thought was cut off."""
    name = task.adapter.name
    if task.options.thinking and not any(thought.text for thought in thoughts):
        return [f"{name} was allowed to think first, but answered at once."]
    if cut := sum(thought.is_cut for thought in thoughts):
        return [
            f"{name} ran out of tokens before it finished thinking about {count(cut, 'item')}, "
            "and was made to answer anyway."
        ]
    return []


def _token_table(task: Task, explained: ExplainedText, words: Spans) -> pl.DataFrame:
    parts = []
    for number, result in enumerate(explained.results):
        window = result.window
        spans = np.full((len(window), 2), np.nan)
        spans[window.text_tokens] = window.offsets
        columns = {
            "window": [number] * len(window),
            "token": task.adapter.tokenizer.convert_ids_to_tokens(window.inputs["input_ids"]),
            "start": spans[:, 0],
            "end": spans[:, 1],
        }
        scores = {name: values.astype(np.float32) for name, values in result.by_token.items()}
        for name, values in result.by_word.items():
            scores[name] = np.full(len(window), np.nan, dtype=np.float32)
            word_of_token = word_of_tokens(words, window.offsets) - result.words.start
            scores[name][window.text_tokens] = values[word_of_token]
        parts.append(pl.DataFrame(columns | scores, nan_to_null=True))
    return pl.concat(parts).cast({"start": pl.Int64, "end": pl.Int64})
