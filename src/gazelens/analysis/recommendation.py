"""Choose which of a model's methods to use: one, several that are tied, or none."""

from collections.abc import Callable
from dataclasses import dataclass, field

from gazelens.analysis.estimates import LEVEL, SIGNED, Bounds, critical_value
from gazelens.analysis.resampling import Statistic

USE, TIED, CANNOT_TELL = "use", "tied", "cannot_tell"

LEAST_LIFT = 0.05
"""Surface features that are not controls still get a few percent from a lab tracker's gaze."""
# Four fifths of a distribution lie above the lower end of its central 60%.
_POWER = 0.6
_ONE_SIDED = 2 * LEVEL - 1


@dataclass
class Evidence:
    """What is known of each method, by its name. Every statistic is 0 at chance."""

    scores: dict[str, Statistic]
    strict: dict[str, Statistic]
    """The same under many more controls."""
    blurred: dict[str, Statistic]
    """The same after smoothing every method equally."""
    least: float = 0.0
    """No method is recommended below this."""
    follows_surface: Callable[[str], bool] = lambda _: False
    is_blurred_copy: Callable[[str, str], bool] = lambda _, __: False
    bounds: Bounds = SIGNED
    """The scale of the scores, so that they are tested by the intervals that their tables show."""


@dataclass
class Recommendation:
    """A row of the table `recommendation`, which `docs/audit.md` describes."""

    outcome: str
    reason: str | None = None
    methods: list[str] = field(default_factory=list)
    leader: str | None = None
    undecided: list[str] = field(default_factory=list)
    set_aside: list[str] = field(default_factory=list)
    detectable: float | None = None
    more_items: int | None = None
    more_readers: int | None = None


def recommend(evidence: Evidence) -> Recommendation:
    """Recommend only what beats chance, and a single method only if it beats all the others.

    The `evidence` is on one model's methods, all measured on the same items.
    """
    scores = evidence.scores
    ranked = sorted(scores, key=lambda name: -scores[name].value)
    set_aside = [name for name in ranked if evidence.follows_surface(name)]
    ranked = [name for name in ranked if name not in set_aside]
    if not ranked:
        return Recommendation(CANNOT_TELL, "surface", set_aside=set_aside)

    leader, *rivals = ranked
    advice = Recommendation(CANNOT_TELL, leader=leader, set_aside=set_aside)
    # Of many useless methods one would look good by luck, so chance is tested as Bonferroni does.
    level = 1 - (1 - LEVEL) / len(scores)
    if scores[leader].paragraphs < 2:
        advice.reason = "one_paragraph"
    elif not _beats_chance(evidence, leader, level):
        advice.reason = _why_not_above_chance(evidence, leader)
        if advice.reason == "noise":
            advice.detectable = _detectable(scores[leader], level)
    else:
        doubts = {rival: doubt_about_lead(evidence, leader, rival) for rival in rivals}
        close = [rival for rival in rivals if doubts[rival]]
        tied = [rival for rival in close if _beats_chance(evidence, rival, level)]
        advice.undecided = [rival for rival in close if rival not in tied]
        if tied or not close:
            advice.outcome = TIED if tied else USE
            advice.methods = [leader, *tied]
        if close:
            nearest = (tied or close)[0]
            advice.reason = doubts[nearest]
            if advice.reason == "close":
                advice.detectable = _detectable(scores[leader] - scores[nearest], LEVEL)
    return advice


def _is_positive(statistic: Statistic, bounds: Bounds, level: float = LEVEL) -> bool:
    return statistic.estimate(bounds, level).direction > 0


def _beats_chance(evidence: Evidence, name: str, level: float) -> bool:
    score, strict = evidence.scores[name], evidence.strict[name]
    is_large = min(score.value, strict.value) >= evidence.least
    bounds = evidence.bounds
    return is_large and _is_positive(score, bounds, level) and _is_positive(strict, bounds)


def _why_not_above_chance(evidence: Evidence, leader: str) -> str:
    score, strict = evidence.scores[leader], evidence.strict[leader]
    interval = score.estimate(evidence.bounds).interval
    is_small = interval is not None and interval.high < evidence.least
    if is_small or (score.is_constant and score.value <= evidence.least):
        return "chance"
    if _is_positive(score, evidence.bounds) and min(score.value, strict.value) < evidence.least:
        return "controls"
    return "noise"


def doubt_about_lead(evidence: Evidence, leader: str, rival: str) -> str | None:
    """Why the leader is not clearly ahead of a rival, or None if it is."""
    lead, strict, blurred = (
        scores[leader] - scores[rival]
        for scores in (evidence.scores, evidence.strict, evidence.blurred)
    )
    if lead.is_constant and lead.estimate().value == 0:
        return "identical"
    bounds = evidence.bounds.of_differences
    if not _is_positive(lead, bounds):
        return "close"
    if strict.value <= 0:
        return "controls"
    if not _is_positive(blurred, bounds, _ONE_SIDED) or evidence.is_blurred_copy(leader, rival):
        return "blur"
    return None


def _detectable(statistic: Statistic, level: float) -> float | None:
    """The true value at which its interval would leave out zero in four studies of five."""
    if statistic.is_constant:
        return None
    return (
        critical_value(statistic.freedom, level) + critical_value(statistic.freedom, _POWER)
    ) * statistic.error
