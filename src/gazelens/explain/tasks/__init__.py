"""What a model is asked to do. A task knows nothing of the explanation methods."""

from gazelens.explain.adapter import ModelAdapter
from gazelens.explain.tasks.base import Task, TaskInput, TaskOptions
from gazelens.explain.tasks.classification import Classification
from gazelens.explain.tasks.generation import Generation
from gazelens.explain.tasks.span import SpanExtraction

__all__ = ["Task", "TaskInput", "TaskOptions", "task_for"]

TASKS: dict[str, type[Task]] = {
    task.head: task for task in (SpanExtraction, Classification, Generation)
}


def task_for(adapter: ModelAdapter, options: TaskOptions | None = None) -> Task:
    return TASKS[adapter.head](adapter, options or TaskOptions())
