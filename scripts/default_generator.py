"""Train the bundled generator anew: `python scripts/default_generator.py SCRATCH_FOLDER`.

It is to read any text from start to end. So it learns only from whole readings: ETSA's readers
often left a long review early, and CopCo's first fixations on a page lie anywhere.
"""

import shutil
import sys
from pathlib import Path

import polars as pl
import torch

import gazelens
from gazelens.analysis.scanpaths import END
from gazelens.scanpaths.generator_model import GeneratorModel
from gazelens.scanpaths.provenance import BUNDLED
from gazelens.study.schema import TABLES

# A reading starts at its first fixation on one of the opening words, if few others come before.
OPENING_WORDS, MAX_STRAY_FIXATIONS = 3, 5
# MECO's other four languages are kept as a test.
MECO_LANGUAGES = ["de", "en", "es", "it", "ko", "nl", "ru"]


def whole_readings(study: gazelens.Study) -> gazelens.Study:
    """The trials that reach the end, each from its first fixation on one of the opening words."""
    word = pl.col("word")
    position = pl.int_range(pl.len())
    start = position.filter(word < OPENING_WORDS).first()
    text_lengths = study.trials.join(study.items, on="item").join(
        study.words.group_by("text").len("n_words"), on="text"
    )
    fixations = (
        study.fixations.drop_nulls("word")
        .join(text_lengths["trial", "n_words"], on="trial", maintain_order="left")
        .filter(((position >= start) & (start <= MAX_STRAY_FIXATIONS)).over("trial"))
        .filter(word.max().over("trial") + 1 >= END * pl.col("n_words"))
        .drop("n_words")
    )
    print(f"{study.name}: {fixations['trial'].n_unique():,} of {study.trials.height:,} trials")
    tables = {name: getattr(study, name) for name in TABLES} | {"fixations": fixations}
    return gazelens.Study(study.name, licence=study.licence, citation=study.citation, **tables)


def scanpath_studies() -> list[gazelens.Study]:
    return [whole_readings(gazelens.load(name)) for name in ("etsa", "copco")]


def main(scratch: Path) -> None:
    if not scratch.exists():
        studies = [*scanpath_studies(), gazelens.load("meco", language=MECO_LANGUAGES)]
        gazelens.train_generator(studies, scratch, hold_out=0)
    generator = GeneratorModel.load(scratch, torch.device("cpu"))
    shutil.rmtree(BUNDLED["default"], ignore_errors=True)
    generator.save(
        BUNDLED["default"], trials="only those that read from the first words to the last tenth"
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
