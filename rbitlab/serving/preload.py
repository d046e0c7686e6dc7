"""Imported by the process that kernels are forked from. It must start no thread or widget."""

import gc
import pkgutil
from contextlib import suppress
from importlib import import_module

import rbitlab

_LIBRARIES = [
    "ipykernel.kernelapp",
    "ipykernel.debugger",
    "ipywidgets",
    "bokeh.plotting",
    "scipy.stats",
]
_OURS = [
    module.name
    for module in pkgutil.walk_packages(rbitlab.__path__, "rbitlab.", onerror=lambda _: None)
    if ".serving." not in module.name
]

for _name in [*_LIBRARIES, *_OURS, "rbitlab.serving.kernels"]:
    # The page that needs a broken module reports it, and the others still open.
    with suppress(Exception):
        import_module(_name)

gc.freeze()  # or each kernel's collector would touch, and so copy, all the shared memory
