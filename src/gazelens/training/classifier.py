"""Train a text classifier that reads along scanpaths, or one of its controls."""

import os
from collections import Counter
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from gazelens.analysis.predictions import prediction_scores
from gazelens.datasets.texts import Texts, TextSource, open_texts
from gazelens.errors import GazelensError, count
from gazelens.files import PathLike
from gazelens.formats.examples import Columns, Example
from gazelens.formats.labels import choose_classes, targets_of
from gazelens.models.loading import load_encoder, token_limit
from gazelens.scanpaths.classifier import (
    Classifier,
    ClassifierConfig,
    check_pairs,
    save_classifier,
    seen_by_generator,
)
from gazelens.scanpaths.classifier_model import ARMS, GENERATOR_ARMS, ClassifierModel
from gazelens.scanpaths.generator import ScanpathGenerator, check_scanpaths, load_or_copy_generator
from gazelens.scanpaths.generator_model import GeneratorModel
from gazelens.scanpaths.random_numbers import SEED_LIMIT
from gazelens.scanpaths.tokens import Tokenised, tokenise, with_recordings
from gazelens.study.languages import UNKNOWN
from gazelens.training.loop import Job, Trainer, TrainingSettings
from gazelens.training.splitting import TrainingSplit, split_examples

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

    An interrupted run resumes when it is started again with the same arguments.

    Args:
        texts: A data frame, or the name of a file, a study or a GLUE task, with labels.
        out: A new or empty folder.
        encoder: The Hugging Face id or folder of the model to fine-tune, such as BERT.
        scanpaths: Where they come from. A generator that is trained along with the classifier
            (`joint`), that stays as it is (`frozen`), or that starts from random weights
            (`untrained`); the study's recordings (`real`); or a control: `left-to-right`,
            `shuffled` or `none`.
        generator: A generator, or its folder or id. By default the bundled one. `untrained` takes
            only its architecture.
        n: The number of scanpaths for each text.
        supervision_only: Use scanpaths only for an auxiliary loss, and save a plain `transformers`
            model.
        repeat_texts: As Deng et al. do, make each scanpath an example: `n` times the steps.
        validation: Texts that decide when to stop. By default a tenth of `texts`, at most 1,000.
        examples: Train on only this many texts, chosen at random.
        regression: Whether labels are a quantity. By default, if they are numbers, not all whole.
        metric: The validation score that decides when to stop: `accuracy`, `macro_f1`, `f1`,
            `matthews`, `roc_auc`, `spearman`, `pearson` or `loss`. By default accuracy or Spearman.
        truncate: Cut texts that are too long for the encoder. Otherwise they are an error.
        language: The language of texts that name none, here and in prediction, for their words'
            frequencies.
        text_column: The column that holds the texts. By default `text`.
        pair_column: The column with a pair's second text. By default `text_pair`, if any.
        label_column: The column that holds the labels. By default `label`.
        epochs: The most epochs to train for.
        batch_size: Texts in one optimiser step, over all devices.
        learning_rate: AdamW's, for the encoder, the GRU and the generator alike.
        decay: Let the learning rate fall to zero over `epochs`.
        patience: Stop after this many epochs without a better validation score.
        seed: For the split, the first weights, the order of batches, dropout and scanpaths.
        device: Such as `cpu` or `cuda:1`. By default CUDA if there is one.

    Returns:
        The classifier of the best epoch, as loaded from `out`.

    Raises:
        GazelensError: If `out` is not empty, a text or label is missing, or there are too few
            texts to validate on.
    """
    arm = _check_arm(scanpaths, generator, supervision_only)
    check_scanpaths(n)
    settings = TrainingSettings(epochs, batch_size, learning_rate, patience, seed, decay)
    trainer = Trainer(Path(out), settings, device)

    columns = Columns(text_column, pair_column, label_column)
    training_texts = open_texts(texts, columns, training=True)
    datasets = [training_texts]
    if validation is not None:
        datasets.append(open_texts(validation, columns))
    all_examples = [example for dataset in datasets for example in dataset.examples]
    pairs = len(all_examples[0].parts) == 2
    check_pairs(all_examples, pairs)
    classes, notes = choose_classes(training_texts.examples, regression)
    targets = targets_of(all_examples, classes)
    _check_metric(metric, classes)
    split = split_examples(datasets, targets if classes else None, examples, seed)

    plain = arm == "none" or supervision_only
    head_labels = classes or ["value"]
    encoder_model, tokenizer = load_encoder(encoder, head_labels if plain else None)
    limit = token_limit(encoder_model, tokenizer)
    tokenised: list[Tokenised] = []
    for dataset in datasets:
        dataset_texts, truncation_notes = tokenise(dataset, tokenizer, limit, truncate, language)
        if arm == "real":
            dataset_texts = with_recordings(dataset_texts, dataset)
            # A plain model is validated without scanpaths.
            if dataset is training_texts or not plain:
                _check_recordings(dataset_texts, dataset)
        tokenised += dataset_texts
        notes += dataset.notes + truncation_notes

    generator_model = _generator_for(arm, generator, trainer.device)
    n_outputs = max(1, len(classes))
    model = ClassifierModel(
        encoder_model, tokenizer, n_outputs, arm=arm, n=n, plain=plain, generator=generator_model
    )
    job = ClassifierJob(
        model,
        tokenised,
        targets,
        split,
        regression=not classes,
        metric=metric or training_texts.metric,
    )
    languages = {text.language for text in tokenised}
    config = ClassifierConfig(
        classes=classes,
        scanpaths=arm,
        n=n,
        plain=plain,
        pairs=pairs,
        columns=training_texts.columns,
        encoder=None if Path(encoder).is_dir() else os.fspath(encoder),
        generator_texts=generator_model.config.provenance.texts if generator_model else [],
        language=language or (next(iter(languages)) if len(languages) == 1 else None),
        stand_in=model.fallback_generator,
    )
    if generator_model:
        validation_examples = [all_examples[index] for index in split.validation]
        notes += _generator_notes(generator_model, config, languages, validation_examples)
    trainer.say(_describe_run(job, classes, targets))
    for note in notes:
        trainer.say(f"Note: {note}")

    if repeat_texts:
        job.training_set = job.training_set * n
        model.n_in_training = 1
    # All this must be equal, and in this order, for a checkpoint to be resumed.
    identity = [
        _config_identity(config, language),
        os.fspath(encoder),
        generator_model.name if generator_model else None,
        [(text.inputs["input_ids"], [p.tolist() for p in text.recorded]) for text in tokenised],
        targets,
        split,
        repeat_texts,
        metric,
    ]
    config.training = {
        **trainer.fit(job, identity),
        "training_texts": len(split.training),
        "validation_texts": len(split.validation),
        "notes": notes,
    }
    job.restore_scale()
    trainer.finish(lambda path: save_classifier(path, model, config))
    return Classifier(out, device=str(trainer.device))


class ClassifierJob(Job):
    """A step is one batch of texts, however many scanpaths each has."""

    def __init__(
        self,
        model: ClassifierModel,
        texts: list[Tokenised],
        targets: list[float],
        split: TrainingSplit,
        *,
        regression: bool,
        metric: str | None = None,
    ) -> None:
        super().__init__()
        self.model = model
        self._texts = texts
        self._metric = metric
        self.lengths = [len(text) for text in texts]
        self.training_set, self.validation_set = split
        self._targets = torch.tensor(targets, dtype=torch.float64)
        # A regression is learnt on standardised targets.
        self._target_mean, self._target_std = 0.0, 1.0
        if regression:
            training_targets = self._targets[self.training_set]
            self._target_mean = float(training_targets.mean())
            self._target_std = float(training_targets.std(correction=0)) or 1.0

    def budget(self) -> int:
        return self.model.token_budget

    def forward(self, examples: list[int]) -> Tensor:
        seed = int(torch.randint(SEED_LIMIT, ()))
        head_losses = []
        for logits, text_index in self.model([self._texts[index] for index in examples], seed):
            # Each text counts once, however many scanpaths it has.
            rows_of_text = text_index.bincount()[text_index]
            head_losses.append((self._losses(logits, examples, text_index) / rows_of_text).sum())
        return torch.stack(head_losses).sum()

    def outputs(self, examples: list[int]) -> list[list[float]]:
        return self.model.predict([self._texts[index] for index in examples], seed=0).tolist()

    def evaluate(self, examples: list[int], outputs: list[list[float]]) -> dict[str, float]:
        logits = torch.tensor(outputs, dtype=torch.float64)
        loss = self._losses(logits, examples, torch.arange(len(examples))).mean().item()
        predictions = (logits * self._target_std + self._target_mean).numpy()
        scores = prediction_scores(predictions, self._targets[examples].numpy())
        metric = self._metric if self._metric in scores else next(iter(scores))
        # Early stopping goes by the first entry.
        if self._metric == "loss":
            return {"loss": loss, metric: scores[metric]}
        return {metric: scores[metric], "loss": loss}

    def restore_scale(self) -> None:
        """Have the output layer predict in the targets' units, and not in standardised ones."""
        predictor = self.model.encoder if self.model.plain else self.model.reader
        assert predictor is not None
        *_, output_layer = (layer for layer in predictor.modules() if isinstance(layer, nn.Linear))
        output_layer.weight.data.mul_(self._target_std)
        output_layer.bias.data.mul_(self._target_std).add_(self._target_mean)

    def _losses(self, logits: Tensor, examples: list[int], text_index: Tensor) -> Tensor:
        """One for each row of logits. `text_index` gives the row's index in `examples`."""
        standardised = (self._targets[examples] - self._target_mean) / self._target_std
        targets = standardised.to(logits)[text_index]
        if logits.shape[1] == 1:
            return (logits[:, 0] - targets).square()
        return cross_entropy(logits, targets.long(), reduction="none")


def _check_arm(scanpaths: str, generator: object, supervision_only: bool) -> str:
    arm = scanpaths.lower().replace("_", "-")
    if arm not in ARMS:
        raise GazelensError(f"There are no scanpaths '{scanpaths}'. Choose from {', '.join(ARMS)}.")
    if generator is not None and arm not in GENERATOR_ARMS:
        raise GazelensError(f"The scanpaths '{arm}' use no generator. Leave that out.")
    if supervision_only and arm == "none":
        raise GazelensError("Without scanpaths, there is nothing to supervise with.")
    return arm


def _check_metric(metric: str | None, classes: list[str]) -> None:
    available = ["accuracy", "macro_f1", "matthews"] if classes else ["spearman", "pearson"]
    if len(classes) == 2:
        available += ["f1", "roc_auc"]
    available.append("loss")
    if metric is not None and metric not in available:
        raise GazelensError(
            f"These labels have no metric '{metric}'. Choose from {', '.join(available)}."
        )


def _check_recordings(tokenised: list[Tokenised], texts: Texts) -> None:
    pairs = zip(texts.examples, tokenised, strict=True)
    unrecorded = [example for example, text in pairs if not text.recorded]
    if unrecorded:
        raise GazelensError(
            f"{unrecorded[0].place} has no recording ({count(len(unrecorded), 'text')} in all). "
            "Real scanpaths need a study in which every item was read, such as etsa."
        )


def _generator_for(
    arm: str, generator: ScanpathGenerator | PathLike | None, device: torch.device
) -> GeneratorModel | None:
    if arm not in GENERATOR_ARMS:
        return None
    trained = load_or_copy_generator(generator, device)
    return GeneratorModel.untrained(trained.encoder, device) if arm == "untrained" else trained


def _generator_notes(
    generator: GeneratorModel,
    config: ClassifierConfig,
    languages: set[str],
    validation_examples: list[Example],
) -> list[str]:
    notes = []
    if generator.encoder is None and UNKNOWN in languages:
        notes.append(
            "Texts of no named language are read as English if most of their words are, and "
            "otherwise without word frequencies. Name it with --language."
        )
    n_seen = int(seen_by_generator(validation_examples, config).sum())
    if n_seen:
        notes.append(
            f"The generator learnt from recordings of {count(n_seen, 'validation text')}. The "
            "validation scores decide when to stop, and are no evaluation."
        )
    return notes


def _config_identity(config: ClassifierConfig, language: str | None) -> dict[str, object]:
    """Without the fields that the first release lacks, so that its checkpoints can be resumed."""
    fields = dict(vars(config))
    del fields["language"], fields["stand_in"]
    if language:
        fields["language"] = language
    return fields


def _describe_run(job: ClassifierJob, classes: list[str], targets: list[float]) -> str:
    training_targets = np.array(targets)[job.training_set]
    if classes:
        sizes = Counter(training_targets.astype(int).tolist())
        listed = ", ".join(f"{name} ({sizes[index]:,})" for index, name in enumerate(classes))
        task = f"Classes: {listed}."
    else:
        task = f"Regression, from {training_targets.min():g} to {training_targets.max():g}."
    return (
        f"Training on {count(len(training_targets), 'text')} with {ARMS[job.model.arm]}, and "
        f"validating on {len(job.validation_set):,}. {task}"
    )
