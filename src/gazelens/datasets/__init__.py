"""Public corpora by name, and studies by folder."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from gazelens.datasets import copco, etsa, example, meco, onestop, ucl, webqamgaze, xquad, zuco
from gazelens.errors import GazelensError
from gazelens.files import PathLike, listed, locked
from gazelens.study import Study
from gazelens.study.languages import language_code
from gazelens.study.storage import MANIFEST
from gazelens.study.study import open_study, restrict


@dataclass(frozen=True)
class Dataset:
    load: Callable[[Sequence[str]], Study]
    summary: str


DATASETS = {
    "example": Dataset(example.load, "Twelve English texts with simulated gaze; no download"),
    "webqamgaze": Dataset(webqamgaze.load, "Webcam gaze on XQuAD; a download of over 400 MB"),
    "xquad": Dataset(xquad.load, "Questions and answers in twelve languages, without gaze"),
    "etsa": Dataset(etsa.load, "Lab scanpaths on English sentences with sentiment labels"),
    "ucl": Dataset(ucl.load, "Lab scanpaths on short English sentences"),
    "copco": Dataset(copco.load, "Lab scanpaths on Danish paragraphs"),
    "zuco": Dataset(zuco.load, "Each word's total time for 30 readers of English sentences"),
    "meco": Dataset(meco.load, "Each word's mean times on paragraphs in eleven languages"),
    "onestop": Dataset(onestop.load, "Lab gaze on English paragraphs with questions and answers"),
}


def load(study: PathLike, *, language: str | Sequence[str] | None = None) -> Study:
    """Open a study folder, or a dataset by name. `gazelens data` lists the names.

    `language` takes one or more ISO codes. Datasets are read from the folder in `GAZELENS_DATA` if
    they are there, and are otherwise downloaded once. A study folder wins over a dataset's name.
    """
    name, folder = os.fspath(study), Path(study)
    if name.lower() in DATASETS and not (folder / MANIFEST).exists():
        found = DATASETS[name.lower()].load(_codes(language))
    elif folder.is_dir():
        with locked(folder):
            found = open_study(folder)
    else:
        raise GazelensError(f"'{name}' is neither a study folder nor one of {', '.join(DATASETS)}.")
    return in_languages(found, language)


def opened(study: Study | PathLike, language: str | Sequence[str] | None) -> Study:
    return (
        in_languages(study, language)
        if isinstance(study, Study)
        else load(study, language=language)
    )


def is_study(source: PathLike) -> bool:
    """Whether `load` is the way to open this, and not a reader of tables."""
    path = Path(source)
    return path.is_dir() or (os.fspath(source).lower() in DATASETS and not path.is_file())


def in_languages(study: Study, language: str | Sequence[str] | None) -> Study:
    """A study may hold codes such as `pt-br`. One that is asked for by that name is kept apart."""
    chosen = set()
    for name in listed(language):
        exact = [own for own in study.languages if own == name.strip().lower()]
        alike = [own for own in study.languages if language_code(own) == language_code(name)]
        if not alike:
            raise GazelensError(
                f"{study.name} has no texts in '{name}'. It has {', '.join(study.languages)}."
            )
        chosen.update(exact or alike)
    if not chosen or sorted(chosen) == study.languages:
        return study
    texts = study.texts.filter(pl.col("language").is_in(chosen))
    return restrict(study, items=study.items.join(texts, on="text", how="semi")["item"])


def _codes(language: str | Sequence[str] | None) -> list[str]:
    return list(dict.fromkeys(map(language_code, listed(language))))
