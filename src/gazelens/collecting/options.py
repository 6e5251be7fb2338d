"""The options of `collect`. Most of them change one of a design's `CollectionSettings`."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Annotated, ClassVar, TypeVar

import msgspec

from gazelens.collecting.settings import CollectionSettings
from gazelens.files import PathLike
from gazelens.options import Option

T = TypeVar("T")


def _changes(names: str) -> Callable[[type[T]], type[T]]:
    """Give a class a field for each of these settings, with the setting's type and help.

    Each is None by default, which leaves the setting as the collection remembers it.
    """
    settings = {field.name: field for field in msgspec.structs.fields(CollectionSettings)}

    def add_fields(group: type[T]) -> type[T]:
        for name in names.split():
            kind, default = settings[name].type, settings[name].default
            option = kind.__metadata__[-1]
            if type(default) in (int, float):
                option = replace(option, help=f"{option.help} By default {default}.")
            group.__annotations__[name] = Annotated[kind.__origin__ | None, option]
            setattr(group, name, None)
        return group

    return add_fields


@dataclass(frozen=True)
@_changes("language task choices mark recalibrate_every min_accuracy")
class VisitChanges:
    panel: ClassVar[str] = "A visit"

    consent: Annotated[PathLike | None, Option("A text file with your consent form.", "FILE")] = (
        None
    )
    wording: Annotated[
        PathLike | None, Option("A TOML file that translates the readers' pages.", "FILE")
    ] = None


@dataclass(frozen=True)
@_changes("per_reader max_readers id_parameter completion_url")
class ReaderChanges:
    panel: ClassVar[str] = "Readers"


@dataclass(frozen=True)
@_changes("instructions practice checks ask screen_out readers_an_item require_id")
@_changes("completion_code declined_url declined_code screened_out_url screened_out_code")
class FurtherChanges:
    """The command has no flags for these, and takes them from a design's file."""


@dataclass(frozen=True)
class Action:
    preview: Annotated[
        bool, Option("Serve the experiment so that it needs no camera, and store nothing.")
    ] = False
    serve: Annotated[
        bool,
        Option(
            "Whether to serve. If not, the study is only written from what is stored.",
            flag="--serve/--no-serve",
        ),
    ] = True
    erase: Annotated[
        str | list[str] | None,
        Option("Erase a reader, by pseudonym or id, and do not serve.", "READER", repeats=True),
    ] = None


@dataclass(frozen=True)
class Listening:
    panel: ClassVar[str] = "The server"

    host: Annotated[str, Option("The address to listen on.", "ADDRESS")] = "127.0.0.1"
    port: Annotated[int, Option("The port to listen on. 0 takes a free one.", "P")] = 8000
