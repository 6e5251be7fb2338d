"""Load a published corpus by its name, or a study from its folder."""

import copy
import inspect
import os
from pathlib import Path

import polars as pl

from gazelens.datasets.corpus import Corpus
from gazelens.errors import GazelensError
from gazelens.files import PathLike, listed, locked
from gazelens.options import Names, spell_job
from gazelens.registry import CORPORA, other_kind, plain_name
from gazelens.saving import check_new
from gazelens.study import Study
from gazelens.study.languages import language_code
from gazelens.study.storage import MANIFEST
from gazelens.study.study import UNNAMED, open_study


def load(
    study: Study | PathLike,
    *,
    language: Names = None,
    tracker: Names = None,
    out: PathLike | None = None,
) -> Study:
    """Open a study folder, or load a dataset by its name.

    If the environment variable `GAZELENS_DATA` names a folder that contains the dataset, it is read
    from there. Otherwise it is downloaded once, and kept in the cache.

    Args:
        study: The path of a study folder, or the name of a dataset such as `"example"` or
            `"webqamgaze"`. `list_datasets` lists the names. If a study folder has the same name as
            a dataset, the folder is opened. You can also pass a `Study`, to filter or save it.
        language: One or more languages, by ISO code or English name. Only the texts in those
            languages are kept, with their items and gaze. By default, all are kept.
        tracker: One or more kinds of tracker: `eye_tracker`, `webcam`, `mouse` or `keyboard`. Only
            the trials that they recorded are kept. By default, all are kept.
        out: A new or empty folder in which to save the study, as `Study.save` does. The folder is
            checked before anything is downloaded.

    Returns:
        The study.

    Raises:
        GazelensError: If there is no such folder or dataset, if it has no texts in one of the
            languages, or if a download fails.
    """
    if out is not None:
        check_new(Path(out))
    loaded = (study if isinstance(study, Study) else _open(study, language)).filter(
        language=language, tracker=tracker
    )
    if out is not None:
        loaded.save(out)
    return loaded


def _open(study: PathLike, language: Names) -> Study:
    if not isinstance(study, str | os.PathLike):
        raise GazelensError(
            "A study must be a Study, a folder or a dataset's name, not a value of type "
            f"{type(study).__name__}. To make a study from a table, use "
            f"{spell_job('import_recordings')}."
        )
    name, folder = os.fspath(study), Path(study)
    if name in CORPORA and not (folder / MANIFEST).exists():
        codes = list(dict.fromkeys(map(language_code, listed(language))))
        loaded = _corpus(name).load(codes)
        if not isinstance(loaded, Study):
            raise GazelensError(
                f"The corpus '{name}' must return a Study, but returned a value of type "
                f"{type(loaded).__name__}."
            )
        if loaded.name == UNNAMED:
            loaded = copy.copy(loaded)
            loaded.name = plain_name(name)
    elif folder.is_dir():
        with locked(folder):
            loaded = open_study(folder)
    else:
        raise GazelensError(
            f"'{name}' is neither a study folder nor the name of a dataset. The datasets are "
            f"{', '.join(CORPORA.names())}.{other_kind(name)}"
        )
    return loaded


def is_study(source: PathLike) -> bool:
    """Whether this names a study folder or a dataset, as opposed to a file."""
    path = Path(source)
    return path.is_dir() or (os.fspath(source) in CORPORA and not path.is_file())


def list_datasets() -> pl.DataFrame:
    """List the datasets that `load` knows by name. Nothing is downloaded.

    Returns:
        A table with a row for each dataset, which has its `name` and a `summary`.
    """
    rows = []
    for name in CORPORA.names():
        try:
            rows.append((name, _corpus(name).summary))
        except GazelensError as error:
            rows.append((name, str(error)))
    return pl.DataFrame(rows, ["name", "summary"], orient="row")


def _corpus(name: str) -> Corpus:
    """A user's corpus may be a function without arguments, whose docstring is its summary."""
    found = CORPORA.get(name)
    if isinstance(found, Corpus):
        return found
    if not callable(found):
        raise GazelensError(f"The corpus '{name}' must be a function that returns a Study.")
    return Corpus(lambda _: found(), (inspect.getdoc(found) or "").partition("\n")[0])
