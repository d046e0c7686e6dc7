"""The study as understood."""

from rbitlab.plots.view import View


class Design(View):
    """The figures of a `Study`."""
