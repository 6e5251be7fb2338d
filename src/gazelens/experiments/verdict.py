"""What a comparison of arms says of gaze."""

import math
from collections.abc import Mapping

from gazelens.analysis.estimates import Estimate
from gazelens.analysis.repeats import ENOUGH_REPEATS
from gazelens.experiments.arms import (
    ALL_ARMS,
    BASELINE,
    ArmScores,
    ResampledScores,
    controls_of,
    is_control,
)
from gazelens.options import spell
from gazelens.report.wording import format_estimate, listing
from gazelens.scanpaths.arms import (
    ATTENTION,
    INPUT,
    RATIONALES,
    RECORDED,
    SHUFFLED,
    SURFACE,
    TARGET,
)

FEWEST_TO_BOUND = 100
"""With fewer texts, arms may agree on all by luck, and their interval then has no width."""
USEFUL_POINTS = 5.0
"""If a gain this large can be neither shown nor ruled out, there are too few examples."""
_UNFINISHED = "There is no verdict until an arm with gaze and its controls have run on every fold."
_CONTROL_NAMES = {
    BASELINE: "text only",
    "left-to-right": "left to right",
    SHUFFLED: "shuffled",
    SURFACE: "length and frequency",
}
_WHAT_HELPS = {
    None: "Reading along scanpaths",
    ATTENTION: "Guided attention over the words",
    TARGET: "A target for each word",
    INPUT: "An input beside each word",
}
"""By the use of times: what an arm shares with its controls, and text only lacks."""


def verdict(scores: ArmScores, texts: int) -> str:
    """It rests on one arm, so that the best of many cannot pass for a finding.

    Gaze helps only if that arm beats every control.
    """
    arm = _judged_arm(scores)
    if not (gaps := _gaps(scores, arm)):
        return _UNFINISHED
    against = [
        f"{format_estimate(gap, 1, signed=True)} against {_CONTROL_NAMES[control]}"
        for control, gap in gaps.items()
    ]
    sentences = [
        _answer(scores, arm, texts),
        f"The arm “{ALL_ARMS[arm].label}” scores {listing(against)}.",
        *_caveats(arm),
    ]
    if arm != "real" and "real" in scores.arms and _beats_controls(scores, "real"):
        sentences.append(
            f"Recorded scanpaths beat every control. For a verdict on those, pass "
            f"{spell('arms', ['real'])}."
        )
    return " ".join(sentences + _other_times_arms([scores], arm))


def curve_verdict(scores: Mapping[int, ArmScores], texts: int) -> str:
    """The answer at each number of training texts. Sizes that share one are named together."""
    arm = _judged_arm(next(iter(scores.values())))
    sizes_of: dict[str, list[str]] = {}
    for size, at_size in scores.items():
        sizes_of.setdefault(_answer(at_size, arm, texts), []).append(f"{size:,}")
    sentences = [
        f"With {listing(sizes)} training texts, {answer[0].lower()}{answer[1:]}"
        for answer, sizes in sizes_of.items()
    ]
    sentences += [f"This rests on the arm “{ALL_ARMS[arm].label}”.", *_caveats(arm)]
    if len(scores) > 1 and sum(_beats_controls(one, arm) for one in scores.values()) == 1:
        sentences.append(
            f"A gain at only one of {len(scores)} sizes may be luck, so confirm it on other texts."
        )
    return " ".join(sentences + _other_times_arms(list(scores.values()), arm))


def _caveats(arm: str) -> list[str]:
    times = ALL_ARMS[arm].times
    if times and (times.use, times.source) == (INPUT, RECORDED):
        return [
            "It was given the test texts' recordings, so this holds only for texts that are read."
        ]
    return []


def _other_times_arms(by_size: list[ArmScores], judged: str) -> list[str]:
    others = [a for a in by_size[0].arms if ALL_ARMS[a].times and a != judged and not is_control(a)]
    if not others or not all(_gaps(scores, arm) for scores in by_size for arm in others):
        return []
    best = [arm for arm in others if any(_beats_controls(scores, arm) for scores in by_size)]
    if not best:
        return ["No other arm with times or rationales beats all its controls."]
    labels = listing([f"“{ALL_ARMS[arm].label}”" for arm in best])
    return [
        f"{labels} {'beats all its' if len(best) == 1 else 'beat all their'} controls"
        f"{' at some size' if len(by_size) > 1 else ''}, though one of several arms may do so by "
        f"luck. For a verdict on one, pass its name alone, as in {spell('arms', best[:1])}."
    ]


def _judged_arm(scores: ArmScores) -> str:
    return next(arm for arm in ("joint", *ALL_ARMS) if arm in scores.arms and not is_control(arm))


def _gaps(scores: ArmScores, arm: str) -> dict[str, Estimate]:
    """Against each of the arm's controls. Empty until all of them have run on every fold."""
    controls = controls_of(arm)
    if not all(_is_done(scores, name) for name in (arm, *controls.values())):
        return {}
    return {kind: scores.test(arm, control).gap for kind, control in controls.items()}


def _beats_controls(scores: ArmScores, arm: str) -> bool:
    gaps = _gaps(scores, arm)
    return bool(gaps) and all(gap.direction > 0 for gap in gaps.values())


def _is_done(scores: ArmScores, arm: str) -> bool:
    done, planned = scores.runs(arm)
    return done == planned


def _answer(scores: ArmScores, arm: str, texts: int) -> str:
    if not (gaps := _gaps(scores, arm)):
        return _UNFINISHED
    times = ALL_ARMS[arm].times
    gaze = "marking rationales" if times and times.source == RATIONALES else "gaze"
    if gaps[BASELINE].uninformative:
        return f"These folds cannot tell whether {gaze} helps here. Use more folds, or more texts."
    if _beats_controls(scores, arm):
        return f"{gaze.capitalize()} helps here."
    if gaps[BASELINE].direction < 0:
        return f"{gaze.capitalize()} does harm here."
    if gaps[BASELINE].direction > 0:
        helpful = _WHAT_HELPS[times.use if times else None]
        answer = f"{helpful} helps here, but it is not shown that {gaze} is the reason."
    else:
        answer = f"There is no evidence that {gaze} helps here."
    if isinstance(scores, ResampledScores) and scores.repeats < ENOUGH_REPEATS:
        return (
            f"{answer} The runs are too few to say how large a gain is still possible. Pass "
            f"{spell('repeats', ENOUGH_REPEATS)} or more."
        )
    source = f"{gaze}, used in this way," if times else gaze
    return f"{answer} {_limit(list(gaps.values()), texts, source)}"


def _limit(gaps: list[Estimate], texts: int, source: str) -> str:
    """The gain from gaze is at most the least of its upper limits against the controls."""
    ends = [
        (gap.value, gap.interval.high) for gap in gaps if gap.value is not None and gap.interval
    ]
    limit = min(high for _, high in ends)
    if limit < USEFUL_POINTS and texts >= FEWEST_TO_BOUND:
        next_tenth = math.floor(10 * limit + 1) / 10
        return f"Any gain from {source} is below {max(0.1, next_tenth):.1f} points."
    # A margin shrinks with the square root of the number of texts.
    margin = max(high - value for value, high in ends)
    needed = max(FEWEST_TO_BOUND, texts * (2 * margin / USEFUL_POINTS) ** 2, 1.5 * texts)
    rounded = float(f"{needed:.2g}")
    return f"There are too few examples to rule a gain out. Try about {rounded:,.0f}."
