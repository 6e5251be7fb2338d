"""MoTR: 51 readers who read the Provo paragraphs with a mouse."""

from collections.abc import Sequence

import polars as pl

from gazelens.datasets.corpus import Corpus, parsing, read_columns, study_of_words
from gazelens.datasets.download import fetch_file
from gazelens.study import Study
from gazelens.study.schema import MOUSE, without_skipped_first_passes

URL = (
    "https://raw.githubusercontent.com/wilcoxeg/MoTR/"
    "bee2685ad444e4b2a8aaa3323ee4901aa631b24c/experiments/provo/data"
)
CITATION = (
    "Wilcox, Ding, Sachan and Jäger (2024). Mouse Tracking for Reading (MoTR). The texts are those "
    "of Luke and Christianson (2018), The Provo Corpus."
)
SHA256 = {
    1: "f88ae6bba5423857c27112b46106cb47e27792ec1c02f4e6b37c89e1b7ac9d3b",
    2: "26eda4e5d64600c5589a095b116b0051ec2f9fbc15d9250effa0de3753106e49",
    3: "f3aff75975316e2eafe99d5c48b5acd4bb66d33cefd0ac3ef61061deee5d8915",
    53: "a68526c62db3ed8b0d55ac03d585464b6e427407e98952cef8f771175b4bf0dd",
    54: "bb4381edc02435050bba967e91f1fb77d260d5b9910cc3dffcb73c30b5fceec9",
    55: "a5a6129d75105931843a0a1d89d9c513c5ab9e03f98bf311b13c227c1dedaccb",
    56: "2baa4585cd301f27223ea02544e7ea0c904b7a14d7ac68869cf97fd5e066581a",
    57: "be93d37456080a4d3e76a4c048eca3fbf55ed4d016bad5baaef8214069735357",
    58: "1126ba0395723627d987240f49b213857f375c17883f18a3314f93d1f080e9e6",
    60: "2eb5382c12322b332679d7c7494db6c3c4b7921751c0db8da9001ff4701f5857",
    61: "32da284f41957f5a2290c912174c83e580ddea68d287a9adf68b1fd283f54e61",
    62: "ec1054814282156bcc3f259f0aa3d50d2bcea86735df758ccb547094733839fe",
    63: "acc3875a47b06a7f07e1e3e22e3d718e0cd8402e2ed64d057bdf78c9a734bcf4",
    64: "90c15086d25b0c4b5b28ac16baf1a05f846a442f6b71546ba2978602fe96463b",
    65: "50898120891bd2ed7eb9ba30b56b69cf06eba8c151fe58ddd1753c9670837436",
    68: "08b94374e0ae5010fa8cf5879c785d485d49fc3ad578b5482dbad0504a79b7eb",
    70: "9061ca1047c0cdf6972811d388b36c03714b8054aa1e1a151fcdf74d3bc78a23",
    71: "61e3edd7b9e832e491970fd55611c4e2e3f2754c4e6c209acc6c4b4b4e91d777",
    72: "3e33c80a2255317e10f6bf299ae4e9e1ab37261bb807c9c4afa90793d70a6abd",
    73: "73c51d8437af0573a0bb556153543df48fb4cba9f3a8ab059ce4ce5b1f726811",
    74: "27bb8ea7847dd23b477b4b5d01daa5df4b5fc72cb421e07ca4727401fa488bd5",
    75: "fdc02d6a7f712fe7db023d3aa5da7f62f03cb1a8159e1eae68b7099315559dff",
    76: "c43f33937b86021505a0ba83330c632a618c7fff9ed944ed6958be48dac0328c",
    79: "992cb991fd182ffc70755051e8379955616c670a3479e2e1f97cd96308e5bb6b",
    80: "c354d2ce0bd4bc65133192835b6b4a40d2f4e02443806b5391df191dae1b3534",
    82: "298d7aae51882fc95b5583344fe486a0d5ef0ed70fad145099688d6d4161104d",
    83: "cdb7fb858ab153fb4a30e0f51b85dfefba681fddad11373ec34d4b1357676445",
    88: "78dd24fcef2df1b44082d44df7992a2c30b4e1e02f9b4f7fc09bb29ee8002957",
    89: "fb8035455e9935f598578289a9d6182e62cc65d6363610a424943b65aff3cfe4",
    90: "922ec3b2b71694a17783d4b3261ad144a2f002c3ecaea9485d85a9cc14437a89",
    91: "1dbca9af0c7a0b30904ccf6118960e44d946182a5f46dc951c9fb01753ef3f6a",
    93: "f11e893826941451a72b25418854c502e3d5349a8161ebdf80b41064ddd6c25a",
    94: "0a4c58d084f89f1b911c5d35007bb3eaf35d5a4f38e91f896d94bc88ef16768a",
    96: "0b3331e22ae3766b77853f1a2a36336bc1d43079bd38343cb255988d51dbce8a",
    97: "b2371f7f0dac28f44979ca3c40b08eaec885884a310106fd26bd41c59f969d02",
    98: "8d2ffce9c1883ce29196615cbb58fea268117c92b5de214b33f2e2c444cd16ce",
    99: "be794a0f48f42bfbaf7ad6144b5e2c8a8c51a37dedc260ef0236d74a805d5e6d",
    100: "5ba79cda715c144daeda4f4534365a39d4b08b65d1bbe0b2dbfca93b36f58101",
    101: "58e1fe9109224b10398f776d4859fc9b13706cba8f004eefb767d064dab4ef6f",
    102: "d1fd52b9d815604443f8c041d4557f20e73ca9bd5cacd8dc2cadce8f4db44d3a",
    103: "85ed940039009241b8b86c1a29b0989ad41947dc35342c33737ea6535f6fc51c",
    104: "60df2a85831c9faf22a2ebda4fda47b01e2906addeca354eedfa9d95b2c584e9",
    105: "2babb5908acbc5eb4c66864ba4c5748a0a69d2680763eacab8e21872e41f08e3",
    107: "1f3cecea4b0bd34606161d478c191cb11ba2eee44ee8cfbc90661a64cb716547",
    108: "20779f80134a711a406f34c40aa238e1624591a2e42604d7c24fed3ef10842b8",
    255: "17ad826628ba8c0a1083d605e972574ada124b66cd065a9b611897e38001c147",
    256: "8806992b86af6cb390888dbd90f20d7b2ddfcef925bc326af2c67c022e444085",
    259: "a91f6b3a5ac00a9c17e184c85be8cf80894eda7416388603683e9535fd0fd120",
    261: "b471602f54ffa6651b70b6714e3c996349d25ebbe37cc72e22584b0dbf9409b0",
    262: "51b6d6316b6f7e2221fc5612d3abad6bcd910e6d02de6a3ea4adb1e899db79ff",
    263: "aca45d11bcf4b8e6b9c3c682c11eb77a9818c677e4e1ae46369ee10dbbeade98",
}
"""The checksum of each reader's file."""
_TIMES = {
    "total_time": "total_duration",
    "first_fixation": "first_duration",
    "gaze_duration": "gaze_duration",
    "go_past": "go_past_time",
}


def load(_languages: Sequence[str]) -> Study:
    rows = pl.concat(map(_read, SHA256))
    study = study_of_words(
        "MoTR",
        without_skipped_first_passes(rows.drop("correct")),
        licence="No licence is stated.",
        citation=CITATION,
        notes=[
            "MoTR's reading measures were computed by its authors, from the times when the mouse "
            "pointer stayed on a word for 160 to 4,000 ms."
        ],
    )
    study.readers = study.readers.with_columns(cohort=pl.lit("crowd"), tracker=pl.lit(MOUSE))
    answers = rows.select("reader", "item", "correct").unique(["reader", "item"])
    study.trials = study.trials.update(answers, on=["reader", "item"])
    return study


def _read(reader: int) -> pl.DataFrame:
    """The files give a first duration even to a word that was only read after a later one."""
    file = f"provo_f160/reader_{reader}_reading_measures.csv"
    path = fetch_file(f"motr/{file}", f"{URL}/{file}", SHA256[reader])
    columns = ["para_nr", "word_nr", "word", "correctness", "FPFix", *_TIMES.values()]
    with parsing(path):
        return read_columns(path, columns).select(
            reader=pl.lit(str(reader)),
            item="para_nr",
            language=pl.lit("en"),
            word=pl.col("word_nr").cast(pl.Int64),
            label="word",
            correct=pl.col("correctness").cast(pl.Float64) == 1,
            skipped=pl.col("FPFix").cast(pl.Float64) == 0,
            **{name: pl.col(column).cast(pl.Float64) for name, column in _TIMES.items()},
        )


CORPUS = Corpus(load, "Mouse Tracking for Reading: reading measures on English paragraphs")
