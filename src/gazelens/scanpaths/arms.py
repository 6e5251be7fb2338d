"""Where a classifier's scanpaths or reading times come from. Nothing here needs torch."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import numpy as np

from gazelens.errors import GazelensError
from gazelens.options import spell
from gazelens.scanpaths.random_numbers import NoiseKeys, derive_keys, uniform

ARMS = {
    "joint": "scanpaths from a jointly trained generator",
    "frozen": "scanpaths from a frozen generator",
    "untrained": "scanpaths from a generator that started from random weights",
    "real": "recorded scanpaths",
    "left-to-right": "scanpaths that visit each word once, from first to last",
    "shuffled": "scanpaths that visit each word once, in a random order",
    "none": "the text alone",
}
"""The kinds of classifier, or arms. Each description completes the words "trained with"."""
GENERATOR_ARMS = ("joint", "frozen", "untrained")

ATTENTION, TARGET, INPUT = "attention", "target", "input"
RECORDED, GENERATED, RATIONALES = "recorded", "generated", "rationales"
SHUFFLED, SURFACE = "shuffled", "surface"
TIME_USES = {
    ATTENTION: "as a target for attention",
    TARGET: "as an auxiliary target for each word",
    INPUT: "as an input beside each word's hidden state",
}
TIME_SOURCES = {RECORDED: "recorded times", GENERATED: "generated times", RATIONALES: "rationales"}
TIME_CONTROLS = {
    SHUFFLED: "shuffled among the words",
    SURFACE: "predicted from word length and frequency alone",
}
RATIONALES_LEAK = (
    "Rationales cannot be an input. Whoever marks them knows the label, so a test text's "
    "rationale would give its label away, and new texts have no rationale. Use rationales as a "
    "target for attention or as an auxiliary target instead."
)

Paths = Sequence[Sequence[np.ndarray]]
"""For each text, some scanpaths. Each is an array with the indices of the fixated words."""


@dataclass(frozen=True)
class TimesArm:
    """How a classifier uses a reading time for each word, in place of scanpaths."""

    use: str
    source: str
    control: str | None = None
    surface_weights: list[float] = field(default_factory=list)
    """For the control `surface`: the weights of a regression of time on length and frequency."""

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
        """Times as an input always need a generator, for the texts that nobody has read."""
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
    """The key in `ARMS` for these options. Only the arms that use a generator may be given one.

    With `times` the arm is `none`, even if `scanpaths` still has its default, `joint`.
    """
    arm = scanpaths.lower().replace("_", "-")
    if arm not in ARMS:
        raise GazelensError(
            f"{spell('scanpaths')} cannot be '{scanpaths}'. Choose from {', '.join(ARMS)}."
        )
    if times:
        if arm not in ("joint", "none"):
            raise GazelensError(
                "A classifier can use either scanpaths or reading times, but not both. Leave out "
                f"{spell('scanpaths')} or {spell('times_as')}."
            )
        if generator is not None and not times.has_generator:
            raise GazelensError(
                f"A classifier that is trained with {times.description} uses no generator. Leave "
                f"out {spell('generator')}, or pass {spell('times', GENERATED)} to use the "
                "generator's times."
            )
        return "none"
    if generator is not None and arm not in GENERATOR_ARMS:
        raise GazelensError(
            f"With {spell('scanpaths', arm)}, the classifier uses no generator. Leave out "
            f"{spell('generator')}."
        )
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
        raise GazelensError(
            "Every text needs its `scanpaths`, but some in this batch have none. Add them to the "
            "batch. If the model has a generator, you can instead pass the `word_vectors` from "
            "the ScanpathCollator."
        )
    if arm != "real":
        return known
    orders = permutations(keys, 1, [len(paths) for paths in known])
    return [[paths[i] for i in order[:n]] for paths, (order,) in zip(known, orders, strict=True)]


def permutations(keys: NoiseKeys, n: int, sizes: Sequence[int]) -> Paths:
    """For each key, `n` random permutations of `range(size)`."""
    draws = uniform(derive_keys(keys, np.arange(n)), 0, np.arange(max(sizes)))
    by_key = zip(draws.reshape(len(keys), n, -1), sizes, strict=True)
    return [list(rows[:, :size].argsort()) for rows, size in by_key]
