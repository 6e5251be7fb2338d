"""The evidence on a published finding, and its outcome as every kind of report shows it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from gazelens.analysis.estimates import Estimate
from gazelens.report.wording import listing

HOLDS, NOT_SHOWN, CONTRADICTED, NOT_RUN = "holds", "not shown", "contradicted", "not run"
WITH_RESERVATIONS = "holds with reservations"
OUTCOMES_MEAN = (
    "A finding holds if its 95% intervals all lie on the paper's side of zero, apart from any that "
    "are marked as uninformative, which are too wide to say anything. A claim that one thing "
    "does about as well as another holds if its interval rules out a stated loss. A finding holds "
    "with reservations if a control or a further test speaks against it. It is contradicted if an "
    "interval lies on the other side and none on the paper's. “Not shown” does not mean that there "
    "is no effect: the interval says what is still possible. At paper scale, the experiments have "
    "the papers' models and sizes. At laptop scale, they have smaller models and fewer seeds. At "
    "screen scale no model is fine-tuned, so a screen can support a finding but never contradict "
    "it."
)
_MEANINGS = {
    HOLDS: "Our results confirm these.",
    WITH_RESERVATIONS: "Our results confirm these, but a control or a further test speaks against "
    "each.",
    NOT_SHOWN: "We tested these, and could neither confirm nor refute them.",
    CONTRADICTED: "Our results point the other way.",
    NOT_RUN: "This report has no results for these.",
}


@dataclass(frozen=True)
class FindingTest:
    """An effect that is 0 if there is nothing to a published finding."""

    effect: Estimate
    label: str = ""
    published: float | None = None
    is_partial: bool = False
    """Whether some of the runs behind it are not done."""


@dataclass(frozen=True)
class FurtherTests:
    """Tests that the paper did not make. Their effects have the sign of the finding's own."""

    supports: str
    unclear: str
    opposes: str
    """What to say of the tests on the paper's side of zero, around it, and on the other side."""
    tests: Sequence[FindingTest]
    with_figures: bool = True

    @classmethod
    def of_lead(
        cls, subject: str, control: str, tests: Sequence[FindingTest], with_figures: bool = True
    ) -> "FurtherTests":
        """For effects that are the subject's score minus the control's."""
        verbs = ("does better than", "does not do clearly better than", "does worse than")
        supports, unclear, opposes = (f"{subject} {verb} {control}" for verb in verbs)
        return cls(supports, unclear, opposes, tests, with_figures)


@dataclass(frozen=True)
class FindingOutcome:
    paper: str
    finding: str
    experiment: str
    outcome: str
    evidence: str
    against: str = ""
    """The evidence from controls and further tests that does not support the finding."""
    scale: str | None = None
    model: str | None = None

    @property
    def label(self) -> str:
        return WITH_RESERVATIONS if self.outcome == HOLDS and self.against else self.outcome

    @property
    def authors(self) -> str:
        return f"{self.paper.partition(',')[0]} et al."

    @property
    def setting(self) -> str:
        """Such as `laptop scale, with a fine-tuned BERT`."""
        parts = [self.scale and f"{self.scale} scale", self.model and f"with {self.model}"]
        return ", ".join(filter(None, parts))

    def cells(self) -> list[str]:
        return [self.finding, self.label, self.setting, self.evidence, self.against]


OUTCOME_COLUMNS = ["Finding", "Outcome", "Found at", "Evidence", "Against it"]


def by_outcome(outcomes: Sequence[FindingOutcome]) -> list[tuple[str, str, list[FindingOutcome]]]:
    """Each label that occurs, with what it means and the findings that have it."""
    groups = [
        (label, meaning, [outcome for outcome in outcomes if outcome.label == label])
        for label, meaning in _MEANINGS.items()
    ]
    return [group for group in groups if group[2]]


def tally(outcomes: Sequence[FindingOutcome]) -> str:
    """A sentence on how many findings have each outcome."""
    sizes = Counter(outcome.label for outcome in outcomes)
    verbs = {
        HOLDS: ("holds", "hold"),
        WITH_RESERVATIONS: ("holds with reservations", "hold with reservations"),
        NOT_SHOWN: ("is neither confirmed nor refuted", "are neither confirmed nor refuted"),
        CONTRADICTED: ("is contradicted", "are contradicted"),
        NOT_RUN: ("was not tested here", "were not tested here"),
    }
    parts = [f"{sizes[name]} {verbs[name][sizes[name] > 1]}" for name in verbs if sizes[name]]
    return f"Of {len(outcomes)} published findings, {listing(parts)}." if outcomes else ""
