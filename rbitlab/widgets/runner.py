"""Work off the kernel's thread: the newest request wins, and long work can be cancelled."""

import threading
import time
from collections.abc import Callable
from typing import TypeAlias

# Takes the fraction done, or None. It raises `Stopped` if the work is no longer wanted.
Report: TypeAlias = Callable[[float | None], None]

# Work this young is left to give its first answer, so that a plot keeps moving with its slider.
_GRACE_S = 0.25
_REPORT_EVERY_S = 0.1


class Stopped(BaseException):
    """Raised by `progress`. Not an Exception, so that the work cannot catch it by accident."""


class Runner:
    """Calls `work(progress)` after each `request()`, and `changed()` whenever there is news."""

    def __init__(self, work: Callable[[Report], None], changed: Callable[[], None]) -> None:
        self._work = work
        self._changed = changed
        self._lock = threading.Lock()
        self._idle = threading.Event()
        self._idle.set()
        self._wanted = False  # whether a request is waiting
        self._interrupted = threading.Event()  # by a request or by Cancel, since the work began
        self._grace_ends = 0.0
        self._reported = 0.0
        self.cancelled = False
        self.fraction: float | None = None
        self.error: Exception | None = None

    @property
    def busy(self) -> bool:
        working = not self._idle.is_set() and not self.cancelled
        return working or self._wanted

    def request(self) -> None:
        with self._lock:
            self._wanted = True
            self._interrupted.set()
            if self._idle.is_set():
                self._idle.clear()
                threading.Thread(target=self._loop, daemon=True).start()

    def cancel(self) -> None:
        with self._lock:
            if self.busy:
                self.cancelled = True
                self._interrupted.set()
            self._wanted = False
        self._changed()

    def wait(self) -> None:
        self._idle.wait()

    def give_way(self, seconds: float = 0.0) -> None:
        """For work that has shown a rough answer: stop for any newer request, now or later.

        It first waits so many `seconds` for one.
        """
        self._grace_ends = 0.0
        self._interrupted.wait(seconds)
        self._progress(None)

    def _loop(self) -> None:
        while self._take_request():
            try:
                self._work(self._progress)
                self.error = None
            except Stopped:
                pass
            except Exception as error:
                self.error = error
        self._changed()

    def _take_request(self) -> bool:
        with self._lock:
            if not self._wanted:
                self._idle.set()
                return False
            self._wanted = False
            self.cancelled = False
            self.fraction = None
            self._interrupted.clear()
            self._reported = time.monotonic()
            self._grace_ends = self._reported + _GRACE_S
            return True

    def _progress(self, fraction: float | None) -> None:
        """With None, only asks whether to go on."""
        now = time.monotonic()
        if self.cancelled or (self._wanted and now > self._grace_ends):
            raise Stopped
        if fraction is not None and now - self._reported > _REPORT_EVERY_S:
            self.fraction = float(fraction)
            self._reported = now
            self._changed()
