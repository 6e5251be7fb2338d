"""Fine-tune an encoder for extractive question answering."""

import os
import warnings
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from gazelens.analysis.answers import answer_f1, exact_match
from gazelens.analysis.estimates import UNIT
from gazelens.analysis.resampling import Resampling
from gazelens.datasets import load
from gazelens.datasets.items import ItemSource
from gazelens.datasets.questions import Question, contexts_used_by, read_questions
from gazelens.errors import GazelensError, count, some
from gazelens.files import PathLike
from gazelens.models import folder, loading
from gazelens.models.batching import padded
from gazelens.models.windows import Window, best_span, cut_windows
from gazelens.options import with_options
from gazelens.scanpaths.batches import token_budget
from gazelens.scanpaths.cards import answering_card
from gazelens.training.answering_options import AnsweringSchedule, AnsweringSetup
from gazelens.training.loop import Job, Trainer, TrainingSettings

VALIDATION_SHARE = 0.1
MEASURES = {"f1": answer_f1, "exact_match": exact_match}


@with_options
def train_qa(
    questions: ItemSource, out: PathLike, *, setup: AnsweringSetup, schedule: AnsweringSchedule
) -> pl.DataFrame:
    """Fine-tune an encoder for extractive question answering, save it, and score it.

    The saved folder is a plain `transformers` model. A long text is split into windows, and each
    window is one training example. The epoch with the best F1 on the validation questions is kept,
    and the learning rate falls linearly to zero over the epochs. If a run is interrupted, start it
    again with the same arguments to resume.

    Args:
        questions: The questions to train on. Pass a JSON file in the format of the Stanford
            Question Answering Dataset (SQuAD), a table or data frame with the columns `text`,
            `question` and `answer`, a study or its folder, or the name of a dataset such as
            `xquad`.
        out: A new or empty folder in which to save the model.

    Returns:
        A table with a row for each `split`, `language` and `measure` (`f1` or `exact_match`). A row
        has the `estimate`, the `low` and `high` ends of its 95% interval, and the number of
        `questions`. The split `validation` has the questions on a tenth of the texts, which were
        used to choose the epoch. The split `excluded` has the questions that `exclude` kept out of
        training.

    Raises:
        GazelensError: If `out` is not empty, or if too few questions are left for training and
            validation.
    """
    encoder = setup.encoder
    settings = TrainingSettings(**vars(schedule), seed=setup.seed, decay=True)
    trainer = Trainer(Path(out), settings, setup.device)
    all_questions = read_questions(questions, setup.language)
    excluded: set[str] = set()
    if setup.exclude is not None:
        excluded = contexts_used_by(load(setup.exclude), all_questions)
    splits = _split(all_questions, excluded, setup.seed)
    model, tokenizer = loading.load_encoder(encoder, loading.SPAN)
    job = AnsweringJob(model, tokenizer, splits)
    sizes = {name: len(members) for name, members in splits.items()}
    trainer.say(
        f"Using {count(sizes['training'], 'question')} for training and {sizes['validation']:,} "
        f"for validation, with {sizes['excluded']:,} excluded."
    )
    if unlocated := [q.id for q in all_questions if q.answers and not q.span]:
        which = f"{count(len(unlocated), 'question')} ({some(unlocated)})"
        warnings.warn(
            f"The answer is not in the text for {which}. Such questions are not used for training.",
            stacklevel=3,
        )

    identity = [os.fspath(encoder), [window.inputs for _, window in job.windows], job.targets]
    training_record = trainer.fit(job, identity) | {"questions": sizes}
    scores = pl.concat(
        job.scores(members, trainer.outputs(job, members)).select(
            pl.lit(name).alias("split"), pl.all()
        )
        for name in ("validation", "excluded")
        if (members := job.examples[name])
    )
    hub_id = None if Path(encoder).is_dir() else os.fspath(encoder)

    def save(target: Path) -> None:
        with loading.silenced():
            model.save_pretrained(target)
            tokenizer.save_pretrained(target)
        description = {"encoder": hub_id, "training": training_record, "scores": scores.to_dicts()}
        folder.write_description(
            target, folder.QUESTION_ANSWERING, description, answering_card(hub_id, training_record)
        )

    trainer.finish(save)
    return scores


def _split(questions: list[Question], excluded: set[str], seed: int) -> dict[str, list[Question]]:
    """Split by text. Translations share their questions' ids, so they go into the same split."""
    first_id: dict[str, str] = {}
    for question in questions:
        if question.context not in excluded:
            first_id.setdefault(question.context, question.id)
    groups = np.random.default_rng(seed).permutation(sorted(set(first_id.values())))
    if len(groups) < 2:
        raise GazelensError(
            f"The questions that are not excluded cover {count(len(groups), 'text')}, but "
            "training and validation need at least 2. Add questions on other texts."
        )
    validation_ids = set(groups[: max(1, round(VALIDATION_SHARE * len(groups)))])
    splits: dict[str, list[Question]] = {"training": [], "validation": [], "excluded": []}
    for question in questions:
        if question.context in excluded:
            splits["excluded"].append(question)
        elif first_id[question.context] in validation_ids:
            splits["validation"].append(question)
        else:
            splits["training"].append(question)
    return splits


def answer_tokens(window: Window, span: tuple[int, int] | None) -> tuple[int, int]:
    """The answer's first and last token, or (0, 0) if the window does not contain all of it."""
    starts, ends = window.offsets.T
    if span is None or span[0] < starts[0] or span[1] > ends[-1]:
        return 0, 0
    inside = np.flatnonzero((ends > span[0]) & (starts < span[1])) + window.context.start
    return (int(inside[0]), int(inside[-1])) if len(inside) else (0, 0)


def _is_usable(question: Question, split: str) -> bool:
    """Training needs the answer's span, unless there is no answer. Scoring needs an answer."""
    if split == "training":
        return question.span is not None or not question.answers
    return bool(question.answers)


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
                if not _is_usable(question, name):
                    continue
                try:
                    windows = cut_windows(tokenizer, limit, question.context, question.question)
                except GazelensError as error:
                    raise GazelensError(f"Question {question.id}: {error}.") from error
                self.windows += [(question, window) for window in windows]
            self.examples[name] = list(range(first, len(self.windows)))
            if name != "excluded" and not self.examples[name]:
                raise GazelensError(
                    f"No question with a usable answer is left for {name}. Add more questions "
                    "whose answer is in their text."
                )
        self.training_set = self.examples["training"]
        self.validation_set = self.examples["validation"]
        self.lengths = [len(window) for _, window in self.windows]
        self.targets = [answer_tokens(window, question.span) for question, window in self.windows]

    def budget(self) -> int:
        return token_budget(self.model.device)

    def forward(self, examples: list[int]) -> Tensor:
        return self._logits_and_losses(examples)[1].sum()

    def outputs(self, examples: list[int]) -> list[Any]:
        by_example = {}
        for part in self.parts(examples):
            for example, logits, loss in zip(part, *self._logits_and_losses(part), strict=True):
                question, window = self.windows[example]
                first, last = best_span(logits.cpu(), window.context)
                answer = question.context[window.spans[first, 0] : window.spans[last, 1]]
                by_example[example] = (
                    float(logits[first, 0] + logits[last, 1]),
                    answer,
                    float(loss),
                )
        return [by_example[example] for example in examples]

    def evaluate(self, examples: list[int], outputs: list[Any]) -> dict[str, float]:
        by_question = self._question_scores(examples, outputs)
        scores = {name: float(np.mean(by_question[name].to_numpy())) for name in MEASURES}
        return scores | {"loss": float(np.mean([loss for _, _, loss in outputs]))}

    def scores(self, examples: list[int], outputs: list[Any]) -> pl.DataFrame:
        rows = []
        by_question = self._question_scores(examples, outputs)
        for (language,), questions in by_question.group_by("language", maintain_order=True):
            resampling = Resampling(questions["context"].to_list())
            for name in MEASURES:
                mean = resampling.mean(questions[name].to_numpy()[None, None], UNIT)
                rows.append({"language": language, "measure": name} | mean.columns())
        table = pl.DataFrame(rows, schema_overrides={"low": pl.Float64, "high": pl.Float64})
        return table.drop("uninformative").rename({"items": "questions"})

    def _question_scores(self, examples: list[int], outputs: list[Any]) -> pl.DataFrame:
        """Each question's best answer over its windows, against the nearest of the right ones."""
        answers = defaultdict(list)
        for example, (score, answer, _) in zip(examples, outputs, strict=True):
            answers[self.windows[example][0]].append((score, answer))
        rows = []
        for question, candidates in answers.items():
            _, best = max(candidates)
            row: dict[str, Any] = {"language": question.language, "context": question.context}
            for name, measure in MEASURES.items():
                row[name] = max(measure(best, gold, question.language) for gold in question.answers)
            rows.append(row)
        return pl.DataFrame(rows)

    def _logits_and_losses(self, examples: list[int]) -> tuple[Tensor, Tensor]:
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
