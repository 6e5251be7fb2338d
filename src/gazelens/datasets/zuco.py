"""ZuCo: each word's total time, for thirty readers of English sentences.

The public copy stops a sentence before its first word with an apostrophe or a slash in it. Where
the annotated film reviews have the whole sentence, the text is theirs, and the rest is unmeasured.
"""

import re
from collections.abc import Sequence

import polars as pl

from gazelens.datasets import sst_rationales
from gazelens.datasets.corpus import Corpus, read_columns, study_of_words
from gazelens.datasets.download import fetch_file, provided
from gazelens.errors import count
from gazelens.study import Study
from gazelens.study.schema import NORMAL_READING, SENTIMENT_READING

URL = (
    "https://raw.githubusercontent.com/beinborn/relative_importance/"
    "7c882c47caf26064040d60fd6083c308509abf65/extract_human_fixations/data/zuco"
)
CITATION = (
    "Hollenstein, Rotsztejn, Troendle, Pedroni, Zhang and Langer (2018). ZuCo, a simultaneous EEG "
    "and eye-tracking resource for natural sentence reading. Hollenstein, Troendle, Zhang and "
    "Langer (2020). ZuCo 2.0. As extracted by Hollenstein and Beinborn (2021)."
)
LICENCE = "The copy's licence is not confirmed."
FILM_REVIEWS = "zuco1_SR"
SHA256 = {
    "zuco1_NR/ZAB": "bf563a4306cb9cc6746cd8b2640504adcb9712335e601c43260984a213dfa659",
    "zuco1_NR/ZDM": "8f514a0902821522f7aa693e87e51589e505d5556e7f5ece19d8ccc9a07a5608",
    "zuco1_NR/ZDN": "8a103319fe84ebde1812acd9f23e7d598064ae1d6cb2e9df2c2bc4f349cabdc9",
    "zuco1_NR/ZGW": "2b271098a7ad1f360c90174257523c71ff7d1d48a1dd72fcf74016e0990135b4",
    "zuco1_NR/ZJM": "9eac0306b4c0931406ba7e900cfd5bfd6f772918f33eb2bd48179d7ccbc1009d",
    "zuco1_NR/ZJN": "e4142f66f572b7f10b4269c3fb0d38c31e4205cd70330fd14fd772d7dd555ddc",
    "zuco1_NR/ZJS": "44cd17da35e446f5c23fdbef80745bca5f33bf3dc054f43171fa3250ec22939d",
    "zuco1_NR/ZKB": "75b2acb74ac84bf8b30651b503445bb29206a893671e4ecffac3e9491ffe678d",
    "zuco1_NR/ZKH": "bb6134144fe9cc7e8dda4dd9772c35440f3c1267467bfca12203d8fa9ec68a20",
    "zuco1_NR/ZKW": "9965ad1341946674a20f0e3240c162d7c352a58139adba6d0cbdfe4138ec009f",
    "zuco1_NR/ZMG": "c14a33aa84a75aba6f6af2d55f0c5d2a202f7792e9c30d2f0e5898785c110945",
    "zuco1_NR/ZPH": "ad98846a691dd999ab880ed2f556e5d014682b3bccda35b1f7b961c43b9836ec",
    "zuco1_SR/ZAB": "0928acddd8e37356922c09942afb7b81f9e0ea9a1b305bcad6e23d891f3ef8a4",
    "zuco1_SR/ZDM": "b59e425f6da9d272086e7cc0ac92045fc3807ccb395e58e0a8e22586911b561e",
    "zuco1_SR/ZDN": "cae1cc9ce01fa3b3c8b47e1a4463730cb7ae084ff43a091ae1a34294b894bd9c",
    "zuco1_SR/ZGW": "9f3453efb2c62f1f2d76190ea8f08d437b9a60c85d4de795f3cc6155a1fb1f78",
    "zuco1_SR/ZJM": "34c977e887ffc081580f2acd9f4f4f37fdad54c2b3eafaf0d2a2dca987efa194",
    "zuco1_SR/ZJN": "e1111ee207be8cd3e15f2511bea9f94937850d680252433b238270b70c3c1a8d",
    "zuco1_SR/ZJS": "bc47853b41ce3940f27afd8ba584dd52f576ff72fb5ed1143ac9ee6d715b3c17",
    "zuco1_SR/ZKB": "9c1c193d5d707b639ac319748d8c233e35e6be304626470e215c40ca2e519768",
    "zuco1_SR/ZKH": "667c4b68da8a32d1c6fa8f19ee6b285411e208c931976164e6fc16aa2eeb172b",
    "zuco1_SR/ZKW": "369f44e13bd12a67df81b5821430988b07122514dfd80b8b84b72e67f4a9c003",
    "zuco1_SR/ZMG": "d59e326431c58e1376c2a387a5262f1016a9b998ef6e67915684e96dc206e06e",
    "zuco1_SR/ZPH": "bd59bc02b5557c64f91a190c26fd9fb81879a2f1954fc4dda41ec1286e13daf1",
    "zuco2_NR/YAC": "07ed24bccf8ecf7089e316c601f04eaf84de51ef658c5867eb3bbcf1cfa4036b",
    "zuco2_NR/YAG": "1d7c309d55246354291c19fc2e9b1686a8e39df6c409d7c6e7ba688a0d6103ad",
    "zuco2_NR/YAK": "7321c5a6502e3b87300958c7b772ffb42c2f59cb4fd1b41d090768f901f44441",
    "zuco2_NR/YDG": "a3d5dfd3aafb0ed1fb4a3f8a3fe23b15e1ffa6739b84e47b0ccabb97c70d24b2",
    "zuco2_NR/YDR": "4eb9a63f2e7d6795986451c0d646bc839a172221c400d11d79a41b337df0df73",
    "zuco2_NR/YFR": "68d065f74b5cecba87b66e31754aad0b9b05c501db1722689a5f4782adc63ed3",
    "zuco2_NR/YFS": "a61072c181cce04f0bb7dd7072e4701d73e882e172d0bafdd38e6b5ed96ca200",
    "zuco2_NR/YHS": "5caf24e725359e51bd7d6ed8fb2f3eeac84c71f59b4e020e6f940c1596667c19",
    "zuco2_NR/YIS": "d8af5055baaa93e0c4806e314d000c55b29572f7cf66b06cfc16309b357f15a2",
    "zuco2_NR/YLS": "93ff89ae9902609c7a0bf8e133abac176b8c58eaca3f79a7204305f6cc5bae44",
    "zuco2_NR/YMD": "13b749244758837b6ea72264fed6c0723b4c7fba30f39f7851809e5bc7da0f23",
    "zuco2_NR/YMS": "81226419c404fb2484ee5560e3f069a1d3f10556c7bdd74622165285a24c45a4",
    "zuco2_NR/YRH": "aae83933cbc9d10c7b8c8272b03e63936d507753bff57c63f4b82fdedcd4d5b2",
    "zuco2_NR/YRK": "8f01b744e8ab1575ab709b0dd95a7b6349e3e93dda05183412f4b29a50e1868d",
    "zuco2_NR/YRP": "3e06a80de3031d3982f2937dd690be0bb33e092ada113ee51fec9b4a404919fa",
    "zuco2_NR/YSD": "62107bc4b16bcf775fbb9ac0a2466fcfae85e54cc112460a5796d4cacbfbcd81",
    "zuco2_NR/YSL": "4daa9fd78b971cc98cc4998eefd0899e89436e32cce8b9d5123a81982bc304eb",
    "zuco2_NR/YTL": "51d83bf444a0dc731cc228c7d557b9078c384acab6da0cfb5ecd9f9398d06c2f",
}


def load(_languages: Sequence[str]) -> Study:
    notes, annotations = [], None
    if provided("zuco") and not provided(sst_rationales.FILE):
        notes.append(
            f"The folder GAZELENS_DATA lacks {sst_rationales.FILE}, so the film reviews have no "
            "labels, and those that are cut short are not completed."
        )
    else:
        annotations = sst_rationales.read_annotations()
    words = read_words(list(SHA256), annotations)
    citation = CITATION if annotations is None else f"{CITATION} {sst_rationales.CITATION}"
    return study_of(words, "ZuCo", citation, notes)


def read_words(files: Sequence[str], annotations: pl.DataFrame | None) -> pl.DataFrame:
    """A row for each `reader`, `item` and `word`. An annotated review also has its `number`."""
    rows = pl.concat(map(_read, files))
    # Final punctuation has rows of its own, without gaze, under the number of the next word.
    is_last_of_number = pl.struct("reader", "item", "word").is_last_distinct()
    is_last = pl.struct("reader", "item").is_last_distinct()
    is_split_off = (
        pl.col("label").str.contains(r"^[-.,?!;:()'`]$")
        & (pl.col("total_time") == 0)
        & (pl.col("word") > 0)
        & (is_last | ~is_last_of_number)
    )
    label = pl.col("label").str.join("").str.replace(r"^\.{6}$", "...")  # It doubles an ellipsis.
    words = (
        rows.with_columns(pl.col("word") - is_split_off)
        .group_by("reader", "item", "word", maintain_order=True)
        .agg(label, pl.sum("total_time"))
    )
    return words if annotations is None else _with_whole_reviews(words, annotations)


def _with_whole_reviews(words: pl.DataFrame, annotations: pl.DataFrame) -> pl.DataFrame:
    """Complete the reviews. Each is found by its number, and confirmed by its words' letters."""
    labels = words.unique(["item", "word"], maintain_order=True).group_by("item").agg("label")
    labels_of = dict(labels.iter_rows())
    rows = []
    for number, string, label in (
        annotations["number", "string", "label"].unique().sort("number").rows()
    ):
        item, whole = f"{FILM_REVIEWS}/{number}", string.split()
        copied = labels_of.get(item)
        if copied and _letters(copied) == _letters(whole[: len(copied)]):
            rows += [(item, word, written, label, number) for word, written in enumerate(whole)]
    schema = {"item": str, "word": int, "label": str, "sentiment": str, "number": int}
    reviews = pl.DataFrame(rows, schema, orient="row")
    readings = words["reader", "item"].unique(maintain_order=True)
    completed = readings.join(reviews, on="item", maintain_order="left_right").join(
        words.drop("label"), on=["reader", "item", "word"], how="left", maintain_order="left"
    )
    others = words.join(reviews, on="item", how="anti", maintain_order="left")
    both = pl.concat([others, completed], how="diagonal")
    return readings.join(both, on=["reader", "item"], maintain_order="left_right")


def _letters(words: Sequence[str]) -> list[str]:
    return [re.sub("[^a-z]", "", word.lower()) for word in words]


def study_of(words: pl.DataFrame, name: str, citation: str, notes: Sequence[str] = ()) -> Study:
    """The trials among `read_words` that have any gaze."""
    with_gaze = words.filter(pl.sum("total_time").over("reader", "item") > 0)
    without_gaze = words.n_unique(["reader", "item"]) - with_gaze.n_unique(["reader", "item"])
    sentiment = pl.col("sentiment") if "sentiment" in words.columns else pl.lit(None, pl.String)
    is_unfinished = ~pl.col("label").last().str.contains(r"[.?!]\W*$")
    items = with_gaze.group_by("item").agg(
        label=sentiment.first(), cut_short=is_unfinished & sentiment.first().is_null()
    )
    completed = with_gaze.filter(pl.col("total_time").is_null())["item"].n_unique()
    note = (
        "This copy of ZuCo has only total reading times, and cuts many sentences off before a "
        "word with an apostrophe."
    )
    if completed:
        note += (
            f" The ending of {count(completed, 'film review')} was restored from another source, "
            "and has no reading times."
        )
    if cut := int(items["cut_short"].sum()):
        note += (
            f" The items' column 'cut_short' marks {count(cut, 'text')} whose ending is still "
            "missing."
        )
    study = study_of_words(
        name,
        with_gaze.select("reader", "item", "word", "label", "total_time", language=pl.lit("en")),
        licence=LICENCE,
        citation=citation,
        notes=[
            f"{note} gazelens left out {count(without_gaze, 'trial')} without any gaze.",
            *notes,
        ],
    )
    study.items = study.items.with_columns(cut_short=False).update(items, on="item")
    is_review = pl.col("item").str.starts_with(FILM_REVIEWS)
    task = pl.when(is_review).then(pl.lit(SENTIMENT_READING)).otherwise(pl.lit(NORMAL_READING))
    study.trials = study.trials.with_columns(task=task)
    return study


def _read(name: str) -> pl.DataFrame:
    task, reader = name.split("/")
    file = f"{name}-relfix-feats.csv"
    path = fetch_file(f"zuco/{file}", f"{URL}/{file}", SHA256[name])
    return read_columns(path, ["sentence_id", "word_id", "word", "TRT"]).select(
        reader=pl.lit(reader),
        item=f"{task}/" + pl.col("sentence_id"),
        word=pl.col("word_id").cast(pl.Int64),
        label=pl.col("word").fill_null(""),
        total_time=pl.col("TRT").cast(pl.Float64),
    )


CORPUS = Corpus(load, "Total reading times of 30 readers for each word of English sentences")
