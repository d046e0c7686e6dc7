"""What every view is: plots, a sentence and a table, all from one result."""

from collections.abc import Mapping
from typing import Any, ClassVar, Self

from rbitlab.plots.plot import Plot


class View:
    """Plots, a sentence and a table, all from one result.

    To write a view, make each `Plot` an attribute in `__init__`, alone or in a list. Then write
    `draw`, `sentence` and `table`.

    Attributes
    ----------
    colors : mapping of str to str
        CSS colours by label, for labels that must look the same in several views.

    Examples
    --------
    >>> from rbitlab.plots import Plot, View
    >>> class Rates(View):
    ...     def __init__(self):
    ...         self.plot = Plot("Recall rates", "Test", "Recall")
    ...     def draw(self, result):
    ...         self.plot.series(range(len(result)), result)
    >>> view = Rates().update([0.4, 0.7, 0.9])
    >>> list(view.plot.marks)
    ['multi_line', 'scatter']
    """

    colors: ClassVar[Mapping[str, str]] = {}

    @property
    def plots(self) -> list[Plot]:
        """The view's plots, in the order in which they were made."""
        members = []
        for attribute in vars(self).values():
            members += attribute if isinstance(attribute, list) else [attribute]
        return [member for member in members if isinstance(member, Plot)]

    def update(self, result: Any) -> Self:
        """Draw a result in place of the last one, and return the view."""
        colors = dict(self.colors)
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
        """The plotted numbers: a DataFrame, or what makes one, such as a dict of columns."""

    def notes(self, result: Any) -> list[str]:
        """Cautions, as plain text."""
        return []

    def maths(self, result: Any) -> dict[str, str]:
        """LaTeX to typeset above the plots, by caption."""
        return {}

    def html(self, result: Any) -> str:
        """Markup to show above the plots. Escape any text of the user's in it."""
        return ""
