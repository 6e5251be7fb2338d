"""Open a collection with the design that it has stored, and apply the user's changes."""

import logging
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from gazelens.collecting.counterbalancing import Counterbalancing
from gazelens.collecting.database import Database, database_path
from gazelens.collecting.design import Design
from gazelens.collecting.experiment import Experiment
from gazelens.collecting.settings import check_tracker_kept
from gazelens.collecting.sources import Source, read_design
from gazelens.collecting.stored_design import decode_design, encode_design, recover_design
from gazelens.datasets.items import ItemSource, names_a_study
from gazelens.errors import GazelensError, count, some
from gazelens.options import spell
from gazelens.saving import check_new
from gazelens.study.languages import UNKNOWN

# From a function that `open_experiment` calls, up to the user's call of `collect`.
_TO_CALLER = 5

_logger = logging.getLogger(__name__)


def open_experiment(
    given: ItemSource,
    out: Path | None,
    changes: Mapping[str, Any],
    *,
    preview: bool = False,
    reread: bool = True,
) -> Experiment:
    """Start a collection, or resume the one in `out`.

    Args:
        given: A design's TOML file, or the items. With None, the file that was last given is read
            again.
        out: The study folder. The database lies beside it.
        changes: Values for `CollectionSettings`, which override all others, and `columns`.
        preview: Store nothing.
        reread: If False and `given` is None, use the stored design without reading its file.
    """
    database, earlier, source = None, None, Source()
    is_preview_of_given = preview and given is not None
    if out and database_path(out).exists():
        if not is_preview_of_given:
            database = Database(database_path(out))
            earlier, source = _earlier_design(database, out)
    elif out and not preview:
        check_new(out)

    def checked_design(given: ItemSource) -> tuple[Design, Source]:
        design, new_source = read_design(given, changes, earlier, source, out)
        _check_sets(design, has_readers=bool(database and database.assigned_digests()))
        if database and out:
            _check_items_unchanged(design, database, out)
            if earlier and database.assigned_digests():
                check_tracker_kept(design.settings, earlier.settings)
            if earlier and database.design:  # A recovered design's choices are only a guess.
                _check_choices_and_conditions_unchanged(design, earlier, database, out)
        return design, new_source

    file = source.file(out) if given is None and out and reread else None
    try:
        design, source = checked_design(file or given)
    except GazelensError as error:
        if file is None:
            raise
        design, source = checked_design(None)
        why = f"{file} cannot be used as it is now, so the stored design is used instead. {error}"
        warnings.warn(why, stacklevel=_TO_CALLER - 1)
    _say_what_is_new(design, earlier, from_study=names_a_study(given))

    if preview or out is None:
        if database:
            database.close()
        return Experiment(design, Database(None), out=None)
    database = database or Database(database_path(out))
    database.store_design(encode_design(design, source))
    # A notebook may change its working directory while the server runs.
    return Experiment(design, database, out.absolute())


def _earlier_design(database: Database, out: Path) -> tuple[Design | None, Source]:
    if (stored := database.design) is not None:
        return decode_design(stored)
    design = recover_design(database, out)
    if design:
        warnings.warn(
            "This collection was started with a release of gazelens that did not store its "
            "settings. Its items, language, task and consent form were recovered. Pass any other "
            f"settings, such as {spell('completion_url')}, once more, and they will be remembered.",
            stacklevel=_TO_CALLER,
        )
    return design, Source()


def _say_what_is_new(design: Design, earlier: Design | None, *, from_study: bool) -> None:
    if earlier and (before := earlier.study.items.height) != (now := design.study.items.height):
        _logger.info(f"The collection had {count(before, 'item')}, and now has {now:,}.")
    if UNKNOWN in design.study.languages:
        fix = f"Pass its code, as in {spell('language', 'en')}."
        if from_study:  # Passed along with a study, a language would select texts.
            fix = f"Resume collecting with only {spell('out')} and {spell('language')} to set it."
        warnings.warn(
            "The language of the texts is unknown, so an audit will not be able to control for "
            f"word frequency. {fix}",
            stacklevel=_TO_CALLER,
        )


def _check_sets(design: Design, *, has_readers: bool) -> None:
    """Refuse conditions without sets. A collection that already has readers only warns."""
    condition_of = design.column("condition")
    conditions = sorted(set(condition_of.values()))
    has_versions = len(Counterbalancing(design).lists) > 1
    if len(conditions) < 2 or has_versions or condition_of.keys() & design.column("set").keys():
        return
    question = (
        f"The items have conditions ({some(conditions)}), but no column 'set'. Are some of them "
        "versions of one text, of which a reader should see only one? If so, give those the same "
        "value in a column 'set'. If not, give each item a value of its own there."
    )
    if not has_readers:
        raise GazelensError(question)
    warnings.warn(question, stacklevel=_TO_CALLER + 1)


def _check_items_unchanged(design: Design, database: Database, out: Path) -> None:
    changed = [
        item
        for item, digest in database.assigned_digests()
        if item not in design.passages or design.digest(item) != digest
    ]
    if changed:
        raise GazelensError(
            f"Readers of {out} were already given {count(len(changed), 'item')} that would be "
            f"removed, or get another text, question or task: {some(changed)}. {_undo()}"
        )


def _check_choices_and_conditions_unchanged(
    design: Design, earlier: Design, database: Database, out: Path
) -> None:
    assigned = [item for item, _ in database.assigned_digests()]
    for item in assigned:
        if design.choices[item] != earlier.choices[item]:
            was, now = (f"({some(d.choices[item], 12) or 'none'})" for d in (earlier, design))
            raise GazelensError(
                f"Readers of {out} were already given item '{item}', so its choices cannot change "
                f"from {was} to {now}. {_undo()} If only new items need other choices, list those "
                "in a column 'choices'."
            )
    before, after = earlier.column("condition"), design.column("condition")
    if moved := [item for item in assigned if item in before and before[item] != after.get(item)]:
        raise GazelensError(
            f"Readers of {out} were already given {count(len(moved), 'item')} whose condition "
            f"would change: {some(moved)}. {_undo()}"
        )


def _undo() -> str:
    return f"Undo that change, or start a new study with another {spell('out')}."
