"""Connect to a Ray cluster. gazelens must be installed on each of its nodes."""

import os
import secrets
import site
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

from gazelens.errors import GazelensError, first_line
from gazelens.options import spell

RETRIES = 3
_HOME_VARIABLES = ("HOME", "USERPROFILE")
# Ray reads its token once, so all local clusters of one process must share it.
_TOKEN = secrets.token_hex()


@contextmanager
def ray_at(address: str) -> Iterator[Any]:
    """Yield the module `ray`, connected. The address `local` starts a cluster for this block."""
    worker_environment = {}
    for name in ("GAZELENS_DATA", "GAZELENS_CACHE"):
        if folder := os.environ.get(name):
            worker_environment[name] = str(Path(folder).expanduser().resolve())
    with ExitStack() as stack:
        options = {}
        environment = {"RAY_USAGE_STATS_ENABLED": "0"}
        if address == "local":
            options = {"include_dashboard": False}
            environment |= _local_only_environment(Path(stack.enter_context(TemporaryDirectory())))
            worker_environment |= dict.fromkeys(_HOME_VARIABLES, str(Path.home()))
        with patch.dict(os.environ, environment):
            ray = _connect(address, runtime_env={"env_vars": worker_environment}, **options)
        stack.callback(ray.shutdown)
        yield ray


class Connection(ExitStack):
    """Connects when `ray` is first used, and stays connected until its block ends."""

    def __init__(self, address: str) -> None:
        super().__init__()
        self._address = address

    @cached_property
    def ray(self) -> Any:
        return self.enter_context(ray_at(self._address))


def has_gpus(ray: Any, device: str | None) -> bool:
    """Whether work is to run on the cluster's GPUs."""
    return device != "cpu" and bool(ray.cluster_resources().get("GPU", 0))


def _local_only_environment(home: Path) -> dict[str, str]:
    """Environment variables that keep a local cluster off the network.

    Ray listens on the network unless clusters are switched off. Even without usage statistics it
    asks cloud providers who they are, unless it finds a bootstrap file in its `home`.
    """
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    return dict.fromkeys(_HOME_VARIABLES, str(home)) | {
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        # These two would otherwise be looked for in that home.
        "RAY_AUTH_TOKEN": _TOKEN,
        "PYTHONUSERBASE": site.getuserbase(),
    }


def _connect(address: str, **options: Any) -> Any:
    try:
        import ray
    except ImportError as error:
        raise GazelensError(
            f"{spell('ray')} needs the library Ray. Install it with: pip install 'gazelens[ray]'"
        ) from error
    try:
        ray.init(address, **options)
    except (ConnectionError, ValueError, RuntimeError) as error:
        raise GazelensError(
            f"Cannot reach Ray at '{address}'. Check that a cluster is running at that address. "
            f"Ray reported: {first_line(error)}"
        ) from error
    return ray
