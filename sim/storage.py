"""Where a user's data is kept, and how a file is written safely."""

import os
from pathlib import Path

from platformdirs import user_data_path


def data_folder() -> Path:
    return Path(os.environ.get("REDAIR_DATA") or user_data_path("redair", appauthor=False))


def write_whole(path: Path, data: bytes) -> None:
    """An interruption leaves the old file or the new one, never half of either."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with partial.open("wb") as file:
            file.write(data)
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
