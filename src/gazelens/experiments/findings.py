"""The papers' findings, and what the runs say of each."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from gazelens.report.outcomes import (
    CONTRADICTED,
    HOLDS,
    NOT_RUN,
    NOT_SHOWN,
    FindingOutcome,
    FindingTest,
)
from gazelens.report.tables import Section
from gazelens.report.wording import format_estimate, listing, number

BRANDL = (
    "Brandl, Eberle, Ribeiro, Søgaard and Hollenstein (2024). Evaluating webcam-based gaze data as "
    "an alternative for human rationale annotations"
)
DENG = (
    "Deng, Prasse, Reich, Scheffer and Jäger (2023). Pre-trained language models augmented with "
    "synthetic scanpaths for natural language understanding"
)
_PAPERS = {"brandl": BRANDL, "deng": DENG}


@dataclass(frozen=True)
class PublishedFinding:
    """An experiment's table holds the evidence, in `tests` under the name `test`."""

    experiment: str
    test: str
    text: str
    measure: str
    sign: int = 1
    """On which side of zero the paper has it."""
    margin: float | None = None
    """For a finding that two things are alike: by how much the first may be behind."""
    digits: int = 1


def _brandl(experiment: str, test: str, text: str, measure: str, sign: int = 1) -> PublishedFinding:
    return PublishedFinding(f"brandl-{experiment}", test, text, measure, sign, digits=2)


FINDINGS = [
    _brandl("gaze", "decoding", "Gaze singles out the answer.", "ROC-AUC minus chance"),
    _brandl(
        "difficulty",
        "reading_time",
        "Harder items are read for longer.",
        "Spearman correlation of reading time with the share of right answers",
        -1,
    ),
    _brandl(
        "difficulty",
        "entropy",
        "Gaze is more spread out on harder items.",
        "Spearman correlation of the entropy of gaze with the share of right answers",
        -1,
    ),
    PublishedFinding(
        "brandl-breakdowns",
        "glasses",
        "Glasses lower the tracker's accuracy.",
        "Change in accuracy with glasses, in percentage points",
        -1,
    ),
    _brandl(
        "decoding",
        "lrp",
        "Layer-wise relevance propagation (LRP) singles out the answer.",
        "ROC-AUC minus chance",
    ),
    _brandl(
        "ranking",
        "agreement",
        "Gaze ranks explanation methods as rationales do.",
        "Spearman correlation of the two rankings",
    ),
    PublishedFinding(
        "deng-etsa",
        "real-none",
        "Human scanpaths beat text only on ETSA.",
        "Difference in points of F1",
    ),
    PublishedFinding(
        "deng-etsa",
        "joint-none",
        "Synthetic scanpaths beat text only on ETSA.",
        "Difference in points of F1",
    ),
    # The margin is the published gain of synthetic scanpaths over text only.
    PublishedFinding(
        "deng-etsa",
        "joint-real",
        "Synthetic scanpaths do about as well as human ones.",
        "Difference in points of F1",
        margin=2.4,
    ),
    PublishedFinding(
        "deng-etsa",
        "joint-frozen",
        "Training the generator with the classifier beats freezing it.",
        "Difference in points of F1",
    ),
    PublishedFinding(
        "deng-etsa",
        "joint-untrained",
        "Pretraining the generator helps.",
        "Difference in points of F1",
    ),
    PublishedFinding(
        "deng-scanpaths",
        "more",
        "More scanpaths do better.",
        "Gain in points of F1 from the fewest scanpaths to the most",
    ),
    PublishedFinding(
        "deng-sentences",
        "joint-none",
        "Synthetic scanpaths help with few sentences of ETSA.",
        "Difference in points of F1",
    ),
    *(
        PublishedFinding(
            f"deng-glue-{size}",
            "joint-none",
            f"Synthetic scanpaths help on GLUE with {size:,} examples.",
            "Difference in points, on average over the tasks",
        )
        for size in (200, 500, 1000)
    ),
    PublishedFinding(
        "deng-glue-all",
        "joint-none",
        "With all of GLUE, synthetic scanpaths do about as well as text only.",
        "Difference in points, on average over the tasks",
        margin=1,
    ),
]


def outcomes(sections: Sequence[Section]) -> list[FindingOutcome]:
    """Every finding of each paper that has an experiment among the sections."""
    by_experiment = defaultdict(list)
    for section in sections:
        by_experiment[section.source.experiment if section.source else section.name].append(section)
    present = {name.partition("-")[0] for name in by_experiment}
    return [
        _outcome(finding, by_experiment[finding.experiment])
        for finding in FINDINGS
        if finding.experiment.partition("-")[0] in present
    ]


def _outcome(finding: PublishedFinding, sections: list[Section]) -> FindingOutcome:
    """By the first section whose runs for it are all done, or else the first that has any."""
    paper = _PAPERS[finding.experiment.partition("-")[0]]
    outcome = partial(FindingOutcome, paper, finding.text, finding.experiment)
    if not sections:
        return outcome(NOT_RUN, f"This report does not include {finding.experiment}.")
    tested = [section for section in sections if _tests(finding, section)]
    if not tested:
        return outcome(NOT_RUN, f"{finding.experiment} has no results for it yet.")
    section, *others = sorted(tested, key=partial(_is_partial, finding))

    tests = _tests(finding, section)
    sides = {_side(finding, test) for test in tests if not test.effect.uninformative}
    is_against = -1 in sides and 1 not in sides
    is_screen = section.source is not None and section.source.is_screen
    if sides == {1}:
        verdict = HOLDS
    elif is_against and not is_screen:
        verdict = CONTRADICTED
    else:
        verdict = NOT_SHOWN

    parts = [f"{finding.measure}: {_describe_all(finding, section)}."]
    if finding.margin is not None:
        parts.append(
            f"We take “about as well” to mean that the interval lies above −{finding.margin:g}, "
            "which rules out a larger loss."
        )
    parts += _further(finding, section, 1)
    if is_screen and verdict == NOT_SHOWN:
        start = "The screen points the other way, but it" if is_against else "A screen"
        parts.append(f"{start} fine-tunes nothing, so this does not refute the paper.")
    if _is_partial(finding, section):
        parts.append("Not all of its runs are done.")
    if section.stale:
        parts.append("Some of its runs were made with an earlier version of gazelens.")
    for other in others:
        so_far = ", so far" if _is_partial(finding, other) else ""
        figures = _describe_all(finding, other, published=False)
        parts.append(f"With {other.table.model}{so_far}: {figures}.")
    against = " ".join(_further(finding, section, -1) + _further(finding, section, 0))
    scale = section.source.scale if section.source else None
    return outcome(verdict, " ".join(parts), against, scale, section.table.model or None)


def _further(finding: PublishedFinding, section: Section, side: int) -> list[str]:
    """A sentence for each kind of further test that supports (1), opposes (-1) or cannot tell."""
    sentences = []
    for further in section.table.further_tests.get(finding.test, []):
        tests = [t for t in further.tests if t.effect.value is not None]
        tests = [test for test in tests if finding.sign * test.effect.direction == side]
        claim = {1: further.supports, 0: further.unclear, -1: further.opposes}[side]
        if tests and further.with_figures:
            sentences.append(f"{claim}: {'; '.join(_describe(finding, test) for test in tests)}.")
        elif tests:
            sentences.append(f"{claim}: {listing(list(dict.fromkeys(t.label for t in tests)))}.")
    return sentences


def _tests(finding: PublishedFinding, section: Section) -> list[FindingTest]:
    tests = section.table.tests.get(finding.test, [])
    return [test for test in tests if test.effect.value is not None]


def _is_partial(finding: PublishedFinding, section: Section) -> bool:
    return any(test.is_partial for test in _tests(finding, section))


def _describe_all(finding: PublishedFinding, section: Section, published: bool = True) -> str:
    tests = _tests(finding, section)
    shown = tests if published else [replace(test, published=None) for test in tests]
    return "; ".join(_describe(finding, test) for test in shown)


def _side(finding: PublishedFinding, test: FindingTest) -> int:
    """1 if the test bears the finding out, -1 if it goes against it, and 0 if it cannot tell."""
    margin = finding.margin
    if margin is not None:
        return test.effect.mapped(lambda gap: gap + margin).direction
    return finding.sign * test.effect.direction


def _describe(finding: PublishedFinding, test: FindingTest) -> str:
    text = f"{test.label} {format_estimate(test.effect, finding.digits, signed=True)}".strip()
    if finding.margin is None and test.effect.direction and test.effect.is_borderline:
        text += " (borderline)"
    if test.published is not None:
        text += f", published {number(test.published, finding.digits, signed=True)}"
    return text
