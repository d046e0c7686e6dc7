"""Controls that several explorers of a page have in common."""

from typing import Any

from rbitlab.widgets.explorer import Explorer


class InStep:
    """Keeps the controls of these names equal in every explorer that joins and has them.

    Only a change made after an explorer's first result is passed on, so a link restores each
    explorer just as it says.

    Parameters
    ----------
    *names : str
        The names of the controls.

    Examples
    --------
    >>> from rbitlab.plots import View
    >>> from rbitlab.widgets import explore
    >>> def minutes(items=10):
    ...     return items / 12
    >>> def trials(items=10):
    ...     return 5 * items
    >>> same = InStep("items")
    >>> first = same.join(explore(minutes, View(), items=(1, 50)))
    >>> second = same.join(explore(trials, View(), items=(1, 50)))
    >>> _ = first.set().wait()
    >>> _ = first.set(items=20)
    >>> second.wait()
    100
    """

    def __init__(self, *names: str) -> None:
        self._names = names
        self._last_seen: dict[Explorer, dict[str, Any]] = {}

    def join(self, explorer: Explorer) -> Explorer:
        """Add an explorer, and return it. One that joins late takes the first one's values."""
        if self._last_seen:
            first = next(iter(self._last_seen))
            self._move(explorer, self._shared(first))
        self._last_seen[explorer] = self._shared(explorer)
        explorer.observe(lambda _: self._pass_on(explorer), "status")
        return explorer

    def _shared(self, explorer: Explorer) -> dict[str, Any]:
        return {name: explorer.values[name] for name in self._names if name in explorer.values}

    def _pass_on(self, source: Explorer) -> None:
        before, now = self._last_seen[source], self._shared(source)
        self._last_seen[source] = now
        changes = {name: value for name, value in now.items() if value != before[name]}
        if changes and (source.shown or source.status["error"]):
            for other in self._last_seen:
                self._move(other, changes)

    def _move(self, explorer: Explorer, values: dict[str, Any]) -> None:
        current = self._shared(explorer)
        new = {name: value for name, value in values.items() if current.get(name, value) != value}
        if new:
            explorer.follow(**new)
