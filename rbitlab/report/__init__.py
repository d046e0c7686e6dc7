"""An analysis as text, as HTML and as a table. The page and the command both show these."""

from rbitlab.report.documents import as_html, as_text, estimates

__all__ = ["as_html", "as_text", "estimates"]
