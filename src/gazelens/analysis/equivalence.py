"""From a curve over the number of readers to an answer: how many equal one annotator?"""

import math
from collections.abc import Callable, Mapping

from gazelens.analysis.added_value import FEWEST_PARAGRAPHS
from gazelens.analysis.estimates import UNIT, Estimate
from gazelens.analysis.metrics import Floats
from gazelens.analysis.resampling import Resampling
from gazelens.analysis.tables import Row

EQUAL, NO_NUMBER, CANNOT_TELL = "equal", "no_number", "cannot_tell"
FEWEST_READERS = 4
"""With fewer, the curve is too short to have levelled off."""
# By Spearman and Brown, n readers lead chance in proportion to the root of n / (n + c). While noise
# is all that holds them back, 29% of that lead comes from the last doubling. Once it is below 20%,
# all further readers together add less than 2.6 times what that doubling did.
_LEVEL_SHARE = 0.2
GAINS_TO_COME = 3


def readers_per_annotator(
    resampling: Resampling, annotator: Floats, curve: Mapping[int, Floats]
) -> Row:
    """A row of the table of that name, which `docs/annotators.md` describes.

    Args:
        resampling: For the measures' items and people.
        annotator: The measure of one annotator.
        curve: The same for each number of readers, in rising order. At 0 is what is known without
            any. It has half of its largest number.
    """
    gaps = {
        size: resampling.mean(measure - annotator, UNIT.of_differences)
        for size, measure in curve.items()
    }
    most = max(curve)
    row: Row = {"most_readers": most, "items": gaps[most].items}

    def from_which(holds: Callable[[Estimate], bool]) -> int | None:
        """The number of readers from which on it holds."""
        failing = [size for size, gap in gaps.items() if not holds(gap)]
        return next((size for size in gaps if size > max(failing, default=-1)), None)

    def cannot_tell(reason: str) -> Row:
        return row | {"outcome": CANNOT_TELL, "reason": reason}

    agreement = resampling.statistic(annotator - 0.5)
    if agreement.paragraphs < FEWEST_PARAGRAPHS:
        return cannot_tell("few_paragraphs")
    if agreement.estimate().direction <= 0:
        return cannot_tell("no_agreement")
    if gaps[most].direction >= 0:
        row["readers"] = from_which(lambda gap: (gap.value or 0) >= 0)
        row["readers_low"] = from_which(lambda gap: gap.direction >= 0)
        row["readers_high"] = from_which(lambda gap: gap.direction > 0)
        return row | {"outcome": EQUAL} if gaps[most].direction else cannot_tell("close")
    if most < FEWEST_READERS:
        return cannot_tell("few_readers")

    gain = (curve[most] - curve[most // 2]) / math.log2(most / (most // 2))
    row |= resampling.mean(gain).columns("gain")
    lead = curve[most] - curve[0]
    has_lead = resampling.mean(lead).direction > 0
    is_level = not has_lead or resampling.mean(gain - _LEVEL_SHARE * lead).direction < 0
    projected_gap = resampling.mean(curve[most] + GAINS_TO_COME * gain - annotator)
    if is_level and projected_gap.direction < 0:
        return row | {"outcome": NO_NUMBER}
    return cannot_tell("may_rise")
