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
    """Make a study from your own recordings, or add them to the study in `out`.

    The format of each file is recognised from its content. The data is then checked for anything
    that is impossible in reading, such as fixations that last for minutes, which would mean that a
    column or a unit was misread. If exactly one change fixes such a problem, that repair is made.

    Readers' ids are replaced by pseudonyms, and the key file that maps ids to pseudonyms is written
    beside `out`. What the study already contains is kept. You get a warning for each repair, for
    each recording that cannot be read, and for anything else that needs your attention.

    Args:
        sources: The recordings: a file, a folder, a data frame or a pymovements `Gaze`, or a list
            of them. A folder may be a dataset in the Brain Imaging Data Structure (BIDS), or one
            that `Study.export` wrote. Leave this out to add only texts, marks or word boxes.
        out: The folder in which to save the study. If a study is already there, the import adds to
            it. By default the study is not saved.
        receipt: Print the receipt, which summarises how each file was read. Repairs are then
            listed in the receipt instead of being raised as warnings.
        dry_run: Read and check everything, but do not save the study.

    Returns:
        The whole study, including what it contained before. Its attribute `receipt` says what was
        taken from each file, and what was guessed, repaired or dropped.

    Raises:
        GazelensError: If none of the recordings can be read, if a file of texts or boxes cannot be
            read, if the gaze does not fit the texts or boxes, if a trial conflicts with one in the
            study, or if no file has a column that `columns` or `conditions` names. In these cases
            nothing is written.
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
