"""Progress bars for long work, in a terminal, a log or a notebook."""

import sys
from collections.abc import Iterable, Iterator
from typing import TypeVar

from tqdm import tqdm

T = TypeVar("T")


def track(steps: Iterable[T], description: str, total: int | None = None) -> Iterator[T]:
    """Iterate over `steps`. A bar appears on standard error once the work takes a second."""
    interval = 0.2 if sys.stderr.isatty() else 5.0
    yield from tqdm(steps, description, total, leave=False, delay=1.0, mininterval=interval)


def duration(seconds: float) -> str:
    """A rough duration for people to read: in minutes, or from two hours on in hours.

    >>> duration(50), duration(4000), duration(400_000)
    ('1 min', '67 min', '111 h')
    """
    hours = seconds / 3600
    if hours >= 2:
        return f"{hours:,.0f} h"
    return f"{max(1, round(seconds / 60))} min"
