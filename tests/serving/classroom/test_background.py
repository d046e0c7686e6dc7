import asyncio
import os

import pytest

from rbitlab.errors import require
from rbitlab.serving.classroom.background import Latest


def outcomes(function, *calls):
    """The result and the problem after each (version, arguments)."""

    async def run():
        latest, seen = Latest(function, asyncio.Lock()), []
        for version, arguments in calls:
            latest.refresh(version, *arguments)
            while latest.busy:
                await asyncio.sleep(0.01)
            seen.append((latest.result, latest.problem))
        return seen

    return asyncio.run(run())


def test_work_is_done_elsewhere_and_only_when_something_changed():
    first, same, changed = outcomes(os.getpid, (1, []), (1, []), (2, []))
    assert first == same != changed and first[0] != os.getpid()


@pytest.mark.parametrize(
    ("function", "arguments", "message"),
    [
        (require, [False, "Add a test."], "Add a test."),
        (divmod, [1, 0], "That did not work (ZeroDivisionError"),
        (os._exit, [1], "The process that was working on it stopped."),
    ],
)
def test_a_failure_becomes_a_message(function, arguments, message):
    ((result, problem),) = outcomes(function, (1, arguments))
    assert result is None and problem.startswith(message)
