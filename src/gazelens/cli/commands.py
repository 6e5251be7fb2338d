"""The table of commands. It imports none of them, so that `gazelens --help` is quick."""

from typing import NamedTuple


class Entry(NamedTuple):
    place: str
    """The command's module in this package, and its name there."""
    function: str
    """The public function that the command calls."""
    summary: str


_RESUMES = "If it is interrupted, run the same command again to resume."

COMMANDS = {
    "collect": Entry(
        "collect.command",
        "collect",
        "Run an online reading experiment with a webcam or a mouse, and save it as a study.",
    ),
    "import": Entry(
        "importing.command",
        "import_recordings",
        "Import your own recordings as a study (a folder of texts, readers and gaze), or add "
        "them to one.",
    ),
    "gaze": Entry(
        "gaze.check",
        "check_gaze",
        "Check the quality of each reader's recording, and estimate how many more people to "
        "recruit.",
    ),
    "audit": Entry(
        "audit.command",
        "audit",
        "Find out which of a model's explanation methods points where people looked.",
    ),
    "align": Entry(
        "align.command",
        "align",
        "Find out whether a language model's attention and surprisal follow people's reading "
        "times.",
    ),
    "explain": Entry(
        "explain.command",
        "explain",
        "Show which words a model's prediction rests on, for one text or for a whole study.",
    ),
    "rationales": Entry(
        "gaze.rationales",
        "gaze_rationales",
        "Export the spans that drew the most gaze as rationales, and compare them with any that "
        "people marked.",
    ),
    "predict": Entry(
        "classifier.predict",
        "predict",
        "Add a classifier's predictions to a table of texts, and score them if it has labels.",
    ),
    "compare": Entry(
        "experiments.compare",
        "compare",
        "Find out whether gaze helps a classifier on your labelled texts, by training it in "
        "several ways (arms) with and without gaze.",
    ),
    "reproduce": Entry(
        "experiments.reproduce",
        "reproduce",
        "Repeat the experiments of Brandl et al. (2024) and Deng et al. (2023), with added "
        "controls. Without an argument, list the experiments.",
    ),
    "data": Entry(
        "data.command",
        "load",
        "List the public datasets, or download one, describe it and save it as a study.",
    ),
    "export": Entry(
        "data.export",
        "Study.export",
        "Export a study as CSV files for R or a spreadsheet, including a table for mixed models.",
    ),
    "scanpaths sample": Entry(
        "scanpaths.sample",
        "sample_scanpaths",
        "Generate scanpaths (sequences of fixated words) for texts, and save them as a study.",
    ),
    "scanpaths times": Entry(
        "scanpaths.times",
        "predict_times",
        "Predict how often each word of a text is skipped, and for how long it is read.",
    ),
    "scanpaths plot": Entry(
        "scanpaths.plot",
        "draw_scanpaths",
        "Draw recorded or generated scanpaths as arcs over their text.",
    ),
    "scanpaths train": Entry(
        "scanpaths.train",
        "train_generator",
        f"Train a generator of gaze on recorded scanpaths or reading times. {_RESUMES}",
    ),
    "scanpaths evaluate": Entry(
        "scanpaths.evaluate",
        "evaluate_generator",
        "Measure how close a generator's scanpaths, or any that were made elsewhere, come to "
        "people's.",
    ),
    "train classifier": Entry(
        "classifier.train",
        "train_classifier",
        f"Train a text classifier that uses recorded or generated gaze. {_RESUMES}",
    ),
    "train qa": Entry(
        "answering.train",
        "train_qa",
        f"Fine-tune an encoder to find the answer to a question in a text. {_RESUMES}",
    ),
}
GROUPS = {
    "scanpaths": "Generate gaze for texts that nobody has read, or train and evaluate a generator.",
    "train": "Train a classifier with gaze, or a question-answering model to audit.",
}
