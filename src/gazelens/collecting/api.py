"""Start a collection from Python, watch it, and stop it."""

import atexit
import logging
import signal
import threading
import time
import warnings
import webbrowser
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated, Self

from gazelens.collecting.database import database_path
from gazelens.collecting.experiment import Experiment
from gazelens.collecting.opening import open_experiment
from gazelens.collecting.options import ReaderChanges, Serving, VisitChanges
from gazelens.collecting.refusal import Refusal
from gazelens.collecting.server import Server
from gazelens.collecting.wording import ENGLISH
from gazelens.datasets.items import ItemSource
from gazelens.errors import GazelensError, count
from gazelens.files import PathLike, listed
from gazelens.options import Flag, Names, spell, spell_job, with_options
from gazelens.study import Study
from gazelens.study.notebook import summary_html

_logger = logging.getLogger(__name__)
# What this process has served, by its database. A preview has none.
_served: dict[Path | None, "Collection"] = {}


@with_options
def collect(
    items: ItemSource = None,
    out: PathLike | None = None,
    *,
    columns: Annotated[
        Mapping[str, str] | Names, Flag("ROLE=NAME", name="--column", repeats=True)
    ] = None,
    visit: VisitChanges,
    readers: ReaderChanges,
    serving: Serving,
) -> "Collection":
    """Run a reading experiment in the browser, by webcam or mouse, and save it as a study.

    The server runs in the background, and the study is updated as readers take part. A collection
    remembers its items and settings, so you can resume it by passing only `out`. The file that
    they came from is then read again, and your edits to it are applied.

    If this process is already serving the same `out`, or a preview, that server is stopped first.
    You can therefore run a notebook's cell again.

    Args:
        items: The texts to show, with their questions or labels. Pass a table, a data frame, a
            SQuAD JSON or ERASER JSONL file, a study, a study's folder or a dataset's name. You can
            also pass a design file, which names the items and the settings in TOML. By default,
            the collection in `out` keeps its items.
        out: The folder for a new study, or the folder of a study to resume. A private database
            with the readers' ids and uploads is kept beside it. A preview needs no folder.
        columns: Which column of your table of items has a role such as text, question or answer,
            as in text=Review. By default, columns are recognised by their names. In Python, you
            can also pass a dict from roles to column names.

    Returns:
        The collection, as soon as its server has started. A script must call its `wait`, because
        the server stops when the script ends. With `erase` or `serve=False`, no server is started,
        and the study has already been written.

    Raises:
        GazelensError: If the items or settings are not valid or would change what readers have
            already seen, if `out` contains something other than this collection's study, if the
            port is in use, or if the reader to erase does not exist.
    """
    folder = None if out is None else Path(out)
    will_serve = serving.serve and serving.erase is None
    if folder is None and not serving.preview:
        if not will_serve:
            purpose = "from which to erase the reader" if serving.erase else "to write"
            raise GazelensError(f"Pass {spell('out')} with the folder of the study {purpose}.")
        raise GazelensError(
            f"Pass {spell('out')} with a folder for the study, or pass {spell('preview', True)} to "
            "try the experiment without storing anything."
        )
    if serving.preview and not will_serve:
        raise GazelensError(
            f"A preview stores nothing, so it has no readers to erase and no study to write. Leave "
            f"out {spell('preview', True)}."
        )
    if serving.erase and folder and not database_path(folder).exists():
        raise GazelensError(
            f"Nobody was erased, because the database {database_path(folder)} does not exist. "
            f"Check that {spell('out')} is the folder of a collected study."
        )

    given = vars(visit) | vars(readers) | {"columns": _by_role(columns)}
    changes = {name: value for name, value in given.items() if value is not None}
    experiment = open_experiment(
        items, folder, changes, preview=serving.preview, reread=not serving.erase
    )
    if not will_serve:
        with Collection(experiment, None) as collection:
            _erase(experiment, listed(serving.erase))
        return collection

    if experiment.design.settings.has_default_consent:
        note = f"Readers will see a generic consent form. Pass your own with {spell('consent')}."
        warnings.warn(note, stacklevel=3)
    database = experiment.out and database_path(experiment.out)
    for replaced in {None, database} & set(_served):
        _served.pop(replaced).stop()
    _served[database] = Collection(experiment, Server(experiment, serving.host, serving.port))
    return _served[database]


def _by_role(columns: Mapping[str, str] | Names) -> dict[str, str] | None:
    if isinstance(columns, Mapping):
        columns = [f"{role}={name}" for role, name in columns.items()]
    pairs = [str(pair).partition("=") for pair in listed(columns)]
    if not all(name for _, _, name in pairs):
        example = spell("columns", {"text": "Review"})
        raise GazelensError(
            f"{spell('columns')} needs both a role and a column name, as in {example}."
        )
    return {role.strip().lower(): name for role, _, name in pairs} or None


def _erase(experiment: Experiment, readers: list[str]) -> None:
    try:
        for name in readers:
            _logger.info(f"Erased reader {experiment.database.erase(str(name))}.")
    except Refusal as refusal:
        raise GazelensError(str(refusal)) from refusal


class _SecretAddress(str):
    def __repr__(self) -> str:
        return f"<{self.partition('#')[0]} with a hidden token, which print() shows>"


class Collection:
    """A reading experiment that `collect` serves, with the data that it has gathered.

    If you use it in a `with` block, it stops at the end of the block. Each trial is saved in the
    database before its reader continues, so nothing is lost if the process ends without `stop`.
    When a notebook displays a collection, it shows neither your secret token nor any reader's id.

    Attributes:
        out: The folder of the study, or None for a preview.
    """

    def __init__(self, _experiment: Experiment, _server: Server | None) -> None:
        self.out = _experiment.out
        self._experiment = _experiment
        self._server = _server
        self._final_study: Study | None = None
        self._stopping = threading.Lock()
        atexit.register(self.stop)

    @property
    def is_serving(self) -> bool:
        """Whether the server is running, so that readers can take part."""
        return self._server is not None and self._server.is_running

    @property
    def address(self) -> str:
        """The web address at which readers take part. It exists only while the server runs."""
        if self._server is None or not self.is_serving:
            raise GazelensError(
                f"This collection's server is not running, so it has no address. Start it with "
                f"{spell_job('collect')}."
            )
        return self._server.address

    @property
    def researcher_address(self) -> str:
        """The web address of the researcher's page, which shows progress and data quality.

        It contains a secret token, with which anyone can see readers' ids and erase readers. A
        notebook hides the token when it displays the address. `print` shows the token, so clear
        that output before you save the notebook.
        """
        return _SecretAddress(f"{self.address}researcher#{self._experiment.database.token}")

    @property
    def study(self) -> Study:
        """The study with all trials stored so far. After `stop`, it no longer changes."""
        with self._stopping:
            return self._final_study or self._experiment.study()

    @staticmethod
    def english_wording() -> str:
        """Get the English phrases that readers see, so that you can translate them.

        Returns:
            The text of a TOML file. Save your translation, and pass its path to `collect` as
            `wording`.
        """
        return ENGLISH

    def open_researcher_page(self) -> None:
        """Open the researcher's page in this machine's browser, without printing its token.

        Raises:
            GazelensError: If this machine has no browser.
        """
        if not webbrowser.open(self.researcher_address):
            raise GazelensError(
                "No browser could be opened on this machine. Print `researcher_address`, and open "
                "that address in a browser yourself."
            )

    def wait(self) -> Study:
        """Keep serving until Ctrl+C, a notebook's interrupt or SIGTERM, and then stop.

        Returns:
            The study with all collected trials, as `stop` returns it.
        """
        with suppress(KeyboardInterrupt), _signals_interrupting():
            while self.is_serving:
                time.sleep(0.1)
        return self.stop()

    def stop(self) -> Study:
        """Stop the server, and write the study to its folder. Calling it again changes nothing.

        Returns:
            The study with all collected trials. For a preview, it is returned but not saved.
        """
        with self._stopping:
            if self._final_study is None:
                if self._server:
                    self._server.stop()
                atexit.unregister(self.stop)
                self._final_study = self._experiment.write_study()
                self._experiment.database.close()
            return self._final_study

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def __repr__(self) -> str:
        state = f"serving at {self.address}" if self.is_serving else "stopped"
        return f"<Collection {self._experiment.name}: {state}>"

    def _repr_html_(self) -> str:
        study = self.study
        state = (
            f"Readers take part at {self.address}"
            if self.is_serving
            else "The server is not running."
        )
        stored = "This is a preview: it needs no camera, and stores nothing."
        if self.out:
            stored = (
                f"The study in {self.out} has {count(study.items.height, 'item')}, and so far "
                f"{count(study.trials.height, 'trial')} by {count(study.readers.height, 'reader')}."
            )
        hint = "Call open_researcher_page() to see the progress, and stop() to stop the server."
        notes = [hint] if self.is_serving else []
        return summary_html(f"Collection: {self._experiment.name}", [state, stored], notes=notes)


@contextmanager
def _signals_interrupting() -> Iterator[None]:
    """SIGINT and SIGTERM both raise `KeyboardInterrupt`. Only the main thread gets signals."""
    is_main = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if is_main else ()
    earlier = {number: signal.signal(number, signal.default_int_handler) for number in numbers}
    try:
        yield
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler or signal.SIG_DFL)
