"""Work that takes seconds, done in a process of its own so that the server keeps answering."""

import asyncio
import multiprocessing
import signal
import sys
from collections.abc import Callable, Hashable
from multiprocessing.connection import Connection
from typing import Any

from rbitlab.errors import InputError

# On Linux, the process that kernels are forked from has done the imports already.
_PROCESSES: Any = multiprocessing.get_context("forkserver" if sys.platform == "linux" else "spawn")
_MOST_SECONDS = 300


def _work(sender: Connection, function: Callable[..., Any], *arguments: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is for the server, which then ends this
    try:
        sender.send((function(*arguments), ""))
    except InputError as error:
        sender.send((None, str(error)))
    except Exception as error:
        sender.send((None, f"That did not work ({type(error).__name__}: {error})."))


def _outcome(receiver: Connection) -> tuple[Any, str]:
    with receiver:
        try:
            if receiver.poll(_MOST_SECONDS):
                return receiver.recv()
            return None, f"That took more than {_MOST_SECONDS // 60} minutes, and was stopped."
        except EOFError:
            return None, "The process that was working on it stopped. It may have lacked memory."


async def _in_a_process(function: Callable[..., Any], *arguments: Any) -> tuple[Any, str]:
    receiver, sender = _PROCESSES.Pipe(duplex=False)
    process = _PROCESSES.Process(target=_work, args=(sender, function, *arguments), daemon=True)
    with sender:
        await asyncio.to_thread(process.start)
    try:
        return await asyncio.to_thread(_outcome, receiver)
    finally:
        process.kill()


class Latest:
    """The last `result` of a function, or its `problem`. It catches up when it is asked to."""

    def __init__(self, function: Callable[..., Any], turn: asyncio.Lock) -> None:
        """Those that share a `turn` work one at a time, which leaves cores for the students."""
        self.result: Any = None
        self.problem = ""
        self._function = function
        self._turn = turn
        self._version: Hashable = None
        self._task: asyncio.Task | None = None

    @property
    def busy(self) -> bool:
        return self._task is not None

    def refresh(self, version: Hashable, *arguments: Any) -> None:
        """Start again if `version` has changed, unless the function is still at work."""
        if version != self._version and not self.busy:
            self._version = version
            self._task = asyncio.create_task(self._run(arguments))

    async def _run(self, arguments: tuple[Any, ...]) -> None:
        try:
            async with self._turn:
                self.result, self.problem = await _in_a_process(self._function, *arguments)
        except OSError as error:
            self.problem = f"No process could be started for this: {error.strerror}."
            self._version = None
        finally:
            self._task = None
