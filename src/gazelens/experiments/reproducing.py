"""Reproduce the two papers' experiments."""

from collections.abc import Sequence

import polars as pl

from gazelens.errors import GazelensError
from gazelens.experiments import brandl, brandl_models, etsa, glue
from gazelens.experiments.batch import ExperimentBatch, carry_out, report_folder
from gazelens.experiments.experiment import Experiment
from gazelens.experiments.options import Reproduction, Running
from gazelens.experiments.result import ExperimentResult
from gazelens.experiments.scales import SCALES, Scale
from gazelens.files import PathLike, listed
from gazelens.options import spell, with_options
from gazelens.report.folders import REPRODUCE

EXPERIMENTS = brandl.EXPERIMENTS | brandl_models.EXPERIMENTS | etsa.EXPERIMENTS | glue.EXPERIMENTS


def list_experiments() -> pl.DataFrame:
    """List the experiments that `reproduce` knows.

    Returns:
        A table with each experiment's `name` and `summary`.
    """
    summaries = [experiment.summary for experiment in EXPERIMENTS.values()]
    return pl.DataFrame({"name": list(EXPERIMENTS), "summary": summaries})


@with_options
def reproduce(
    experiments: str | Sequence[str],
    out: PathLike | None = None,
    *,
    options: Reproduction,
    running: Running,
) -> ExperimentResult:
    """Repeat experiments of Brandl et al. (2024) and Deng et al. (2023), with added controls.

    Finished runs are stored, so an interrupted call resumes where it stopped.

    Args:
        experiments: One or more names from `list_experiments`. A prefix, such as `deng` or
            `deng-glue`, selects the experiments that start with it, and `all` selects every one.
        out: The folder for finished runs and the report. By default the runs are kept in the
            cache folder, and no report is written.

    Returns:
        A result with the experiments' `tables`, and the outcome of each published claim in
        `findings`.

    Raises:
        GazelensError: If there is no such experiment or scale, or a corpus cannot be loaded.
    """
    if options.scale not in SCALES:
        raise GazelensError(
            f"There is no scale '{options.scale}'. Choose from {', '.join(SCALES)}."
        )
    scale = SCALES[options.scale].with_encoder(options.encoder)
    screen = SCALES[scale.screen].with_encoder(options.encoder) if scale.screen else None
    chosen = _find(listed(experiments), scale)
    batch = ExperimentBatch(chosen, scale, out, running, listed(options.only), screen)
    title = f"The papers' experiments at {options.scale} scale"
    folder = report_folder(out, REPRODUCE, running)
    return carry_out(batch, ExperimentResult(title, REPRODUCE), running, folder)


def _find(names: Sequence[str], scale: Scale) -> dict[str, Experiment]:
    experiments: dict[str, Experiment] = {}
    for name in map(str.lower, names or [""]):
        matching = {
            key: experiment
            for key, experiment in EXPERIMENTS.items()
            if name in ("all", key) or key.startswith(f"{name}-")
        }
        if not matching:
            raise GazelensError(
                f"There is no experiment '{name}'. Choose from {', '.join(EXPERIMENTS)}."
            )
        if scale.frozen:
            matching = {key: matched for key, matched in matching.items() if matched.has_screen}
        if not matching:
            raise GazelensError(
                f"A screen covers only the experiments of Deng et al. Run {name} with "
                f"{spell('scale', 'laptop')}."
            )
        experiments |= matching
    return experiments
