"""`gazelens.import_recordings`: the import as a function."""

import copy
import warnings
from pathlib import Path
from typing import Annotated, Any

from gazelens.errors import FailureWarning
from gazelens.files import PathLike, listed
from gazelens.formats.tables import path_or_table
from gazelens.importing.options import Adding, Layout, Materials, recording_options
from gazelens.importing.request import ImportRequest
from gazelens.importing.run import run_import
from gazelens.options import Flag, Overwrite, with_options
from gazelens.saving import OutputFile
from gazelens.study import Study


@with_options
def import_recordings(
    sources: Any = None,
    out: PathLike | None = None,
    *,
    receipt: bool = False,
    dry_run: Annotated[bool, Flag()] = False,
    overwrite: Overwrite = False,
    materials: Materials,
    layout: Layout,
    adding: Adding,
) -> Study:
    """Make a study from trackers' exports, or add them to the study in `out`.

    The format of each file is told from its content, and each reading of a file is checked against
    what must be true of reading. Readers get pseudonyms, whose key is written beside `out`. What
    the study holds already stays as it is. Each repair, whatever else needs attention, and each
    recording that cannot be read are reported as warnings.

    Args:
        sources: The recordings: a file, a folder, a data frame or a pymovements `Gaze`, or a list
            of them. A folder may be a BIDS dataset or an export. None adds only texts, marks or
            boxes.
        out: A study folder, new or existing. Without it no study is written.
        receipt: Also print the receipt. Repairs then stand there, and not in warnings.
        dry_run: Read and check everything, and write no study.

    Returns:
        The whole study, with what it held before. Its `receipt` says what was taken from each
        file, and what was guessed, repaired or dropped.

    Raises:
        GazelensError: If no recording can be read, if a file of texts or boxes cannot, if the gaze
            does not fit them, if a trial conflicts with the study's, or if a name in `columns` or
            `conditions` is in no file. Nothing is written then.
    """
    sources = listed(sources)
    texts = [path_or_table(table, "texts") for table in listed(materials.texts)]
    marks = [path_or_table(table, "marks") for table in listed(materials.marks)]
    boxes = [path_or_table(table, "boxes") for table in listed(materials.boxes)]
    profile_file = None
    if layout.save_profile:
        inputs = [*sources, *texts, *marks, *boxes]
        profile_file = OutputFile(Path(layout.save_profile), "import", overwrite, inputs)
    request = ImportRequest(
        sources=sources,
        options=recording_options(layout, adding),
        flags=layout.stated(),
        texts=texts,
        marks=marks,
        boxes=boxes,
        language=materials.language,
        adding=adding,
        save_profile=profile_file,
    )
    result = run_import(request, None if out is None else Path(out), dry_run=dry_run)
    study = copy.copy(result.study)
    study.receipt = result.receipt.for_user()
    if receipt and study.receipt.text:
        print(study.receipt, end="\n\n", flush=True)
    for note in ([] if receipt else result.receipt.repairs()) + study.receipt.notes:
        warnings.warn(note, stacklevel=3)
    for failure in study.receipt.failures:
        warnings.warn(failure, FailureWarning, stacklevel=3)
    return study
