"""One run of `align` from start to end."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeAlias

import polars as pl

from gazelens.aligning import findings, notes
from gazelens.aligning.options import MEASURES, AlignOptions, ReadingOptions
from gazelens.aligning.result import AlignResult
from gazelens.aligning.runner import ModelRunner
from gazelens.aligning.texts import ReadTexts, read_texts
from gazelens.analysis.tables import Row, TableRow
from gazelens.datasets import load
from gazelens.errors import GazelensError
from gazelens.files import PathLike, listed
from gazelens.gaze.by_tracker import for_each_selection
from gazelens.gaze.filters import check_has_gaze
from gazelens.naming import named_models, public_names
from gazelens.options import Flag, spell, spell_job, with_options
from gazelens.report.align.output import FOLDER
from gazelens.report.align.results import TABLES, AlignResults
from gazelens.report.stored import about_study
from gazelens.report.wording import pointer_notes
from gazelens.saving import OutputFolder
from gazelens.study import Study
from gazelens.study.schema import MEAN_IF_FIXATED, is_marked
from gazelens.study.selection import TrialSelection
from gazelens.study.study import restrict

if TYPE_CHECKING:
    from gazelens.models.plain_models import PlainModel

PlainModels: TypeAlias = "PlainModel | list[PlainModel] | Mapping[str, PlainModel]"


@with_options
def align(
    study: Study | PathLike,
    model: Annotated[PlainModels, Flag("[NAME=]MODEL", repeats=True)],
    *,
    out: PathLike | None = None,
    reading: ReadingOptions,
    options: AlignOptions,
) -> AlignResult:
    """Test whether a language model's attention and surprisal predict people's reading times.

    A model gets credit only for what it adds to each word's length, frequency, position and
    punctuation. Each result is also compared with an untrained model of the same architecture, and
    correlations with the highest that the noise in the readers' times allows. The model does not
    have to be fine-tuned, and it sees each text without its question.

    Args:
        study: A `Study`, a study's folder, or the name of a dataset.
        model: The language model to test, which can be an encoder or a decoder. Pass a Hugging Face
            id, ID@REVISION for one of its checkpoints, or a folder. Write NAME=MODEL to give it a
            short name. Several models are also compared with each other. In Python, you can also
            pass a loaded model, a tuple of a model and its tokenizer, a list of models, or a dict
            from names to models.
        out: A folder in which to save the report, as `AlignResult.save` does. By default nothing is
            saved. A folder that cannot be used is reported before any model runs.

    Returns:
        The answer for each model, language and kind of tracker, and the tables behind it.

    Raises:
        GazelensError: If an argument is invalid, a model cannot be loaded, or the study has no
            reading times on words.
    """
    models = named_models([model] if _is_pair(model) else model)
    if not models:
        raise GazelensError(f"No model was given. Pass a language model with {spell('model')}.")
    if out is not None:
        OutputFolder(Path(out), FOLDER, options.overwrite).check()
    whole = load(study, language=reading.language)
    check_has_gaze(whole)
    filters = reading.filters(whole)
    read, failures = for_each_selection(
        whole, filters, partial(_read, whole, reading, options.seed)
    )
    settings = filters.settings() | {"count_skips": reading.count_skips} | asdict(options)
    del settings["overwrite"]
    settings["models"] = public_names(models)

    study_notes = [*failures, *whole.notes]
    about = about_study(whole) | {"notes": study_notes}
    parts = []
    for kind, (selection, selected, languages) in read.items():
        runner = ModelRunner(languages, options)
        rows = _rows(selected, languages, models, runner, reading.count_skips, options.seed)
        remarks = [*pointer_notes(kind, set(selected.trials["task"])), *study_notes]
        remarks += [*selection.notes, *notes.on_study(selected, languages), *runner.notes]
        tables = _tables(rows) | {"exclusions": selection.steps}
        parts.append(AlignResults(about, settings | {"tracker": kind}, tables, remarks))
    result = AlignResult(parts)
    if out is not None:
        result.save(out, overwrite=options.overwrite)
    return result


def _read(
    whole: Study, reading: ReadingOptions, seed: int, selection: TrialSelection
) -> tuple[TrialSelection, Study, list[ReadTexts]]:
    selected = restrict(whole, items=selection.trials["item"], trials=selection.trials["trial"])
    return selection, selected, _languages(selected, reading, seed)


def _rows(
    study: Study,
    languages: list[ReadTexts],
    models: Mapping[str, object],
    runner: ModelRunner,
    count_skips: bool,
    seed: int,
) -> list[TableRow]:
    """Run each model, and compare it with the readers of one kind of tracker."""
    twins = {name: runner.run(name, source) for name, source in models.items()}
    rows: list[TableRow] = [("models", row) for row in runner.models]
    for texts in languages:
        by_model = {name: by_language[texts.language] for name, by_language in twins.items()}
        rows.append(("sizes", _sizes(study, texts)))
        rows += findings.reference_rows(texts, count_skips=count_skips, seed=seed)
        for name, pair in by_model.items():
            rows += findings.model_rows(name, texts.language, pair)
        rows += findings.difference_rows(texts.language, by_model)
    return rows


def _is_pair(model: object) -> bool:
    """Whether this is one model with its tokenizer, and not two models."""
    return isinstance(model, tuple) and len(model) == 2 and hasattr(model[1], "get_vocab")


def _languages(study: Study, reading: ReadingOptions, seed: int) -> list[ReadTexts]:
    asked = listed(reading.measure)
    languages = list(
        read_texts(study, asked or MEASURES, count_skips=reading.count_skips, seed=seed)
    )
    lacking = [name for name in asked if not any(name in texts.times for texts in languages)]
    if lacking:
        raise GazelensError(
            f"{study.name} has no values for the measure {lacking[0]}. Leave out "
            f"{spell('measure')} to test all the measures that it has."
        )
    if not languages:
        raise GazelensError(
            f"{study.name} has no reading times on words. Run {spell_job('check_gaze')} on it to "
            "find out why."
        )
    return languages


def _sizes(study: Study, texts: ReadTexts) -> Row:
    readers = study.readers.join(texts.readings, on="person", how="semi")
    return {
        "language": texts.language,
        "texts": len(texts.passages),
        "paragraphs": len({passage.paragraph for passage in texts.passages}),
        "words": texts.words[-1].stop,
        "people": texts.readings["person"].n_unique(),
        "averaged": readers.select(is_marked(readers, MEAN_IF_FIXATED).any()).item(),
        "measures": list(texts.times),
    }


def _tables(rows: Iterable[TableRow]) -> dict[str, pl.DataFrame]:
    by_table: dict[str, list[Row]] = {name: [] for name in TABLES}
    for name, row in rows:
        by_table[name].append(row)
    return {name: pl.DataFrame(table, TABLES[name]) for name, table in by_table.items()}
