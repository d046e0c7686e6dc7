"""Where an explorer looks for a result that another visitor's page has already computed."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from rbitlab.widgets.runner import Report


@dataclass
class Slot:
    """The place of one result. If it is not `filled`, compute the result and put it here."""

    filled: bool = False
    result: Any = None


class Slots:
    """These are always empty, as in JupyterLab. `rbitlab serve` supplies ones that pages share."""

    @contextmanager
    def slot(
        self, values: str, study: Callable[..., Any], arguments: dict[str, Any], progress: Report
    ) -> Iterator[tuple[Slot, Report]]:
        """The slot for a study at these `values` of its controls, and the `progress` to give it."""
        yield Slot(), progress

    def may_hold(self, values: str, study: Callable[..., Any]) -> bool:
        """Whether that slot has ever been filled. This never waits for another page."""
        return False

    def withdraw(self) -> None:
        """Share nothing from now on, as the page has been given something of its visitor's own."""
