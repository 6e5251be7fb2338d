"""Compare a recording's trials with those that a reader has already."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import Enum

from gazelens.importing.fingerprints import Digests, distinctive, size_of


@dataclass(eq=False)
class TrialIdentity:
    """What distinguishes a reader's trials from each other. Names are normalised for comparing.

    Attributes:
        name: What its file calls it, or its place in that file.
        stimulus: What its file says it showed.
        words: Its labels, if it has a table of words or boxes of its own.
        shown: When its text was on the screen, in the stored form.
        cut_off: Whether its file ended before it did.
        digests: The digests of its gaze as it was imported.
        current: The digests of its gaze as it is now, if that is in the study.
        trial: Its id, if it is in the study or was.
        is_deleted: Whether a user has removed it from the study.
        is_claimed: Whether an earlier recording of this import contained this trial.
    """

    name: str | None
    stimulus: str | None
    words: str | None = None
    shown: str | None = None
    cut_off: bool = False
    digests: Digests = field(default_factory=dict)
    current: Digests = field(default_factory=dict)
    trial: str = ""
    is_deleted: bool = False
    is_claimed: bool = False

    def features(self) -> list[str]:
        """Two versions of one trial share at least one of these."""
        names = filter(None, [self.stimulus, self.words, self.name])
        return [*self.digests.values(), *self.current.values(), *names]

    def shared_tables(self, new: "TrialIdentity") -> list[str]:
        return [table for table in new.digests if table in (self.digests or self.current)]

    def has_gaze_of(self, new: "TrialIdentity", table: str) -> bool:
        return new.digests[table] in (self.digests.get(table), self.current.get(table))

    def has_distinctive_gaze_of(self, new: "TrialIdentity") -> bool:
        return bool(distinctive(new.digests) & distinctive(self.digests, self.current))

    def has_text_of(self, new: "TrialIdentity") -> bool:
        """Compare by the stimulus, or else by the words, or else by the trial's name."""
        if self.stimulus and new.stimulus:
            return self.stimulus == new.stimulus
        if self.words and new.words:
            return self.words == new.words
        return self.name == new.name


class Relation(Enum):
    """How a recording's trial relates to the study's."""

    NEW = "new"
    SAME = "same"
    ADDS = "adds another kind of gaze, such as fixations to samples"
    COMPLETES = "is the whole of a trial that was cut off"
    CONFLICTS = "conflicts"


def imported_gaze(trials: Sequence[TrialIdentity]) -> set[str]:
    """The distinctive digests of these trials, as they were imported."""
    return distinctive(*(trial.digests for trial in trials))


def pair_trials(
    new: Sequence[TrialIdentity], stored: Sequence[TrialIdentity]
) -> list[TrialIdentity | None]:
    """For each new trial, the stored one that it is a version of. Each is paired at most once."""
    alike: dict[str, list[TrialIdentity]] = defaultdict(list)
    for old in stored:
        for feature in old.features():
            alike[feature].append(old)
    tests: list[Callable[[TrialIdentity, TrialIdentity], bool]] = [
        lambda old, trial: old.has_distinctive_gaze_of(trial) and old.has_text_of(trial),
        lambda old, trial: old.has_distinctive_gaze_of(trial),
        lambda old, trial: not old.is_deleted and old.has_text_of(trial) and old.name == trial.name,
        lambda old, trial: not old.is_deleted and old.has_text_of(trial),
    ]
    pairs: list[TrialIdentity | None] = [None] * len(new)
    paired: set[TrialIdentity | None] = set()
    for test, (place, trial) in itertools.product(tests, enumerate(new)):
        if pairs[place] is None:
            candidates = (old for feature in trial.features() for old in alike[feature])
            free = (old for old in candidates if old not in paired and test(old, trial))
            pairs[place] = next(free, None)
            paired.add(pairs[place])
    return pairs


def relation_of(new: TrialIdentity, old: TrialIdentity | None) -> Relation:
    if old is None:
        return Relation.NEW
    if old.is_deleted:
        return Relation.SAME
    shared = old.shared_tables(new)
    if differing := [table for table in shared if not old.has_gaze_of(new, table)]:
        stored = old.digests or old.current
        growth = size_of(new.digests[differing[0]]) - size_of(stored[differing[0]])
        if new.cut_off and not old.cut_off and growth <= 0:
            return Relation.SAME
        is_unedited = all(old.current.get(table) == digest for table, digest in stored.items())
        is_completed = old.cut_off and is_unedited and growth >= 0
        return Relation.COMPLETES if is_completed else Relation.CONFLICTS
    if shared and difference_in_reading(new, old):
        return Relation.CONFLICTS
    return Relation.ADDS if len(shared) < len(new.digests) else Relation.SAME


def difference_in_reading(new: TrialIdentity, old: TrialIdentity) -> str | None:
    """What else differs from the earlier import of this trial, as words for a message."""
    if not old.digests:  # Nothing says how the trial was imported, and what was edited since.
        return None
    if new.stimulus and old.stimulus and new.stimulus != old.stimulus:
        return f"the stimulus '{new.stimulus}' instead of '{old.stimulus}'"
    if new.shown and new.shown != old.shown:
        return "different times for when the text appeared or disappeared"
    return None
