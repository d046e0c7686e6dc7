"""Results in files of the server's private folder, which only its own kernels read and write."""

import fcntl
import hashlib
import os
import pickle
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from rbitlab.memory.catalog import CATALOG
from rbitlab.memory.response_times.families import FAMILIES
from rbitlab.serving.sharing.fingerprint import Fingerprint, fingerprint
from rbitlab.serving.sharing.guard import Guard
from rbitlab.widgets.listing import source
from rbitlab.widgets.runner import Report
from rbitlab.widgets.slots import Slot, Slots

_POLL_S = 0.1
_RESULT = ".result"
_CONSTANTS = [*CATALOG, *FAMILIES.values(), *(param for each in CATALOG for param in each.params)]


class _Writer(pickle.Pickler):
    """Refers to the objects that every kernel has, so that `fit.model is rb.EF` stays true."""

    def __init__(self, file: IO[bytes], known: list[Any]) -> None:
        super().__init__(file, pickle.HIGHEST_PROTOCOL)
        self._places = {id(each): place for place, each in enumerate(known)}

    def persistent_id(self, value: Any) -> int | None:
        return self._places.get(id(value))


class _Reader(pickle.Unpickler):
    def __init__(self, file: IO[bytes], known: list[Any]) -> None:
        super().__init__(file)
        self._known = known

    def persistent_load(self, place: int) -> Any:
        return self._known[place]


class _Entry:
    """The files for one setting of one study: its result, a lock, and a note of failure.

    A result for other code or data replaces the one before, so the folder cannot grow for ever.
    """

    def __init__(self, stem: Path, start: Fingerprint, files: object) -> None:
        self._result = stem.with_suffix(_RESULT)
        self._lock = stem.with_suffix(".lock")
        self._failure = stem.with_suffix(".failure")
        self._header = hashlib.sha256(start.digest + repr(files).encode()).digest()
        self._known = [*_CONSTANTS, *start.symbols]

    def read(self) -> Slot | None:
        # Whatever goes wrong here, the visitor's own kernel can still compute the result.
        with suppress(Exception), self._result.open("rb") as file:
            if file.read(len(self._header)) == self._header:
                return Slot(filled=True, result=_Reader(file, self._known).load())
        return None

    def write(self, result: Any) -> bool:
        """Whether it could be written. A reader sees the whole of it, or none."""
        partial = self._result.with_suffix(f".{os.getpid()}")
        try:
            with partial.open("wb") as file:
                file.write(self._header)
                _Writer(file, self._known).dump(result)
            partial.replace(self._result)
            self._failure.unlink(missing_ok=True)
        except Exception:  # a full disk, or a result that cannot be pickled
            partial.unlink(missing_ok=True)
            return False
        return True

    def note_failure(self) -> None:
        """Spare the others a queue in which each would have to compute for itself after all."""
        with suppress(OSError):
            self._failure.touch()

    @contextmanager
    def turn(self, progress: Report) -> Iterator[Report]:
        """Wait for whoever is computing. It gives a `progress` that those who wait can follow.

        The system frees the lock if its kernel dies, and the next in line then takes over.
        """
        with self._lock.open("ab") as file:
            lock = file.fileno()
            while not self._failure.exists() and not _take(lock):
                # The file's length is the percentage done, which needs no writing or parsing.
                progress(os.fstat(lock).st_size / 100 or None)
                time.sleep(_POLL_S)

            def report(fraction: float | None) -> None:
                if fraction is not None:
                    with suppress(OSError, ValueError):
                        os.ftruncate(lock, round(100 * fraction))
                progress(fraction)

            yield report


def _take(lock: int) -> bool:
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


class Store(Slots):
    """One kernel's use of the folder."""

    def __init__(self, folder: Path, guard: Guard) -> None:
        self._folder = folder
        self._guard = guard

    def withdraw(self) -> None:
        self._guard.trip()

    def _stem(self, values: str, study: Callable[..., Any]) -> Path:
        name = hashlib.sha256(f"{study.__name__} {source(study)} {values}".encode()).hexdigest()
        return self._folder / name

    def may_hold(self, values: str, study: Callable[..., Any]) -> bool:
        return self._guard.intact and self._stem(values, study).with_suffix(_RESULT).exists()

    @contextmanager
    def slot(
        self, values: str, study: Callable[..., Any], arguments: dict[str, Any], progress: Report
    ) -> Iterator[tuple[Slot, Report]]:
        start = fingerprint(study, arguments) if self._guard.intact else None
        if start is None:
            yield Slot(), progress
            return
        entry = _Entry(self._stem(values, study), start, self._guard.files)
        with ExitStack() as turn:
            found = entry.read()
            report = progress
            if not found:
                with suppress(OSError):  # with no lock to be had, each page computes for itself
                    report = turn.enter_context(entry.turn(progress))
                found = entry.read()
            if found:
                turn.close()  # so that the next in line need not wait while this page draws
                yield found, progress
                return
            slot = Slot()
            try:
                yield slot, report
            except Exception:
                entry.note_failure()
                raise
            # A study that changes what it can reach has to run on every page.
            end = fingerprint(study, arguments)
            pure = end is not None and end.digest == start.digest
            if not (pure and self._guard.intact and entry.write(slot.result)):
                entry.note_failure()
