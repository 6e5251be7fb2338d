"""Keep names that could identify a person out of a study.

An id cannot be found reliably in free text. The name of a trial is therefore never stored in a
study, and the name of a stimulus only if it is known to be a text's id or wording. Any other name
goes into the key to pseudonyms, and the study has a placeholder such as `stimulus-1` until the text
or a second reader is added.
"""

import itertools
import re
from collections.abc import Collection, Mapping

import polars as pl

from gazelens.formats.values import plain_name
from gazelens.importing.internal import IS_INFERRED, LINK, NAME, PAGE_TEXT
from gazelens.importing.key import PseudonymKey
from gazelens.importing.layouts import FROM_BOX_FILE
from gazelens.importing.screens import recorded_trial
from gazelens.study.alignment import fold
from gazelens.study.checks import Tables

STAND_IN = "stimulus-"
_SHORT_NUMBER = re.compile(r"\d{1,4}(?:_\d{1,4})*")
_BOX_STIMULUS = rf"^{FROM_BOX_FILE}[^/]*/(.*)$"


def stimuli_in(tables: Tables) -> list[str]:
    """The names of all stimuli that imported trials or boxes from files have."""
    trials = tables["trials"].drop_nulls(LINK)["stimulus"]
    return list(dict.fromkeys([*trials.drop_nulls(), *box_stimuli(tables)]))


def box_stimuli(tables: Tables) -> list[str]:
    """The names of the stimuli that have boxes from a file."""
    layouts = tables["boxes"]["layout"].unique(maintain_order=True)
    return layouts.str.extract(_BOX_STIMULUS).drop_nulls().to_list()


def revealed(tables: Tables, key: PseudonymKey) -> Tables:
    """The tables with the names from the key, for the time of an import."""
    trials = tables["trials"]
    names = [key.trials.get(recorded_trial(trial)) for trial in trials["trial"]]
    known = pl.Series([name and name.name for name in names], dtype=pl.String)
    is_old = {"name", "unscaled_width"} <= set(trials.columns)
    earlier = pl.col("name").cast(pl.String) if is_old else None
    name = pl.when(pl.col(LINK).is_not_null()).then(pl.coalesce(known, earlier))
    page_texts = pl.Series(PAGE_TEXT, [name and name.page_text for name in names], pl.String)
    trials = trials.with_columns(name.alias(NAME), page_texts)
    return _renamed(tables | {"trials": trials}, key.stimuli)


def concealed(
    tables: Tables, key: PseudonymKey, public: Collection[str], asked: bool
) -> tuple[Tables, int]:
    """Replace private names with placeholders, which are added to the key.

    Args:
        tables: The study's tables, with all real names.
        key: The study's key to pseudonyms.
        public: The names that are known to be texts', or that the study has held before.
        asked: Whether the user named the column of stimuli, and so asked to keep its values.

    Returns:
        The tables, and the number of names that were replaced.
    """
    ids = tables["items"].filter(~IS_INFERRED)
    known = {plain_name(name) for name in [*public, *ids["item"], *ids["source_id"].drop_nulls()]}
    wordings = set(map(fold, tables["texts"].join(ids, on="text", how="semi")["string"]))
    people = tables["trials"].join(tables["readers"]["reader", "person"], on="reader")
    shared = people.group_by("stimulus").agg(pl.n_unique("person")).filter(pl.col("person") > 1)
    likely = {plain_name(name) for name in (stimuli_in(tables) if asked else shared["stimulus"])}
    stand_ins = {name: stand_in for stand_in, name in key.stimuli.items()}
    hidden = {}
    for name in stimuli_in(tables):
        is_of_a_text = plain_name(name) in known or fold(name) in wordings
        is_public = is_of_a_text or _SHORT_NUMBER.fullmatch(name)
        if is_public or (plain_name(name) in likely and not _holds_an_id(name, key)):
            continue
        if name not in stand_ins:
            free = (f"{STAND_IN}{number}" for number in itertools.count(1))
            stand_ins[name] = next(s for s in free if s not in key.stimuli and s not in known)
            key.stimuli[stand_ins[name]] = name
        hidden[name] = stand_ins[name]
    return _renamed(tables, hidden), len(set(map(plain_name, hidden)))


def _holds_an_id(name: str, key: PseudonymKey) -> bool:
    """Whether a name has all parts of some id, in any order. Short ids are in names by chance."""
    letters = fold(name)
    for identity in key.people:
        parts = re.findall(r"[^\W_]+", fold(identity.replace(" ", "_")))
        shortest = 5 if identity.isdigit() else 3
        if sum(map(len, parts)) >= shortest and all(part in letters for part in parts):
            return True
    return False


def _renamed(tables: Tables, names: Mapping[str, str]) -> Tables:
    if not names:
        return tables
    is_imported = pl.col(LINK).is_not_null()
    layouts = {}
    for layout in tables["boxes"]["layout"].unique():
        if (match := re.match(_BOX_STIMULUS, layout)) and match[1] in names:
            layouts[layout] = layout[: match.start(1)] + names[match[1]]

    def renamed(column: str, where: pl.Expr) -> pl.Expr:
        return pl.when(where).then(pl.col(column).replace(names)).otherwise(column)

    return tables | {
        "trials": tables["trials"].with_columns(renamed("stimulus", is_imported)),
        "items": tables["items"].with_columns(renamed("source_id", IS_INFERRED)),
        "boxes": tables["boxes"].with_columns(pl.col("layout").replace(layouts)),
    }
