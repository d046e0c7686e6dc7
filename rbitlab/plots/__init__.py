"""Results as Bokeh views that can be updated in place.

The public names are listed in `__init__.pyi`. Each loads on first use, so that a page imports only
what it shows.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
