"""Which boxes start open: enough to show the model's parts, and few enough to read at a glance."""

from __future__ import annotations

from collections.abc import Callable

from tb_varhide.model.scopes import ROOT
from tb_varhide.view.picture import Picture
from tb_varhide.view.stacks import Entry, Stack, Stacks

_MOST_BOXES = 56  # for what must be open to say anything at all
_EASY_BOXES = 28  # for the layers within small modules
_FEW_BOXES = 10  # for the ops within layers
_WRAPPER_SHARE = 0.6
_SMALL = 5  # two such modules, one after the other, still fit a screen


def first_open(picture: Picture, stacks: Stacks) -> set[Entry]:
    opened: set[Entry] = set()
    shown = list(stacks.entries(ROOT))
    weights = len({held for some in picture.analysis.holdings.values() for held in some})

    def open_together(scopes: list[int], budget: int) -> bool:
        inner = [entry for scope in scopes for entry in stacks.entries(scope)]
        if not scopes or len(shown) + len(inner) > budget:
            return False
        opened.update(scopes)
        shown.extend(inner)
        return True

    def closed(test: Callable[[int], bool]) -> list[int]:
        scopes = (e for e in shown if isinstance(e, int) and picture.is_scope(e) and e not in opened)
        return [scope for scope in scopes if picture.model_size(scope) and test(scope)]

    def is_small(scope: int) -> bool:
        return len(picture.children(scope)) <= _SMALL

    def has_layers(scope: int) -> bool:
        return any(map(picture.holds_weights, picture.children(scope)))

    def is_small_module(scope: int) -> bool:
        return is_small(scope) and has_layers(scope) and len(picture.children(scope)) > 1

    def is_small_layer(scope: int) -> bool:
        return is_small(scope) and picture.holds_weights(scope) and not has_layers(scope)

    def is_wrapper(scope: int) -> bool:
        if picture.module(scope) or picture.model_size(scope) < _WRAPPER_SHARE * picture.model_size(ROOT):
            return False
        if len(picture.holdings_in(scope)) < _WRAPPER_SHARE * weights:
            return False
        is_layer = picture.holds_weights(scope) and not has_layers(scope) and picture.scopes.depths[scope] > 1
        return not is_layer and not all(isinstance(entry, Stack) for entry in stacks.entries(scope))

    def few_calls(scope: int) -> bool:
        module = picture.module(scope)
        return module is not None and len(module.calls) <= _SMALL

    # Like boxes open together or not at all, so that the calls of a module look alike.
    while (
        open_together(closed(is_wrapper), _MOST_BOXES)
        or open_together(closed(few_calls), _EASY_BOXES + _SMALL)
        or open_together(closed(is_small_module), _EASY_BOXES)
        or open_together(closed(is_small_layer), _FEW_BOXES)
    ):
        pass
    return opened


def open_to_depth(picture: Picture, depth: int) -> set[Entry]:
    return {scope for scope, own in enumerate(picture.scopes.depths) if 0 < own <= depth}
