"""Turn a jaxpr into nodes. The bodies of functions, loops and choices take the place of their calls."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from jax.extend.core import jaxprs_in_params

from tb_varhide.frameworks.builder import GraphBuilder, Scope
from tb_varhide.frameworks.builder import Value as Tensor
from tb_varhide.frameworks.jax import ops
from tb_varhide.frameworks.jax.live.nodes import add_node
from tb_varhide.frameworks.live.places import first_place
from tb_varhide.model.kinds import Kind
from tb_varhide.model.recording import Cut

RESULT = "varhide_result"  # the name under which a call's results pass through the `name` primitive
STORED = "varhide_stored_"  # likewise for what is stored in a variable, before that variable's number

_BODY_PARAMETERS = ("jaxpr", "call_jaxpr", "fun_jaxpr")
_STOP_GRADIENT = "stop_gradient"
_LOOPS = ("scan", "while")
_TELLING = Kind.APPLY | Kind.RANDOM | Kind.JUNCTION | Kind.OPAQUE


@dataclass(frozen=True, eq=False)
class CallMarker:
    """One call of a module, as the tracer saw it."""

    module: int
    name: str


@dataclass(frozen=True)
class _Constant:
    """It gets a node in each scope that uses it."""

    aval: Any
    value: Any = None


@dataclass(eq=False)
class Handle:
    """A variable. It gets its node when it is first used."""

    name: str
    aval: Any
    is_trainable: bool
    tensor: Tensor | None = None


@dataclass(frozen=True)
class _Stored:
    """What has been put in a variable. What takes it afterwards reads the variable, as on other back ends."""

    handle: Handle


Value = Tensor | _Constant | Handle | _Stored


@dataclass(frozen=True)
class _Place:
    scope: Scope
    is_backward: bool = False
    site: object = None  # the call of a function whose body this is
    loops: int = 0  # around it


class Converter:
    """`calls` are by the name of their `jax.named_scope`. `known` are variables, by the id of their value."""

    def __init__(
        self, builder: GraphBuilder, calls: Mapping[str, CallMarker], known: Mapping[int, Handle]
    ) -> None:
        self._builder = builder
        self._calls = calls
        self._known = known
        self._forward: dict[CallMarker, Scope] = {}
        self._loops: dict[CallMarker, int] = {}
        self._sites: dict[tuple[Scope, CallMarker, object], Scope] = {}
        self._markers: dict[Scope, CallMarker] = {}
        self._mirrors: dict[Scope, Scope] = {}
        self._handles: Sequence[Handle] = ()
        self._new_weights: dict[int, Handle] = {}  # by the id of the jaxpr's variable for the last value
        self._stores: dict[Handle, list[Value]] = defaultdict(list)

    def convert(self, closed: Any, inputs: Sequence[Tensor], handles: Sequence[Handle]) -> list[Tensor]:
        """`closed` takes the inputs and the variables, and gives their new values and its results."""
        top = _Place(self._builder.root)
        self._handles = handles
        last_values = [
            pair for pair in zip(closed.jaxpr.outvars, handles, strict=False) if pair[1].is_trainable
        ]
        takers = Counter(id(atom) for atom, _ in last_values)
        self._new_weights = {id(atom): handle for atom, handle in last_values if takers[id(atom)] == 1}
        self._count_loops(closed, 0)
        results = self._body(closed, [*inputs, *handles], top)
        for handle, last in zip(handles, results, strict=False):
            if last is handle:  # a step may also drop what its layers stored
                continue
            for value in self._stores[handle] + ([] if last == _Stored(handle) else [last]):
                operands = [self._tensor(handle, top), self._tensor(value, top)]
                scope = operands[1].node.scope  # that of the optimizer or the layer that worked the value out
                add_node(self._builder, scope, ops.ASSIGN, operands, [])
        return [self._tensor(value, top) for value in results[len(handles) :]]

    def _body(self, body: Any, arguments: Sequence[Value], around: _Place) -> list[Value]:
        jaxpr = getattr(body, "jaxpr", body)
        values: dict[Any, Value] = dict(zip(jaxpr.invars, arguments, strict=True))
        for variable, constant in zip(jaxpr.constvars, getattr(body, "consts", ()), strict=True):
            values[variable] = self._known.get(id(constant)) or _Constant(variable.aval)

        def value_of(atom: Any) -> Value:
            return _Constant(atom.aval, atom.val) if hasattr(atom, "val") else values[atom]

        for equation in jaxpr.eqns:
            results = self._equation(
                equation, list(map(value_of, equation.invars)), self._place(equation, around)
            )
            for variable, value in zip(equation.outvars, results, strict=True):
                handle = self._new_weights.get(id(variable))
                values[variable] = value if handle is None else self._store(handle, value)
        return list(map(value_of, jaxpr.outvars))

    def _store(self, handle: Handle, value: Value) -> Value:
        if _handle_of(value) is handle:
            return value
        self._stores[handle].append(value)
        return _Stored(handle)

    def _place(self, equation: Any, around: _Place) -> _Place:
        stack, calls = equation.source_info.name_stack.stack, self._calls_around(equation)
        if around.is_backward or any(part.name == "transpose" and _is_transform(part) for part in stack):
            forward = next((self._forward[call] for call in reversed(calls) if call in self._forward), None)
            is_placed = forward is None and around.is_backward
            return around if is_placed else _Place(self._mirror(forward or self._builder.root), True)
        scope = around.scope
        for call in calls:
            # For a gradient, JAX moves what does not change out of a loop. That is no further call.
            is_hoisted = self._loops.get(call, 0) > around.loops
            if not is_hoisted and call not in map(self._markers.get, scope.lineage()):
                scope = self._forward[call] = self._scope_of(call, scope, around.site)
        return replace(around, scope=scope)

    def _scope_of(self, call: CallMarker, outer: Scope, site: object) -> Scope:
        """JAX traces a function once, so one call within it is another at each `site` that calls it."""
        if (outer, call, site) not in self._sites:
            scope = self._sites[outer, call, site] = self._builder.scope(call.name, outer, call.module)
            self._markers[scope] = call
        return self._sites[outer, call, site]

    def _calls_around(self, equation: Any) -> list[CallMarker]:
        parts = equation.source_info.name_stack.stack
        return [self._calls[part.name] for part in parts if part.name in self._calls]

    def _count_loops(self, body: Any, depth: int) -> None:
        """Note within how many loops each call was made."""
        for equation in getattr(body, "jaxpr", body).eqns:
            for call in self._calls_around(equation):
                self._loops[call] = max(self._loops.get(call, 0), depth)
            for inner in jaxprs_in_params(equation.params):
                self._count_loops(inner, depth + (equation.primitive.name in _LOOPS))

    def _mirror(self, scope: Scope) -> Scope:
        """Gradients lie apart, in scopes that are named after those of the forward pass."""
        if scope not in self._mirrors:
            outer = self._builder.root if scope.parent is None else self._mirror(scope.parent)
            self._mirrors[scope] = self._builder.scope(scope.name or "gradients", outer)
        return self._mirrors[scope]

    def _equation(self, equation: Any, inputs: list[Value], place: _Place) -> Sequence[Value]:
        op, parameters = equation.primitive.name, equation.params
        if op == "name" and parameters["name"] == RESULT:
            is_own = isinstance(inputs[0], Tensor) and place.scope in inputs[0].node.scope.lineage()
            return inputs if is_own or place.is_backward else self._add(equation, ops.IDENTITY, inputs, place)
        if op == "name" and parameters["name"].startswith(STORED):
            handle = self._handles[int(parameters["name"].removeprefix(STORED))]
            return [_Stored(handle) if place.is_backward else self._store(handle, inputs[0])]
        if op in _LOOPS:
            return self._loop(equation, inputs, place)
        if op == "cond":
            return self._choice(equation, inputs, place)
        body = _function_body(equation)
        if body is None:
            return self._add(equation, op, inputs, place, settings=parameters | _terms(equation))
        if "name" in parameters and (telling := self._as_one_op(body)) is not None:
            inner = _all_equations(getattr(body, "jaxpr", body))
            terms = {key: value for own in inner for key, value in _terms(own).items()}
            name = parameters["name"].strip("_<>") or "function"
            return self._add(equation, telling or name, inputs, place, name=name, settings=terms)
        return self._body(body, inputs, replace(place, site=object()))

    def _as_one_op(self, body: Any) -> str | None:
        """A helper such as `relu` or `take` is one node, with the type of its only telling op if any."""
        jaxpr, telling = getattr(body, "jaxpr", body), []
        if len(jaxpr.outvars) != 1 or any(id(c) in self._known for c in getattr(body, "consts", ())):
            return None
        for equation in _all_equations(jaxpr):
            if self._calls_around(equation):
                return None
            if (kind := ops.kind_of(equation.primitive.name)) & _TELLING:
                telling.append(equation.primitive.name)
            if kind & Kind.JUNCTION or len(telling) > 1:
                return None
        used = {id(atom) for equation in jaxpr.eqns for atom in equation.invars}
        return "".join(telling) if jaxpr.eqns and used.issuperset(map(id, jaxpr.invars)) else None

    def _loop(self, equation: Any, inputs: list[Value], place: _Place) -> Sequence[Value]:
        """The loop's own node is where the results of its body meet."""
        op, parameters = equation.primitive.name, equation.params
        inside = replace(place, scope=self._builder.scope(op, place.scope), loops=place.loops + 1)
        if op == "scan":
            results, start = self._body(parameters["jaxpr"], inputs, inside), []
        else:
            tested, fixed = (
                parameters["cond_nconsts"],
                parameters["cond_nconsts"] + parameters["body_nconsts"],
            )
            start = self._body(parameters["cond_jaxpr"], inputs[:tested] + inputs[fixed:], inside)
            results = self._body(parameters["body_jaxpr"], inputs[tested:], inside)
        met = self._add(
            equation, op, [*results, *start], inside, name=None, settings={"length": parameters.get("length")}
        )
        # What the body only hands on, such as a weight, is still the same thing afterwards.
        carried = (
            inputs[parameters["num_consts"] :][: parameters["num_carry"]] if op == "scan" else inputs[fixed:]
        )
        same = {port: value for port, value in enumerate(carried) if results[port] is value}
        return [same.get(port, tensor) for port, tensor in enumerate(met)]

    def _choice(self, equation: Any, inputs: list[Value], place: _Place) -> Sequence[Value]:
        """Each result has a node of its own, so that it depends on no more than it does."""
        scope = self._builder.scope("cond", place.scope)
        index = [self._tensor(inputs[0], place)]
        types = [equation.invars[0].aval]
        choice = add_node(self._builder, scope, ops.CHOICE, index, types, "choice", _marks(place))
        ways = [
            self._body(
                branch, inputs[1:], replace(place, scope=self._builder.scope(f"{ops.BRANCH}{number}", scope))
            )
            for number, branch in enumerate(equation.params["branches"])
        ]
        results: list[Value] = []
        inside = replace(place, scope=scope)
        for variable, *options in zip(equation.outvars, *ways, strict=True):
            if all(option is options[0] for option in options):
                results.append(options[0])
            elif (handle := _handle_of(options[0])) and all(_handle_of(own) is handle for own in options):
                results.append(_Stored(handle))  # some branch has written it
            else:
                tensors = [self._tensor(value, inside) for value in (*choice, *options)]
                results += add_node(
                    self._builder, scope, "cond", tensors, [variable.aval], "merge", _marks(place)
                )
        return results

    def _add(
        self,
        equation: Any,
        op: str,
        inputs: Sequence[Value],
        place: _Place,
        name: str | None = "",
        settings: Mapping[str, Any] | None = None,
    ) -> list[Tensor]:
        tensors = [self._tensor(value, place) for value in inputs]
        plain = {key: value for key, value in (settings or {}).items() if not hasattr(value, "eqns")}
        types = [variable.aval for variable in equation.outvars]
        results = add_node(self._builder, place.scope, op, tensors, types, name, plain | _marks(place))
        if op == _STOP_GRADIENT:
            results[0].node.cut = Cut(op, _place_of(equation))
        return results

    def _tensor(self, value: Value, place: _Place) -> Tensor:
        if isinstance(value, Tensor):
            return value
        if isinstance(value, _Stored):
            return self._tensor(value.handle, place)
        if isinstance(value, Handle):
            if value.tensor is None:
                root = self._builder.root
                value.tensor = add_node(self._builder, root, ops.VARIABLE, [], [value.aval], value.name)[0]
            return value.tensor
        settings = {"value": None if value.aval.shape else value.value} | _marks(place)
        return add_node(self._builder, place.scope, ops.CONSTANT, [], [value.aval], settings=settings)[0]


def _place_of(equation: Any) -> str | None:
    traceback = equation.source_info.traceback
    return first_place((frame.file_name, frame.line_num) for frame in traceback.frames) if traceback else None


def _terms(equation: Any) -> dict[str, Any]:
    op, parameters = equation.primitive.name, equation.params
    if op == "dot_general":
        shape, axes = equation.invars[0].aval.shape, parameters["dimension_numbers"][0][0]
        return {ops.TERMS_PER_RESULT_ATTR: math.prod(shape[axis] for axis in axes)}
    if op == "conv_general_dilated":
        kernel, (outputs, inputs) = equation.invars[1].aval, parameters["dimension_numbers"].rhs_spec[:2]
        if set(parameters["lhs_dilation"]) - {1}:
            return {ops.TERMS_PER_INPUT_ATTR: kernel.size // kernel.shape[inputs]}
        return {ops.TERMS_PER_RESULT_ATTR: kernel.size // kernel.shape[outputs]}
    if op == "pad":
        axes = zip(equation.invars[0].aval.shape, parameters["padding_config"], strict=True)
        if all(isinstance(size, int) or not any(padding) for size, padding in axes):
            return {ops.KEEPS_FREE_SIZES_ATTR: True}
    return {}


def _handle_of(value: Value) -> Handle | None:
    return value.handle if isinstance(value, _Stored) else value if isinstance(value, Handle) else None


def _marks(place: _Place) -> dict[str, Any]:
    return {ops.TRANSPOSED_ATTR: True} if place.is_backward else {}


def _is_transform(part: Any) -> bool:
    return type(part).__name__ == "Transform"


def _function_body(equation: Any) -> Any:
    """That of a `jit`, a `remat` or a function with its own derivative, which takes the equation's inputs."""
    if ops.kind_of(equation.primitive.name) & (Kind.OPAQUE | Kind.JUNCTION):
        return None
    for body in (equation.params[key] for key in _BODY_PARAMETERS if key in equation.params):
        jaxpr = getattr(body, "jaxpr", body)
        if (len(jaxpr.invars), len(jaxpr.outvars)) == (len(equation.invars), len(equation.outvars)):
            return body
    return None


def _all_equations(jaxpr: Any) -> Iterator[Any]:
    for equation in jaxpr.eqns:
        yield equation
        if (body := _function_body(equation)) is not None:
            yield from _all_equations(getattr(body, "jaxpr", body))
