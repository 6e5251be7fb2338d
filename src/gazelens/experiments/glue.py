"""Deng et al. (2023) on GLUE: their Tables 2 and 3."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from statistics import mean
from typing import Any, NamedTuple, TypeVar

from gazelens.analysis.estimates import SIGNED_PERCENT
from gazelens.analysis.paired import mean_with_interval
from gazelens.analysis.tables import Row
from gazelens.datasets.glue import TASKS
from gazelens.experiments import data
from gazelens.experiments.arms import (
    BASELINE,
    ONE_SCANPATH_ARMS,
    FoldScores,
    against_shuffled,
    arm_rows,
    bounds_of,
    classifier_run,
    encoder_note,
    encoder_used,
    gap_columns,
    lead,
    scores_of,
    states_run,
)
from gazelens.experiments.etsa import generator_run
from gazelens.experiments.experiment import Experiment
from gazelens.experiments.scales import Scale
from gazelens.experiments.splits import AUTHORS_SEED
from gazelens.experiments.store import Run, RunStore
from gazelens.report.tables import ExperimentTable

ORDER = ("mnli", "qqp", "qnli", "sst2", "cola", "stsb", "mrpc", "rte")
ARMS = ("none", "joint", "left-to-right", "shuffled", "auxiliary", "as-published")


class Published(NamedTuple):
    """The paper's results for one training size, each in the `ORDER` of the tasks."""

    text_only: tuple[float, ...]
    with_scanpaths: tuple[float, ...]
    scanpaths: tuple[int, ...]
    """The number that its search chose."""


PUBLISHED = {
    200: Published(
        (42.90, 57.42, 73.07, 78.78, 16.95, 79.43, 81.18, 54.30),
        (48.97, 61.63, 70.46, 80.76, 24.08, 74.94, 81.85, 59.35),
        (5, 3, 3, 7, 3, 7, 3, 7),
    ),
    500: Published(
        (52.09, 65.13, 77.04, 82.55, 35.61, 83.14, 81.53, 60.72),
        (56.48, 67.81, 77.60, 84.63, 36.41, 81.99, 82.32, 61.88),
        (7, 5, 3, 3, 3, 7, 3, 7),
    ),
    1000: Published(
        (58.97, 67.35, 78.88, 85.80, 39.89, 85.42, 84.18, 63.39),
        (61.28, 70.65, 80.74, 86.06, 41.19, 85.13, 84.61, 64.55),
        (3, 5, 5, 7, 3, 5, 7, 7),
    ),
    None: Published(
        (82.9, 69.7, 90.1, 93.1, 53.9, 84.8, 87.7, 66.1),
        (83.6, 69.6, 90.1, 93.8, 50.2, 85.8, 87.7, 67.3),
        (2, 2, 4, 2, 3, 3, 3, 3),
    ),
}
_LABELS = {"accuracy": "Accuracy", "f1": "F1", "matthews": "Matthews", "spearman": "Spearman"}

T = TypeVar("T")


class Grid:
    """One task at one size. The learning rate is settled first, and then the scanpaths."""

    def __init__(self, scale: Scale, store: RunStore, task: str, size: int | None) -> None:
        self._scale, self._store, self._task = scale, store, task
        self.metric = TASKS[task].metric

        by_rate = {rate: self._runs(BASELINE, None, rate, 1, ()) for rate in scale.glue_rates}
        self.rate, self.rate_waits_for = self._best(by_rate)
        numbers = scale.few_scanpaths if size else scale.all_scanpaths
        by_n = {n: self._runs("joint", size, self.rate, n, self.rate_waits_for) for n in numbers}
        self.n, unfinished = self._best(by_n)
        self.n_waits_for = self.rate_waits_for + unfinished if unfinished else ()

        self.searches: list[Run] = []
        for candidates in (by_rate, by_n):
            if len(candidates) > 1:
                self.searches += [run for runs in candidates.values() for run in runs]
        self.runs = {}
        for arm in ARMS:
            waits_for = self.rate_waits_for
            if self.n_waits_for and arm not in ONE_SCANPATH_ARMS:
                waits_for = self.n_waits_for
            self.runs[arm] = self._runs(arm, size, self.rate, self.n, waits_for)

    def _runs(
        self, arm: str, size: int | None, rate: float, n: int, waits_for: tuple[Run, ...]
    ) -> list[Run]:
        scale = self._scale
        training, test = data.glue_task(self._task)
        config = {"encoder": scale.encoder, "epochs": scale.epochs, "learning_rate": rate, "n": n}
        config |= {"seed": AUTHORS_SEED, "truncate": True, "metric": self.metric}
        config |= {"regression": self.metric == "spearman"}
        texts = min(size or scale.most_training or len(training), len(training))
        return [
            classifier_run(
                f"glue task={self._task} size={size or 'all'} seed={seed} rate={rate:g}",
                arm,
                config | {"split": self._split(size, seed)},
                training.digest + test.digest,
                training.words * (texts + scale.validation / 3),
                generator_run(scale),
                waits_for,
                states=self._states,
            )
            for seed in (scale.data_seeds if size else scale.data_seeds[:1])
        ]

    def _split(self, size: int | None, seed: int) -> dict[str, Any]:
        scale = self._scale
        split = {"data": "glue", "task": self._task, "size": size or scale.most_training}
        return split | {"validation": scale.validation, "test": scale.most_test, "data_seed": seed}

    @cached_property
    def _states(self) -> Run | None:
        """A seed's smaller samples lie within its largest."""
        scale, (training, test) = self._scale, data.glue_task(self._task)
        largest = max(filter(None, PUBLISHED))
        splits = [self._split(largest, seed) for seed in scale.data_seeds]
        splits.append(self._split(None, scale.data_seeds[0]))
        texts = min(len(training), sum(split["size"] or len(training) for split in splits[1:]))
        words = training.words * (texts + min(len(test), scale.most_test or len(test)))
        name = f"glue task={self._task}"
        return states_run(scale, name, splits, training.digest + test.digest, words)

    def _best(self, candidates: dict[T, list[Run]]) -> tuple[T, tuple[Run, ...]]:
        """The best on the validation texts; or the first, and the runs that are still to finish."""
        first = next(iter(candidates))
        if len(candidates) == 1:
            return first, ()
        if unfinished := self._store.unfinished(
            run for runs in candidates.values() for run in runs
        ):
            return first, unfinished

        def validation_score(candidate: T) -> float:
            results = map(self._store.result, candidates[candidate])
            return float(mean(result["validation"][self.metric] for result in results if result))

        return max(candidates, key=validation_score), ()


def _plan(size: int | None, scale: Scale, store: RunStore) -> list[Run]:
    grids = [Grid(scale, store, task, size) for task in ORDER]
    by_seed = zip(*(runs for grid in grids for runs in grid.runs.values()), strict=True)
    searches = [run for grid in grids for run in grid.searches]
    return searches + [run for runs in by_seed for run in runs]


def _published(size: int | None, tasks: Sequence[int]) -> dict[str, float]:
    plain = mean(PUBLISHED[size].text_only[task] for task in tasks)
    gaze = mean(PUBLISHED[size].with_scanpaths[task] for task in tasks)
    return {BASELINE: plain, "joint": gaze, "as-published": gaze}


def _table(size: int | None, scale: Scale, store: RunStore) -> ExperimentTable:
    rows: list[Row] = []
    by_task = []
    for index, task in enumerate(ORDER):
        grid = Grid(scale, store, task, size)
        scores = {arm: scores_of(runs, store, grid.metric) for arm, runs in grid.runs.items()}
        by_task.append(scores)
        task_rows = arm_rows(
            scores,
            TASKS[task].folder,
            _LABELS[grid.metric],
            _published(size, [index]),
            bounds=bounds_of(grid.metric),
        )
        rows += task_rows if size else _over_parts(task_rows, grid, store)
    averages = {
        arm: [
            None if None in seed else mean(seed)
            for seed in zip(*(scores[arm] for scores in by_task), strict=True)
        ]
        for arm in ARMS
    }
    published = _published(size, range(len(ORDER)))
    rows += arm_rows(averages, "Average", "Score", published, bounds=SIGNED_PERCENT)
    spread = (
        "The intervals and paired tests reflect different samples of training texts, which are all "
        "tested on the same texts."
        if size
        else "Each task has one run, so its intervals and paired tests come from splitting its "
        "test set into ten parts. The published figures are from the leaderboard's hidden test "
        "sets, and cannot be compared with ours."
    )
    limit = f" (at most {scale.most_test:,} rows of each)" if scale.most_test else ""
    notes = [
        f"{encoder_note(scale)} Scores are in percent, on GLUE's development sets{limit}. "
        f"The published figures are for bert-base-cased. {spread}"
    ]
    if scale.most_training and not size:
        notes.append(f"At this scale, a task trains on at most {scale.most_training:,} examples.")
    notes += [note for task in ORDER for note in data.glue_task(task)[1].notes]
    if size:
        test = lead(averages["joint"], averages[BASELINE])
    else:
        # One run for each task: the tasks stand in for seeds.
        test = lead([task["joint"][0] for task in by_task], [task[BASELINE][0] for task in by_task])
    table = ExperimentTable(rows, notes, digits=1, against="text only", model=encoder_used(scale))
    table.tests["joint-none"] = [replace(test, published=published["joint"] - published[BASELINE])]
    if size:  # With all the data, the paper claims no gain that a control could explain.
        table.further_tests["joint-none"] = against_shuffled("joint", {"": averages})
    elif scale.most_training:
        table.model += f" and at most {scale.most_training:,} examples"
    return table


def _over_parts(rows: Iterable[Row], grid: Grid, store: RunStore) -> Iterator[Row]:
    """With a single run, parts of its test set stand in for seeds."""
    parts = {
        arm: [100 * part for part in result["parts"]]
        for arm, runs in grid.runs.items()
        if (result := store.result(runs[0]))
    }
    bounds = bounds_of(grid.metric)
    for arm, row in zip(ARMS, rows, strict=True):
        if arm in parts:
            # The mean of the parts' scores is not quite the score of the whole set.
            shift = row["estimate"] - mean(parts[arm])
            shifted = [part + shift for part in parts[arm]]
            over_parts = mean_with_interval(shifted, bounds=bounds)
            row |= replace(over_parts, value=row["estimate"]).columns()
            if BASELINE in parts:
                row |= gap_columns(FoldScores(parts, bounds=bounds), arm)
        yield row


def _searches(scale: Scale, store: RunStore) -> list[Run]:
    return [
        run
        for size in PUBLISHED
        for task in ORDER
        for run in Grid(scale, store, task, size).searches
    ]


def _choices(scale: Scale, store: RunStore) -> ExperimentTable:
    if not _searches(scale, store):
        return ExperimentTable([], [], why_empty="This scale does not search for hyperparameters.")
    rows: list[Row] = []
    for index, task in enumerate(ORDER):
        for size, published in PUBLISHED.items():
            grid = Grid(scale, store, task, size)
            row = {"setting": TASKS[task].folder, "source": f"{size or 'All'} examples"}
            n = None if grid.n_waits_for else grid.n
            rows.append(
                row
                | {"measure": "Scanpaths", "estimate": n, "published": published.scanpaths[index]}
            )
        rate = None if grid.rate_waits_for else grid.rate * 1e5
        rows.append(
            row | {"source": "Every size", "measure": "Learning rate × 10⁵", "estimate": rate}
        )
    return ExperimentTable(rows, ["Each value scored best on the validation texts."], digits=0)


EXPERIMENTS = {
    f"deng-glue-{size or 'all'}": Experiment(
        f"Eight tasks of the GLUE benchmark, with {size or 'all'} examples (their Table 2)",
        partial(_plan, size),
        partial(_table, size),
        has_screen=True,
    )
    for size in PUBLISHED
} | {
    "deng-choices": Experiment(
        "The hyperparameters chosen for GLUE (their Table 3)", _searches, _choices, has_screen=True
    )
}
