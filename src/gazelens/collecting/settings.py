"""An experiment's settings, and the design file from which they can be read."""

import difflib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, TypedDict
from urllib.parse import urlsplit

import msgspec
from msgspec import Meta, Struct, field

from gazelens.collecting.wording import is_default, whole_wording, with_translation
from gazelens.errors import GazelensError
from gazelens.files import read_text, read_toml
from gazelens.options import spell
from gazelens.study.schema import MOUSE
from gazelens.study.trackers import WEBCAM

DEFAULT_ID_PARAMETER = "PROLIFIC_PID"
EXITS = ("completion", "declined", "screened_out", "stopped")
WEBCAM_OR_MOUSE = "webcam_or_mouse"
TRACKERS = (WEBCAM, MOUSE, WEBCAM_OR_MOUSE)
_FALLBACK_EXITS = {"screened_out": "stopped", "stopped": "declined"}
# For each setting that names a file: what the file contains, and what readers see without it.
_FILES = {
    "consent": ("your consent form", "a generic form"),
    "wording": ("your translation", "the English phrases"),
}

Count = Annotated[int, Meta(ge=1)]
ScreeningReason = Literal["no_camera", "poor_calibration"]


class Exit(TypedDict):
    """The link and the code with which a reader goes back to the recruiting platform."""

    url: str | None
    code: str | None


class ExtraItem(Struct, forbid_unknown_fields=True, frozen=True):
    """A text for practice, or an attention check."""

    text: str
    question: str | None = None
    answer: str | None = None
    choices: list[str] = field(default_factory=list)


class CollectionSettings(Struct, forbid_unknown_fields=True, frozen=True):
    """`docs/collecting-reference.md` describes each."""

    language: str | None = None
    task: str | None = None
    choices: list[str] = field(default_factory=list)
    per_reader: Annotated[int, Meta(ge=1, le=200)] = 10
    max_readers: Count = 1000
    readers_an_item: Count | None = None
    recalibrate_every: Count = 5
    min_accuracy: Annotated[float, Meta(ge=0, le=100)] = 40
    mark: bool = False
    tracker: str = WEBCAM
    instructions: list[str] = field(default_factory=list)
    practice: list[ExtraItem] = field(default_factory=list)
    checks: list[ExtraItem] = field(default_factory=list)
    ask: list[Literal["glasses", "age", "first_language"]] = field(default_factory=list)
    screen_out: list[ScreeningReason] = field(default_factory=list)
    id_parameter: str | None = None
    require_id: bool | None = None
    completion_url: str | None = None
    completion_code: str | None = None
    declined_url: str | None = None
    declined_code: str | None = None
    screened_out_url: str | None = None
    screened_out_code: str | None = None
    stopped_url: str | None = None
    stopped_code: str | None = None
    wording: dict[str, str] = field(default_factory=dict)
    """The phrases that differ from the defaults, including any consent form."""

    def __post_init__(self) -> None:
        if self.tracker not in TRACKERS:
            raise GazelensError(
                f"There is no tracker '{self.tracker}'. Choose from {', '.join(TRACKERS)}."
            )
        for name in EXITS:
            url = getattr(self, f"{name}_url")
            if url and not url.startswith(("https://", "http://")):
                raise GazelensError(
                    f"The setting {name}_url is '{url}', but must be a full web address "
                    "starting with https://"
                )

    def exit(self, name: str) -> Exit:
        """The link and code for one of `EXITS`, or for its fallback if it has neither."""
        url, code = getattr(self, f"{name}_url"), getattr(self, f"{name}_code")
        if not (url or code) and name in _FALLBACK_EXITS:
            return self.exit(_FALLBACK_EXITS[name])
        return Exit(url=url, code=code)

    @property
    def platform_url(self) -> str | None:
        """The front page of the site that the links lead to. It gives away no code."""
        for name in EXITS:
            link = urlsplit(getattr(self, f"{name}_url") or "")
            if link.path.strip("/") or link.query:
                return f"{link.scheme}://{link.netloc.rpartition('@')[2]}/"
        return None

    @property
    def uses_camera(self) -> bool:
        return self.tracker != MOUSE

    @property
    def uses_mouse(self) -> bool:
        return self.tracker != WEBCAM

    @property
    def whole_wording(self) -> dict[str, str]:
        """In a study without a camera, the consent form is the one that speaks of the mouse."""
        wording = whole_wording(self.wording)
        if not self.uses_camera:
            wording["consent"] = wording["mouse_consent"]
        if self.uses_mouse:
            wording["phone"] = wording["mouse_phone"]
        return wording

    @property
    def has_default_consent(self) -> bool:
        key = "consent" if self.uses_camera else "mouse_consent"
        return is_default(key, self.whole_wording[key])

    @property
    def needs_id(self) -> bool:
        """Whether a reader's link must hold an id. By default it must if a platform is in use."""
        if self.require_id is not None:
            return self.require_id
        host = urlsplit(self.completion_url or "").hostname or ""
        return self.id_parameter is not None or host.endswith((".prolific.com", ".prolific.co"))


def with_changes(
    settings: CollectionSettings, changes: Mapping[str, Any], file: Path | None = None
) -> CollectionSettings:
    """Settings with some values replaced and checked. `changes` are options, or from a `file`.

    In `changes`, `wording` and `consent` are paths of files, relative to any design's folder.
    """
    values = dict(changes)
    wording = dict(settings.wording)
    if (translation := values.pop("wording", None)) is not None:
        wording = with_translation(wording, _named_file("wording", translation, file))
    if (consent := values.pop("consent", None)) is not None:
        form = read_text(_named_file("consent", consent, file)).strip()
        wording["consent"] = wording["mouse_consent"] = form
        if not wording["consent"]:
            raise GazelensError(
                f"The consent form {consent} is empty. Put the text of your form in it."
            )
    if isinstance(tracker := values.get("tracker"), str):
        values["tracker"] = "_".join(tracker.lower().replace("-", " ").split())
    try:
        return msgspec.convert(
            msgspec.to_builtins(settings) | values | {"wording": wording}, CollectionSettings
        )
    except msgspec.ValidationError as error:
        raise GazelensError(_why_invalid(error, file)) from error


def _setting(name: str, file: Path | None) -> str:
    return f"{file}: the setting '{name}'" if file else spell(name)


def _named_file(name: str, value: object, file: Path | None) -> Path:
    """The path that a setting gives, in the design `file` or as an option."""
    path = (file.parent if file else Path()) / str(value)
    if not path.exists():
        content, default = _FILES[name]
        raise GazelensError(
            f"{_setting(name, file)} names the file {path}, which does not exist. Save {content} "
            f"there, correct the path, or leave the setting out to show {default}."
        )
    return path


def _why_invalid(error: msgspec.ValidationError, file: Path | None) -> str:
    why, _, name = str(error).removesuffix("`").partition(" - at `$.")
    unknown = why.partition("unknown field `")[2].removesuffix("`")
    if not unknown:
        return f"{_setting(name, file)} is not valid. {why}."
    settings = [*CollectionSettings.__struct_fields__, "consent"]
    if not name:
        similar = difflib.get_close_matches(unknown, settings, n=1)
        hint = f" Did you mean '{similar[0]}'?" if similar else ""
        return f"{file}: there is no setting '{unknown}'.{hint}"
    block = f"[[{name.partition('[')[0]}]]"
    if unknown in settings:
        return (
            f"{file}: the setting '{unknown}' comes after a line {block}, so it is read as part of "
            "that block. Move it above the first line in double square brackets."
        )
    fields = ", ".join(ExtraItem.__struct_fields__)
    return f"{file}: a block {block} has no field '{unknown}'. Its fields are {fields}."


def check_tracker_kept(settings: CollectionSettings, earlier: CollectionSettings) -> None:
    """Refuse a change of tracker, because readers agreed to the earlier one.

    A webcam study may begin to offer the mouse, since each reader is asked before it is used.
    """
    was, now = earlier.tracker, settings.tracker
    if now != was and (was, now) != (WEBCAM, WEBCAM_OR_MOUSE):
        raise GazelensError(
            f"Readers already took part with the tracker '{was}', so it cannot be changed to "
            f"'{now}'. Pass {spell('tracker', was)}, or start a new study with another "
            f"{spell('out')}."
        )


def read_design_file(path: Path) -> tuple[str, CollectionSettings]:
    """A design's items and settings. Paths in it are relative to its own folder."""
    content = read_toml(path)
    items = content.pop("items", None)
    if not isinstance(items, str):
        raise GazelensError(
            f'{path} does not say where the items are. Add a line such as: items = "items.csv"'
        )
    beside = path.parent / items
    settings = with_changes(CollectionSettings(), content, path)
    return str(beside) if beside.exists() else items, settings
