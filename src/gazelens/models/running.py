"""What every job does around a model's forward passes."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from torch import nn

from gazelens.errors import GazelensError, first_line


def without_dropout(network: nn.Module, undo: ExitStack) -> None:
    """Switch off dropout until `undo` closes, and then restore each module's own mode."""
    for module in network.modules():
        if module.training:
            undo.callback(setattr, module, "training", True)
            module.training = False


@contextmanager
def failures_of(name: str) -> Iterator[None]:
    """Turn an error inside a model into one that names it."""
    try:
        yield
    except (RuntimeError, ValueError, IndexError) as error:
        raise GazelensError(f"The model {name} failed: {first_line(error)}") from error
