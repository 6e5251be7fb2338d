"""What a comparison of arms says of gaze."""

import math

from gazelens.analysis.estimates import Estimate
from gazelens.analysis.repeats import ENOUGH_REPEATS
from gazelens.experiments.arms import ARMS, BASELINE, CONTROLS, ArmScores, ResampledScores
from gazelens.options import spell
from gazelens.report.wording import format_estimate, listing

FEWEST_TO_BOUND = 100
"""With fewer texts, arms may agree on all by luck, and their interval then has no width."""
USEFUL_POINTS = 5.0
"""If a gain this large can be neither shown nor ruled out, there are too few examples."""


def verdict(scores: ArmScores, texts: int) -> str:
    """It rests on one arm, so that the best of many cannot pass for a finding.

    Gaze helps only if that arm beats every control.
    """
    arm = next(arm for arm in ("joint", *ARMS) if arm in scores.arms and arm not in CONTROLS)
    if not all(_is_done(scores, name) for name in (arm, *CONTROLS)):
        return "There is no verdict until an arm with gaze and its controls have run on every fold."
    gaps = {control: scores.test(arm, control).gap for control in CONTROLS}
    against = [
        f"{format_estimate(gap, 1, signed=True)} against {ARMS[control].label.lower()}"
        for control, gap in gaps.items()
    ]
    has_few_repeats = isinstance(scores, ResampledScores) and scores.repeats < ENOUGH_REPEATS
    sentences = [
        _answer(gaps, texts, has_few_repeats),
        f"The arm “{ARMS[arm].label}” scores {listing(against)}.",
    ]
    has_real = arm != "real" and "real" in scores.arms and _is_done(scores, "real")
    if has_real and all(scores.test("real", control).gap.direction > 0 for control in CONTROLS):
        sentences.append(
            f"Recorded scanpaths beat every control. For a verdict on those, pass "
            f"{spell('arms', ['real'])}."
        )
    return " ".join(sentences)


def _is_done(scores: ArmScores, arm: str) -> bool:
    done, planned = scores.runs(arm)
    return done == planned


def _answer(gaps: dict[str, Estimate], texts: int, has_few_repeats: bool) -> str:
    if gaps[BASELINE].uninformative:
        return "These folds cannot tell whether gaze helps here. Use more folds, or more texts."
    if all(gap.direction > 0 for gap in gaps.values()):
        return "Gaze helps here."
    if gaps[BASELINE].direction < 0:
        return "Gaze does harm here."
    if gaps[BASELINE].direction > 0:
        answer = "Reading along scanpaths helps here, but it is not shown that gaze is the reason."
    else:
        answer = "There is no evidence that gaze helps here."
    if has_few_repeats:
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
