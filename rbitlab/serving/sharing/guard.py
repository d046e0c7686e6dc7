"""Whether a kernel is still like any other, so that its results would be right for everyone."""

import pickle
from pathlib import Path
from typing import Any

import numpy as np


def _files(folder: Path) -> list[tuple[str, int, int]]:
    """The notebooks, and the files that they are likely to read."""
    paths = [*folder.glob("[!.]*"), *folder.glob("data/**/*")]
    statuses = {str(path): path.stat() for path in sorted(paths) if path.is_file()}
    return [(name, status.st_mtime_ns, status.st_size) for name, status in statuses.items()]


def _global_generator() -> bytes:
    """The state behind `np.random.normal` and its kind, which `scipy.stats` and pandas use too."""
    return pickle.dumps(np.random.get_state())  # noqa: NPY002


class Guard:
    """Trips for good at an upload, at typed text, at an unseeded draw, or when a file changes.

    Any of those could reach a later result by a way that no fingerprint shows, such as a function
    that remembers its answers. So the whole kernel stops sharing, and not just one study.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._tripped = False
        self._generator = _global_generator()
        self.files = _files(folder)

    @property
    def intact(self) -> bool:
        try:
            unchanged = self.files == _files(self._folder)
        except OSError:  # a file went away as it was listed
            unchanged = False
        if not unchanged or self._generator != _global_generator():
            self.trip()
        return not self._tripped

    def trip(self) -> None:
        self._tripped = True

    def watch_seeds(self) -> None:
        """NumPy takes a seed from the system through this one name, whenever it is given none."""
        module: Any = np.random.bit_generator
        randbits = module.randbits

        def watched(bits: int) -> int:
            self.trip()
            return randbits(bits)

        module.randbits = watched

    def watch_messages(self, kernel: Any) -> None:
        """Our widgets only ask things. One of ipywidgets sends its value, which may be a file."""
        handle = kernel.shell_handlers["comm_msg"]

        def watched(stream: Any, identities: Any, message: dict[str, Any]) -> Any:
            if message["content"].get("data", {}).get("method") == "update":
                self.trip()
            return handle(stream, identities, message)

        kernel.shell_handlers["comm_msg"] = watched
