"""Public corpora by name, and studies by folder.

A module of this package that defines `DATASET` is a corpus, which `load` knows by the module's
name. It is found without being listed anywhere.
"""

import importlib
import os
import pkgutil
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from gazelens.datasets.corpus import Dataset
from gazelens.errors import GazelensError
from gazelens.files import PathLike, listed, locked
from gazelens.study import Study
from gazelens.study.languages import language_code
from gazelens.study.storage import MANIFEST
from gazelens.study.study import open_study, restrict

DATASETS: dict[str, Dataset] = {}
"""The corpora by name, in the order in which `gazelens data` lists them."""


def load(study: PathLike, *, language: str | Sequence[str] | None = None) -> Study:
    """Open a study folder, or a dataset by name.

    A dataset is read from the folder that the environment variable `GAZELENS_DATA` names if it is
    there, and is otherwise downloaded once, into the cache.

    Args:
        study: The path of a study folder, or the name of a dataset such as `"example"` or
            `"webqamgaze"`. `gazelens data` lists the names. A study folder wins over a dataset of
            the same name.
        language: One or more languages, by ISO code or English name. Only their texts are kept,
            with those texts' items and gaze. By default, all are kept.

    Returns:
        The study.

    Raises:
        GazelensError: If there is no such folder or dataset, if it has no texts in one of the
            languages, or if a download fails.
    """
    name, folder = os.fspath(study), Path(study)
    if name.lower() in DATASETS and not (folder / MANIFEST).exists():
        codes = list(dict.fromkeys(map(language_code, listed(language))))
        loaded = DATASETS[name.lower()].load(codes)
    elif folder.is_dir():
        with locked(folder):
            loaded = open_study(folder)
    else:
        raise GazelensError(f"'{name}' is neither a study folder nor one of {', '.join(DATASETS)}.")
    return in_languages(loaded, language)


def resolve_study(study: Study | PathLike, language: str | Sequence[str] | None) -> Study:
    """Like `load`, but it also takes a study that is loaded already."""
    if isinstance(study, Study):
        return in_languages(study, language)
    return load(study, language=language)


def is_study(source: PathLike) -> bool:
    """Whether this names a study folder or a dataset, as opposed to a file."""
    path = Path(source)
    return path.is_dir() or (os.fspath(source).lower() in DATASETS and not path.is_file())


def in_languages(study: Study, language: str | Sequence[str] | None) -> Study:
    """The part of a study that is in these languages.

    If the study has texts in exactly the code that is asked for, such as `pt-br`, only those are
    kept. Otherwise any variant of the language is.
    """
    kept = set()
    for name in listed(language):
        exact = [code for code in study.languages if code == name.strip().lower()]
        variants = [code for code in study.languages if language_code(code) == language_code(name)]
        if not variants:
            raise GazelensError(
                f"{study.name} has no texts in '{name}'. It has {', '.join(study.languages)}."
            )
        kept.update(exact or variants)
    if not kept or sorted(kept) == study.languages:
        return study
    texts = study.texts.filter(pl.col("language").is_in(kept))
    return restrict(study, items=study.items.join(texts, on="text", how="semi")["item"])


def find_datasets() -> dict[str, Dataset]:
    """The `DATASET` of each module in this package that has one, by the module's name."""
    datasets = {}
    for file in pkgutil.iter_modules(__path__):
        module = importlib.import_module(f"{__name__}.{file.name}")
        if hasattr(module, "DATASET"):
            datasets[file.name.lower()] = module.DATASET
    names = sorted(datasets, key=lambda name: (datasets[name].position, name))
    return {name: datasets[name] for name in names}


# This comes last, because some of the modules that it imports use the names above.
DATASETS.update(find_datasets())
