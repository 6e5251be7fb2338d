"""Say how long a long run will take, before it starts."""

import logging
import time
from collections.abc import Sequence
from dataclasses import replace

from gazelens.errors import count
from gazelens.explaining.engine import Texts
from gazelens.explaining.methods import why_unsupported
from gazelens.explaining.methods.base import Method
from gazelens.explaining.tasks import Task
from gazelens.progress import duration

# Weights times tokens: about half a minute on two cores.
_LONG_RUN = 2e12
# Generating an answer takes few tokens, but one pass for each.
_PASSES_TO_GENERATE = 4


def announce_run(
    task: Task,
    texts: Texts,
    methods: Sequence[Method],
    further_passes: float = 0,
) -> None:
    """Time one batch, and scale that by the passes that the methods say they need.

    Args:
        task: The task whose model will run.
        texts: The texts, each with its windows.
        methods: The methods that will run on each window.
        further_passes: How many passes each window needs besides those of the methods.
    """
    adapter = task.adapter
    allowed = [method for method in methods if not why_unsupported(method, adapter)]
    shared_passes = 1 + further_passes
    if task.head == "generation":
        shared_passes += _PASSES_TO_GENERATE
    tokens = 0.0
    for task_input, windows in texts:
        words = min(len(task_input.words), len(windows[0].offsets))
        passes = shared_passes + sum(method.passes(words) for method in allowed)
        tokens += sum(map(len, windows)) * passes
    if tokens * adapter.model.num_parameters(exclude_embeddings=True) < _LONG_RUN:
        return

    typical = sorted((windows[0] for _, windows in texts), key=len)[len(texts) // 2]
    batch = [replace(typical, target=(0,))] * adapter.batch_size(typical)
    with adapter.prepared():
        for _ in range(2):  # The first pass also warms the device up.
            start = time.perf_counter()
            adapter.logits(batch).cpu()
    seconds = (time.perf_counter() - start) * tokens / (len(batch) * len(typical))
    work = f"Running {adapter.name} on {count(len(texts), 'item')}"
    logging.getLogger(__name__).info(f"{work} will take roughly {duration(seconds)}.")
