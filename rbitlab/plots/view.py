"""What every view is: plots, a sentence and a table, all from one result."""

from typing import Any, Self

from rbitlab.plots.plot import Plot

Result = dict[str, Any]


class View:
    """Make each `Plot` an attribute in `__init__`, then write `draw`, `sentence` and `table`."""

    @property
    def plots(self) -> list[Plot]:
        members = [
            each
            for held in vars(self).values()
            for each in (held if isinstance(held, list) else [held])
        ]
        return [member for member in members if isinstance(member, Plot)]

    def update(self, result: Any) -> Self:
        colors: dict[str, str] = {}
        for plot in self.plots:
            plot.begin(colors)
        self.draw(result)
        for plot in self.plots:
            plot.finish()
        return self

    def draw(self, result: Any) -> None:
        """Put marks on the plots, which start empty each time. A plot left empty is hidden."""

    def sentence(self, result: Any) -> str:
        """What the plots show now, as plain text."""
        return ""

    def table(self, result: Any) -> Any:
        """The plotted numbers: a DataFrame, or anything that makes one, such as a dict of columns."""

    def notes(self, result: Any) -> list[str]:
        """Cautions, as plain text."""
        return []

    def maths(self, result: Any) -> dict[str, str]:
        """LaTeX to typeset above the plots, by caption."""
        return {}

    def html(self, result: Any) -> str:
        """Markup to show above the plots. Escape any text of the user's in it."""
        return ""
