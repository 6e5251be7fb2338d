"""Everything about an experiment but its items, and the TOML file that can hold it all."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

import msgspec
from msgspec import Meta, Struct, field

from gazelens.collect.wording import english, read_wording
from gazelens.errors import GazelensError
from gazelens.files import read_text

USUAL_ID = "PROLIFIC_PID"
ENDINGS = ("completion", "declined", "screened_out")

Count = Annotated[int, Meta(ge=1)]
Reason = Literal["no_camera", "poor_calibration"]


class ExtraItem(Struct, forbid_unknown_fields=True, frozen=True):
    """A text for practice, or an attention check."""

    text: str
    question: str | None = None
    answer: str | None = None
    choices: list[str] = field(default_factory=list)


class CollectionSettings(Struct, forbid_unknown_fields=True, frozen=True):
    """`docs/collecting.md` describes each."""

    language: str | None = None
    task: str | None = None
    choices: list[str] = field(default_factory=list)
    per_reader: Annotated[int, Meta(ge=1, le=200)] = 10
    max_readers: Count = 1000
    readers_an_item: Count | None = None
    recalibrate_every: Count = 5
    min_accuracy: Annotated[float, Meta(ge=0, le=100)] = 40
    mark: bool = False
    instructions: list[str] = field(default_factory=list)
    practice: list[ExtraItem] = field(default_factory=list)
    checks: list[ExtraItem] = field(default_factory=list)
    ask: list[Literal["glasses", "age", "first_language"]] = field(default_factory=list)
    screen_out: list[Reason] = field(default_factory=list)
    id_parameter: str | None = None
    require_id: bool | None = None
    completion_url: str | None = None
    completion_code: str | None = None
    declined_url: str | None = None
    declined_code: str | None = None
    screened_out_url: str | None = None
    screened_out_code: str | None = None
    wording: dict[str, str] = field(default_factory=dict)
    """What differs from the English wording, the consent form too."""

    def __post_init__(self) -> None:
        for name in ENDINGS:
            url = self.ending(name)["url"]
            if url and not url.startswith(("https://", "http://")):
                raise GazelensError(
                    f"The {name}_url must be a whole address, starting with https://"
                )

    def ending(self, name: str) -> dict[str, Any]:
        return {part: getattr(self, f"{name}_{part}") for part in ("url", "code")}

    @property
    def whole_wording(self) -> dict[str, str]:
        return english() | self.wording

    @property
    def needs_id(self) -> bool:
        """Unless told, it does if a platform seems to be in use."""
        host = urlsplit(self.completion_url or "").hostname or ""
        in_use = self.id_parameter is not None or host.endswith((".prolific.com", ".prolific.co"))
        return in_use if self.require_id is None else self.require_id


def with_changes(
    settings: CollectionSettings, changes: Mapping[str, Any], folder: Path, place: str
) -> CollectionSettings:
    """`wording` and `consent` name files, from `folder`."""
    values = dict(changes)
    wording, consent = dict(settings.wording), values.pop("consent", None)
    if (translation := values.pop("wording", None)) is not None:
        usual = english()
        own = read_wording(folder / str(translation))
        wording |= {key: text for key, text in own.items() if text != usual[key]}
    if consent is not None:
        wording["consent"] = read_text(folder / str(consent)).strip()
        if not wording["consent"]:
            raise GazelensError(f"{consent} is empty.")
    try:
        return msgspec.convert(
            msgspec.to_builtins(settings) | values | {"wording": wording}, CollectionSettings
        )
    except msgspec.ValidationError as error:
        raise GazelensError(f"{place}: {str(error).replace('`$.', '`')}.") from error


def read_design_file(path: Path) -> tuple[str, CollectionSettings]:
    """Where its items are, and its settings. Files are named from the design's own folder."""
    try:
        content = tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise GazelensError(f"{path} is not valid TOML: {error}.") from error
    items = content.pop("items", None)
    if not isinstance(items, str):
        raise GazelensError(f'{path} must name its items, as in: items = "items.csv"')
    beside = path.parent / items
    settings = with_changes(CollectionSettings(), content, path.parent, str(path))
    return str(beside) if beside.exists() else items, settings
