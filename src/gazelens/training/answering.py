"""Fine-tune an encoder for extractive question answering."""

import os
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from gazelens.compare.answers import answer_f1, exact_match
from gazelens.compare.estimates import UNIT
from gazelens.compare.resampling import Resampling
from gazelens.datasets import opened
from gazelens.datasets.questions import Question, read_questions, used_by
from gazelens.errors import GazelensError, count, some
from gazelens.files import PathLike
from gazelens.models import folder, loading
from gazelens.models.batching import padded
from gazelens.models.windows import Window, best_span, cut_windows
from gazelens.scanpaths.cards import answering_card
from gazelens.scanpaths.classifier_model import CPU_BUDGET, GPU_BUDGET
from gazelens.study import Study
from gazelens.training.loop import Job, Trainer, TrainingSettings

ENCODER = "distilbert/distilbert-base-multilingual-cased"
VALIDATION_SHARE = 0.1
MEASURES = {"f1": answer_f1, "exact_match": exact_match}


def train_qa(
    questions: Study | PathLike,
    out: PathLike,
    *,
    encoder: PathLike = ENCODER,
    language: str | None = None,
    exclude: Study | PathLike | None = None,
    epochs: int = 7,
    batch_size: int = 16,
    learning_rate: float = 2e-5,
    patience: int = 7,
    seed: int = 0,
    device: str | None = None,
) -> pl.DataFrame:
    """Train a model, save it in the new folder `out` as a plain `transformers` one, and score it.

    The result has F1 and exact match, with 95% intervals, for each language of each `split`: the
    `validation` tenth of the contexts, which chose the epoch, and those that were `excluded`. A
    killed run goes on when it is started again with the same arguments.

    Args:
        questions: A file in SQuAD's layout, a study, or a dataset such as `xquad`.
        out: A new or empty folder.
        encoder: A Hugging Face id or folder.
        language: Of a file, by default `en`. Of a study, the one to use; by default all.
        exclude: A study. No question on any of its texts is trained or validated on.
        epochs: The learning rate falls to zero over this many.
        batch_size: Windows in one optimiser step, over all devices.
        learning_rate: Of AdamW, at the start.
        patience: Stop after this many epochs without a better F1.
        seed: For the split, the new weights, the order of batches and dropout.
        device: Such as `cpu` or `cuda:1`. By default CUDA if there is one.
    """
    settings = TrainingSettings(epochs, batch_size, learning_rate, patience, seed, decay=True)
    trainer = Trainer(Path(out), settings, device)
    asked = read_questions(questions, language)
    excluded = set() if exclude is None else used_by(opened(exclude, None), asked)
    splits = _split(asked, excluded, seed)
    model, tokenizer = loading.load_encoder(encoder, loading.SPAN)
    job = AnsweringJob(model, tokenizer, splits)
    sizes = {name: len(own) for name, own in splits.items()}
    trainer.say("Questions: " + ", ".join(f"{size:,} {name}" for name, size in sizes.items()) + ".")
    if lost := [q.id for q in asked if q.answers and not q.span]:
        which = f"{count(len(lost), 'question')} ({some(lost)})"
        trainer.say(f"Note: Not trained on, as the answer is not in the text: {which}.")

    identity = [os.fspath(encoder), [window.inputs for _, window in job.windows], job.targets]
    account = trainer.fit(job, identity) | {"questions": sizes}
    scores = pl.concat(
        job.scores(own, trainer.outputs(job, own)).select(pl.lit(name).alias("split"), pl.all())
        for name in ("validation", "excluded")
        if (own := job.examples[name])
    )
    hub_id = None if Path(encoder).is_dir() else os.fspath(encoder)

    def save(place: Path) -> None:
        with loading.silenced():
            model.save_pretrained(place)
            tokenizer.save_pretrained(place)
        about = {"encoder": hub_id, "training": account, "scores": scores.to_dicts()}
        folder.write_description(
            place, folder.QUESTION_ANSWERING, about, answering_card(hub_id, account)
        )

    trainer.finish(save)
    return scores


def _split(asked: list[Question], excluded: set[str], seed: int) -> dict[str, list[Question]]:
    """By context. Translations share their questions' ids, and stay on one side."""
    first_id: dict[str, str] = {}
    for question in asked:
        if question.context not in excluded:
            first_id.setdefault(question.context, question.id)
    groups = np.random.default_rng(seed).permutation(sorted(set(first_id.values())))
    if len(groups) < 2:
        raise GazelensError(
            f"{count(len(groups), 'context')} left: too few to both train and validate."
        )
    checked = set(groups[: max(1, round(VALIDATION_SHARE * len(groups)))])
    splits: dict[str, list[Question]] = {"training": [], "validation": [], "excluded": []}
    for question in asked:
        own = first_id.get(question.context)
        splits[
            "excluded" if own is None else "validation" if own in checked else "training"
        ].append(question)
    return splits


def answer_tokens(window: Window, span: tuple[int, int] | None) -> tuple[int, int]:
    """The answer's first and last token or, unless the window holds all of it, its first token."""
    starts, ends = window.offsets.T
    if span is None or span[0] < starts[0] or span[1] > ends[-1]:
        return 0, 0
    inside = np.flatnonzero((ends > span[0]) & (starts < span[1])) + window.context.start
    return (int(inside[0]), int(inside[-1])) if len(inside) else (0, 0)


class AnsweringJob(Job):
    """An example is a window. Questions without an answer are trained on, and not scored."""

    def __init__(self, model: Any, tokenizer: Any, splits: dict[str, list[Question]]) -> None:
        super().__init__()
        self.model, self._tokenizer = model, tokenizer
        self.windows: list[tuple[Question, Window]] = []
        self.examples: dict[str, list[int]] = {}
        limit = loading.token_limit(model, tokenizer)
        for name, questions in splits.items():
            first = len(self.windows)
            for question in questions:
                if (
                    (question.span or not question.answers)
                    if name == "training"
                    else question.answers
                ):
                    try:
                        own = cut_windows(tokenizer, limit, question.context, question.question)
                    except GazelensError as error:
                        raise GazelensError(f"Question {question.id}: {error}.") from error
                    self.windows += [(question, window) for window in own]
            self.examples[name] = list(range(first, len(self.windows)))
            if name != "excluded" and not self.examples[name]:
                raise GazelensError(f"No question with an answer is left for {name}.")
        self.training_set, self.validation_set = (
            self.examples["training"],
            self.examples["validation"],
        )
        self.lengths = [len(window) for _, window in self.windows]
        self.targets = [answer_tokens(window, question.span) for question, window in self.windows]

    def budget(self) -> int:
        return CPU_BUDGET if self.model.device.type == "cpu" else GPU_BUDGET

    def forward(self, examples: list[int]) -> Tensor:
        return self._pass(examples)[1].sum()

    def outputs(self, examples: list[int]) -> list[Any]:
        found = {}
        for part in self.parts(examples):
            for example, logits, loss in zip(part, *self._pass(part), strict=True):
                question, window = self.windows[example]
                first, last = best_span(logits.cpu(), window.context)
                answer = question.context[window.spans[first, 0] : window.spans[last, 1]]
                found[example] = (float(logits[first, 0] + logits[last, 1]), answer, float(loss))
        return [found[example] for example in examples]

    def evaluate(self, examples: list[int], outputs: list[Any]) -> dict[str, float]:
        marks = self._marks(examples, outputs)
        return {name: float(np.mean(marks[name].to_numpy())) for name in MEASURES} | {
            "loss": float(np.mean([output[2] for output in outputs]))
        }

    def scores(self, examples: list[int], outputs: list[Any]) -> pl.DataFrame:
        rows = []
        for (language,), own in self._marks(examples, outputs).group_by(
            "language", maintain_order=True
        ):
            resampling = Resampling(own["context"].to_list())
            for name in MEASURES:
                figure = resampling.mean(own[name].to_numpy()[None, None], UNIT)
                rows.append({"language": language, "measure": name} | figure)
        table = pl.DataFrame(rows, schema_overrides={"low": pl.Float64, "high": pl.Float64})
        return table.drop("uninformative").rename({"items": "questions"})

    def _marks(self, examples: list[int], outputs: list[Any]) -> pl.DataFrame:
        """Each question's best answer over its windows, against the nearest of the right ones."""
        answers = defaultdict(list)
        for example, (score, answer, _) in zip(examples, outputs, strict=True):
            answers[self.windows[example][0]].append((score, answer))
        return pl.DataFrame(
            {"language": q.language, "context": q.context}
            | {
                name: max(measure(max(own)[1], right, q.language) for right in q.answers)
                for name, measure in MEASURES.items()
            }
            for q, own in answers.items()
        )

    def _pass(self, examples: list[int]) -> tuple[Tensor, Tensor]:
        """Logits as (window, token, start or end), and each window's loss."""
        rows = [self.windows[example][1].inputs for example in examples]
        inputs = padded(rows, self._tokenizer.pad_token_id)
        inputs = {key: value.to(self.model.device) for key, value in inputs.items()}
        output = self.model(**inputs)
        logits = torch.stack([output.start_logits, output.end_logits], dim=-1).float()
        logits = logits.masked_fill(inputs["attention_mask"][..., None] == 0, -torch.inf)
        targets = torch.tensor(
            [self.targets[example] for example in examples], device=logits.device
        )
        return logits, cross_entropy(logits, targets, reduction="none").mean(dim=1)
