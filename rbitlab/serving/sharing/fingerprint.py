"""A digest of a study's arguments, and of all the code and data that it can reach."""

import dis
import hashlib
import io
import pickle
import sys
from collections.abc import Callable, Iterator
from functools import cached_property
from types import BuiltinFunctionType, CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

import ipywidgets

from rbitlab.memory.model import Model
from rbitlab.memory.param import Param

_NOTEBOOK = "__main__"
# Any other module may hold state that no digest shows, as a clock or a user's own module does.
_LIBRARIES = {
    *("rbitlab", "numpy", "pandas", "scipy", "sympy", "mpmath"),
    *("builtins", "collections", "copy", "copyreg", "dataclasses", "fractions", "functools"),
    *("itertools", "math", "operator", "pathlib", "re", "statistics", "types", "typing"),
    *("_functools", "_operator"),
}


class Fingerprint(NamedTuple):
    """`symbols` are the models and parameters met, in one order wherever the digests agree."""

    digest: bytes
    symbols: list[Model | Param]


def fingerprint(study: Callable[..., Any], arguments: dict[str, Any]) -> Fingerprint | None:
    """None if the study can reach something whose state cannot be told, such as a widget."""
    content = io.BytesIO()
    describer = _Describer(content)
    try:
        describer.dump((study, arguments))
    except Exception:  # An object may refuse to be pickled with an error of any kind.
        return None
    return Fingerprint(hashlib.sha256(content.getbuffer()).digest(), describer.symbols)


def _library(module: str | None) -> str | None:
    if module and module.partition(".")[0] not in _LIBRARIES:
        raise pickle.PicklingError(f"The state of {module} is unknown.")
    return module


def _instructions(code: CodeType) -> Iterator[tuple[str, Any]]:
    """With those of the functions and comprehensions inside."""
    for step in dis.get_instructions(code):
        if isinstance(step.argval, CodeType):
            yield from _instructions(step.argval)
        else:
            yield step.opname, step.argval


def _without_caches(value: Any) -> dict[str, Any]:
    """Its attributes, less those that only say what has been computed so far."""
    return {
        name: attribute
        for name, attribute in vars(value).items()
        if not isinstance(getattr(type(value), name, None), cached_property)
    }


class _Describer(pickle.Pickler):
    """Writes what things are made of, where a pickle would only name them. Nothing reads it."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.fast = True  # equal values are written alike, whether or not they are one object
        self.symbols: list[Model | Param] = []
        self._places: dict[int, int] = {}

    def persistent_id(self, value: Any) -> Any:
        if isinstance(value, ipywidgets.Widget):
            raise pickle.PicklingError("A widget holds a visitor's choices.")
        if id(value) in self._places:
            return self._places[id(value)]
        if isinstance(value, FunctionType | Model | Param):
            self._places[id(value)] = len(self._places)  # these may refer to themselves
        if isinstance(value, Model | Param):
            self.symbols.append(value)
        return self._description(value)

    def _description(self, value: Any) -> Any:
        """None leaves the value to pickle, which comes back here with each of its parts."""
        if isinstance(value, ModuleType):
            return _library(value.__name__)
        if isinstance(value, FunctionType):
            return self._function(value)
        if isinstance(value, type | BuiltinFunctionType):
            owner = getattr(value, "__self__", None)
            return _library(value.__module__), value.__qualname__, owner
        if hasattr(type(value), "cache_info"):  # made by functools.cache
            return [value.__wrapped__]
        if isinstance(value, Param):
            declared = ("name", "default", "bounds", "decades", "slider", "varies", "meaning")
            return [getattr(value, name) for name in (*declared, "prior")]
        if type(value).__module__.startswith("rbitlab.") and hasattr(value, "__dict__"):
            return type(value), _without_caches(value)
        return None

    @staticmethod
    def _function(function: FunctionType) -> Any:
        if function.__module__ != _NOTEBOOK:
            name = _library(function.__module__), function.__qualname__
            if function.__qualname__ in vars(sys.modules[function.__module__]):
                return name
            return name, [cell.cell_contents for cell in function.__closure__ or ()]
        steps = list(_instructions(function.__code__))
        for operation, name in steps:
            if operation == "IMPORT_NAME":
                _library(name)
        names = sorted({name for operation, name in steps if operation == "LOAD_GLOBAL"})
        if {"eval", "exec", "globals"} & set(names):
            raise pickle.PicklingError("It could reach anything.")
        return (
            repr(steps),
            function.__code__.co_varnames,
            function.__defaults__,
            function.__kwdefaults__,
            vars(function),
            [cell.cell_contents for cell in function.__closure__ or ()],
            {name: function.__globals__[name] for name in names if name in function.__globals__},
        )
