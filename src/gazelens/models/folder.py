"""A model's folder: `gazelens.json`, weights as safetensors, and a card."""

import json
import os
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar

import huggingface_hub
import msgspec
import safetensors.torch
from torch import nn

from gazelens.errors import GazelensError, first_line
from gazelens.files import PathLike, read_json
from gazelens.models.loading import loading_errors
from gazelens.versions import check_version

FORMAT_VERSION = 2
MANIFEST = "gazelens.json"
CARD = "README.md"
QUESTION_ANSWERING = "question-answering model"

Config = TypeVar("Config")


def find_folder(name: PathLike) -> Path | None:
    """The folder of a model that gazelens made, by path or Hub id; None for any other model."""
    if Path(name).exists():
        return Path(name) if (Path(name) / MANIFEST).is_file() else None
    try:
        huggingface_hub.hf_hub_download(os.fspath(name), MANIFEST)
    except (OSError, ValueError, huggingface_hub.errors.EntryNotFoundError):
        return None
    with loading_errors(os.fspath(name), "model"):
        patterns = ["*.json", "*.safetensors", "*.md", "*.txt", "*.model"]
        return Path(huggingface_hub.snapshot_download(os.fspath(name), allow_patterns=patterns))


def is_other_than(name: PathLike, kind: str) -> bool:
    """Whether this is a model that gazelens made, and not of that kind."""
    if (folder := find_folder(name)) is None:
        return False
    manifest = read_json(folder / MANIFEST)
    return not isinstance(manifest, dict) or manifest.get("kind") != kind


def open_folder(name: PathLike, kind: str, config: type[Config]) -> tuple[Path, Config]:
    """The folder of a model of this `kind`, and its manifest as a `config`."""
    if (folder := find_folder(name)) is None:
        raise GazelensError(
            f"'{name}' is not a {kind} that gazelens trained. It is not a folder with a "
            f"{MANIFEST}, and no such model could be reached under that id on the Hugging Face Hub."
        )
    path = folder / MANIFEST
    manifest = read_json(path)
    stored_version = manifest.get("format_version") if isinstance(manifest, dict) else None
    check_version(path, stored_version, FORMAT_VERSION)
    if manifest.get("kind") != kind:
        raise GazelensError(f"{name} is a {manifest.get('kind')}, not a {kind}.")
    try:
        return folder, msgspec.convert(manifest, config)
    except msgspec.ValidationError as error:
        raise GazelensError(f"{path} is damaged: {error}.") from error


def write_description(folder: Path, kind: str, config: Any, card: str) -> None:
    """Write the manifest and the model card."""
    header = {"format_version": FORMAT_VERSION, "kind": kind, "gazelens": version("gazelens")}
    text = json.dumps(header | msgspec.to_builtins(config), indent=1, ensure_ascii=False)
    (folder / MANIFEST).write_text(text + "\n", encoding="utf-8")
    (folder / CARD).write_text(card, encoding="utf-8")


def save_weights(module: nn.Module, path: Path) -> None:
    weights = {key: value.cpu().contiguous() for key, value in module.state_dict().items()}
    path.write_bytes(safetensors.torch.save(weights))


def load_weights(module: nn.Module, path: Path) -> None:
    try:
        module.load_state_dict(safetensors.torch.load_file(path))
    except (OSError, RuntimeError, safetensors.SafetensorError) as error:
        raise GazelensError(f"Cannot load the weights in {path}: {first_line(error)}") from error
