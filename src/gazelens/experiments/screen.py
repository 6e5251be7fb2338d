"""A comparison on a frozen encoder: small classifiers, in repeated folds and several processes."""

import warnings
from dataclasses import replace
from itertools import product

import numpy as np
import torch
from joblib import Parallel, delayed, parallel_config

from gazelens.analysis.metrics import Floats
from gazelens.analysis.repeats import ENOUGH_REPEATS, resampled_scores
from gazelens.errors import GazelensError, count
from gazelens.experiments.arms import ALL_ARMS, ResampledScores, bounds_of, uses_generator
from gazelens.experiments.data import generator_name
from gazelens.experiments.design import Comparison
from gazelens.experiments.methods import on_arms
from gazelens.experiments.options import ComparisonDesign, Running
from gazelens.experiments.processes import MOST_PROCESSES
from gazelens.experiments.splits import Fold
from gazelens.models.loading import choose_device, load_encoder, token_limit
from gazelens.naming import public_names, without_path
from gazelens.options import spell
from gazelens.progress import track
from gazelens.report.stored import installed_versions
from gazelens.report.tables import Section
from gazelens.scanpaths.arms import GENERATED
from gazelens.scanpaths.batches import word_vectors
from gazelens.scanpaths.cached import cache_states
from gazelens.scanpaths.classifier import seen_by_generator, with_generated
from gazelens.scanpaths.generator import ScanpathGenerator, check_scanpaths, load_or_copy_generator
from gazelens.scanpaths.tokens import check_recordings, tokenise, with_recordings
from gazelens.scanpaths.word_times import with_generated_times, with_study_times
from gazelens.training.frozen import FrozenTask

_DRAWS = 6
"""A frozen generator's scanpaths are drawn once: this many times as many as a step reads."""
_CPU = torch.device("cpu")


class Screen:
    """Does a comparison's runs in memory, in place of an `ExperimentBatch`."""

    def __init__(self, comparison: Comparison, running: Running) -> None:
        self._comparison, self._running = comparison, running
        design, usual = comparison.design, ComparisonDesign()
        check_scanpaths(design.n)
        if running.report_only or running.ray:
            raise GazelensError(
                "The screen stores no runs, so it cannot report on earlier ones or spread them "
                "over a cluster. Leave out "
                f"{spell('report_only' if running.report_only else 'ray')}."
            )
        if design.repeats < 2:
            raise GazelensError(f"The screen needs 2 repeats or more, not {design.repeats}.")
        if (design.epochs, design.learning_rate) != (usual.epochs, usual.learning_rate):
            warnings.warn(
                f"The screen has its own epochs and learning rate, so it ignores {spell('epochs')} "
                f"and {spell('learning_rate')}.",
                stacklevel=4,
            )

    def remaining(self) -> list[tuple[str, float | None, bool]]:
        comparison, design = self._comparison, self._comparison.design
        repeats, folds = range(1, design.repeats + 1), range(1, design.folds + 1)
        return [
            (comparison.run_name(size, f"repeat={n} fold={fold} arm={arm}"), None, False)
            for size, n, fold, arm in product(comparison.sizes, repeats, folds, comparison.arms)
        ]

    def run(self) -> tuple[list[Section], dict[str, str]]:
        comparison = self._comparison
        design, n_classes = comparison.design, len(comparison.classes)
        torch.set_num_threads(self._running.threads or torch.get_num_threads())
        tasks, notes = _tasks(comparison, self._running.device)
        scores = {}
        for size in comparison.sizes:
            resampled = {
                arm: resampled_scores(predicted, comparison.targets, comparison.copies, n_classes)
                for arm, predicted in _held_out_predictions(comparison, tasks, size).items()
            }
            scores[size] = ResampledScores(resampled, design.folds, bounds_of(comparison.measure))
        note = (
            f"This is a screen: {without_path(str(design.encoder))} is frozen, and only small "
            f"classifiers on its states are trained, in {design.repeats} repeats of {design.folds} "
            "folds. Fine-tuning may give other results, which the full comparison tests. "
            "The intervals come from resampling the texts, in the same way for "
            "every arm, and include the variance between repeats."
        )
        if design.repeats < ENOUGH_REPEATS:
            note += (
                " These are too few repeats to show how much each arm varies, so every arm is "
                "assumed to vary as much as the one that varied most."
            )
        table, n_runs = comparison.table(scores, [note, *notes]), len(self.remaining())
        table.method += self._method()
        versions = [installed_versions()]
        return [Section("screen", comparison.title, table, n_runs, n_runs, versions=versions)], {}

    def _method(self) -> list[str]:
        design = self._comparison.design
        names = public_names({"encoder": design.encoder})
        names["generator"] = generator_name(self._comparison.generator)
        configs = [ALL_ARMS[arm].options | names | {"n": design.n} for arm in self._comparison.arms]
        return [
            f"We froze {names['encoder']} and trained only small classifiers on its states, in "
            f"{design.repeats} repeats of {design.folds} folds (seed {design.seed}). Fine-tuning "
            "may give other results.",
            *on_arms(configs),
            "The 95% intervals come from a paired bootstrap over texts, and include the variance "
            "between repeats. They are not adjusted for the number of comparisons.",
            "Every arm was assumed to vary between repeats as much as the one that varied most."
            * (design.repeats < ENOUGH_REPEATS),
        ]


def _tasks(comparison: Comparison, device: str | None) -> tuple[dict[str, FrozenTask], list[str]]:
    """Encode the texts, once for all arms and folds. Also returns notes."""
    dataset, sample, arms = comparison.dataset, comparison.sample, comparison.arms
    design, reading, n_classes = comparison.design, comparison.reading, len(comparison.classes)
    encoder, tokenizer = load_encoder(design.encoder)
    limit = token_limit(encoder, tokenizer)
    texts, notes = tokenise(dataset, tokenizer, limit, reading.truncate, reading.language)
    if "real" in arms:
        texts = with_recordings(texts, dataset)
        check_recordings(texts, dataset)
    times_arms = {arm: times for arm in arms if (times := ALL_ARMS[arm].times)}
    sources = {times.source for times in times_arms.values()}
    with_times = {source: with_study_times(texts, dataset, source) for source in sources}
    encoder.to(choose_device(device))
    cache, texts = cache_states(encoder, tokenizer.pad_token_id, [texts[i] for i in sample])
    labels = torch.tensor(comparison.targets).float()
    if not n_classes:
        labels = (labels - labels.mean()) / labels.std()
    task = FrozenTask("none", cache, texts, labels, max(1, n_classes), design.n)
    tasks = {arm: replace(task, arm=arm) for arm in arms}
    needs_generator = any(map(uses_generator, arms))
    generator = load_or_copy_generator(design.generator, _CPU) if needs_generator else None
    for source, of_dataset in with_times.items():
        pairs = zip(texts, sample, strict=True)
        timed = [replace(text, scanpaths=[], times=of_dataset[i].times) for text, i in pairs]
        timed = with_generated_times(timed, generator if source == GENERATED else None)
        for arm, times in times_arms.items():
            if times.source == source:
                tasks[arm] = replace(task, texts=timed, times=times)
    if generator is None:
        return tasks, notes

    examples = [dataset.examples[index] for index in sample]
    if n_seen := int(seen_by_generator(examples, generator.config.provenance.texts).sum()):
        notes.append(
            f"The generator learnt from recordings of {count(n_seen, 'text')} here, though not "
            "from their labels. A gain may be overstated: confirm it with a generator that has not "
            "seen them."
        )
    unread = [replace(text, scanpaths=[]) for text in texts]
    if "frozen" in arms:
        # Each step then chooses among these as it does among recordings.
        drawn = with_generated(unread, generator, _DRAWS * design.n, design.seed)
        tasks["frozen"] = replace(task, arm="real", texts=drawn)
    if "joint" in arms:
        # A view would take its whole storage along to another process, and the generator above
        # would take its encoder.
        vectors = [of_text.clone() for of_text in word_vectors(generator, texts)]
        unused = ScanpathGenerator(generator.name, device="cpu")
        tasks["joint"] = replace(task, arm="joint", texts=unread, generator=unused, vectors=vectors)
    return tasks, notes


def _held_out_predictions(
    comparison: Comparison, tasks: dict[str, FrozenTask], size: int | None
) -> dict[str, Floats]:
    """For each arm, as (repeat, text): the prediction of the fold that did not see the text."""
    design, pool, folds = comparison.design, comparison.pool, comparison.folds
    # These models are too small to keep several threads busy, so each gets a process.
    with parallel_config("loky", inner_max_num_threads=1):
        workers = Parallel(min(torch.get_num_threads(), MOST_PROCESSES), return_as="generator")
    results = workers(delayed(_train_arms)(tasks, fold, size) for fold in folds)
    predictions = {arm: np.zeros((design.repeats, len(pool))) for arm in tasks}
    title = f"Screening with {size:,} texts" if size else "Screening"
    for fold, by_arm in zip(folds, track(results, title, len(folds)), strict=True):
        for arm, logits in by_arm.items():
            predicted = logits.argmax(axis=1) if comparison.classes else logits[:, 0]
            predictions[arm][fold.repeat, fold.tested] = predicted
    return predictions


def _train_arms(tasks: dict[str, FrozenTask], fold: Fold, size: int | None) -> dict[str, Floats]:
    trained = np.sort(fold.training[:size])
    return {
        arm: task.held_out_logits(trained, fold.tested, fold.seed) for arm, task in tasks.items()
    }
