"""WebGazer, from npm. It is under the GPL, so it is no part of gazelens."""

import base64
import hashlib
import os
import tarfile
from dataclasses import dataclass

from gazelens.datasets.download import fetch_file
from gazelens.errors import GazelensError

REGISTRY = "https://registry.npmjs.org"


@dataclass(frozen=True)
class Package:
    name: str
    version: str
    integrity: str
    """As npm publishes it: SHA-512, in base 64."""
    served: tuple[str, ...]
    """The prefixes of the paths under `dist` that are served."""


PACKAGES = (
    Package(
        "webgazer",
        "3.5.3",
        "i6P97fWeixASmHWrJxgLUICugqV6qljIafi2ne6p0WYXAuldpwoaFRkedKFcu/qm95d128gdUxhOr336estXOw==",
        ("webgazer.js", "mediapipe/face_mesh/face_mesh"),
    ),
)


def library_files() -> dict[str, bytes]:
    """The content of each file, by a path such as `webgazer/webgazer.js`."""
    registry = os.environ.get("NPM_CONFIG_REGISTRY", REGISTRY).rstrip("/")
    contents = {}
    for package in PACKAGES:
        file = f"{package.name}-{package.version}.tgz"
        checksum = base64.b64decode(package.integrity)
        url = f"{registry}/{package.name}/-/{file}"
        path = fetch_file(f"npm/{file}", url, f"sha512:{checksum.hex()}")
        # This code runs in readers' browsers, so a copy that was put here by hand is checked too.
        if hashlib.sha512(path.read_bytes()).digest() != checksum:
            raise GazelensError(
                f"{path} differs from the file that npm publishes at {url}, so it will not be "
                "sent to readers. Delete it, and gazelens will download it again."
            )
        with tarfile.open(path) as archive:
            for member in archive:
                name = member.name.removeprefix("package/dist/")
                wanted = name.startswith(package.served) and not name.endswith(".map")
                if wanted and (content := archive.extractfile(member)):
                    contents[f"{package.name}/{name}"] = content.read()
    return contents


def face_model_files(libraries: dict[str, bytes]) -> list[str]:
    """The files that the tracker loads as it starts. Only old browsers take those without SIMD."""
    return [name for name in libraries if "/face_mesh/" in name and "solution_wasm" not in name]
