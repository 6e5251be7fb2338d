"""Does gaze help on a user's labelled texts?

The full comparison fine-tunes the encoder for each arm and fold, in runs that a store keeps. The
screen freezes it, and trains small classifiers in memory. They share all else.
"""

from gazelens.datasets.texts import TextSource, open_texts
from gazelens.experiments.arms import ALL_ARMS
from gazelens.experiments.batch import ExperimentBatch, carry_out, report_folder
from gazelens.experiments.design import Comparison
from gazelens.experiments.experiment import Experiment
from gazelens.experiments.options import ComparisonDesign, Running
from gazelens.experiments.result import ExperimentResult
from gazelens.experiments.scales import SCALES
from gazelens.files import PathLike
from gazelens.options import with_options
from gazelens.report.folders import COMPARE
from gazelens.scanpaths.options import LabelledTexts


@with_options
def compare(
    texts: TextSource,
    out: PathLike | None = None,
    *,
    design: ComparisonDesign,
    reading: LabelledTexts,
    running: Running,
) -> ExperimentResult:
    """Find out whether gaze helps a classifier on your own labelled texts.

    The classifier is trained in several ways, which are called arms. Some arms use gaze, and the
    others are controls, such as one that sees only the text. All are trained and tested on the same
    folds. Finished runs are stored, so an interrupted call resumes where it stopped. The quick
    comparison, with `screen=True`, stores no runs.

    Args:
        texts: A data frame, a `Study`, the path of a table or a study, or the name of a dataset or
            of a task in the GLUE benchmark. Every text needs a label.
        out: The folder for finished runs and the report. By default the runs are kept in the
            cache folder, and no report is written.

    Returns:
        A result with each arm's scores in `tables`, and the answer in `verdict`.

    Raises:
        GazelensError: If a text or label is missing, an arm cannot run on these texts, or the texts
            are too few for the folds.
    """
    folder = report_folder(out, COMPARE, running, [texts])
    comparison = Comparison(open_texts(texts, reading.columns, training=True), design, reading)
    has_times = any(ALL_ARMS[arm].times for arm in comparison.arms)
    title = "Gaze against its controls" if has_times else "Scanpaths against their controls"
    if design.screen:
        from gazelens.experiments.screen import Screen  # It needs torch.

        result = ExperimentResult(f"{title}: a screen", COMPARE)
        return carry_out(Screen(comparison, running), result, running, folder)
    experiment = Experiment(comparison.title, comparison.plan, comparison.stored_table)
    batch = ExperimentBatch({"compare": experiment}, SCALES["laptop"], out, running)
    return carry_out(batch, ExperimentResult(title, COMPARE), running, folder)
