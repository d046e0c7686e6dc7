"""Imported once, by the process that kernels are forked from. It must start no thread and make no widget."""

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
    module.name for module in pkgutil.walk_packages(rbitlab.__path__, "rbitlab.", lambda _: None)
]

for _name in [
    *_LIBRARIES,
    *(name for name in _OURS if ".serving." not in name),
    "rbitlab.serving.kernels",
]:
    with suppress(
        Exception
    ):  # the page that needs a broken module reports it; the others still open
        import_module(_name)

gc.freeze()  # or each kernel's collector would touch, and so copy, all the shared memory
