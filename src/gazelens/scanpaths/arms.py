"""Where a classifier's scanpaths or reading times come from. Nothing here needs torch."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import numpy as np

from gazelens.errors import GazelensError
from gazelens.options import spell
from gazelens.scanpaths.random_numbers import NoiseKeys, derive_keys, uniform

ARMS = {
    "joint": "scanpaths from a generator that was trained along with it",
    "frozen": "scanpaths from a frozen generator",
    "untrained": "scanpaths from a generator that started untrained",
    "real": "recorded scanpaths",
    "left-to-right": "every word once, from first to last",
    "shuffled": "every word once, in a random order",
    "none": "the text alone",
}
"""The experimental conditions."""
GENERATOR_ARMS = ("joint", "frozen", "untrained")

ATTENTION, TARGET, INPUT = "attention", "target", "input"
RECORDED, GENERATED, RATIONALES = "recorded", "generated", "rationales"
SHUFFLED, SURFACE = "shuffled", "surface"
TIME_USES = {
    ATTENTION: "as a target for attention",
    TARGET: "as an auxiliary target for each word",
    INPUT: "as an input beside each word's state",
}
TIME_SOURCES = {RECORDED: "recorded times", GENERATED: "generated times", RATIONALES: "rationales"}
TIME_CONTROLS = {SHUFFLED: "shuffled among the words", SURFACE: "from length and frequency alone"}
RATIONALES_LEAK = (
    "Rationales cannot be an input. They are marked by someone who knows the label, so they would "
    "give it away in a test, and new texts have none. Use them for attention or as a target."
)

Paths = Sequence[Sequence[np.ndarray]]
"""For each text, some scanpaths. Each holds the indices of the words that it fixates."""


@dataclass(frozen=True)
class TimesArm:
    """How a classifier uses a reading time for each word, in place of scanpaths."""

    use: str
    source: str
    control: str | None = None
    surface_weights: list[float] = field(default_factory=list)
    """For the control `surface`: what length and frequency said of the training texts' times."""

    def __post_init__(self) -> None:
        _check_choice("times_as", self.use, TIME_USES)
        _check_choice("times", self.source, TIME_SOURCES)
        if self.control is not None:
            _check_choice("times_control", self.control, TIME_CONTROLS)
        if (self.use, self.source) == (INPUT, RATIONALES):
            raise GazelensError(RATIONALES_LEAK)

    @property
    def signal(self) -> str:
        return TIME_SOURCES[self.source]

    @property
    def has_generator(self) -> bool:
        """An input has one for the texts that nobody read."""
        return self.source == GENERATED or self.use == INPUT

    @property
    def description(self) -> str:
        control = f" ({TIME_CONTROLS[self.control]})" if self.control else ""
        return f"{self.signal}{control} {TIME_USES[self.use]}"


def _check_choice(option: str, value: str, choices: Collection[str]) -> None:
    if value not in choices:
        raise GazelensError(
            f"{spell(option)} cannot be '{value}'. Choose from {', '.join(choices)}."
        )


def arm_named(scanpaths: str, generator: object, times: TimesArm | None = None) -> str:
    """The key in `ARMS`. Only the arms that use a generator may be given one.

    With `times` there are no scanpaths, though the default names some.
    """
    arm = scanpaths.lower().replace("_", "-")
    if arm not in ARMS:
        raise GazelensError(f"There are no scanpaths '{scanpaths}'. Choose from {', '.join(ARMS)}.")
    if times:
        if arm not in ("joint", "none"):
            raise GazelensError(
                f"A classifier uses either scanpaths or times. Leave out {spell('scanpaths')} or "
                f"{spell('times_as')}."
            )
        if generator is not None and not times.has_generator:
            raise GazelensError(
                f"With {times.description}, no generator is used. Leave that out, or pass "
                f"{spell('times', GENERATED)}."
            )
        return "none"
    if generator is not None and arm not in GENERATOR_ARMS:
        raise GazelensError(f"The scanpaths '{arm}' use no generator. Leave that out.")
    return arm


def choose_scanpaths(
    arm: str, n: int, n_words: Sequence[int], known: Paths | None, keys: NoiseKeys
) -> Paths:
    """Up to `n` scanpaths for each text: a control's, or some of the `known` ones.

    A text's scanpaths depend on its key, and not on the other texts.
    """
    if arm == "left-to-right":
        return [[np.arange(size)] for size in n_words]
    if arm == "shuffled":
        return permutations(keys, n, n_words)
    if not known or not all(known):
        raise GazelensError("Every text needs its `scanpaths`, or `word_vectors` for a generator.")
    if arm != "real":
        return known
    orders = permutations(keys, 1, [len(paths) for paths in known])
    return [[paths[i] for i in order[:n]] for paths, (order,) in zip(known, orders, strict=True)]


def permutations(keys: NoiseKeys, n: int, sizes: Sequence[int]) -> Paths:
    """For each key, `n` random permutations of `range(size)`."""
    draws = uniform(derive_keys(keys, np.arange(n)), 0, np.arange(max(sizes)))
    by_key = zip(draws.reshape(len(keys), n, -1), sizes, strict=True)
    return [list(rows[:, :size].argsort()) for rows, size in by_key]
