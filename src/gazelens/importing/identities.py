"""Describe a study's recording sessions and a recording's trials, so that they can be compared."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from gazelens.formats.recordings.recording import Recording
from gazelens.formats.values import plain_name
from gazelens.importing.additions import shown_as_json
from gazelens.importing.comparing import TrialIdentity
from gazelens.importing.fingerprints import digests_in, digests_of_trials
from gazelens.importing.internal import DIGEST, LINK, NAME, SHOWN
from gazelens.importing.key import PseudonymKey
from gazelens.importing.screens import recorded_trial, rejoined_gaze
from gazelens.study.alignment import fold
from gazelens.study.checks import Tables
from gazelens.study.schema import CUT_OFF, is_marked

Matcher = Callable[[str], str]
"""Gives a stimulus's name the form in which it is compared."""


@dataclass
class Session:
    """One person's recording session. In a study, it is one reader."""

    reader: str
    person: str
    values: dict[str, Any]
    trials: list[TrialIdentity] = field(default_factory=list)
    is_stored: bool = False
    last_number: int = 0
    """The highest number in any of its trials' ids."""

    def append(self, trial: TrialIdentity) -> None:
        self.trials.append(trial)
        if (number := trial.trial.rpartition("/")[2]).isdigit():
            self.last_number = max(self.last_number, int(number))


def stored_sessions(tables: Tables, key: PseudonymKey, match: Matcher) -> dict[str, Session]:
    """The session of each reader. Its trials include those that a user has deleted."""
    imported_trials = tables["trials"].drop_nulls(LINK)["trial"]
    current = digests_in(tables | rejoined_gaze(tables, imported_trials))
    words = _words_of_trials(tables["measures"])
    sessions, imported = {}, {}
    for row in tables["readers"].iter_rows(named=True):
        sessions[row["reader"]] = Session(row["reader"], row["person"], row, is_stored=True)
        imported[row["reader"]] = json.loads(row[DIGEST] or "{}")
    trials = tables["trials"].with_columns(is_marked(tables["trials"], CUT_OFF))
    for row in trials.iter_rows(named=True):
        trial, reader = row["trial"], row["reader"]
        if row[LINK] is not None and trial != recorded_trial(trial):
            continue
        digests = imported[reader].pop(trial, {})
        names = key.trials.get(trial) if digests else None
        stimulus = names.stimulus if names else row["stimulus"]
        if not names and stimulus == row[NAME] and (stimulus or "").isdigit():
            stimulus = None  # Earlier releases took a trial's number for its stimulus.
        identity = TrialIdentity(
            name=plain_name(row[NAME] or trial.rpartition("/")[2]),
            stimulus=stimulus and match(stimulus),
            words=words.get(trial),
            shown=row[SHOWN],
            cut_off=row[CUT_OFF],
            digests=digests,
            current=current.get(trial, {}),
            trial=trial,
        )
        sessions[reader].append(identity)
    for reader, deleted in imported.items():
        for trial, digests in deleted.items():
            gone = TrialIdentity(None, None, digests=digests, trial=trial, is_deleted=True)
            sessions[reader].append(gone)
    return sessions


def identities_of(recording: Recording, match: Matcher) -> list[TrialIdentity]:
    digests, words = digests_of_trials(recording), _words_of_trials(recording.measures)
    return [
        TrialIdentity(
            name=plain_name(trial.name),
            stimulus=trial.stimulus and match(trial.stimulus),
            words=words.get(number),
            shown=shown_as_json(trial),
            cut_off=trial.cut_off,
            digests=digests.get(number, {}),
            current=digests.get(number, {}),
        )
        for number, trial in enumerate(recording.trials)
    ]


def _words_of_trials(measures: pl.DataFrame) -> dict[Any, str]:
    labels = measures.group_by("trial").agg(pl.col("label").str.join())
    return {trial: fold(text) for trial, text in labels.rows() if text}
