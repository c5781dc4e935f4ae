"""Reading and writing whole files."""

import json
import os
import shutil
from collections.abc import Iterable
from pathlib import Path

from pytest_toolspec import limits
from pytest_toolspec.errors import SpecError


def read_bytes(path: Path) -> bytes:
    """A file's bytes. Raises SpecError if it is missing, not a regular file, or too large."""
    try:
        if path.exists() and not path.is_file():
            raise SpecError("is not a file", str(path))
        if path.stat().st_size > limits.FILE_BYTES:
            raise SpecError(f"is past the size limit of {limits.FILE_BYTES >> 20} MiB", str(path))
        return path.read_bytes()
    except OSError as error:
        raise SpecError(f"cannot be read: {error.strerror}", str(path)) from None


def decode(data: bytes, file: str) -> str:
    """UTF-8, UTF-16 or UTF-32, with or without a byte-order mark."""
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        reason = f"byte 0x{error.object[error.start]:02x} is not UTF-8. Save the file as UTF-8."
        raise SpecError(reason, file, line) from None


def on_disk(path: str) -> str:
    """A path that was written in a file, in a form that opens under an ASCII locale too."""
    return os.fsdecode(path.encode(errors="surrogateescape"))


def read_text(path: Path) -> str:
    return decode(read_bytes(path), str(path))


def write_atomically(path: Path, text: str | Iterable[str]) -> None:
    """Replace a file with `text` in UTF-8, or leave it as it was. Raises OSError."""
    pieces = [text] if isinstance(text, str) else text
    data = (piece.encode(errors="backslashreplace") for piece in pieces)
    if path.exists() and not path.is_file():
        # A device or a pipe, such as /dev/stdout, must be written to and not replaced.
        path.write_bytes(b"".join(data))
        return
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        with draft.open("wb") as stream:
            stream.writelines(data)
            stream.flush()
            os.fsync(stream.fileno())
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
