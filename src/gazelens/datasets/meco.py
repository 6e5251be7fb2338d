"""MECO: twelve paragraphs in each of eleven languages, with each word's mean times."""

from collections.abc import Sequence

import polars as pl

from gazelens.datasets.corpus import Corpus, read_columns, study_of_words
from gazelens.datasets.download import fetch_file, provided
from gazelens.errors import GazelensError
from gazelens.study import Study
from gazelens.study.schema import MEAN_IF_FIXATED

URL = (
    "https://raw.githubusercontent.com/rycolab/context-reading-time/"
    "b2b573e858c5cfc77b2f4babe502a70d9371d9a4"
)
CITATION = (
    "Siegelman et al. (2022). Expanding horizons of cross-linguistic research on reading: the "
    "Multilingual Eye-movement Corpus (MECO). As corrected by Opedal, Chodroff, Cotterell and "
    "Wilcox (2024)."
)
FILES = {
    "de": ("ge", "03748071649bad4d21f9d8b41a0c0a95ad2a62a573783479ccc38c626c493005"),
    "el": ("gr", "2dc110aa9527dce6c3490436adaed116e5933e22c8fad8772173beded4d12d6e"),
    "en": ("en", "7c238ee4f736b1dc0e53e1ac8531a697532b4fddca6e53b2bfbd4615592ce3b2"),
    "es": ("sp", "280bfea40e3245eb21e0d72b47059bf3bfc1b42b0ec54fc0e0ef3f013244d7f4"),
    "fi": ("fi", "10b2501195cd2d20440a1f3431dbb9ed362f685f69d26cd617a52a6418b719bb"),
    "he": ("he", "932627436c0d1df2d269d1f89900e8d15b50bd446d8cc4c30fbc900a9eb4ee16"),
    "it": ("it", "0e375827385efc18e5fd0c3a5f6a2c4e07ac3487dc0ee89388557c1c00b3aecd"),
    "ko": ("ko", "d4e559200f4f4875d9811c27db11789500de8c8bb1a48ae6d22de14d27e6aaff"),
    "nl": ("du", "d48deb67756c1159992f7b8a27b082e2f6b06a36ba62d907f6d846f0380ca968"),
    "ru": ("ru", "7a506b75cd989569ba90836f20f1c6a75904fb67ff3884e49b397cdeebc4052e"),
    "tr": ("tr", "868ff24edb770bb76679eef44a234b7e639a2a38057e715dab6454f512bfcb28"),
}
"""For each language, MECO's name for it and the file's SHA-256."""
_FOLDER = "merged_data_no_zero"
_TIMES = {"total_time": "total_rt", "gaze_duration": "gaze_rt", "first_fixation": "firstfix_rt"}


def load(languages: Sequence[str]) -> Study:
    """If `GAZELENS_DATA` has some of the files, only those are read, unless more are named."""
    if unknown := [code for code in languages if code not in FILES]:
        raise GazelensError(
            f"MECO has no texts in '{unknown[0]}'. Its languages are {', '.join(FILES)}."
        )
    local = [code for code in FILES if provided(f"meco/{_file(code)}")]
    codes = languages or local or list(FILES)
    notes = [
        "MECO's reading times are means over the readers who fixated a word. Each language "
        "therefore appears as a single reader, and there is no information on skipped words. "
        "A few words are missing from the copy that gazelens loads."
    ]
    if not languages and (absent := [code for code in FILES if code not in codes]):
        notes.append(
            "Languages whose files are not in the folder GAZELENS_DATA are left out: "
            f"{', '.join(absent)}."
        )
    study = study_of_words(
        "MECO",
        pl.concat(map(_read, codes)),
        licence="Open access; the copy names no licence.",
        citation=CITATION,
        notes=notes,
    )
    study.readers = study.readers.with_columns(pl.lit(True).alias(MEAN_IF_FIXATED))
    return study


def _file(language: str) -> str:
    return f"{_FOLDER}/{FILES[language][0]}.csv"


def _read(language: str) -> pl.DataFrame:
    """Texts with the same number share a paragraph, since some are translations of each other."""
    file = _file(language)
    path = fetch_file(f"meco/{file}", f"{URL}/{file}", FILES[language][1])
    rows = read_columns(path, ["trialid", "ianum", "ia", *_TIMES.values()])
    rows = rows.filter(pl.col("ia").str.strip_chars() != "")
    return rows.sort(pl.col("trialid", "ianum").cast(pl.Int64), maintain_order=True).select(
        reader=pl.lit(f"mean-{language}"),
        item=f"{language}/" + pl.col("trialid"),
        paragraph="trialid",
        language=pl.lit(language),
        word=pl.int_range(pl.len()).over("trialid"),
        label=pl.col("ia").str.strip_chars(),
        **{name: pl.col(column).cast(pl.Float64, strict=False) for name, column in _TIMES.items()},
    )


CORPUS = Corpus(
    load, "The Multilingual Eye-movement Corpus: mean reading times in eleven languages"
)
