"""Plan some experiments, run them, and report."""

from collections import Counter
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol

import polars as pl

from gazelens.errors import GazelensError, some
from gazelens.experiments import costs
from gazelens.experiments.cluster import connected
from gazelens.experiments.experiment import Experiment
from gazelens.experiments.methods import on_runs, on_sample
from gazelens.experiments.options import Running
from gazelens.experiments.processes import side_by_side
from gazelens.experiments.result import REMAINING, ExperimentResult
from gazelens.experiments.runner import Executor, LocalExecutor, Machine, outstanding, run_all
from gazelens.experiments.scales import Scale
from gazelens.experiments.store import Run, RunStore
from gazelens.files import PathLike, cache_folder
from gazelens.options import spell
from gazelens.report.tables import Section, Source
from gazelens.saving import FolderLayout, OutputFolder


class Batch(Protocol):
    def remaining(self) -> list[tuple[str, float | None, bool]]:
        """The rows of `ExperimentResult.remaining`."""

    def run(self) -> tuple[list[Section], dict[str, str]]:
        """The results, and why each failed run failed."""


def report_folder(
    out: PathLike | None, layout: FolderLayout, running: Running, inputs: Sequence[object] = ()
) -> OutputFolder | None:
    """Where the report goes, if one is written. Raises now if it could not go there."""
    if out is None or running.dry_run:
        return None
    folder = OutputFolder(Path(out), layout, running.overwrite, inputs)
    folder.check()
    return folder


def carry_out(
    batch: Batch, result: ExperimentResult, running: Running, folder: OutputFolder | None
) -> ExperimentResult:
    """Fill an empty result in, and write its report if there is a folder for it."""
    if running.dry_run:
        return replace(result, remaining=pl.DataFrame(batch.remaining(), REMAINING, orient="row"))
    result._sections, result.failures = batch.run()
    if folder:
        result._write(folder)
    return result


@dataclass
class ExperimentBatch:
    """Experiments whose runs a store keeps."""

    experiments: dict[str, Experiment]
    scale: Scale
    folder: PathLike | None
    """The store's. By default one in the cache."""
    running: Running
    only: Sequence[str] = ()
    """Words of runs' names, such as `fold=1`. For each name before `=`, a run must match one."""
    screen: Scale | None = None
    """A scale whose stored runs are reported too."""

    def __post_init__(self) -> None:
        self.store = RunStore(cache_folder() / "runs" if self.folder is None else Path(self.folder))
        self.machine = Machine(self.running.device, self.running.threads)

    def plan(self) -> list[Run]:
        runs = [
            run
            for experiment in self.experiments.values()
            for run in experiment.plan(self.scale, self.store)
        ]
        if self.only:
            runs += [needed for run in runs for needed in run.needs]
        wanted: dict[str, set[str]] = {}
        for word in self.only:
            wanted.setdefault(word.partition("=")[0], set()).add(word)
        selected = [
            run for run in runs if all(words & set(run.name.split()) for words in wanted.values())
        ]
        if runs and not selected:
            raise GazelensError(
                f"No run has {' and '.join(self.only)} in its name. {spell('only')} takes words "
                f"from the runs' names, which look like this: “{runs[0].name}”."
            )
        return selected

    def remaining(self) -> list[tuple[str, float | None, bool]]:
        planned = self.plan()
        left = outstanding(planned, self.store)
        times = zip(left, costs.estimates(left, planned, self.store, self.machine), strict=True)
        return [(run.name, seconds, bool(run.waits_for)) for run, seconds in times]

    def run(self) -> tuple[list[Section], dict[str, str]]:
        failures = {}
        if not self.running.report_only:
            with self._executor() as executor:
                failures = run_all(self.plan, self.store, executor)
        return self._sections(), failures

    def _executor(self) -> AbstractContextManager[Executor]:
        if self.running.ray:
            return connected(self.running.ray, self.store, self.machine)
        if self.scale.frozen:
            return side_by_side(self.store, self.machine)
        return nullcontext(LocalExecutor(self.store, self.machine))

    def _sections(self) -> list[Section]:
        """Each experiment's, followed by that of its screen if the store has results of that."""
        sections = []
        for name, experiment in self.experiments.items():
            sections.append(self._section(name, experiment, self.scale))
            if self.screen and experiment.has_screen:
                screened = self._section(name, experiment, self.screen)
                if screened.done:
                    sections.append(replace(screened, name=f"{name}-{self.screen.name}"))
        return sections

    def _section(self, name: str, experiment: Experiment, scale: Scale) -> Section:
        runs = list({run.name: run for run in experiment.plan(scale, self.store)}.values())
        missing = [run for run in runs if self.store.result(run) is None]
        table, records = experiment.table(scale, self.store), self.store.records_behind(runs)
        table.notes += on_sample(records)
        table.method += on_runs(records)
        return Section(
            name,
            experiment.summary,
            table,
            done=len(runs) - len(missing),
            planned=len(runs),
            missing=describe_runs([r.name for r in missing], [r.name for r in runs]),
            stale=sum(map(self.store.is_stale, runs)),
            source=Source(name, scale.name, scale.frozen),
            versions=[record.get("versions", {}) for record in records],
        )


def describe_runs(names: Sequence[str], everything: Sequence[str]) -> str:
    """The fewest words that tell some runs from the others, or else some of their names.

    >>> names = ["fold=1 arm=a", "fold=1 arm=b", "fold=2 arm=a", "fold=2 arm=b"]
    >>> describe_runs(names[1::2], names), describe_runs(names[1:], names)
    ('all runs with arm=b', 'all runs with arm=b or fold=2')
    """
    done_words = {word for name in set(everything) - set(names) for word in name.split()}
    undescribed = list(names)
    words = []
    while counts := Counter(w for name in undescribed for w in name.split() if w not in done_words):
        words.append(max(counts, key=lambda word: (counts[word], word)))
        undescribed = [name for name in undescribed if words[-1] not in name.split()]
    in_order = dict.fromkeys(word for name in names for word in name.split() if word in words)
    values: dict[str, list[str]] = {}
    for key, _, value in (word.partition("=") for word in in_order):
        values.setdefault(key, []).append(value)
    kinds = [f"{key}={', '.join(listed)}".removesuffix("=") for key, listed in values.items()]
    parts = [f"all runs with {' or '.join(kinds)}"] if kinds else []
    if undescribed:
        parts.append(some(undescribed, 3))
    return "; ".join(parts)
