"""Where a model does its work on a study: in this process, or shared over a Ray cluster."""

import logging
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import Any

from gazelens.cluster import RETRIES, Connection, has_gpus
from gazelens.errors import GazelensError, count, first_line
from gazelens.explaining.engine import ExplainedText, Texts, batches_of, explain_texts
from gazelens.explaining.methods.base import Method
from gazelens.explaining.tasks import Task
from gazelens.explaining.timing import announce_run
from gazelens.models import placement
from gazelens.models.batching import CPU_BATCH, GPU_BATCH

_MEMORY_FACTOR = 3
"""A worker reserves so many times the model's weights, which limits how many run on a node."""


def workers_for(
    task: Task, connection: Connection | None, device: str | None
) -> "LocalWorker | RayWorkers":
    if connection is None:
        return LocalWorker(task)
    if placement.is_spread(task.adapter.model):
        raise GazelensError(
            f"{task.adapter.name} is spread over several devices (it has a device_map), so it "
            "cannot be sent to Ray. Load it on one device, or run without Ray."
        )
    return RayWorkers(connection.ray, task, device)


class LocalWorker:
    def __init__(self, task: Task) -> None:
        self._task = task

    def announce_run(
        self, texts: Texts, methods: Sequence[Method], further_passes: float = 0
    ) -> None:
        announce_run(self._task, texts, methods, further_passes)

    def map(
        self, function: Callable[..., Any], jobs: Sequence[tuple[Any, ...]]
    ) -> Iterator[tuple[int, Any]]:
        """Yield each job's index with `function(task, *job)`, as it ends."""
        return enumerate(function(self._task, *job) for job in jobs)

    def explain_texts(
        self, texts: Texts, methods: Sequence[Method]
    ) -> Iterator[tuple[int, ExplainedText | GazelensError]]:
        return explain_texts(self._task, texts, methods)


class RayWorkers:
    """Each worker gets a GPU if the cluster has any, and otherwise one core.

    Ray repeats the job of a worker that dies. The model is sent to the workers, so the nodes need
    none of its files.
    """

    def __init__(self, ray: Any, task: Task, device: str | None) -> None:
        adapter = task.adapter
        self._ray = ray
        self._adapter = adapter
        self._on_gpu = has_gpus(ray, device)
        try:
            self._task_reference = ray.put(task)
        except TypeError as error:
            raise GazelensError(
                f"Cannot send {adapter.name} to Ray: {first_line(error)}"
            ) from error
        largest_node = max(node["Resources"].get("memory", 0) for node in ray.nodes())
        self._remote = ray.remote(
            num_cpus=1,
            num_gpus=int(self._on_gpu),
            memory=min(_MEMORY_FACTOR * adapter.model.get_memory_footprint(), largest_node),
            max_retries=RETRIES,
            max_calls=0,
        )(_run_job)

    def announce_run(
        self, texts: Texts, methods: Sequence[Method], further_passes: float = 0
    ) -> None:
        """Give no estimate of the time, because the cluster's speed cannot be measured here."""
        kind = "GPU" if self._on_gpu else "CPU"
        size = count(int(self._ray.cluster_resources().get(kind, 0)), kind)
        work = f"Running {self._adapter.name} on {count(len(texts), 'item')}"
        logging.getLogger(__name__).info(f"{work}, using {size} of the Ray cluster.")

    def map(
        self, function: Callable[..., Any], jobs: Sequence[tuple[Any, ...]]
    ) -> Iterator[tuple[int, Any]]:
        device = "cuda" if self._on_gpu else "cpu"
        try:
            # In a list, the task's reference reaches the worker as it is, and is fetched once.
            waiting = {
                self._remote.remote([self._task_reference], device, function, job): number
                for number, job in enumerate(jobs)
            }
        except TypeError as error:
            raise GazelensError(f"Cannot send a method to Ray: {first_line(error)}") from error
        while waiting:
            (finished,), _ = self._ray.wait(list(waiting))
            try:
                result, lacks = self._ray.get(finished)
            except self._ray.exceptions.RayTaskError as error:
                raise error.cause from error
            except self._ray.exceptions.RayError as error:
                raise GazelensError(
                    "Ray lost a job. Run the same command again to continue from the cached "
                    f"results. Ray reported: {first_line(error)}"
                ) from error
            self._adapter.lacks |= lacks
            yield waiting.pop(finished), result

    def explain_texts(
        self, texts: Texts, methods: Sequence[Method]
    ) -> Iterator[tuple[int, ExplainedText | GazelensError]]:
        """As `explain_texts` does on one machine, in the same batches."""
        shards = _shards(texts, GPU_BATCH if self._on_gpu else CPU_BATCH)
        jobs = [([texts[index] for index in shard], methods) for shard in shards]
        for number, results in self.map(_explain_all, jobs):
            for index, result in results:
                yield shards[number][index], result


def _shards(texts: Texts, budget: int) -> list[list[int]]:
    """The texts of each batch. Batches that share a text's windows stay together."""
    shards: list[set[int]] = []
    for batch in batches_of(texts, budget):
        members = {text for text, _ in batch}
        if shards and members & shards[-1]:
            shards[-1] |= members
        else:
            shards.append(members)
    return [sorted(shard) for shard in shards]


def _explain_all(task: Task, texts: Texts, methods: Sequence[Method]) -> list[Any]:
    return list(explain_texts(task, texts, methods))


def _run_job(
    references: list[Any], device: str, function: Callable[..., Any], job: tuple[Any, ...]
) -> Any:
    """A job's result, and what the model turned out to lack."""
    task = _fetch_task(references[0], device)
    return function(task, *job), task.adapter.lacks


@lru_cache(maxsize=1)
def _fetch_task(reference: Any, device: str) -> Task:
    import ray

    task: Task = ray.get(reference)
    task.adapter.network.to(device)
    task.adapter.locate()
    return task
