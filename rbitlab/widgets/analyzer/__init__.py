"""The tool Analyze your study."""

from rbitlab.widgets.analyzer.page import Analyzer

__all__ = ["Analyzer"]
