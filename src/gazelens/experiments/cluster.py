"""Runs on a Ray cluster, whose nodes have gazelens and see the store and the data at one path."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from gazelens.cluster import RETRIES, has_gpus, ray_at
from gazelens.errors import first_line
from gazelens.experiments.runner import Machine, perform
from gazelens.experiments.store import Run, RunStore


class RayExecutor:
    """Ray starts a run again if its worker dies, and it then goes on from its checkpoint."""

    def __init__(self, ray: Any, store: RunStore, machine: Machine) -> None:
        on_gpu = has_gpus(ray, machine.device)
        self._machine = replace(machine, threads=machine.threads or 1)
        self._ray, self._store = ray, store
        self._task = ray.remote(
            num_cpus=self._machine.threads, num_gpus=int(on_gpu), max_retries=RETRIES, max_calls=1
        )(perform)
        self._started: dict[Any, Run] = {}

    def has_room(self) -> bool:
        return len(self._started) < 2 * max(1, self._ray.cluster_resources().get("CPU", 0))

    def start(self, run: Run) -> None:
        self._started[self._task.remote(run, self._store.folder, self._machine)] = run

    def next_ended(self) -> tuple[Run, str | None]:
        (ended,), _ = self._ray.wait(list(self._started))
        run = self._started.pop(ended)
        try:
            reason: str | None = self._ray.get(ended)
        except self._ray.exceptions.RayError as error:
            return run, first_line(error)
        if reason is None and self._store.record(run) is None:
            return run, f"its worker does not share the folder {self._store.folder}"
        return run, reason


@contextmanager
def connected(address: str, store: RunStore, machine: Machine) -> Iterator[RayExecutor]:
    with ray_at(address) as ray:
        yield RayExecutor(ray, store, machine)
