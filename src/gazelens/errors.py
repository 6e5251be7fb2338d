"""The exception for a problem that the user can fix, and parts of its messages."""

from collections.abc import Iterable


class GazelensError(Exception):
    """A problem that you can fix, such as bad input or a missing file.

    The message names the cause and, where gazelens knows it, what to do next.
    """


class FailureWarning(UserWarning):
    """Warns that one of several inputs could not be used, while the others were used."""


def some(values: Iterable[object], limit: int = 5) -> str:
    """List the first few values for a message, and count the others.

    >>> some("abcd", limit=2)
    'a, b and 2 more'
    """
    names = [str(value) for value in values]
    rest = f" and {len(names) - limit} more" if len(names) > limit else ""
    return ", ".join(names[:limit]) + rest


def count(number: int, noun: str) -> str:
    """A number with its noun, in the plural where it takes one."""
    return f"{number:,} {noun}" + ("" if number == 1 else "s")


def first_line(error: BaseException) -> str:
    """The first line of a library's exception, to quote in a `GazelensError`."""
    return next(iter(str(error).strip().splitlines()), type(error).__name__)
