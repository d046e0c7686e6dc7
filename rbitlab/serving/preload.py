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
    if ".serving." not in module.name or ".serving.sharing." in module.name
]


def _warm_up() -> None:
    """Do once what each kernel would otherwise do on first use: compile models, and compress."""
    from rbitlab.memory.catalog import CATALOG
    from rbitlab.widgets.bridge import bokehjs
    from rbitlab.widgets.listing import code_html

    bokehjs()
    code_html("pass")
    schedule = rbitlab.Schedule.evenly_spaced(4, gap=60, items=20)
    for model in CATALOG:
        rbitlab.fit(model, rbitlab.simulate(model, model.defaults, schedule, rng=0), pooled=True)


for _name in [*_LIBRARIES, *_OURS, "rbitlab.serving.kernels"]:
    # The page that needs a broken module reports it, and the others still open.
    with suppress(Exception):
        import_module(_name)
with suppress(Exception):
    _warm_up()

gc.freeze()  # or each kernel's collector would touch, and so copy, all the shared memory
