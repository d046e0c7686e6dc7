"""The files of a class. Each is replaced whole or not at all, so a crash damages none."""

import json
import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from rbitlab.errors import InputError, require

VERSION = 1
T = TypeVar("T")


def read_document(content: bytes, kind: str) -> dict[str, Any]:
    """A JSON object that says which format it is in, and which version of it."""
    try:
        document = json.loads(content)
    except (ValueError, RecursionError):
        document = None
    if not isinstance(document, dict) or document.get("format") != f"rbitlab-{kind}":
        raise InputError(f"It is not in the format rbitlab-{kind}.")
    require(
        document.get("version") == VERSION,
        f"It is not in version {VERSION} of its format. A newer rbitlab may read it.",
    )
    return document


def as_document(kind: str, fields: dict[str, Any]) -> bytes:
    return json.dumps({"format": f"rbitlab-{kind}", "version": VERSION, **fields}).encode()


class Folder:
    """With no `path`, it holds nothing and writes nothing."""

    def __init__(self, path: Path | None) -> None:
        self.path = path
        if path:
            require(not path.is_file(), f"{path} is a file. Name a folder for the class.")
            path.mkdir(mode=0o700, parents=True, exist_ok=True)

    def read(self, pattern: str, parse: Callable[[bytes], T]) -> list[T]:
        """Every file that matches. A damaged one stops the class, which would else overwrite it."""
        parsed = []
        for path in sorted(self.path.glob(pattern)) if self.path else []:
            try:
                parsed.append(parse(path.read_bytes()))
            except (InputError, KeyError, TypeError) as error:
                cause = error if isinstance(error, InputError) else "Its fields are not right."
                message = f"{path} cannot be read. {cause} Repair it, or move it elsewhere."
                raise InputError(message) from error
        return parsed

    def write(self, name: str, content: bytes) -> None:
        """Returns once the content is on the disk. Only this account can read it."""
        if not self.path:
            return
        target = self.path / name
        target.parent.mkdir(mode=0o700, exist_ok=True)
        descriptor, draft = tempfile.mkstemp(prefix=".", suffix=".part", dir=target.parent)
        try:
            with os.fdopen(descriptor, "wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            os.replace(draft, target)
        finally:
            Path(draft).unlink(missing_ok=True)
        _flush_names(target.parent)


def _flush_names(folder: Path) -> None:
    """Without this, a power cut could undo the renaming. Windows has no such call."""
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
