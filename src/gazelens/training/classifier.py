"""Train a text classifier that uses scanpaths or reading times, or one of its controls."""

import os
import re
from collections import Counter
from dataclasses import fields, replace
from pathlib import Path
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn

from gazelens.analysis.predictions import prediction_scores
from gazelens.datasets.labelled import example_digest, to_learn_from, without_unlabelled
from gazelens.datasets.texts import Texts, TextSource, open_texts
from gazelens.errors import GazelensError, count
from gazelens.files import PathLike
from gazelens.formats.examples import Example
from gazelens.formats.labels import absent_classes, has_negative_labels, targets_of
from gazelens.gaze.by_tracker import of_same_tracker
from gazelens.models.loading import load_encoder, token_limit
from gazelens.options import spell, with_options
from gazelens.scanpaths.arms import GENERATED, INPUT, RECORDED, TimesArm, arm_named
from gazelens.scanpaths.batches import collate, token_budget, word_vectors
from gazelens.scanpaths.classifier import (
    Classifier,
    check_pairs,
    predict_logits,
    seen_by_generator,
    with_generated,
)
from gazelens.scanpaths.classifier_folder import (
    ClassifierConfig,
    learnt_generator,
    reader_of,
    save_classifier,
)
from gazelens.scanpaths.generator import check_scanpaths
from gazelens.scanpaths.generator_model import GeneratorModel
from gazelens.scanpaths.loss import scored
from gazelens.scanpaths.modules import ScanpathModel, generator_of
from gazelens.scanpaths.options import LabelledTexts
from gazelens.scanpaths.random_numbers import SEED_LIMIT
from gazelens.scanpaths.recorded_times import item_times
from gazelens.scanpaths.tokens import Tokenised, check_recordings, tokenise, with_recordings
from gazelens.scanpaths.trained_on import checksum, save_digests
from gazelens.scanpaths.word_times import check_times, with_generated_times, with_study_times
from gazelens.study.languages import UNKNOWN
from gazelens.training.loop import Job, Trainer, TrainingSettings
from gazelens.training.options import ClassifierDesign, ClassifierTraining
from gazelens.training.splitting import TrainingSplit, split_examples, without_repeats


@with_options
def train_classifier(
    texts: TextSource,
    out: PathLike,
    *,
    design: ClassifierDesign,
    reading: LabelledTexts,
    training: ClassifierTraining,
) -> Classifier:
    """Train a text classifier that uses scanpaths or reading times, and save it.

    By default the classifier reads the encoder's hidden states in the order of generated scanpaths,
    so you need no recordings. If a run is interrupted, start it again with the same arguments to
    resume.

    Args:
        texts: The training texts, each with a label. Pass a data frame, a `Study`, or the name of a
            file, a study or a task of the GLUE benchmark.
        out: A new or empty folder in which to save the classifier.

    Returns:
        The classifier from the epoch with the best validation score, loaded from `out`.

    Raises:
        GazelensError: If `out` is not empty, if a text or a label is missing, or if there are too
            few texts to keep some for validation.
    """
    check_scanpaths(design.n)
    settings = TrainingSettings(
        **{f.name: vars(training)[f.name] for f in fields(TrainingSettings)}
    )
    trainer = Trainer(Path(out), settings, training.device)

    training_texts, classes = to_learn_from(
        _of_tracker(open_texts(texts, reading.columns, training=True), design),
        reading.regression,
        reading.keep_minus_one,
    )
    times = _times_arm(design, training_texts)
    arm = arm_named(design.scanpaths, design.generator, times)
    if design.supervision_only and arm == "none":
        cause = spell("times_as") if times else spell("scanpaths", "none")
        raise GazelensError(
            f"{spell('supervision_only')} uses scanpaths for an auxiliary loss, but with {cause} "
            "there are no scanpaths. Leave out one of the two options."
        )
    negative_labels = has_negative_labels(training_texts.examples)
    datasets = [training_texts]
    if training.validation is not None:
        validation = open_texts(training.validation, reading.columns)
        validation = _of_tracker(validation, design) if validation.study else validation
        datasets.append(validation if negative_labels else without_unlabelled(validation))
    all_examples = [example for dataset in datasets for example in dataset.examples]
    pairs = len(all_examples[0].parts) == 2
    check_pairs(all_examples, pairs)
    targets = targets_of(all_examples, classes)
    _check_metric(training.metric, classes)
    split = split_examples(datasets, targets if classes else None, training.examples, settings.seed)
    split, notes = without_repeats(split, all_examples)
    notes += absent_classes(classes, [targets[index] for index in split.validation], "validation")

    plain = (arm == "none" and not times) or design.supervision_only
    head_labels = classes or ["value"]
    encoder, tokenizer = load_encoder(design.encoder, head_labels if plain else None)
    limit = token_limit(encoder, tokenizer)
    tokenised: list[Tokenised] = []
    for dataset in datasets:
        own, cut_notes = tokenise(dataset, tokenizer, limit, reading.truncate, reading.language)
        if arm == "real":
            own = with_recordings(own, dataset)
            # A plain model is validated without scanpaths.
            if dataset is training_texts or not plain:
                check_recordings(own, dataset)
        if times and (dataset is training_texts or times.use == INPUT):
            own = with_study_times(own, dataset, times.source)
            notes += check_times(own, dataset, times)
        tokenised += own
        notes += dataset.notes + cut_notes

    encoder.to(trainer.device)
    model = ScanpathModel(
        encoder,
        len(head_labels),
        scanpaths=arm,
        generator=design.generator,
        n=design.n,
        times_as=times.use if times else None,
        times=times.source if times else GENERATED,
    )
    if times and model.times:
        model.times.arm = times
        tokenised = with_generated_times(tokenised, model.times.generator)
        model.times.fit([tokenised[index] for index in split.training])
        tokenised = model.times(tokenised, settings.seed)
    job = ClassifierJob(
        model,
        tokenizer.pad_token_id,
        tokenised,
        targets,
        split,
        regression=not classes,
        metric=training.metric or training_texts.metric,
        repeat_texts=training.repeat_texts,
    )
    generator = learnt_generator(model)
    languages = {text.language for text in tokenised}
    config = ClassifierConfig(
        classes=classes,
        scanpaths=arm,
        n=design.n,
        plain=plain,
        pairs=pairs,
        columns=training_texts.columns,
        encoder=None if Path(design.encoder).is_dir() else os.fspath(design.encoder),
        generator_texts=generator.config.provenance.texts if generator else [],
        language=reading.language or (next(iter(languages)) if len(languages) == 1 else None),
        stand_in="default",
        negative_labels=negative_labels,
        times=model.times.arm if model.times else None,
    )
    if generator:
        notes += _generator_notes(generator, languages, [all_examples[i] for i in split.validation])
    trainer.say(_describe_run(config, split, targets))
    for note in notes:
        trainer.warn(note)

    job.training_set = split.training * (design.n if training.repeat_texts and not times else 1)
    # All this must be equal, and in this order, for a checkpoint to be resumed.
    identity: list[object] = [
        _config_identity(config, reading.language),
        os.fspath(design.encoder),
        generator.name if generator else None,
        [(text.inputs["input_ids"], [p.tolist() for p in text.scanpaths]) for text in tokenised],
        targets,
        split,
        training.repeat_texts,
        training.metric,
    ]
    if times:
        identity.append([None if text.times is None else text.times.tolist() for text in tokenised])
    # Texts that were held out of the training file chose the epoch, so they are no fair test.
    used = [*split.training, *(split.validation if training.validation is None else ())]
    digests = {example_digest(all_examples[index]) for index in used}
    config.training_texts = checksum(digests)
    config.training = {
        **trainer.fit(job, identity),
        "training_texts": len(split.training),
        "validation_texts": len(split.validation),
        "notes": notes,
    }
    job.restore_scale()

    def save(path: Path) -> None:
        save_classifier(path, model, tokenizer, config)
        save_digests(Path(out), digests)

    trainer.finish(save)
    return Classifier(out, device=str(trainer.device))


def _of_tracker(texts: Texts, design: ClassifierDesign) -> Texts:
    """All texts, with only the recordings of the chosen kind of tracker."""
    needs_recordings = design.scanpaths == "real" or _prefers_recorded_times(design)
    if not (design.tracker or (needs_recordings and texts.study)):
        return texts
    if texts.study is None:
        raise GazelensError(
            f"{texts.name} is not a study, so it has no recordings for {spell('tracker')} to "
            "choose from. Leave out that option."
        )
    (study,) = of_same_tracker([texts.study], design.tracker, can_choose=True)
    return replace(texts, study=study)


def _prefers_recorded_times(design: ClassifierDesign) -> bool:
    if design.times or design.times_as is None:
        return (design.times or "").lower() == RECORDED
    # An input is needed for new texts too, which nobody has read.
    return design.times_as.lower() != INPUT and design.generator is None


def _times_arm(design: ClassifierDesign, texts: Texts) -> TimesArm | None:
    if design.times_as is None:
        if design.times or design.times_control:
            raise GazelensError(
                f"{spell('times' if design.times else 'times_control')} also needs "
                f"{spell('times_as')}, which says how the classifier uses the reading times. "
                "Choose from attention, target, input."
            )
        return None
    use, source, control = design.times_as.lower(), design.times, design.times_control
    if source is None:
        is_recorded = _prefers_recorded_times(design) and item_times(texts.study, RECORDED)
        source = RECORDED if is_recorded else GENERATED
    return TimesArm(use, source.lower(), control and control.lower())


class ClassifierJob(Job):
    """A step is one batch of texts. With `repeat_texts`, it reads only one scanpath of each."""

    def __init__(
        self,
        model: ScanpathModel,
        pad_token: int | None,
        texts: list[Tokenised],
        targets: list[float],
        split: TrainingSplit,
        *,
        regression: bool,
        metric: str | None = None,
        repeat_texts: bool = False,
    ) -> None:
        super().__init__()
        self.model = model
        self._pad_token, self._texts, self._metric = pad_token, texts, metric
        self._n = model.head.n if model.head else 0
        self._n_in_training = 1 if repeat_texts else self._n
        if model.head:
            model.head.redraws = False  # Each step brings its own seed.
        self.lengths = [len(text) for text in texts]
        self.training_set, self.validation_set = split
        self._targets = torch.tensor(targets, dtype=torch.float64)
        # A regression is learnt on standardised targets.
        self._target_mean, self._target_std = 0.0, 1.0
        if regression:
            training_targets = self._targets[self.training_set]
            self._target_mean = float(training_targets.mean())
            self._target_std = float(training_targets.std(correction=0)) or 1.0
        standardised = (self._targets - self._target_mean) / self._target_std
        self._labels = standardised.float() if regression else standardised.long()

    def train(self, mode: bool = True) -> Self:
        if self.model.head:
            self.model.head.n = self._n_in_training if mode else self._n
        return super().train(mode)

    def weights(self) -> dict[str, nn.Parameter]:
        """Checkpoints name the head's weights without `head.`, and list the generator's last."""
        weights = super().weights()
        names = sorted(weights, key=lambda name: name.startswith("model.head.generator."))
        return {re.sub(r"^model\.head\.", "model.", name): weights[name] for name in names}

    def budget(self) -> int:
        return token_budget(self.model.encoder.device)

    def forward(self, examples: list[int]) -> Tensor:
        texts = [self._texts[index] for index in examples]
        seed = int(torch.randint(SEED_LIMIT, ()))
        # The vectors are cached for prediction too, so they need full precision.
        with torch.autocast(self.model.encoder.device.type, enabled=False):
            vectors = word_vectors(generator_of(self.model), texts)
        batch = collate(texts, self._pad_token, seed, vectors)
        mean_loss: Tensor = self.model(**batch, labels=self._labels[examples]).loss
        return mean_loss * len(examples)

    def outputs(self, examples: list[int]) -> list[list[float]]:
        generator = None if self.model.auxiliary else generator_of(self.model)
        texts = with_generated([self._texts[index] for index in examples], generator, self._n, 0)
        return predict_logits(self.model, texts, self._pad_token, 0).tolist()

    def evaluate(self, examples: list[int], outputs: list[list[float]]) -> dict[str, float]:
        logits = torch.tensor(outputs, dtype=torch.float64)
        loss = float(scored(logits, self._labels[examples])["loss"])
        predictions = (logits * self._target_std + self._target_mean).numpy()
        scores = prediction_scores(predictions, self._targets[examples].numpy())
        metric = self._metric if self._metric in scores else next(iter(scores))
        # Early stopping goes by the first entry.
        if self._metric == "loss":
            return {"loss": loss, metric: scores[metric]}
        return {metric: scores[metric], "loss": loss}

    def restore_scale(self) -> None:
        """Have the output layer predict in the targets' units, and not in standardised ones."""
        reader = None if self.model.auxiliary else reader_of(self.model)
        predictor = reader or self.model.encoder
        *_, output_layer = (layer for layer in predictor.modules() if isinstance(layer, nn.Linear))
        output_layer.weight.data.mul_(self._target_std)
        output_layer.bias.data.mul_(self._target_std).add_(self._target_mean)


def _check_metric(metric: str | None, classes: list[str]) -> None:
    available = ["accuracy", "macro_f1", "matthews"] if classes else ["spearman", "pearson"]
    if len(classes) == 2:
        available += ["f1", "roc_auc"]
    available.append("loss")
    if metric is not None and metric not in available:
        raise GazelensError(
            f"The metric '{metric}' is not available for these labels. Choose from "
            f"{', '.join(available)}."
        )


def _generator_notes(
    generator: GeneratorModel, languages: set[str], validation_examples: list[Example]
) -> list[str]:
    notes = []
    if generator.encoder is None and UNKNOWN in languages:
        notes.append(
            "Some texts have no language. The generator treats such a text as English if most of "
            "its words are common in English, and otherwise reads it without word frequencies. "
            f"Set the language with {spell('language')}."
        )
    n_seen = int(seen_by_generator(validation_examples, generator.config.provenance.texts).sum())
    if n_seen:
        notes.append(
            f"The generator was trained on recordings of {count(n_seen, 'validation text')}. The "
            "validation scores still decide when training stops, but they are not a fair test of "
            "the classifier."
        )
    return notes


def _config_identity(config: ClassifierConfig, language: str | None) -> dict[str, object]:
    """Without the fields that the first release lacks, so that its checkpoints can be resumed."""
    identity = dict(vars(config))
    del identity["language"], identity["stand_in"], identity["negative_labels"], identity["whole"]
    del identity["training_texts"]
    if config.times is None:
        del identity["times"]
    if language:
        identity["language"] = language
    return identity


def _describe_run(config: ClassifierConfig, split: TrainingSplit, targets: list[float]) -> str:
    classes = config.classes
    training_targets = np.array(targets)[split.training]
    if classes:
        sizes = Counter(training_targets.astype(int).tolist())
        listed = ", ".join(f"{name} ({sizes[index]:,})" for index, name in enumerate(classes))
        task = f"The classes, with their numbers of training texts, are {listed}."
    else:
        low, high = training_targets.min(), training_targets.max()
        task = f"The task is a regression, with labels from {low:g} to {high:g}."
    return (
        f"Training on {count(len(training_targets), 'text')} and validating on "
        f"{len(split.validation):,}. The classifier is trained with {config.trained_with}. {task}"
    )
