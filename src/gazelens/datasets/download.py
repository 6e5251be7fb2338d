"""Find a dataset's files: in `GAZELENS_DATA`, in the cache, or at the publisher."""

import logging
import os
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path, PurePosixPath

from gazelens.errors import GazelensError
from gazelens.files import cache_folder
from gazelens.saving import check_writable, writing

TIMEOUT_SECONDS = 30
RETRIES = 2


def provided(name: str) -> Path | None:
    """The file or folder `name` under `GAZELENS_DATA`, gzipped or not, or None if it is not there.

    The user put it there, so it is not compared with a checksum.
    """
    if not (root := os.environ.get("GAZELENS_DATA")):
        return None
    folder = Path(root).expanduser()
    if not folder.is_dir():
        raise GazelensError(f"GAZELENS_DATA is set to {root}, which is not a folder.")
    return existing(folder / name)


def existing(path: Path) -> Path | None:
    """The path or its gzipped form, whichever exists."""
    for candidate in (path, path.with_name(path.name + ".gz")):
        if candidate.exists():
            return candidate
    return None


def fetch_file(name: str, url: str, checksum: str) -> Path:
    """The path of one file: the user's copy in `GAZELENS_DATA`, or else a cached download.

    Args:
        name: The file's path below `GAZELENS_DATA` and in the cache, as in `xquad/xquad.en.json`.
        url: Its address, which should name a fixed version such as a commit.
        checksum: Its SHA-256 in hex, or another hash as in `md5:HEX`. A cached copy that differs
            is downloaded again.
    """
    manual_steps = f"save it as DATA/{name}"
    return provided(name) or _download(url, cache_folder() / "data" / name, checksum, manual_steps)


def fetch_archive(
    name: str, url: str, version: str, wanted: Callable[[str], bool], checksum: str | None = None
) -> Path:
    """The `wanted` files of a ZIP archive, as a folder without the archive's own top folder.

    Args:
        name: The folder's path below `GAZELENS_DATA`, where a user may have unpacked it.
        url: The archive's address.
        version: A commit or a hash, which tells versions apart in the cache.
        wanted: Given a file's path in the archive, says whether to unpack it.
        checksum: As for `fetch_file`. GitHub does not promise that an archive keeps its bytes, so
            those have none; the ZIP's own checksums reveal a damaged download.
    """
    if folder := provided(name):
        return folder
    folder = archive_folder(name, version)
    if folder.is_dir():
        return folder

    manual_steps = f"unpack it so that its files (or those of its only folder) are in DATA/{name}"
    archive = _download(url, folder.with_name(folder.name + ".zip"), checksum, manual_steps)
    try:
        with zipfile.ZipFile(archive) as files, writing(folder) as scratch:
            scratch.mkdir()
            for member in files.infolist():
                parts = PurePosixPath(member.filename).parts
                member.filename = "/".join(parts[1:] or parts)
                if wanted(member.filename):
                    files.extract(member, scratch)
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        archive.unlink()
        raise GazelensError(
            _failure_message(url, "the archive is damaged", manual_steps)
        ) from error
    archive.unlink()
    return folder


def archive_folder(name: str, version: str) -> Path:
    """Where `fetch_archive` unpacks a download."""
    return cache_folder() / "data" / f"{name}-{version[:12]}"


def _download(url: str, path: Path, checksum: str | None, manual_steps: str) -> Path:
    import pooch

    def download(url: str, output: str, _: object) -> None:
        logging.getLogger(__name__).info(f"Downloading {url}")
        pooch.HTTPDownloader(progressbar=True, chunk_size=1 << 16, timeout=TIMEOUT_SECONDS)(
            url, output, None
        )

    pooch.get_logger().setLevel("WARNING")
    store = pooch.Pooch(path.parent, "", {path.name: checksum}, {path.name: url}, RETRIES)
    if not path.exists():
        try:
            check_writable(path.parent)
        except GazelensError as error:
            raise GazelensError(
                f"{error} To download to another folder, set the environment variable "
                "GAZELENS_CACHE."
            ) from error
    try:
        return Path(store.fetch(path.name, downloader=download))
    except ValueError as error:
        raise GazelensError(_failure_message(url, "its checksum is wrong", manual_steps)) from error
    except OSError as error:
        response = getattr(error, "response", None)
        if response is not None:
            why = f"the server answered {response.status_code}"
        else:
            why = error.strerror or "there is no connection, or it was cut"
        raise GazelensError(_failure_message(url, why, manual_steps)) from error


def _failure_message(url: str, why: str, manual_steps: str) -> str:
    return (
        f"Could not download {url}: {why}.\nTry again, or download it on another machine. In that "
        f"case, choose any folder DATA, {manual_steps}, and set the environment variable "
        "GAZELENS_DATA=DATA."
    )
