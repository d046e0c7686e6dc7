"""The tool Plan your study."""

from rbitlab.widgets.planner.page import Planner

__all__ = ["Planner"]
