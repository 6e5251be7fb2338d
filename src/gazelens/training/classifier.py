"""Train a text classifier that reads along scanpaths, or one of its controls."""

import os
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from gazelens.compare.predictions import prediction_scores
from gazelens.datasets.texts import Texts, TextSource, open_texts
from gazelens.errors import GazelensError, count
from gazelens.files import PathLike
from gazelens.formats.examples import Columns
from gazelens.formats.labels import choose_classes, targets_of
from gazelens.models.loading import load_encoder, token_limit
from gazelens.scanpaths.classifier import (
    Classifier,
    ClassifierConfig,
    check_pairs,
    save_classifier,
    seen_by_generator,
)
from gazelens.scanpaths.classifier_model import ARMS, GENERATED, ClassifierModel
from gazelens.scanpaths.generator import ScanpathGenerator, check_scanpaths, core_of
from gazelens.scanpaths.generator_model import GeneratorModel
from gazelens.scanpaths.tokens import Tokenised, tokenise, with_recordings
from gazelens.study.languages import UNKNOWN
from gazelens.training.loop import Job, Trainer, TrainingSettings
from gazelens.training.splitting import split_examples

ENCODER = "google-bert/bert-base-cased"


def train_classifier(
    texts: TextSource,
    out: PathLike,
    *,
    encoder: PathLike = ENCODER,
    scanpaths: str = "joint",
    generator: ScanpathGenerator | PathLike | None = None,
    n: int = 7,
    supervision_only: bool = False,
    repeat_texts: bool = False,
    validation: TextSource = None,
    examples: int | None = None,
    regression: bool | None = None,
    metric: str | None = None,
    truncate: bool = False,
    language: str | None = None,
    text_column: str | None = None,
    pair_column: str | None = None,
    label_column: str | None = None,
    epochs: int = 20,
    batch_size: int = 32,
    learning_rate: float = 2e-5,
    decay: bool = False,
    patience: int = 3,
    seed: int = 0,
    device: str | None = None,
) -> Classifier:
    """Train a classifier, save it in the new folder `out`, and return it.

    A killed run goes on when it is started again with the same arguments.

    Args:
        texts: A data frame, or the name of a file, a study or a GLUE task, with labels.
        out: A new or empty folder.
        encoder: A Hugging Face id or folder.
        scanpaths: `joint`, `frozen` or `untrained` (from a generator); `real` (from the study's
            recordings); or a control: `left-to-right`, `shuffled` or `none`.
        generator: By default the bundled one. `untrained` takes only its kind of network.
        n: Scanpaths for each text.
        supervision_only: Use scanpaths for a second loss, and save a plain `transformers` model.
        repeat_texts: As Deng et al. do, make each scanpath an example: `n` times the steps.
        validation: Texts that decide when to stop. By default a tenth of `texts`, at most 1,000.
        examples: Train on only this many, chosen at random.
        regression: Whether labels are a quantity. By default, if they are numbers, not all whole.
        metric: The validation score that decides when to stop: `accuracy`, `macro_f1`, `f1`,
            `matthews`, `roc_auc`, `spearman`, `pearson` or `loss`. By default accuracy or Spearman.
        truncate: Cut texts that are too long for the encoder. Otherwise they are an error.
        language: Of texts that name none, here and in prediction, for their words' frequencies.
        text_column: By default `text`.
        pair_column: The second text of a pair. By default `text_pair`, if there is one.
        label_column: By default `label`.
        epochs: At most this many.
        batch_size: Texts in one optimiser step, over all devices.
        learning_rate: Of AdamW, for all parts.
        decay: Let the learning rate fall to zero over `epochs`.
        patience: Stop after this many epochs without a better validation score.
        seed: For the split, the first weights, the order of batches, dropout and scanpaths.
        device: Such as `cpu` or `cuda:1`. By default CUDA if there is one.
    """
    arm = _check_arm(scanpaths, generator, supervision_only)
    check_scanpaths(n)
    settings = TrainingSettings(epochs, batch_size, learning_rate, patience, seed, decay)
    trainer = Trainer(Path(out), settings, device)
    columns = Columns(text_column, pair_column, label_column)
    sets = [open_texts(texts, columns, training=True)]
    sets += [] if validation is None else [open_texts(validation, columns)]
    everything = [example for own in sets for example in own.examples]
    pairs = len(everything[0].parts) == 2
    check_pairs(everything, pairs)
    classes, notes = choose_classes(sets[0].examples, regression)
    targets = targets_of(everything, classes)
    _check_metric(metric, classes)
    split = split_examples(sets, targets if classes else None, examples, seed)

    plain = arm == "none" or supervision_only
    network, tokenizer = load_encoder(encoder, (classes or ["value"]) if plain else None)
    tokenised: list[Tokenised] = []
    for own in sets:
        found, cut = tokenise(own, tokenizer, token_limit(network, tokenizer), truncate, language)
        tokenised += _recorded(found, own, own is sets[0] or not plain) if arm == "real" else found
        notes += own.notes + cut
    core = core_of(generator, trainer.device) if arm in GENERATED else None
    if core and arm == "untrained":
        core = GeneratorModel.untrained(core.encoder, trainer.device)

    model = ClassifierModel(network, tokenizer, max(1, len(classes)), arm, n, plain, core)
    job = ClassifierJob(model, tokenised, targets, split, not classes, metric or sets[0].metric)
    hub_id = None if Path(encoder).is_dir() else os.fspath(encoder)
    config = ClassifierConfig(classes, arm, n, plain, pairs, sets[0].columns, hub_id)
    config.stand_in = "default"
    named = {text.language for text in tokenised}
    config.language = language or (min(named) if len(named) == 1 else None)
    if core and core.encoder is None and UNKNOWN in named:
        notes.append(
            "Texts of no named language are read as English if most of their words are, and "
            "otherwise without word frequencies. Name it with --language."
        )
    config.generator_texts = core.config.provenance.texts if core else []
    if seen := seen_by_generator([everything[index] for index in split[1]], config):
        notes.append(
            f"The generator learnt from recordings of {count(len(seen), 'validation text')}. The "
            "validation figures decide when to stop, and are no evaluation."
        )
    for line in [_plan(job, classes, targets), *(f"Note: {note}" for note in notes)]:
        trainer.say(line)

    if repeat_texts:
        job.training_set, model.n_in_training = job.training_set * n, 1
    data = [(text.inputs["input_ids"], [p.tolist() for p in text.recorded]) for text in tokenised]
    # Without what was added since, a checkpoint of the first release is still this run's.
    described = {k: v for k, v in vars(config).items() if k not in ("language", "stand_in")}
    identity = [
        described | ({"language": language} if language else {}),
        os.fspath(encoder),
        core and core.name,
        data,
        targets,
        split,
        repeat_texts,
        metric,
    ]
    sizes = {"training_texts": len(split[0]), "validation_texts": len(split[1]), "notes": notes}
    config.training = trainer.fit(job, identity) | sizes
    job.restore_scale()
    trainer.finish(lambda place: save_classifier(place, model, config))
    return Classifier(out, device=str(trainer.device))


class ClassifierJob(Job):
    """A step is one batch of texts, however many scanpaths each has."""

    def __init__(
        self,
        model: ClassifierModel,
        texts: list[Tokenised],
        targets: list[float],
        split: tuple[list[int], list[int]],
        regression: bool,
        metric: str | None = None,
    ) -> None:
        super().__init__()
        self.model, self._texts, self._metric = model, texts, metric
        self.lengths = [len(text) for text in texts]
        self.training_set, self.validation_set = split
        self._targets = torch.tensor(targets, dtype=torch.float64)
        # A quantity is learnt in standard units, whatever its own are.
        own = self._targets[self.training_set]
        self._centre = float(own.mean()) if regression else 0.0
        self._scale = (float(own.std(correction=0)) or 1.0) if regression else 1.0

    def budget(self) -> int:
        return self.model.budget

    def forward(self, examples: list[int]) -> Tensor:
        seed = int(torch.randint(2**62, ()))
        losses = [
            (self._losses(logits, examples, owner) / owner.bincount()[owner]).sum()
            for logits, owner in self.model([self._texts[index] for index in examples], seed)
        ]
        return torch.stack(losses).sum()

    def outputs(self, examples: list[int]) -> list[Any]:
        return self.model.predict([self._texts[index] for index in examples], 0).tolist()

    def evaluate(self, examples: list[int], outputs: list[Any]) -> dict[str, float]:
        logits = torch.tensor(outputs, dtype=torch.float64)
        loss = self._losses(logits, examples, torch.arange(len(examples))).mean().item()
        values = (logits * self._scale + self._centre).numpy()
        scores = prediction_scores(values, self._targets[examples].numpy())
        leading = self._metric if self._metric in scores else next(iter(scores))
        score = {leading: scores[leading]}
        return {"loss": loss} | score if self._metric == "loss" else score | {"loss": loss}

    def restore_scale(self) -> None:
        """Have the last layer give a quantity in its own units."""
        predictor = self.model.encoder if self.model.plain else self.model.reader
        assert predictor is not None
        last = [module for module in predictor.modules() if isinstance(module, nn.Linear)][-1]
        last.weight.data.mul_(self._scale)
        last.bias.data.mul_(self._scale).add_(self._centre)

    def _losses(self, logits: Tensor, examples: list[int], owner: Tensor) -> Tensor:
        targets = ((self._targets[examples] - self._centre) / self._scale).to(logits)[owner]
        if logits.shape[1] == 1:
            return (logits[:, 0] - targets).square()
        return cross_entropy(logits, targets.long(), reduction="none")


def _check_arm(scanpaths: str, generator: object, supervision_only: bool) -> str:
    arm = scanpaths.lower().replace("_", "-")
    if arm not in ARMS:
        raise GazelensError(f"There are no scanpaths '{scanpaths}'. Choose from {', '.join(ARMS)}.")
    if generator is not None and arm not in GENERATED:
        raise GazelensError(f"The scanpaths '{arm}' use no generator. Leave that out.")
    if supervision_only and arm == "none":
        raise GazelensError("Without scanpaths, there is nothing to supervise with.")
    return arm


def _check_metric(metric: str | None, classes: list[str]) -> None:
    known = ["accuracy", "macro_f1", "matthews"] if classes else ["spearman", "pearson"]
    known += ["f1", "roc_auc"] * (len(classes) == 2) + ["loss"]
    if metric is not None and metric not in known:
        raise GazelensError(
            f"These labels have no metric '{metric}'. Choose from {', '.join(known)}."
        )


def _recorded(tokenised: list[Tokenised], texts: Texts, needed: bool) -> list[Tokenised]:
    found = with_recordings(tokenised, texts)
    lacking = [e for e, text in zip(texts.examples, found, strict=True) if not text.recorded]
    if lacking and needed:
        raise GazelensError(
            f"{lacking[0].place} has no recording ({count(len(lacking), 'text')} in all). Real "
            "scanpaths need a study in which every item was read, such as etsa."
        )
    return found


def _plan(job: ClassifierJob, classes: list[str], targets: list[float]) -> str:
    own = np.array(targets)[job.training_set]
    sizes = Counter(own.astype(int).tolist()) if classes else Counter()
    listed = ", ".join(f"{name} ({sizes[place]:,})" for place, name in enumerate(classes))
    what = f"Classes: {listed}." if classes else f"Regression, from {own.min():g} to {own.max():g}."
    return (
        f"Training on {count(len(own), 'text')} with {ARMS[job.model.arm]}, and validating on "
        f"{len(job.validation_set):,}. {what}"
    )
