"""Names that load on first use, so that a page imports only what it shows."""

from collections.abc import Callable
from importlib import import_module
from typing import Any


def loader(package: str, homes: dict[str, list[str]]) -> Callable[[str], Any]:
    """The `__getattr__` of a package whose modules, the keys of `homes`, hold these names."""
    module_of = {name: module for module, names in homes.items() for name in names}

    def load(name: str) -> Any:
        if name not in module_of:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return getattr(import_module(f"{package}.{module_of[name]}"), name)

    return load
