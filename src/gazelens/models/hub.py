"""Find one of a model's files, in its folder or on the Hugging Face Hub."""

from pathlib import Path

import huggingface_hub


def find_file(name: str, file: str) -> Path | None:
    """The file on this machine, downloaded if need be. None if the model has no such file."""
    if Path(name).exists():
        return Path(name) / file if (Path(name) / file).is_file() else None
    # Without a connection, asking again for a file that the Hub does not have takes many retries.
    try:
        cached = huggingface_hub.try_to_load_from_cache(name, file)
        if cached is huggingface_hub._CACHED_NO_EXIST:
            return None
        return Path(huggingface_hub.hf_hub_download(name, file))
    except (OSError, ValueError, huggingface_hub.errors.EntryNotFoundError):
        return None
