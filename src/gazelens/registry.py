"""Methods, recording formats, corpora and recipes by name.

Each comes from the tables below, from a package's entry point, or from `gazelens.register`. None
is imported before it is asked for.
"""

import time
from functools import cached_property
from importlib.metadata import EntryPoint, entry_points
from typing import Any

from gazelens.errors import GazelensError, first_line

STARTED = time.time()
"""No user's method was imported through an entry point before this time."""


class Registry:
    """One kind of thing that users can add. Names are matched whatever their letter case."""

    def __init__(self, kind: str, group: str, package: str, built_in: dict[str, str]) -> None:
        self.kind = kind
        self.group = group
        self.built_in = {
            plain_name(name): EntryPoint(name, f"{package}.{place}", group)
            for name, place in built_in.items()
        }
        self._registered: dict[str, Any] = {}

    @cached_property
    def _installed(self) -> dict[str, list[EntryPoint]]:
        installed = {name: [entry] for name, entry in self.built_in.items()}
        for entry in sorted(entry_points(group=self.group), key=lambda entry: entry.name):
            installed.setdefault(plain_name(entry.name), []).append(entry)
        return installed

    def names(self) -> list[str]:
        """The built-in names, then those from other packages, then those that were registered."""
        keys = {**self._installed, **self._registered}
        return [self.built_in[key].name if key in self.built_in else key for key in keys]

    def __contains__(self, name: str) -> bool:
        return plain_name(name) in map(plain_name, self.names())

    def check_is_free(self, name: str) -> None:
        if plain_name(name) in self.built_in:
            raise GazelensError(
                f"gazelens already has a built-in {self.kind} named '{name}'. Choose another name."
            )

    def add(self, name: str, value: Any) -> None:
        """Replace any earlier value of that name, since a notebook's cell may run again."""
        self.check_is_free(name)
        self._registered[plain_name(name)] = value

    def get(self, name: str) -> Any:
        key = plain_name(name)
        if key in self._registered:
            return self._registered[key]
        if key not in self._installed:
            raise GazelensError(
                f"There is no {self.kind} '{name}'. Choose from {', '.join(self.names())}."
                + other_kind(name)
            )
        entry, *namesakes = self._installed[key]
        if key in self.built_in:
            return entry.load()
        if namesakes:
            raise GazelensError(
                f"Two packages add a {self.kind} named '{key}': {entry.value} and "
                f"{namesakes[0].value}. Uninstall one of them."
            )
        try:
            return entry.load()
        except Exception as error:
            raise GazelensError(
                f"The {self.kind} '{key}' cannot be loaded from {entry.value}: {first_line(error)}"
            ) from error

    def package_of(self, name: str) -> str | None:
        """The package that holds its code. None for what was registered."""
        key = plain_name(name)
        if key in self._registered or key not in self._installed:
            return None
        module = self._installed[key][0].module
        return module.rpartition(".")[0] if key in self.built_in else module.partition(".")[0]


def other_kind(name: str) -> str:
    """Further sentences for an error about an unknown name, if a user registered it otherwise."""
    for registry in (METHODS, FORMATS, CORPORA, RECIPES):
        if name in registry and registry.package_of(name) is None:
            return (
                f" '{name}' is registered as a {registry.kind}. The kind of a function depends on "
                "how many of its arguments have no default: none for a corpus, one for a method, "
                "and two for a recipe."
            )
    return ""


def name_of(value: object) -> str:
    """What a user's class, object or function is called unless they name it."""
    unwrapped = getattr(value, "func", value)  # As in `functools.partial`.
    name = getattr(unwrapped, "name", None) or getattr(unwrapped, "__name__", None)
    return name or type(unwrapped).__name__


def plain_name(name: str) -> str:
    return name.strip().lower().replace("-", "_")


METHODS = Registry(
    "method",
    "gazelens.methods",
    "gazelens.explaining.methods",
    {
        "attention_first": "attention:FirstLayerAttention",
        "attention_last": "attention:LastLayerAttention",
        "rollout": "rollout:Rollout",
        "gradient_x_input": "gradient_x_input:GradientXInput",
        "lrp": "gradient_x_input:Lrp",
        "attnlrp": "gradient_x_input:AttnLrp",
        "integrated_gradients": "integrated_gradients:IntegratedGradients",
        "occlusion": "occlusion:Occlusion",
        "shap": "surrogates:Shap",
        "lime": "surrogates:Lime",
    },
)
FORMATS = Registry(
    "format",
    "gazelens.formats",
    "gazelens.formats.recordings.kinds",
    {
        name: f"{name}:FORMAT"
        for name in ("bids", "edf", "eyelink", "gaze_table", "jspsych", "movements", "word_table")
    },
)
CORPORA = Registry(
    "corpus",
    "gazelens.corpora",
    "gazelens.datasets",
    {
        name: f"{plain_name(name)}:CORPUS"
        for name in (
            *("example", "webqamgaze", "xquad", "etsa", "ucl"),
            *("copco", "zuco", "zuco-sst", "meco", "onestop", "motr"),
        )
    },
)
RECIPES = Registry(
    "recipe",
    "gazelens.recipes",
    "gazelens.auditing.recipes",
    {
        "published": "published:Published",
        "reading_time": "reading_time:ReadingTime",
        "robust": "robust:Robust",
    },
)
