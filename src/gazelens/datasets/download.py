"""Find a dataset's files: in `GAZELENS_DATA`, in the cache, or at the publisher."""

import os
import sys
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
    """The path `name` under `GAZELENS_DATA`, if it is there, gzipped or not. It is not checked."""
    if not (root := os.environ.get("GAZELENS_DATA")):
        return None
    folder = Path(root).expanduser()
    if not folder.is_dir():
        raise GazelensError(f"GAZELENS_DATA is set to {root}, which is not a folder.")
    return existing(folder / name)


def existing(path: Path) -> Path | None:
    return next((p for p in (path, path.with_name(path.name + ".gz")) if p.exists()), None)


def fetch_file(name: str, url: str, checksum: str) -> Path:
    """One file. A cached copy that fails its checksum (SHA-256, or `kind:hex`) is fetched again."""
    by_hand = f"save it as DATA/{name}"
    return provided(name) or _download(url, cache_folder() / "data" / name, checksum, by_hand)


def fetch_archive(
    name: str, url: str, pin: str, wanted: Callable[[str], bool], checksum: str | None = None
) -> Path:
    """The `wanted` files of a ZIP archive, as a folder without the archive's own top folder.

    `pin` tells versions apart in the cache. GitHub does not promise that an archive keeps its
    bytes, so those have no `checksum`; the ZIP's own checksums reveal a damaged download.
    """
    if folder := provided(name):
        return folder
    folder = cache_folder() / "data" / f"{name}-{pin[:12]}"
    if folder.is_dir():
        return folder

    by_hand = f"unpack it so that DATA/{name} holds its files (or those of its only folder)"
    archive = _download(url, folder.with_name(folder.name + ".zip"), checksum, by_hand)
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
        raise GazelensError(_failure(url, "the archive is damaged", by_hand)) from error
    archive.unlink()
    return folder


def _download(url: str, path: Path, checksum: str | None, by_hand: str) -> Path:
    import pooch

    def download(url: str, output: str, _: object) -> None:
        print(f"Downloading {url}", file=sys.stderr)
        pooch.HTTPDownloader(progressbar=True, chunk_size=1 << 16, timeout=TIMEOUT_SECONDS)(
            url, output, None
        )

    pooch.get_logger().setLevel("WARNING")
    store = pooch.Pooch(path.parent, "", {path.name: checksum}, {path.name: url}, RETRIES)
    if not path.exists():
        try:
            check_writable(path.parent)
        except GazelensError as error:
            raise GazelensError(f"{error} Name another cache in GAZELENS_CACHE.") from error
    try:
        return Path(store.fetch(path.name, downloader=download))
    except ValueError as error:
        raise GazelensError(_failure(url, "its checksum is wrong", by_hand)) from error
    except OSError as error:
        response = getattr(error, "response", None)
        if response is not None:
            why = f"the server answered {response.status_code}"
        else:
            why = error.strerror or "there is no connection, or it was cut"
        raise GazelensError(_failure(url, why, by_hand)) from error


def _failure(url: str, why: str, by_hand: str) -> str:
    return (
        f"Could not download {url}: {why}.\n"
        f"Try again, or download it on another machine, {by_hand}, and set GAZELENS_DATA=DATA."
    )
