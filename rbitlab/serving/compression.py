"""Static files, compressed once for a server and not once for each visitor."""

import gzip
import hashlib
import shutil
from pathlib import Path
from typing import Any

from tornado import web

_TEXT = (".css", ".js", ".json", ".svg")


def gzipped_copy(source: Path, folder: Path) -> Path:
    """A file in `folder`, which is made at the first call for this version of the source."""
    status = source.stat()
    version = f"{source} {status.st_mtime_ns} {status.st_size}"
    copy = folder / f"{hashlib.sha256(version.encode()).hexdigest()}.gz"
    if not copy.exists():
        partial = copy.with_suffix(".partial")
        partial.write_bytes(gzip.compress(source.read_bytes(), mtime=0))
        shutil.copystat(source, partial)  # a browser asks whether it has changed since this time
        partial.replace(copy)
    return copy


class _Gzipped(web.StaticFileHandler):
    """Finds and checks a file as the other handler would, and then sends its compressed copy."""

    copies: Path
    _source_type: str | None = None

    def validate_absolute_path(self, root: str, absolute_path: str) -> str | None:
        path = super().validate_absolute_path(root, absolute_path)
        accepted = "gzip" in self.request.headers.get("Accept-Encoding", "")
        if not (path and path.endswith(_TEXT) and accepted):
            return path
        self.absolute_path = path
        self._source_type = super().get_content_type()
        copy = gzipped_copy(Path(path), self.copies)
        self.set_header("Content-Encoding", "gzip")
        return str(copy)

    def get_content_type(self) -> str:
        return self._source_type or super().get_content_type()

    def get_content_size(self) -> int:
        return Path(str(self.absolute_path)).stat().st_size


def with_compression(rule: tuple, copies: Path) -> tuple:
    """Tornado's rule, which now sends compressed copies if it is one for static files."""
    pattern, handler, *options = rule
    if not issubclass(handler, web.StaticFileHandler):
        return rule
    compressing: Any = type(handler.__name__, (_Gzipped, handler), {"copies": copies})
    return pattern, compressing, *options
