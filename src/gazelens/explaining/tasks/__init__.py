"""What a model is asked to do. A task knows nothing of the explanation methods."""

from gazelens.explaining.adapter import ModelAdapter
from gazelens.explaining.tasks.base import Task, TaskInput, TaskOptions
from gazelens.explaining.tasks.classification import Classification
from gazelens.explaining.tasks.generation import Generation
from gazelens.explaining.tasks.span import SpanExtraction

__all__ = ["Task", "TaskInput", "TaskOptions", "task_for"]

TASKS: dict[str, type[Task]] = {
    task.head: task for task in (SpanExtraction, Classification, Generation)
}


def task_for(adapter: ModelAdapter, options: TaskOptions | None = None) -> Task:
    return TASKS[adapter.head](adapter, options or TaskOptions())
