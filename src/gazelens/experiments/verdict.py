"""What a comparison of arms says of gaze."""

import math
from collections.abc import Mapping

from gazelens.analysis.estimates import Estimate
from gazelens.analysis.repeats import ENOUGH_REPEATS
from gazelens.experiments.arms import ARMS, BASELINE, CONTROLS, ArmScores, ResampledScores
from gazelens.options import spell
from gazelens.report.wording import format_estimate, listing

FEWEST_TO_BOUND = 100
"""With fewer texts, arms may agree on all by luck, and their interval then has no width."""
USEFUL_POINTS = 5.0
"""If a gain this large can be neither shown nor ruled out, there are too few examples."""
_UNFINISHED = "There is no verdict until an arm with gaze and its controls have run on every fold."


def verdict(scores: ArmScores, texts: int) -> str:
    """It rests on one arm, so that the best of many cannot pass for a finding.

    Gaze helps only if that arm beats every control.
    """
    arm = _judged_arm(scores)
    if not (gaps := _gaps(scores, arm)):
        return _UNFINISHED
    against = [
        f"{format_estimate(gap, 1, signed=True)} against {ARMS[control].label.lower()}"
        for control, gap in gaps.items()
    ]
    sentences = [
        _answer(scores, arm, texts),
        f"The arm “{ARMS[arm].label}” scores {listing(against)}.",
    ]
    if arm != "real" and "real" in scores.arms and _beats_controls(scores, "real"):
        sentences.append(
            f"Recorded scanpaths beat every control. For a verdict on those, pass "
            f"{spell('arms', ['real'])}."
        )
    return " ".join(sentences)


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
    sentences.append(f"This rests on the arm “{ARMS[arm].label}”.")
    if len(scores) > 1 and sum(_beats_controls(one, arm) for one in scores.values()) == 1:
        sentences.append(
            f"A gain at only one of {len(scores)} sizes may be luck, so confirm it on other texts."
        )
    return " ".join(sentences)


def _judged_arm(scores: ArmScores) -> str:
    return next(arm for arm in ("joint", *ARMS) if arm in scores.arms and arm not in CONTROLS)


def _gaps(scores: ArmScores, arm: str) -> dict[str, Estimate]:
    """Against each of the arm's controls. Empty until all of them have run on every fold."""
    if not all(_is_done(scores, name) for name in (arm, *CONTROLS)):
        return {}
    return {control: scores.test(arm, control).gap for control in CONTROLS}


def _beats_controls(scores: ArmScores, arm: str) -> bool:
    gaps = _gaps(scores, arm)
    return bool(gaps) and all(gap.direction > 0 for gap in gaps.values())


def _is_done(scores: ArmScores, arm: str) -> bool:
    done, planned = scores.runs(arm)
    return done == planned


def _answer(scores: ArmScores, arm: str, texts: int) -> str:
    if not (gaps := _gaps(scores, arm)):
        return _UNFINISHED
    if gaps[BASELINE].uninformative:
        return "These folds cannot tell whether gaze helps here. Use more folds, or more texts."
    if _beats_controls(scores, arm):
        return "Gaze helps here."
    if gaps[BASELINE].direction < 0:
        return "Gaze does harm here."
    if gaps[BASELINE].direction > 0:
        answer = "Reading along scanpaths helps here, but it is not shown that gaze is the reason."
    else:
        answer = "There is no evidence that gaze helps here."
    if isinstance(scores, ResampledScores) and scores.repeats < ENOUGH_REPEATS:
        return (
            f"{answer} The runs are too few to say how large a gain is still possible. Pass "
            f"{spell('repeats', ENOUGH_REPEATS)} or more."
        )
    return f"{answer} {_limit(list(gaps.values()), texts)}"


def _limit(gaps: list[Estimate], texts: int) -> str:
    """The gain from gaze is at most the least of its upper limits against the controls."""
    ends = [
        (gap.value, gap.interval.high) for gap in gaps if gap.value is not None and gap.interval
    ]
    limit = min(high for _, high in ends)
    if limit < USEFUL_POINTS and texts >= FEWEST_TO_BOUND:
        next_tenth = math.floor(10 * limit + 1) / 10
        return f"Any gain from gaze is below {max(0.1, next_tenth):.1f} points."
    # A margin shrinks with the square root of the number of texts.
    margin = max(high - value for value, high in ends)
    needed = max(FEWEST_TO_BOUND, texts * (2 * margin / USEFUL_POINTS) ** 2, 1.5 * texts)
    rounded = float(f"{needed:.2g}")
    return f"There are too few examples to rule a gain out. Try about {rounded:,.0f}."
