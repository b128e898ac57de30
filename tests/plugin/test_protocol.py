"""frontend/src/protocol.ts and the Python side say the same. TypeScript's compiler is the judge."""

import json
import shutil
import subprocess
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from tb_varhide.plugin.sharing import SharingReport
from tb_varhide.view import model
from tb_varhide.view.portable.model import SceneParts
from tb_varhide.view.state import ViewState
from tests.browser.bundle import FRONTEND
from tests.support.graphs import logged
from tests.support.views import viewer_of

PRELUDE = """
import type * as parts from %s;
import type * as protocol from %s;

/** Without the brand of a key, which JSON does not have. */
type Plain<T> = T extends protocol.BoxKey ? string
  : T extends object ? { [Name in keyof T]: Plain<T[Name]> } : T;
"""
SCALARS = {str: "string", int: "number", float: "number", bool: "boolean", NoneType: "null"}


def typescript(hint):
    origin, parts = get_origin(hint), get_args(hint)
    if is_dataclass(hint):
        members = (f"{model.camel_case(name)}: {typescript(of)}" for name, of in get_type_hints(hint).items())
        return "{ " + "; ".join(members) + " }"
    if origin in (Union, UnionType):
        return "(" + " | ".join(map(typescript, parts)) + ")"
    if origin is Literal:
        return "(" + " | ".join(map(json.dumps, parts)) + ")"
    if origin is list or (origin is tuple and parts[-1] is ...):
        return f"{typescript(parts[0])}[]"
    if origin is tuple:
        return "[" + ", ".join(map(typescript, parts)) + "]"
    if origin in (dict, Mapping):
        return "any" if parts[1] is Any else f"Record<string, {typescript(parts[1])}>"
    return SCALARS[getattr(hint, "__supertype__", hint)]


def fits(name, given, wanted):
    return f"export const {name} = (given: {given}): {wanted} => given;"


def complaints(lines, folder):
    checks = folder / "checks.ts"
    checks.write_text(
        PRELUDE % tuple(json.dumps(str(FRONTEND / "src" / name)) for name in ("offline/parts", "protocol"))
        + "\n".join(lines)
    )
    compiler = [shutil.which("node") or "node", FRONTEND / "node_modules/typescript/bin/tsc"]
    flags = "--noEmit --strict --skipLibCheck --lib es2023,dom --module esnext --moduleResolution bundler"
    done = subprocess.run([*compiler, *flags.split(), checks], cwd=folder, capture_output=True, text=True)
    return done.stdout + done.stderr


def test_both_sides_have_the_same_fields_and_types(tmp_path):
    # The route says which graph a view is of.
    answers = {"View": 'Omit<protocol.View, "graph" | "content" | "version">'}
    lines = []
    for name in ("View", "Details", "Hits"):
        ours, theirs = typescript(getattr(model, name)), f"Plain<{answers.get(name, f'protocol.{name}')}>"
        lines += [fits(f"sent{name}", ours, theirs), fits(f"expected{name}", theirs, ours)]

    ours, theirs = typescript(SceneParts), "Plain<parts.SceneParts>"
    lines += [fits("written", ours, theirs), fits("read", theirs, ours)]

    # The server takes more than the tab sends.
    read = " | ".join(json.dumps(model.camel_case(field.name)) for field in fields(ViewState))
    lines += [
        fits("names", "keyof protocol.ViewState", read),
        fits("state", "Plain<protocol.ViewState>", f"Partial<{typescript(ViewState)}>"),
    ]

    # The report has no dataclass, so a real one stands in.
    report = SharingReport(viewer_of(logged("tf1.15/gan_ref_variables"))).part("", False, None)
    lines.append(f"export const report: Plain<protocol.Sharing> = {json.dumps(report)};")
    assert complaints(lines, tmp_path) == ""
