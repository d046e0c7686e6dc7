"""One card of the page Analyze your study."""

from pathlib import Path
from typing import Any

from rbitlab.report.documents import STYLE
from rbitlab.widgets.base import Widget
from rbitlab.widgets.explorer import Explorer


class Card(Explorer):
    _css = (
        str(Widget._css) + STYLE + Path(__file__).with_name("page.css").read_text(encoding="utf-8")
    )

    def __init__(
        self, name: str, study: Any, view: Any, downloads: Any = (), **controls: Any
    ) -> None:
        super().__init__(study, view, {}, dict(downloads), True, controls)
        self.name = f"analysis_{name}"
        self.spec = self.spec | {"name": self.name, "code": ""}
