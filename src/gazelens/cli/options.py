"""Flags that several commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer

Languages = Annotated[
    list[str] | None,
    typer.Option("--language", metavar="CODE", help="An ISO code, such as en. May repeat."),
]
TextLanguage = Annotated[
    str | None,
    typer.Option(metavar="CODE", help="The language of texts that name none, such as en."),
]
Device = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="Where the model runs. By default cuda if there is one."),
]
STUDY_HELP = "A study folder, or a name that `gazelens data` lists, such as example."
TEXTS_HELP = (
    "A CSV, TSV, JSONL or Parquet file; a study or dataset, such as etsa; or a GLUE task, such as "
    "sst2."
)
Generator = Annotated[
    str | None,
    typer.Option(
        metavar="MODEL",
        help="A folder, a Hugging Face id or eyettention. By default the bundled one.",
    ),
]
NewFolder = Annotated[Path, typer.Option(metavar="DIR", help="A new or empty folder.")]
DropUnfit = Annotated[
    bool | None,
    typer.Option(
        "--drop-unfit/--keep-unfit",
        help="Leave out the readers that `gazelens gaze` advises to drop. This is the default, "
        "except with --recipe published.",
    ),
]
Overwrite = Annotated[
    bool,
    typer.Option(
        "--overwrite", help="Also replace files that this command did not write, or that changed."
    ),
]
Scanpaths = Annotated[int, typer.Option("--n", metavar="N", help="Scanpaths for each text.")]
Seed = Annotated[int, typer.Option(metavar="N", help="The seed for everything that is random.")]
Truncate = Annotated[
    bool, typer.Option("--truncate", help="Cut texts that are too long for the encoder.")
]


def _explaining_option(*names: str, **settings: Any) -> Any:
    return typer.Option(*names, rich_help_panel="Explaining", **settings)


def _with_line_breaks(prompt: str | None) -> str | None:
    return None if prompt is None else prompt.replace("\\n", "\n")


Methods = Annotated[
    list[str] | None,
    _explaining_option(
        metavar="NAME",
        help="attention_first, attention_last, rollout, gradient_x_input, lrp, attnlrp, "
        "integrated_gradients, occlusion, shap, lime, or all. May repeat. By default the first "
        "five, and for a decoder six.",
    ),
]
Target = Annotated[
    str,
    _explaining_option(
        metavar="NAME", help="What to explain: the predicted answer, or the gold one."
    ),
]
Prompt = Annotated[
    str | None,
    _explaining_option(
        metavar="TEXT",
        callback=_with_line_breaks,
        help="For a generative model: a template with {text}, and perhaps {question}, {labels} "
        "and \\n.",
    ),
]
Labels = Annotated[
    list[str] | None,
    _explaining_option(
        "--label", metavar="THEIRS=OURS", help="What the model calls a label. May repeat."
    ),
]
Pairs = Annotated[
    bool | None,
    _explaining_option(
        help="Give a classifier each question too. By default unless all are the same."
    ),
]
Dtype = Annotated[
    str | None,
    _explaining_option(metavar="NAME", help="float32, or bfloat16 for half of the memory."),
]
Ray = Annotated[
    str | None,
    _explaining_option(
        metavar="ADDRESS", help="Share the items over a Ray cluster; local starts one."
    ),
]


def _column_option(help_text: str) -> Any:
    return typer.Option(metavar="NAME", help=help_text, rich_help_panel="Columns")


def _training_option(metavar: str, help_text: str) -> Any:
    return typer.Option(metavar=metavar, help=help_text, rich_help_panel="Training")


TextColumn = Annotated[str | None, _column_option("The column of texts. By default text.")]
PairColumn = Annotated[
    str | None, _column_option("A pair's second text. By default text_pair, if any.")
]
LabelColumn = Annotated[str | None, _column_option("The column of labels. By default label.")]
Epochs = Annotated[int, _training_option("N", "The most epochs to train for.")]
BatchSize = Annotated[int, _training_option("N", "Examples in one step, over all devices.")]
LearningRate = Annotated[float, _training_option("RATE", "AdamW's learning rate.")]
Patience = Annotated[int, _training_option("N", "Stop after this many epochs without improvement.")]
