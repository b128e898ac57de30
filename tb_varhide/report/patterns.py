"""Many weights in one name, and back.

    layers.0.attn.q_proj.weight, layers.0.attn.v_proj.weight, layers.1.attn.q_proj.weight, ...
    layers.*.attn.{q,v}_proj

`*` stands for every index that the model has there, and `{2..5}` for some.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from fnmatch import translate
from functools import cached_property
from itertools import takewhile

from tb_varhide.analysis.structure import Structure
from tb_varhide.model.modules import Module
from tb_varhide.model.names import outwards
from tb_varhide.model.variables import Variable
from tb_varhide.wording import listed

_INDEX = re.compile(r"(?<![^./])[0-9]+(?![^./])")
_BRACES = re.compile(r"\{([^{}]*)\}")
_RANGE = re.compile(r"([0-9]{1,4})\.\.([0-9]{1,4})")
_MOST_CHOICES = 6
_SHORT_HEAD = 2  # a pattern that starts with more plain parts loses those that it can do without

Path = tuple[str, ...]


@dataclass(frozen=True)
class Named:
    pattern: str
    variables: list[Variable]


@dataclass
class _Product:
    """The paths that take one choice from each place."""

    choices: tuple[tuple[str, ...], ...]
    separator: str
    paths: list[Path]
    variables: list[Variable]


class Namer:
    """Names weights by the outermost modules that hold no other parameter, or no other that is not frozen."""

    def __init__(self, structure: Structure, *, without_frozen: bool = False) -> None:
        self._structure = structure
        counting = (v for v in structure.owner_of if structure.is_parameter(v) and not structure.is_spare(v))
        self._counting = {v for v in counting if not (without_frozen and v.facts.trainable is False)}
        self._held = self._count(self._counting)
        self._speller = Speller(structure.modules)

    def covering(self, variables: Sequence[Variable]) -> dict[Module | Variable, list[Variable]]:
        """A variable stands for itself where its own module holds others."""
        structure, inside = self._structure, self._count(self._counting.intersection(variables))
        parts: dict[Module | Variable, list[Variable]] = defaultdict(list)
        for variable in variables:
            around = structure.around(structure.owner_of[variable])
            whole = [module for module in around if inside[module] == self._held[module] > 0]
            parts[whole[-1] if whole else variable].append(variable)
        return parts

    def scopes(self, variables: Sequence[Variable]) -> list[str]:
        owners = self._structure.owner_of
        modules = (part if isinstance(part, Module) else owners[part] for part in self.covering(variables))
        return list(dict.fromkeys(module.path for module in modules))

    def title(self, variables: Sequence[Variable]) -> str:
        return listed([named.pattern or "the model" for named in self.patterns(variables)], 2)

    def patterns(self, variables: Sequence[Variable]) -> list[Named]:
        """The pattern of the whole model is empty."""
        products = [_product(part, some) for part, some in self.covering(variables).items()]
        return self._speller.named(products)

    def _count(self, variables: Iterable[Variable]) -> Counter[Module]:
        structure = self._structure
        return Counter(module for v in variables for module in structure.around(structure.owner_of[v]))


class Speller:
    """Writes some of a model's paths as patterns."""

    def __init__(self, every_path: Collection[str]) -> None:
        self._every_path = every_path

    def patterns(self, paths: Iterable[str], separator: str) -> list[str]:
        products = [_of_path(tuple(path.split("/")), separator, []) for path in paths]
        return [named.pattern for named in self.named(products)]

    def named(self, products: list[_Product]) -> list[Named]:
        places = range(max((len(product.choices) for product in products), default=0))
        for place in places:
            products = _merged(products, place, indices=True)
        for place in reversed(places):
            products = _merged(products, place, indices=False)
        return [Named(self._spelled(product), product.variables) for product in products]

    def _spelled(self, product: _Product) -> str:
        parts = []
        for place, choices in enumerate(product.choices):
            siblings = (self._children.get(outer) for outer in {path[:place] for path in product.paths})
            is_every = (
                len(choices) > 1 and choices[0].isdecimal() and all(s == set(choices) for s in siblings)
            )
            parts.append("*" if is_every else _braced(choices))
        return product.separator.join(parts[self._needless(product) :])

    def _needless(self, product: _Product) -> int:
        """How many wrappers, such as `base_model.model`, can go from the front and leave no doubt."""
        plain = next((n for n, choices in enumerate(product.choices) if len(choices) > 1), 0)
        head = product.paths[0][:plain]
        starts = reversed(range(plain if plain > _SHORT_HEAD else 0))
        return next((n for n in starts if not head[n].isdecimal() and self._endings[head[n:]] == 1), 0)

    @cached_property
    def _children(self) -> dict[Path, set[str]]:
        children: dict[Path, set[str]] = defaultdict(set)
        for path in self._every_path:
            *outer, name = path.split("/")
            children[tuple(outer)].add(name)
        return children

    @cached_property
    def _endings(self) -> Counter[Path]:
        paths = (tuple(path.split("/")) for path in self._every_path)
        return Counter(path[start:] for path in paths for start in range(len(path)))


def _product(part: Module | Variable, variables: list[Variable]) -> _Product:
    separator = separator_of(variables[0])
    path = tuple(part.path.split("/") if isinstance(part, Module) else part.name.split(separator))
    return _of_path(path, separator, variables)


def _of_path(path: Path, separator: str, variables: list[Variable]) -> _Product:
    return _Product(tuple((name,) for name in path), separator, [path], list(variables))


def separator_of(variable: Variable) -> str:
    """A path is spelled as its variables are: with dots if they have no slash, as PyTorch's."""
    return "." if "/" not in variable.name and variable.facts.module is not None else "/"


def _merged(products: list[_Product], place: int, *, indices: bool) -> list[_Product]:
    """Those that differ only at one place become one. Whole names stay apart, and so read as a list."""
    groups: dict[object, list[_Product]] = defaultdict(list)
    for product in products:
        own = product.choices
        fits = place < len(own) and own[place][0].isdecimal() == indices and (indices or len(own) > 1)
        groups[(own[:place], own[place + 1 :], product.separator) if fits else id(product)].append(product)
    for first, *others in filter(lambda group: len(group) > 1, groups.values()):
        joined = dict.fromkeys(name for product in (first, *others) for name in product.choices[place])
        first.choices = (*first.choices[:place], tuple(joined), *first.choices[place + 1 :])
        first.paths += [path for product in others for path in product.paths]
        first.variables += [variable for product in others for variable in product.variables]
    return [group[0] for group in groups.values()]


def _braced(names: Sequence[str]) -> str:
    """`q_proj` and `v_proj` give `{q,v}_proj`, and `fc_1` to `fc_9` give `fc_{1..9}`."""
    if len(names) == 1:
        return names[0]
    words = [name.split("_") for name in names]
    start = _common_start([own[:-1] for own in words])
    end = _common_start([own[: len(start) : -1] for own in words])[::-1]
    middles = ["_".join(own[len(start) : len(own) - len(end)]) for own in words]
    middles.sort(key=lambda name: name.zfill(9) if name.isdecimal() else name)
    first = int(middles[0]) if _RANGE.fullmatch(f"{middles[0]}..0") else 0
    if len(middles) > 2 and middles == [str(first + step) for step in range(len(middles))]:
        middles = [f"{middles[0]}..{middles[-1]}"]
    if len(middles) > _MOST_CHOICES + 1:
        middles[_MOST_CHOICES:] = [f"… {len(middles) - _MOST_CHOICES:,} more"]
    return "_".join([*start, "{" + ",".join(middles) + "}", *end])


def _common_start(lists: list[list[str]]) -> list[str]:
    return [same[0] for same in takewhile(lambda words: len(set(words)) == 1, zip(*lists, strict=False))]


def without_indices(path: str) -> str:
    """Equal for the same thing in each block of a list."""
    return _INDEX.sub("*", path)


def is_pattern(name: str) -> bool:
    return "*" in name or _BRACES.search(name) is not None


def matching(structure: Structure, pattern: str) -> list[Variable]:
    """The variables that it names, or whose modules it does. The end of a path will do, with dots too."""
    spellings = [spelling.replace(".", "/").strip("/") for spelling in _expanded(pattern)]
    ends = (start + spelling.replace("[", "[[]") for spelling in spellings for start in ("", "*/"))
    fits = re.compile("|".join(map(translate, ends))).match
    modules = {path for path in structure.modules if path and fits(path.replace(".", "/"))}
    return [
        variable
        for variable, owner in structure.owner_of.items()
        if fits(variable.name.replace(".", "/")) or not modules.isdisjoint(outwards(owner.path))
    ]


def _expanded(pattern: str) -> Iterator[str]:
    braces = _BRACES.search(pattern)
    if braces is None:
        yield pattern
        return
    span = _RANGE.fullmatch(braces[1])
    for choice in map(str, range(int(span[1]), int(span[2]) + 1)) if span else braces[1].split(","):
        yield from _expanded(pattern[: braces.start()] + choice + pattern[braces.end() :])
