"""Add recordings to a study's sessions. Stored data is kept, unless the user asks to replace it."""

import json
from collections import Counter
from collections.abc import Sequence

from gazelens.errors import GazelensError, count, some
from gazelens.formats.recordings.recording import GAZE_TABLES, Recording
from gazelens.formats.values import id_matcher
from gazelens.importing.additions import Additions
from gazelens.importing.comparing import (
    Relation,
    TrialIdentity,
    difference_in_reading,
    imported_gaze,
    pair_trials,
    relation_of,
)
from gazelens.importing.fingerprints import distinctive
from gazelens.importing.identities import Session, identities_of, stored_sessions
from gazelens.importing.internal import DIGEST, LINK
from gazelens.importing.key import PseudonymKey, TrialNames, free_session
from gazelens.importing.loaded import LoadedFile, LoadedRecording
from gazelens.importing.people import People
from gazelens.importing.receipt import Receipt
from gazelens.importing.request import ImportRequest
from gazelens.importing.screens import recorded_trial
from gazelens.options import spell
from gazelens.study.checks import Tables

# A calibration belongs to one session, so a recording with a different one starts a new session.
_OF_A_SESSION = ("accuracy", "error_degrees", "spread")


class Sessions:
    """A study's recording sessions, to which recordings are added."""

    def __init__(
        self, tables: Tables, key: PseudonymKey, request: ImportRequest, receipt: Receipt
    ) -> None:
        self._tables, self._key, self._request, self._receipt = tables, key, request, receipt
        self._match = id_matcher(request.options.stimuli)
        self._additions = Additions(tables, replace=request.adding.replace)
        self._sessions: dict[str, Session] = {}
        self._counts: Counter[Relation] = Counter()
        self._conflicts: list[str] = []
        self.files: dict[str, LoadedFile] = {}
        """For each trial that got gaze, the file that it came from."""

    def add_all(self, recordings: list[LoadedRecording]) -> Tables:
        """The study's tables with these recordings. The list is emptied, to save memory."""
        if not recordings:
            return self._tables
        self._sessions = stored_sessions(self._tables, self._key, self._match)
        self._check_key_is_the_study_s()
        keyless = self._people_without_key()
        people = People(self._key, recordings)
        while recordings:
            loaded = recordings.pop(0)
            loaded.file.receipt.add_reader(self._add(loaded, people))
        self._receipt.notes += people.namesake_notes()
        self._refuse_conflicts()
        if keyless and self.files:
            self._accept_or_refuse_strangers(keyless)
        self._write_receipt()
        for session in self._sessions.values():
            if any(trial.trial in self.files for trial in session.trials):
                digests = {trial.trial: trial.digests for trial in session.trials if trial.digests}
                values = {DIGEST: json.dumps(digests)}
                self._additions.describe_reader(session.reader, values, overwrite=True)
                self._key.gaze[session.reader] = sorted(imported_gaze(session.trials))
        return self._additions.tables()

    def _add(self, loaded: LoadedRecording, people: People) -> str:
        """Add what is new in a recording. Returns the reader that it belongs to."""
        recording = loaded.recording
        trials = identities_of(recording, self._match)
        person = people.known(loaded)
        if reader := self._reader_with_all_of(loaded, person):
            self._counts[Relation.SAME] += len(trials)
            return reader
        if reader := self._removed_reader_with(trials):
            self._receipt.notes.append(
                f"{recording.place}: this recording was not imported, because it belongs to "
                f"{reader}, who was removed from the study. To add this reader again, pass "
                f"{spell('replace', True)}."
            )
            return reader
        session = self._with_same_gaze(trials, person, has_id=bool(recording.person))
        if (
            session
            and session.person != person
            and recording.person
            and session.person in self._key.people.values()
        ):
            self._note_other_id(recording, session, person)
        taken = [session.person for session in self._sessions.values()]
        taken += self._tables["marks"]["annotator"].unique().to_list()
        person = people.remember(loaded, session.person if session else person, taken)
        session = (
            session
            or self._same_session(person, recording, trials)
            or self._new_session(person, recording)
        )

        ids: dict[str, list[str | None]] = {table: [None] * len(trials) for table in GAZE_TABLES}
        pairs = pair_trials(trials, session.trials)
        for number, (new, old) in enumerate(zip(trials, pairs, strict=True)):
            for table in self._add_trial(loaded, session, number, new, old):
                ids[table][number] = new.trial
        self._additions.add_gaze(recording, ids)
        values = recording.reader | {"cohort": self._request.adding.cohort}
        self._additions.describe_reader(session.reader, values)
        return session.reader

    def _note_other_id(self, recording: Recording, session: Session, person: str | None) -> None:
        """`person` is the pseudonym that the recording's id already has, if any."""
        outcome = f"Both ids now refer to the person {session.person}."
        if person:
            outcome = (
                f"The id in this import already belongs to {person}, and the two people were not "
                "merged. If they are the same person, import their recordings into a new study "
                "under one id."
            )
        self._receipt.notes.append(
            f"{recording.place}: the study already has this gaze under a different id, as the "
            f"reader {session.reader}. {outcome}"
        )

    def _check_key_is_the_study_s(self) -> None:
        key, sessions = self._key, self._sessions
        matches = [
            not gaze.isdisjoint(key.gaze[reader])
            for reader, session in sessions.items()
            if key.gaze.get(reader) and (gaze := imported_gaze(session.trials))
        ]
        if matches and not any(matches):
            raise GazelensError(
                "The key file beside this study (STUDY.key.json), which maps ids to pseudonyms, "
                "belongs to a different study. It would assign new recordings to the wrong people. "
                "Replace it with this study's own key file."
            )
        if not matches:  # The study is made anew, so nobody has been removed from it.
            key.gaze = {reader: gaze for reader, gaze in key.gaze.items() if reader in sessions}

    def _removed_reader_with(self, trials: list[TrialIdentity]) -> str | None:
        if self._request.adding.replace:
            return None
        digests, gaze = imported_gaze(trials), self._key.gaze
        removed = gaze.keys() - self._sessions.keys()
        return next((name for name in removed if not digests.isdisjoint(gaze[name])), None)

    def _reader_with_all_of(self, loaded: LoadedRecording, person: str | None) -> str | None:
        """The reader, if this is from the study's own export or an earlier release imported it."""
        recording = loaded.recording
        if (exported := self._sessions.get(recording.person or "")) and exported.is_stored:
            ids = {trial.trial for trial in exported.trials}
            if all(recorded_trial(trial.name) in ids for trial in recording.trials):
                return exported.reader
        readers = (
            reader
            for reader, digest in self._key.sources.items()
            if reader in self._sessions
            and digest.partition("/")[0] == loaded.source_digest
            and self._sessions[reader].person == person
        )
        return None if self._request.adding.replace else next(readers, None)

    def _with_same_gaze(
        self, trials: list[TrialIdentity], person: str | None, *, has_id: bool
    ) -> Session | None:
        """The session that has some of these trials: the person's own, or else whoever's has most.

        Within one import, equal gaze under two ids counts as two readers. Without ids, equal gaze
        in two files counts as one reader.
        """
        digests = imported_gaze(trials)
        own, others = {}, {}
        for reader, session in self._sessions.items():
            if session.person == person or session.is_stored or not has_id:
                known = (distinctive(old.digests, old.current) for old in session.trials)
                shared = sum(not digests.isdisjoint(old) for old in known)
                if shared and session.person == person:
                    own[reader] = shared
                elif shared > min(len(trials), len(session.trials)) / 3:
                    others[reader] = shared
        counts = own or others
        return self._sessions[max(counts, key=lambda reader: counts[reader])] if counts else None

    def _same_session(
        self, person: str, recording: Recording, trials: list[TrialIdentity]
    ) -> Session | None:
        """The person's session that this recording continues, if nothing speaks against it."""
        for session in (session for session in self._sessions.values() if session.person == person):
            name = self._key.sittings.get(session.reader)
            is_named_otherwise = recording.sitting not in (None, name) and (
                name or self._request.options.sitting or not session.is_stored
            )
            is_calibrated_otherwise = any(
                len({session.values.get(column), recording.reader.get(column)} - {None}) > 1
                for column in _OF_A_SESSION
            )
            # Two recordings of this import with the same texts cannot be versions of each other.
            rivals = any(
                old is not None and old.is_claimed and relation_of(new, old) is Relation.CONFLICTS
                for new, old in zip(trials, pair_trials(trials, session.trials), strict=True)
            )
            if not (is_named_otherwise or is_calibrated_otherwise or rivals):
                return session
        return None

    def _new_session(self, person: str, recording: Recording) -> Session:
        reader = free_session(person, self._sessions)
        if reader != person and not recording.sitting:
            self._receipt.notes.append(
                f"{recording.place}: this person already has a recording with a different "
                "calibration, or with different gaze on the same texts. The new one is stored as a "
                f"separate recording session, under the reader {reader}."
            )
        self._key.sittings.pop(reader, None)
        self._key.sources.pop(reader, None)
        if recording.sitting:
            self._key.sittings[reader] = recording.sitting
        self._additions.add_reader(reader, person)
        self._sessions[reader] = Session(reader, person, recording.reader)
        return self._sessions[reader]

    def _add_trial(
        self,
        loaded: LoadedRecording,
        session: Session,
        number: int,
        new: TrialIdentity,
        old: TrialIdentity | None,
    ) -> Sequence[str]:
        """Add what is new in one trial. Returns the tables of gaze that it gives the study."""
        trial = loaded.recording.trials[number]
        relation = relation_of(new, old)
        if old is not None and old.is_deleted and self._request.adding.replace:
            session.trials.remove(old)
            relation, old = Relation.NEW, None
        self._counts[relation] += 1
        if old is None:
            new.trial, new.is_claimed = f"{session.reader}/{session.last_number + 1}", True
            session.append(new)
            self._additions.add_trial(new.trial, session.reader, trial, loaded)
            tables = list(new.digests)
        else:
            new.trial, was_claimed, old.is_claimed = old.trial, old.is_claimed, True
            if relation is Relation.CONFLICTS and (was_claimed or not self._request.adding.replace):
                how = difference_in_reading(new, old) or "different gaze"
                trial_is = f"{loaded.recording.place}: trial {trial.name} is"
                if was_claimed:
                    raise GazelensError(
                        f"{trial_is} also in an earlier recording of this import, but this "
                        f"recording has {how}. Nothing was imported. Leave out whichever of the "
                        "two recordings is wrong."
                    )
                self._conflicts.append(
                    f"{trial_is} already in the study, as {old.trial}, but this recording has "
                    f"{how}."
                )
                return []
            if old.is_deleted:
                return []
            replaces = relation in (Relation.CONFLICTS, Relation.COMPLETES)
            kept = [] if replaces else old.shared_tables(new)
            added = {table: digest for table, digest in new.digests.items() if table not in kept}
            tables = list(added)
            self._additions.update_trial(old.trial, trial, loaded, tables if replaces else None)
            if not tables and (old.stimulus or not new.stimulus):
                return []
            old.digests = (old.digests or old.current) | added
            old.current = old.current | added
            old.stimulus = new.stimulus or old.stimulus
            old.cut_off = new.cut_off if replaces else old.cut_off
        earlier = self._key.trials.get(new.trial, TrialNames()) if old else TrialNames()
        self._key.trials[new.trial] = TrialNames(
            trial.name if trial.is_named else earlier.name,
            trial.stimulus or earlier.stimulus,
            trial.page_text or earlier.page_text,
        )
        self.files[new.trial] = loaded.file
        if tables:
            loaded.file.trials.append(new.trial)
        return tables

    def _refuse_conflicts(self) -> None:
        if not self._conflicts:
            return
        first, *others = self._conflicts
        more = (
            f" There is also a conflict in {count(len(others), 'other trial')}." if others else ""
        )
        raise GazelensError(
            f"{first}{more} Nothing was imported. To replace the study's trials, "
            f"pass {spell('replace', True)}. If the same person was recorded again, pass a name "
            f"for the new recording session with {spell('sitting', 'NAME')}. If this is a "
            "different person, change their id in the file or, if the file has no ids, pass "
            f"{spell('reader', 'ID')}."
        )

    def _people_without_key(self) -> list[str]:
        imported = self._tables["trials"].drop_nulls(LINK)
        readers = self._tables["readers"]
        people = readers.join(imported, on="reader", how="semi", maintain_order="left")["person"]
        known = {*self._key.people.values(), *self._key.strangers}
        return [person for person in people.unique(maintain_order=True) if person not in known]

    def _accept_or_refuse_strangers(self, keyless: list[str]) -> None:
        if not self._request.adding.new_readers:
            raise GazelensError(
                "The key file that maps ids to pseudonyms is missing, or lacks "
                f"{count(len(keyless), 'reader')} of this study ({some(keyless)}). Without it, "
                "someone who is already in the study would be added as a new reader. Put the file "
                "back beside the study, as STUDY.key.json, or rebuild it by importing only the "
                "earlier recordings again. If nobody in this import is in the study yet, pass "
                f"{spell('new_readers', True)}."
            )
        self._key.strangers += [
            person for person in keyless if person not in self._key.people.values()
        ]

    def _write_receipt(self) -> None:
        for relation, what in (
            (Relation.SAME, "Trials that were already in the study, and were not added twice"),
            (Relation.ADDS, "Trials that gained another kind of data, such as fixations"),
            (Relation.COMPLETES, "Trials that had been cut off, and are now complete"),
            (Relation.CONFLICTS, "Trials that were replaced"),
        ):
            if number := self._counts[relation]:
                self._receipt.lines.append(f"{what}: {number:,}.")
        if kept := self._additions.kept_values:
            self._receipt.lines.append(
                f"The files differ from the study in {count(len(kept), 'value')} (columns: "
                f"{some(dict.fromkeys(kept))}), and the study's values were kept. To use the "
                f"files' values, pass {spell('replace', True)}."
            )
