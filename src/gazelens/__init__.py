"""Put human reading to work on language models.

The names in `__all__` are the public interface, and `__init__.pyi` says where each is defined.
A name is imported when it is first used, so work on gaze never loads torch.
"""

from typing import Any

import lazy_loader

_public_name, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        from importlib.metadata import version

        return version("gazelens")
    return _public_name(name)
