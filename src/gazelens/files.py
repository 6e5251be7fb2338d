"""Where gazelens keeps files, and how it reads them."""

import gzip
import hashlib
import json
import os
import re
import tempfile
import tomllib
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TextIO

from gazelens.errors import GazelensError, first_line
from gazelens.limits import LONGEST_LINE, check_file, too_deep, too_long
from gazelens.options import spell

PathLike = str | os.PathLike[str]
UTF8 = "utf-8-sig"
BLOCK_CHARACTERS = 1 << 22
BINARY_SUFFIXES = (".edf", ".parquet", ".xlsx", ".xlsm", ".ods")

# JSON's escapes. The group `half` is a UTF-16 surrogate that is not part of a pair.
_SURROGATE = re.compile(r"\\ud[89a-f]", re.IGNORECASE)
_ESCAPE = re.compile(r"\\(?:ud[89ab]..\\ud[c-f]..|(?P<half>ud[89a-f]..)|.)", re.IGNORECASE)


def cache_folder() -> Path:
    """`GAZELENS_CACHE`, or the user's cache folder on this system."""
    if folder := os.environ.get("GAZELENS_CACHE"):
        return Path(folder).expanduser()
    import pooch

    return Path(pooch.os_cache("gazelens"))


def unzipped(path: Path) -> Path:
    """The name without `.gz`."""
    return path.with_suffix("") if path.suffix.lower() == ".gz" else path


def suffix_of(path: Path) -> str:
    """The suffix in lower case, ignoring a final `.gz`.

    >>> suffix_of(Path("P01.ASC.gz"))
    '.asc'
    """
    return unzipped(path).suffix.lower()


def _open(path: Path, mode: str, encoding: str | None = None) -> Any:
    opener: Any = open if unzipped(path) == path else gzip.open
    return opener(path, mode, encoding=encoding)


def encoding_of(path: Path) -> str:
    """The encoding that the start of a file suggests: UTF-8, UTF-16 or Western European Windows."""
    # Whatever goes wrong here goes wrong again when the file is read, with a message.
    with suppress(OSError, EOFError, ValueError, zlib.error), _open(path, "rb") as file:
        start: bytes = file.read(BLOCK_CHARACTERS)
        start += b"" if b"\0" in start else file.readline(BLOCK_CHARACTERS)
        if not start.isascii() and suffix_of(path) not in BINARY_SUFFIXES:
            import ftfy

            _, encoding = ftfy.guess_bytes(start)
            return UTF8 if encoding.startswith("utf-8") else encoding.removeprefix("sloppy-")
    return UTF8


@contextmanager
def open_text(path: Path, encoding: str = UTF8) -> Iterator[TextIO]:
    """Open a text file, gzipped if its name says so. Failures become a `GazelensError`."""
    try:
        with _open(path, "rt", encoding) as file:
            yield file
    except UnicodeError as error:
        raise GazelensError(
            f"{path} is not {'UTF-8' if encoding == UTF8 else encoding} text. Save it again as "
            "UTF-8. If you are importing the file, you can name its encoding instead: run "
            f"{spell('encoding', {path.name: 'utf-16'}, job='import_recordings')} if Excel saved "
            "it as Unicode text, or use cp1252 in place of utf-16 if Excel saved it as CSV."
        ) from error
    except (OSError, EOFError, zlib.error) as error:
        why = getattr(error, "strerror", None) or first_line(error)
        raise GazelensError(f"Cannot read {path}: {why}.") from error


def read_text(path: Path, encoding: str = UTF8) -> str:
    check_file(path)
    with open_text(path, encoding) as file:
        return file.read()


def first_lines(path: Path, encoding: str, number: int) -> list[str]:
    """Up to `number` lines from the start of a text file, with their line breaks."""
    with open_text(path, encoding) as file:
        return list(filter(None, (_rest_of_line(path, file) for _ in range(number))))


def blocks_of(path: Path, encoding: str, skipped: int = 0) -> Iterator[str]:
    """A text file in blocks of whole lines, after its first `skipped` lines."""
    with open_text(path, encoding) as file:
        for _ in range(skipped):
            _rest_of_line(path, file)
        while block := file.read(BLOCK_CHARACTERS):
            yield block + _rest_of_line(path, file)


def _rest_of_line(path: Path, file: TextIO) -> str:
    line = file.readline(LONGEST_LINE + 1)
    if len(line) > LONGEST_LINE:
        raise too_long(path)
    return line


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise GazelensError(f"{path} is not valid TOML: {error}.") from error
    except RecursionError as error:
        raise too_deep(path) from error


def read_json(path: Path, encoding: str = UTF8) -> Any:
    text = read_text(path, encoding)
    check_characters(path, text)
    return parse_json(path, text)


def parse_json(path: Path, text: str, line: int | None = None) -> Any:
    """Parse the text of a JSON file, or that of one `line` of a JSON Lines file."""
    place = f"{path}, line {line}" if line else path
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        if line:
            raise GazelensError(f"{place}: this line is not valid JSON ({error.msg}).") from error
        raise GazelensError(
            f"{path} is not valid JSON: {error.msg} (line {error.lineno}, column {error.colno})."
        ) from error
    except RecursionError as error:
        raise too_deep(place) from error
    except ValueError as error:
        raise GazelensError(f"{place}: a number has too many digits.") from error


def check_characters(path: Path, text: str) -> None:
    """Refuse half of a surrogate pair, such as half an emoji, because it cannot be stored."""
    if not _SURROGATE.search(text):
        return
    for escape in _ESCAPE.finditer(text):
        if escape["half"]:
            line = text.count("\n", 0, escape.start()) + 1
            column = escape.start() - text.rfind("\n", 0, escape.start())
            raise GazelensError(
                f"{path}, line {line}, column {column}: {escape[0]} is only half of a character. "
                f"This happens when a text is cut in the middle of an emoji. Delete {escape[0]} "
                "from the file."
            )


def digest_of(path: Path) -> str:
    """A short SHA-256 hash of a file's content."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Wait until no other process is changing `folder`."""
    from filelock import FileLock

    name = hashlib.sha256(os.fsencode(folder.resolve())).hexdigest()[:16]
    with FileLock(Path(tempfile.gettempdir()) / f"gazelens-{name}.lock", mode=0o666):
        yield


def listed(value: Any) -> list[Any]:
    """An argument that takes None, one value or several, as a list."""
    is_column = type(value).__name__ == "Series"  # Of Polars or pandas.
    if isinstance(value, Iterator | list | tuple) or is_column:
        return list(value)
    return [] if value is None else [value]
