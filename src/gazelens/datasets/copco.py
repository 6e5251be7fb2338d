"""CopCo: twenty of the Copenhagen Corpus's readers, on Danish paragraphs."""

import json
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from gazelens.datasets.corpus import Corpus, read_columns, study_of_fixations
from gazelens.datasets.download import fetch_file
from gazelens.study import Study
from gazelens.study.words import split_words

URL = "https://raw.githubusercontent.com/norahollenstein/copco-processing"
COMMIT = "fe41b857f894ca6f743a87e1b2c5032d06954e55"
MAPPING = "word2char_IA_mapping.csv"
MAPPING_COMMIT = "c70649617c93ddffd24caa1dc123d890ee7e4d75"
MAPPING_SHA256 = "6c9f3227d5f9efc1f63866fd10e066900d71fc11ccf7d779f0dcfc6f36c1b704"
CITATION = (
    "Hollenstein, Barrett and Björnsdóttir (2022). The Copenhagen Corpus of eye tracking "
    "recordings from natural reading of Danish texts."
)
SHA256 = {
    "P02": "aaa4ce6dcc5d901d12ac0fbe9bc15caef14ced29abcf4c2a1a4e1f0ae66db3b1",
    "P03": "1ab4a9489cadc797c32a54050f1f7d5333cdbcd04800530270f24db45a58632a",
    "P04": "74d92867f099137bce6a3b3bc41867aff63d41d7b3ba0a1bbe1514a51c811d5e",
    "P05": "6912a6c834fa7b147adf0153e99349c5aa0f4921a93f36c058746bb079df687a",
    "P06": "76a3214ca5b98a38dde994fcee0baec027438a4c9653ece892aa345b08f5848d",
    "P07": "6a20be69b7660733ca8ee2a59ccacf8fae1c101823f99d7c53bd4d46095c74dc",
    "P08": "f809167670fb09ee3b0f8a0b302ed3ea38742becb850197ab5e32968c217b8f0",
    "P09": "e844222b447cce4e32b4936d29e1aa56db12ee0e76fe1241d4042d17cd83b785",
    "P10": "667b42bdf5366e5bacba75235f7c6ad0eda1579d28dc6b259796a8a3514c26ad",
    "P11": "f65cf363113c06eb1bc836d5cb5c6d6068e02fd417c80629f93d002fcd3e2257",
    "P12": "22ca3a220aae1a4a61dce0f4567755180a7c690e1b04e0e6c86341caf030a510",
    "P13": "f5838fe61c5eca565312276faefe44e92598f416db62a72a8c4e8b6c4dd3be26",
    "P15": "018e60d249263cda3be8a8d6a6036636939f7dc8e4256a3eb76c69ba26b0f619",
    "P16": "538f19590265c27cf94bd62e0ab8db50c758e01fafad5d434785e7f604ea50f2",
    "P17": "ad54615bfaa37b90a7de2ee6417eca201bfcd359226972786f877380136aabc3",
    "P18": "d510472f63b730fab9ae90e46ede670ed55fa0680efb803b67d98b2f8c96f430",
    "P19": "e572c96ddd2209291946478378c2cab72b55a5764ab81af82cca1508e318c523",
    "P20": "56a18eba3d17d5fe1ebb14e532e68a164c6dcd6f1e5093aa7839eb4ea5c748b8",
    "P21": "f1d987a8e076f66146b3d2a68f4ef4c4ca9924547ed9c063bf1df4b065fba78a",
    "P22": "276dd2f027a5585c22b4493f9ed22a3d4f86eb169df3995945ee78770a963b58",
}
_PRACTICE, _TITLE_SCREEN = "1327", "-1"
_AREA = "CURRENT_FIX_INTEREST_AREA_ID"


def load(_languages: Sequence[str]) -> Study:
    mapping = fetch_file(f"copco/{MAPPING}", f"{URL}/{MAPPING_COMMIT}/{MAPPING}", MAPPING_SHA256)
    texts, areas = _read_mapping(mapping)
    fixations = pl.concat(_read_report(reader) for reader in SHA256).join(
        areas, on=["item", "area"], how="left", maintain_order="left"
    )
    return study_of_fixations(
        "CopCo",
        texts,
        fixations,
        licence="Its licence is reported to be CC BY 4.0.",
        citation=CITATION,
        notes=[
            f"CopCo has {fixations.height:,} fixations, including "
            f"{fixations['word'].null_count():,} on no word. The practice text and the title "
            "screens are left out."
        ],
    )


def _read_report(reader: str) -> pl.DataFrame:
    file = f"FixationReports/FIX_report_{reader}.txt"
    path = fetch_file(f"copco/{file}", f"{URL}/{COMMIT}/{file}", SHA256[reader])
    report = read_columns(
        path, ["speechid", "paragraphid", _AREA, "CURRENT_FIX_DURATION"], separator="\t"
    )
    return report.filter(
        pl.col("speechid") != _PRACTICE, pl.col("paragraphid") != _TITLE_SCREEN
    ).select(
        reader=pl.lit(reader),
        item=pl.concat_str("speechid", "paragraphid", separator="."),
        area=pl.col(_AREA).cast(pl.Int64, strict=False),
        duration="CURRENT_FIX_DURATION",
    )


def _read_mapping(path: Path) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The texts, and the word of each interest area. The areas are single characters."""
    entries = (
        read_columns(path, ["speechId", "paragraphId", "word", "char_IA_ids"])
        .group_by(pl.concat_str("speechId", "paragraphId", separator="."), maintain_order=True)
        .agg("word", "char_IA_ids")
    )
    texts, areas = [], []
    for text, strings, area_lists in entries.iter_rows():
        texts.append({"text": text, "string": " ".join(strings), "language": "da"})
        first_word = 0
        for string, area_ids in zip(strings, map(json.loads, area_lists), strict=True):
            # A few entries hold several words, joined by no-break spaces that have an area too.
            starts = [start for start, _ in split_words(string)]
            for area in area_ids:
                character = area - area_ids[0]
                words_before = sum(start <= character for start in starts[1:])
                areas.append((text, area, first_word + words_before))
            first_word += len(starts)
    schema = {"item": pl.String, "area": pl.Int64, "word": pl.Int64}
    return pl.DataFrame(texts), pl.DataFrame(areas, schema, orient="row")


CORPUS = Corpus(load, "The Copenhagen Corpus: lab scanpaths on Danish paragraphs")
