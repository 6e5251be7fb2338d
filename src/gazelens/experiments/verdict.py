"""What a comparison of arms says of gaze."""

import math
from collections.abc import Iterator, Mapping, Sequence

from gazelens.analysis.estimates import Estimate
from gazelens.analysis.repeats import ENOUGH_REPEATS
from gazelens.analysis.tables import Row
from gazelens.experiments.arms import (
    ALL_ARMS,
    BASELINE,
    LEFT_TO_RIGHT,
    ArmScores,
    ResampledScores,
    controls_of,
    is_control,
    rows_of,
)
from gazelens.options import spell
from gazelens.report.finding import Finding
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
    LEFT_TO_RIGHT: "left to right",
    SHUFFLED: "shuffled",
    SURFACE: "length and frequency",
}
_GAPS = {
    BASELINE: "gap",
    LEFT_TO_RIGHT: "left_to_right_gap",
    SHUFFLED: "shuffled_gap",
    SURFACE: "surface_gap",
}
"""The column that holds an arm's difference from each kind of control."""
_ARMS_MEAN = (
    "An arm is one way of training the classifier, and “text only” is a plain classifier. "
    "Scores are macro F1 (the harmonic mean of precision and recall, averaged over classes) or, "
    "for numeric labels, Spearman's correlation, in percent. Gaze counts as helping only if its "
    "arm clearly beats text only and two more controls."
)
_SCANPATHS_MEAN = (
    "That arm reads the words along a scanpath, the order in which a reader's eyes visit them. The "
    "two controls read them from left to right, and in a shuffled order. Synthetic scanpaths come "
    "from a generator, which in the joint arm is trained together with the classifier."
)
_TIMES_MEAN = (
    "That arm uses a value for each word, such as its reading time. One control has those values "
    "shuffled, and the other has values that follow from word length and frequency alone."
)
_WHAT_HELPS = {
    None: "Reading along scanpaths",
    ATTENTION: "Guided attention over the words",
    TARGET: "A target for each word",
    INPUT: "An input beside each word",
}
"""By the use of times: what an arm shares with its controls, and text only lacks."""


def compared_rows(scores: ArmScores, setting: str, measure: str) -> Iterator[Row]:
    """A comparison's rows, with every difference that its verdict may rest on."""
    for arm, row in zip(scores.arms, rows_of(scores, setting, measure, {}), strict=True):
        if LEFT_TO_RIGHT in controls_of(arm) and not is_control(arm):
            row |= scores.test(arm, LEFT_TO_RIGHT).gap.columns(_GAPS[LEFT_TO_RIGHT])
        yield row


class _Compared:
    """The rows of the arms at one number of training texts."""

    def __init__(self, scores: ArmScores, rows: Sequence[Row]) -> None:
        self.rows = dict(zip(scores.arms, rows, strict=True))
        self.lacks_repeats = isinstance(scores, ResampledScores) and scores.repeats < ENOUGH_REPEATS

    @property
    def judged_arm(self) -> str:
        return next(arm for arm in ("joint", *ALL_ARMS) if arm in self.rows and not is_control(arm))

    def gaps(self, arm: str) -> dict[str, Estimate]:
        """Against each of the arm's controls. Empty until all of them have run on every fold."""
        controls = controls_of(arm)
        rows = [self.rows[name] for name in (arm, *controls.values())]
        if any(row["done"] != row["planned"] for row in rows):
            return {}
        return {kind: Estimate.from_row(self.rows[arm], _GAPS[kind]) for kind in controls}

    def beats_controls(self, arm: str) -> bool:
        gaps = self.gaps(arm)
        return bool(gaps) and all(gap.direction > 0 for gap in gaps.values())


def verdict(scores: ArmScores, rows: Sequence[Row], texts: int) -> Finding:
    """From the `compared_rows`. Gaze helps only if one arm beats every control.

    That arm is chosen beforehand, so that the best of many cannot pass for a finding.
    """
    compared = _Compared(scores, rows)
    arm = compared.judged_arm
    claim, headline, *sentences = _answer(compared, arm, texts)
    if gaps := compared.gaps(arm):
        against = [
            f"{format_estimate(gap, 1, signed=True)} against {_CONTROL_NAMES[control]}"
            for control, gap in gaps.items()
        ]
        sentences += [f"The arm “{ALL_ARMS[arm].label}” scores {listing(against)}.", *_caveats(arm)]
        if arm != "real" and "real" in compared.rows and compared.beats_controls("real"):
            sentences.append(
                "Recorded scanpaths beat every control. To get a verdict on them, pass only "
                f"{spell('arms', ['real'])}."
            )
        sentences += _other_times_arms([compared], arm)
    return _finding(claim, headline, sentences, [compared])


def curve_verdict(by_size: Mapping[int, tuple[ArmScores, Sequence[Row]]], texts: int) -> Finding:
    """The answer at each number of training texts. Sizes that share one are named together."""
    steps = {size: _Compared(*both) for size, both in by_size.items()}
    arm = next(iter(steps.values())).judged_arm
    sizes_of: dict[str, list[str]] = {}
    claims = set()
    for size, compared in steps.items():
        claim, *parts = _answer(compared, arm, texts)
        claims.add(claim)
        sizes_of.setdefault(" ".join(parts), []).append(f"{size:,}")
    headline = " ".join(
        f"With {listing(sizes)} training texts, {answer[0].lower()}{answer[1:]}"
        for answer, sizes in sizes_of.items()
    )
    sentences = [f"This rests on the arm “{ALL_ARMS[arm].label}”.", *_caveats(arm)]
    if len(steps) > 1 and sum(one.beats_controls(arm) for one in steps.values()) == 1:
        sentences.append(
            f"A gain at only one of {len(steps)} sizes may be luck, so confirm it on other texts."
        )
    sentences += _other_times_arms([*steps.values()], arm)
    claim = claims.pop() if len(claims) == 1 else "depends_on_size"
    return _finding(claim, headline, sentences, [*steps.values()])


def _finding(claim: str, headline: str, sentences: list[str], steps: list[_Compared]) -> Finding:
    evidence = [("results", row) for compared in steps for row in compared.rows.values()]
    times = ALL_ARMS[steps[0].judged_arm].times
    scale = f"{_ARMS_MEAN} {_TIMES_MEAN if times else _SCANPATHS_MEAN}"
    return Finding("gaze_helps", claim, headline, sentences, evidence, scale=scale)


def _caveats(arm: str) -> list[str]:
    times = ALL_ARMS[arm].times
    if times and (times.use, times.source) == (INPUT, RECORDED):
        return [
            "That arm was given the recordings of the test texts, so this holds only for texts "
            "that are read by people first."
        ]
    return []


def _other_times_arms(by_size: list[_Compared], judged: str) -> list[str]:
    others = [a for a in by_size[0].rows if ALL_ARMS[a].times and a != judged and not is_control(a)]
    if not others or not all(compared.gaps(arm) for compared in by_size for arm in others):
        return []
    best = [arm for arm in others if any(compared.beats_controls(arm) for compared in by_size)]
    if not best:
        return ["No other arm that uses reading times or rationales beats all its controls."]
    labels = listing([f"“{ALL_ARMS[arm].label}”" for arm in best])
    return [
        f"{labels} {'beats all its' if len(best) == 1 else 'beat all their'} controls"
        f"{' at some size' if len(by_size) > 1 else ''}, though one of several arms may do so by "
        f"luck. To get a verdict on one arm, pass only that one, as in {spell('arms', best[:1])}."
    ]


def _answer(compared: _Compared, arm: str, texts: int) -> list[str]:
    """The claim, its headline, and any advice."""
    if not (gaps := compared.gaps(arm)):
        return ["unfinished", _UNFINISHED]
    times = ALL_ARMS[arm].times
    gaze = "marking rationales" if times and times.source == RATIONALES else "gaze"
    if gaps[BASELINE].uninformative:
        headline = f"These folds cannot tell whether {gaze} helps here."
        return ["cannot_tell", headline, "Use more folds of cross-validation, or more texts."]
    if compared.beats_controls(arm):
        return ["helps", f"{gaze.capitalize()} helps here."]
    if gaps[BASELINE].direction < 0:
        return ["harms", f"{gaze.capitalize()} does harm here."]
    if gaps[BASELINE].direction > 0:
        helpful = _WHAT_HELPS[times.use if times else None]
        answer = [
            "not_from_gaze",
            f"{helpful} helps here, but it is not shown that {gaze} is the reason.",
        ]
    else:
        answer = ["not_shown", f"There is no evidence that {gaze} helps here."]
    if compared.lacks_repeats:
        return [
            *answer,
            "With so few repeats the intervals are rough, so they do not say how large a gain is "
            "still possible. To find out, pass "
            f"{spell('repeats', ENOUGH_REPEATS)} or more.",
        ]
    source = f"{gaze}, used in this way," if times else gaze
    return [*answer, _limit(list(gaps.values()), texts, source)]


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
    return f"There are too few texts to rule a gain out. Try about {rounded:,.0f} texts."
