"""Find boxes by name, original name, op or variable. RE2 takes linear time, whatever the pattern."""

from __future__ import annotations

import time
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import accumulate, islice
from typing import Any

import re2

from tb_varhide import limits
from tb_varhide.errors import VarhideError
from tb_varhide.model.graph import members
from tb_varhide.view.model import Hits, Link
from tb_varhide.view.picture import Picture

_MOST_HITS = 50
_MOST_COUNTED = 2_000
_LINES_AT_ONCE = 2_000


class _Texts:
    """Many texts as blocks of lines, so that one call of RE2 searches thousands."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._blocks: list[tuple[bytes, list[int]]] = []
        remaining = iter(texts)
        while lines := [text.replace("\n", " ").encode() for text in islice(remaining, _LINES_AT_ONCE)]:
            self._blocks.append((b"\n".join(lines), list(accumulate(len(line) + 1 for line in lines))))

    def matching(self, pattern: Any, deadline: float) -> Iterator[int]:
        for number, (block, ends) in enumerate(self._blocks):
            if time.monotonic() > deadline:
                raise VarhideError(
                    f"the search took over {limits.MAX_SEARCH_SECONDS:g} s; try a simpler pattern"
                )
            position = 0
            while position < ends[-1] and (match := pattern.search(block, position)):
                line = bisect_right(ends, match.start())
                yield number * _LINES_AT_ONCE + line
                position = ends[line]


class Finder:
    def __init__(self, picture: Picture) -> None:
        self._picture = picture

    def search(self, query: str) -> Hits:
        if not query:
            return Hits([], 0)
        pattern, deadline = _compiled(query), time.monotonic() + limits.MAX_SEARCH_SECONDS
        found: dict[int, str] = {}
        for box, note in self._matches(pattern, deadline):
            found.setdefault(box, note)
            if len(found) == _MOST_COUNTED:
                break
        if not found:
            return self._hidden_hits(pattern, deadline)
        picture = self._picture
        exact = picture.scopes.index.get(query)
        boxes = sorted(found, key=lambda box: (box != exact, picture.name(box).count("/")))[:_MOST_HITS]
        links = [Link(picture.key(box), picture.name(box), found[box] or self._note(box)) for box in boxes]
        return Hits(links, len(found), at_least=len(found) == _MOST_COUNTED)

    def _matches(self, pattern: Any, deadline: float) -> Iterator[tuple[int, str]]:
        picture, analysis = self._picture, self._picture.analysis
        for texts in (self._names, self._original_names):
            yield from ((self._boxes[line], "") for line in texts.matching(pattern, deadline))
        op_types = list(picture.graph.by_op)
        of_type = picture.graph.with_op(
            op_types[line] for line in _Texts(op_types).matching(pattern, deadline)
        )
        slots = picture.slot_of_node[of_type]
        yield from ((picture.first_node_box + slot, "") for slot in slots[slots >= 0].tolist())
        variables = list(analysis.usage)
        for line in _Texts(variable.name for variable in variables).matching(pattern, deadline):
            for use in analysis.uses_of(variables[line]):
                if (box := picture.box_of_node(use.tap)) is not None:
                    yield box, f"uses {variables[line].name}"

    def _hidden_hits(self, pattern: Any, deadline: float) -> Hits:
        """Only chips and hidden nodes are left. Saying so is better than saying that there is nothing."""
        picture = self._picture
        lines = list(islice(self._undrawn_names.matching(pattern, deadline), _MOST_COUNTED))
        links = []
        for node in (self._undrawn[line] for line in lines[:_MOST_HITS]):
            box = picture.box_of_node(node)
            key, note = (None, "hidden") if box is None else (picture.key(box), f"in {picture.name(box)}")
            links.append(Link(key, picture.graph.names[node], note))
        return Hits(links, len(lines), at_least=len(lines) == _MOST_COUNTED)

    def _note(self, box: int) -> str:
        picture = self._picture
        original = picture.key(box)[2:]
        kind = "scope" if picture.is_scope(box) else picture.graph.ops[picture.node_of(box)]
        return kind if original == picture.name(box) else f"{kind}, was {original}"

    @cached_property
    def _boxes(self) -> list[int]:
        """Outer scopes first, so that they are among the hits that are counted."""
        picture = self._picture
        scopes = sorted(range(1, picture.first_node_box), key=picture.scopes.depths.__getitem__)
        return [*scopes, *range(picture.first_node_box, picture.first_node_box + len(picture.nodes))]

    @cached_property
    def _names(self) -> _Texts:
        picture = self._picture
        names = [*picture.scopes.paths, *map(picture.draft.names.__getitem__, picture.nodes)]
        return _Texts(map(names.__getitem__, self._boxes))

    @cached_property
    def _original_names(self) -> _Texts:
        picture = self._picture
        scopes = (picture.key(box)[2:] for box in self._boxes[: picture.first_node_box - 1])
        return _Texts([*scopes, *map(picture.graph.names.__getitem__, picture.nodes)])

    @cached_property
    def _undrawn(self) -> list[int]:
        return members(self._picture.slot_of_node < 0)

    @cached_property
    def _undrawn_names(self) -> _Texts:
        return _Texts(map(self._picture.graph.names.__getitem__, self._undrawn))


def _compiled(query: str) -> Any:
    if len(query) > limits.MAX_PATTERN_LENGTH:
        raise VarhideError(f"the search is longer than {limits.MAX_PATTERN_LENGTH:,} characters")
    options = re2.Options()
    options.case_sensitive, options.never_nl, options.log_errors, options.never_capture = (
        False,
        True,
        False,
        True,
    )
    options.max_mem = 1 << 20
    text = query.encode(errors="replace")
    try:
        re2.compile(text, options)
        # Names such as `Linear[fc]` hold special characters, so the query also matches as plain text.
        return re2.compile(b"(?m)(?:" + text + b")|" + re2.escape(text), options)
    except re2.error:
        return re2.compile(re2.escape(text), options)
