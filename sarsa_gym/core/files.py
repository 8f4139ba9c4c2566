"""Reading users' text files, and writing files that are never left half done."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, TypeAlias

PathLike: TypeAlias = str | os.PathLike[str]

MAX_FILE_BYTES = 200_000_000


def read_text(path: PathLike) -> str:
    """Return a UTF-8 file's text, without a byte-order mark and with plain newlines."""
    file = Path(path)
    if (size := file.stat().st_size) > MAX_FILE_BYTES:
        raise ValueError(f"{file} has {size:,} bytes; the limit is {MAX_FILE_BYTES:,}")
    try:
        return file.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise ValueError(f"{file} is not UTF-8 text; save it again as UTF-8") from None


def check_writable(path: PathLike) -> None:
    """Refuse a destination that cannot be written, before the work that would fill it."""
    file = Path(path)
    if file.is_dir():
        raise IsADirectoryError(f"cannot write {file}: it is a folder; give a file name")
    if not file.parent.is_dir():
        raise FileNotFoundError(f"cannot write {file}: create the folder {file.parent} first")
    if not os.access(file.parent, os.W_OK):
        raise PermissionError(f"cannot write {file}: its folder is read-only; choose another")


@contextmanager
def replacing(path: PathLike) -> Iterator[BinaryIO]:
    """Open a file that takes the place of `path` only once it is whole and on disk."""
    check_writable(path)
    target = Path(path).resolve()
    draft = target.with_name(f".{uuid.uuid4().hex}.part")
    try:
        with draft.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
