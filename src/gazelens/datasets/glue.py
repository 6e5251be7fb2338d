"""The eight GLUE tasks (Wang et al. 2019) that Deng et al. use."""

from dataclasses import dataclass
from pathlib import Path

import polars as pl

from gazelens.datasets.corpus import read_columns
from gazelens.datasets.download import existing, fetch_archive, fetch_file, provided
from gazelens.errors import GazelensError, count
from gazelens.formats.examples import Columns
from gazelens.formats.tables import table_of_frame
from gazelens.formats.user_table import UserTable

URL = "https://dl.fbaipublicfiles.com"
_TSV = {"separator": "\t", "quote_char": None}


@dataclass(frozen=True)
class GlueTask:
    folder: str
    columns: Columns
    metric: str
    archive: str = ""
    """The name of its ZIP file, if it has one."""
    sha256: str = ""
    development: str = "dev.tsv"
    """The file of its development set."""


_PAIR = ("sentence1", "sentence2")
TASKS = {
    "cola": GlueTask(
        "CoLA",
        Columns("sentence", None, "label"),
        "matthews",
        "CoLA.zip",
        "f212fcd832b8f7b435fb991f101abf89f96b933ab400603bf198960dfc32cbff",
    ),
    "sst2": GlueTask(
        "SST-2",
        Columns("sentence", None, "label"),
        "accuracy",
        "SST-2.zip",
        "d67e16fb55739c1b32cdce9877596db1c127dc322d93c082281f64057c16deaa",
    ),
    "mrpc": GlueTask("MRPC", Columns("#1 String", "#2 String", "Quality"), "f1"),
    "stsb": GlueTask(
        "STS-B",
        Columns(*_PAIR, "score"),
        "spearman",
        "STS-B.zip",
        "e60a6393de5a8b5b9bac5020a1554b54e3691f9d600b775bd131e613ac179c85",
    ),
    "qqp": GlueTask(
        "QQP",
        Columns("question1", "question2", "is_duplicate"),
        "f1",
        "QQP-clean.zip",
        "40e7c862c04eb26ee04b67fd900e76c45c6ba8e6d8fab4f8f1f8072a1a3fbae0",
    ),
    "mnli": GlueTask(
        "MNLI",
        Columns(*_PAIR, "gold_label"),
        "accuracy",
        "MNLI.zip",
        "e7c1d896d26ed6caf700110645df426cc2d8ebf02a5ab743d5a5c68ac1c83633",
        "dev_matched.tsv",
    ),
    "qnli": GlueTask(
        "QNLI",
        Columns("question", "sentence", "label"),
        "accuracy",
        "QNLIv2.zip",
        "e634e78627a29adaecd4f955359b22bf5e70f2cbd93b493f2d624138a0c0e5f5",
    ),
    "rte": GlueTask(
        "RTE",
        Columns(*_PAIR, "label"),
        "accuracy",
        "RTE.zip",
        "6bf86de103ecd335f3441bd43574d23fef87ecc695977a63b82d5efb206556ee",
    ),
}
# MRPC has no archive. Its development set is the part of the training file that a list names.
MRPC_FILES = {
    "senteval/senteval_data/msr_paraphrase_train.txt": (
        "60a9b09084528f0673eedee2b69cb941920f0b8cd0eeccefc464a98768457f89"
    ),
    "glue/data/mrpc_dev_ids.tsv": (
        "971d7767d81b997fd9060ade0ec23c4fc31cbb226a55d1bd4a1bac474eb81dc7"
    ),
}


def find_task(name: str) -> GlueTask | None:
    """By a name such as `sst2`, `SST-2` or `glue/sst2`."""
    return TASKS.get(name.lower().removeprefix("glue/").replace("-", ""))


def read(task: GlueTask, *, development: bool) -> tuple[UserTable, list[str]]:
    """A task's training or development set, and a note on any rows that lack a text."""
    file = task.development if development else "train.tsv"
    name = f"glue/{task.folder}"
    if task.archive or provided(f"{name}/{file}"):
        wanted = ("train.tsv", task.development)
        url = f"{URL}/glue/data/{task.archive}"
        folder = fetch_archive(name, url, task.sha256, lambda member: member in wanted, task.sha256)
        if not (path := existing(folder / file)):
            raise GazelensError(f"The file {file} is missing from {folder}.")
        has_header = task.folder != "CoLA"
        names = None if has_header else ["source", "label", "mark", "sentence"]
        frame = read_columns(path, None, has_header=has_header, new_columns=names, **_TSV)
    else:
        frame = _mrpc(development)

    text_columns = [column for column in (task.columns.text, task.columns.pair) if column]
    complete = frame.drop_nulls(text_columns).select(*text_columns, task.columns.label)
    notes = []
    if incomplete := frame.height - complete.height:
        notes.append(
            f"gazelens left out {count(incomplete, 'row')} of {task.folder} in which a text is "
            "missing."
        )
    return table_of_frame(complete, Path(task.folder, file)), notes


def _mrpc(development: bool) -> pl.DataFrame:
    pair_file, id_file = (
        fetch_file(f"glue/MRPC/{Path(file).name}", f"{URL}/{file}", checksum)
        for file, checksum in MRPC_FILES.items()
    )
    id_columns = ["#1 ID", "#2 ID"]
    development_ids = read_columns(id_file, None, has_header=False, new_columns=id_columns, **_TSV)
    return read_columns(pair_file, None, **_TSV).join(
        development_ids, on=id_columns, how="semi" if development else "anti", maintain_order="left"
    )
