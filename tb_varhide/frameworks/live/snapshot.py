"""Put Python objects back as they were: their attributes, their containers' contents, their generators."""

from __future__ import annotations

import functools
import inspect
import operator
import random
import sys
from collections import OrderedDict, deque
from collections.abc import Callable, Iterable, Iterator
from types import CellType, MemberDescriptorType, ModuleType
from typing import Any

import numpy as np

from tb_varhide.frameworks.live.members import PLAIN, names_in
from tb_varhide.frameworks.live.places import is_users_file

LARGEST_ARRAY_BYTES = 2**20  # a larger one is data, and too costly to copy

_CONTAINERS = (OrderedDict, dict, list, set, deque)  # a subclass comes before its base
_STANDARD_DATA = ("collections", "types", "argparse")
_CONCURRENT = ("_thread", "threading", "queue", "multiprocessing", "concurrent", "asyncio")


class Snapshot:
    """`keep` takes in all that an object leads to, and `restore` undoes what has changed since.

    What stands for something outside the program is left alone, since only its shadow could be put back:
    files, loggers, iterators, and objects that work with other threads. So are the modules `left_alone`, and
    an object for which `keep_special` is true.
    """

    def __init__(
        self, left_alone: tuple[str, ...], keep_special: Callable[[Any], bool] = lambda value: False
    ) -> None:
        self._left_alone = (*left_alone, "tb_varhide.")
        self._keep_special = keep_special
        self._seen: dict[int, object] = {}  # holding an object keeps its id from being reused
        self._keepers: dict[type, Callable[[Any], Iterable[Any]]] = {}
        self._containers: list[tuple[Any, list[Any]]] = []
        self._undo: list[Callable[[], object]] = []

    def keep(self, root: Any) -> None:
        pending, seen = [root], self._seen
        while pending:
            value = pending.pop()
            if (cls := type(value)) not in PLAIN and id(value) not in seen:
                seen[id(value)] = value
                if cls not in self._keepers:
                    self._keepers[cls] = self._keeper_for(cls)
                pending += self._keepers[cls](value)

    def restore(self) -> None:
        for container, before in self._containers:
            if before or container:  # most are empty, as a module's dicts of hooks are
                _refill(container, before)
        for undo in self._undo:
            undo()

    def _keeper_for(self, cls: type) -> Callable[[Any], Iterable[Any]]:
        """A keeper saves one object, and gives what that leads to."""
        if cls in _CONTAINERS:
            return self._container
        if issubclass(cls, tuple | frozenset):
            return iter
        if issubclass(cls, random.Random | np.random.RandomState | np.random.Generator | np.ndarray):
            return self._stateful
        if cls in (type(_refill), type(self.keep), functools.partial):
            return self._callable
        if cls is CellType:
            return self._cell
        modules = [str(base.__module__) for base in cls.__mro__]
        package = modules[0].partition(".")[0]
        is_standard = package in sys.stdlib_module_names and package not in _STANDARD_DATA
        is_outside = is_standard or any(module.startswith(self._left_alone) for module in modules)
        if issubclass(cls, _CONTAINERS):
            return (
                self._container
                if is_outside
                else lambda value: [*self._container(value), *self._object(value)]
            )
        if is_outside or issubclass(cls, type | ModuleType) or hasattr(cls, "__next__"):
            return self._outside
        return self._object

    def _outside(self, value: Any) -> list[Any]:
        self._keep_special(value)
        return []

    def _container(self, container: Any) -> list[Any]:
        self._containers.append((container, contents := _contents(container)))
        return contents

    def _object(self, value: Any) -> list[Any]:
        if self._keep_special(value):
            return []
        attributes = getattr(value, "__dict__", {})
        kinds = set(map(type, attributes.values()))
        if not callable(value) and any(str(kind.__module__).startswith(_CONCURRENT) for kind in kinds):
            return list(attributes.values())
        found = [attributes]
        cls: Any = type(value)
        for slot in _slots(cls):
            if hasattr(value, slot.__name__):
                found.append(slot.__get__(value))
                self._undo.append(functools.partial(slot.__set__, value, found[-1]))
        return found

    def _stateful(self, value: Any) -> list[Any]:
        undo: Callable[[], object]
        if isinstance(value, random.SystemRandom):
            return []
        if isinstance(value, random.Random):
            undo = functools.partial(value.setstate, value.getstate())
        elif isinstance(value, np.random.RandomState):
            undo = functools.partial(value.set_state, value.get_state(legacy=False))
        elif isinstance(value, np.random.Generator):
            undo = functools.partial(setattr, value.bit_generator, "state", value.bit_generator.state)
        elif value.flags.writeable and value.nbytes <= LARGEST_ARRAY_BYTES:
            undo = functools.partial(np.copyto, value, value.copy())
        else:
            return []
        self._undo.append(undo)
        return []

    def _callable(self, value: Any) -> Iterator[Any]:
        if isinstance(value, functools.partial):
            yield from (value.func, value.args, value.keywords)
        elif inspect.ismethod(value):
            yield from (value.__self__, value.__func__)
        else:
            yield from (*(value.__closure__ or ()), value.__defaults__, value.__kwdefaults__)
            if is_users_file(value.__code__.co_filename):  # a library's globals are its registries and caches
                yield from _globals_named(value)

    def _cell(self, cell: CellType) -> list[Any]:
        try:
            value = cell.cell_contents
        except ValueError:  # not assigned yet
            return []
        self._undo.append(functools.partial(setattr, cell, "cell_contents", value))
        return [value]


def _globals_named(function: Any) -> Iterator[Any]:
    """Also those of the user's other modules, as in `setup.scheduler.step()`."""
    names = names_in(function.__code__)
    for value in (function.__globals__[name] for name in names if name in function.__globals__):
        yield value
        if isinstance(value, ModuleType) and is_users_file(vars(value).get("__file__")):
            yield from (vars(value)[name] for name in names if name in vars(value))


@functools.lru_cache(maxsize=1024)
def _slots(cls: type) -> list[MemberDescriptorType]:
    slotted = (base for base in cls.__mro__ if vars(base).get("__slots__"))
    return [own for base in slotted for own in vars(base).values() if isinstance(own, MemberDescriptorType)]


def _base(container: Any) -> Any:
    """A subclass may mean something else by its methods: a `Counter` counts what `update` is given."""
    return (
        type(container)
        if type(container) in _CONTAINERS
        else next(b for b in _CONTAINERS if isinstance(container, b))
    )


def _contents(container: Any) -> list[Any]:
    """A dict's keys, and then its values."""
    if type(container) in _CONTAINERS and not container:
        return []
    base = _base(container)
    return [*base.__iter__(container), *(base.values(container) if isinstance(container, dict) else ())]


def _refill(container: Any, before: list[Any]) -> None:
    now, base = _contents(container), _base(container)
    if len(now) == len(before) and all(map(operator.is_, now, before)):
        return
    base.clear(container)
    if isinstance(container, dict):
        for key, value in zip(before, before[len(before) // 2 :], strict=False):
            base.__setitem__(container, key, value)
    else:
        (set.update if base is set else base.extend)(container, before)
