"""Where a user's data is kept, and how a file is written safely."""

import errno
import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, TextIO

from platformdirs import user_data_path


def data_folder() -> Path:
    return Path(os.environ.get("REDAIR_DATA") or user_data_path("redair", appauthor=False))


@contextmanager
def _whole(path: Path, replace: bool) -> Iterator[BinaryIO]:
    """An interruption leaves the old file or the new one, never half of either."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if path.exists() and not replace:
            raise FileExistsError(errno.EEXIST, "it exists; add --force to replace it", str(path))
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_whole(path: Path, data: bytes, replace: bool = True) -> None:
    with _whole(path, replace) as file:
        file.write(data)


@contextmanager
def whole_text(path: Path) -> Iterator[TextIO]:
    with _whole(path, True) as file:
        yield (text := io.TextIOWrapper(file, "utf-8", newline=""))
        text.detach()
