"""tb-varhide draw"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from tb_varhide import limits
from tb_varhide.cli import arguments, status
from tb_varhide.cli.console import Console
from tb_varhide.errors import VarhideError
from tb_varhide.wording import near_matches

if TYPE_CHECKING:
    from tb_varhide.analysis import Analysis
    from tb_varhide.view import ViewState

SUMMARY = "draw the tab's picture to a file"
DESCRIPTION = """\
Draw the tab's picture as SVG, PNG, PDF or DOT.
All but DOT need Graphviz's `dot`."""
EXAMPLES = """\
  tb-varhide draw model.keras -o model.svg
  tb-varhide draw logs --run train -o model.png --depth 2 --direction right
  tb-varhide draw graph.pb -o before.pdf --keep-variable-edges --fold never"""

_FORMATS = ("svg", "png", "pdf", "dot")


def add_arguments(parser: ArgumentParser) -> None:
    arguments.add_source(parser)
    arguments.add_path(
        parser,
        "-o",
        "--output",
        metavar="OUT",
        required=True,
        help="a .svg, .png, .pdf or .dot file; - is DOT on standard output",
    )
    group = parser.add_argument_group("what to draw")
    group.add_argument(
        "--depth",
        type=arguments.whole_number(0, limits.MAX_SCOPE_DEPTH),
        metavar="N",
        help="open N levels of boxes; 0 opens none (default: those that the tab starts with)",
    )
    group.add_argument(
        "--direction", choices=("down", "right"), default="down", help="where arrows point (default: down)"
    )
    arguments.add_hiding(group)
    group.add_argument("--keep-training", action="store_true", help="do not hide training ops")
    group.add_argument(
        "--fold", choices=("auto", "never"), default="auto", help="fold reused scopes (default: auto)"
    )


def run(args: Namespace, console: Console) -> int:
    from tb_varhide import drawing
    from tb_varhide.cli.destination import Destination
    from tb_varhide.cli.reading import Selection, analyze_entry, choose, read_source
    from tb_varhide.view import Viewer

    format = _format_of(args.output)
    if format != "dot":
        drawing.find_dot()
    source = read_source(args.source, args.format, console)
    destination = Destination(args.output, source)
    analysis = analyze_entry(choose(source, Selection.of(args), console), console)
    console.progress.start_step("drawing", 0.7, 1.0)
    with console.naming_subject():
        view = Viewer(analysis).view(_state(args, analysis))
        for note in view.notes:
            console.note(note)
        dot_text = drawing.write_dot(view, args.direction)
        picture = dot_text.encode() if format == "dot" else drawing.render(dot_text, format, console.warn)
    destination.write(picture, console)
    return status.SUCCESS


def _format_of(output: str) -> str:
    from tb_varhide.cli.atomic import is_stream

    extension = Path(output).suffix.lower()[1:]
    if extension in _FORMATS:
        return extension
    if output == "-" or is_stream(output):
        return "dot"
    raise VarhideError(f"{output}: the name must end in .svg, .png, .pdf or .dot")


def _state(args: Namespace, analysis: Analysis) -> ViewState:
    from tb_varhide.passes.options import control_hiding
    from tb_varhide.view import ViewState

    return ViewState(
        hide_variables=not args.keep_variable_edges,
        hide_control=control_hiding(args.hide_control, not args.keep_variable_edges),
        fold=args.fold == "auto",
        hide_training=not args.keep_training,
        hidden_ops=tuple(args.hide_op),
        hidden_boxes=tuple(_box_key(name.strip("/"), analysis) for name in args.hide_box),
        depth=args.depth,
    )


def _box_key(name: str, analysis: Analysis) -> str:
    """The view passes over a key that it does not know, which suits an old link but would hide a typo."""
    if name in analysis.graph.index:
        return f"n:{name}"
    if analysis.scopes.index.get(name):
        return f"s:{name}"
    known = [*analysis.scopes.paths, *analysis.graph.names]
    raise VarhideError(f"there is no node or scope {name!r}{near_matches(name, known)}")
