"""tb-varhide draw"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from tb_varhide import limits
from tb_varhide.cli import arguments, status
from tb_varhide.cli.console import Console

SUMMARY = "draw the tab's picture to a file"
DESCRIPTION = "Draw the tab's picture as SVG, PNG, PDF or DOT, or write the tab as one HTML file."
EXAMPLES = """\
  tb-varhide draw model.keras -o model.svg
  tb-varhide draw model.keras -o model.html
  tb-varhide draw model.keras -o block.pdf --scope encoder --open Dense --title Encoder
  tb-varhide draw logs --run train -o model.png --depth 2 --direction right
  tb-varhide draw graph.pb -o before.pdf --keep-variable-edges --fold never"""


def add_arguments(parser: ArgumentParser) -> None:
    arguments.add_source(parser)
    arguments.add_path(
        parser,
        "-o",
        "--output",
        metavar="OUT",
        required=True,
        help="a .svg, .png, .pdf, .html or .dot file; - is DOT on standard output",
    )
    group = parser.add_argument_group("what to draw")
    group.add_argument(
        "--depth",
        type=arguments.whole_number(0, limits.MAX_SCOPE_DEPTH),
        metavar="N",
        help="open N levels of boxes; 0 opens none (default: those that the tab starts with)",
    )
    group.add_argument("--scope", metavar="NAME", help="draw only the inside of this box")
    for flag, verb in (("--open", "open"), ("--closed", "close")):
        words = f"{verb} the boxes of this name or class; repeatable"
        group.add_argument(flag, action="append", default=[], metavar="NAME", help=words)
    group.add_argument(
        "--title", metavar="TEXT", help="write this above the picture (default: the name of the source)"
    )
    group.add_argument("--no-notes", action="store_true", help="leave out the notes on what is hidden")
    group.add_argument(
        "--direction", choices=("down", "right"), default="down", help="where arrows point (default: down)"
    )
    group.add_argument("--no-wrap", action="store_true", help="do not break a long chain into columns")
    group.add_argument(
        "--colour-by",
        "--color-by",
        choices=arguments.COLOURINGS,
        default="module",
        help="what a box's colour tells (default: module, which boxes share weights)",
    )
    arguments.add_switches(group)
    group.add_argument("--keep-training", action="store_true", help="do not hide training ops")


def run(args: Namespace, console: Console) -> int:
    from tb_varhide import drawing
    from tb_varhide.cli.atomic import is_stream
    from tb_varhide.cli.destination import Destination
    from tb_varhide.cli.reading import Selection, analyze_entry, choose, read_source
    from tb_varhide.view import Viewer

    format = drawing.format_of(args.output, is_stream=args.output == "-" or is_stream(args.output))
    options = arguments.options_of(args, hide_training=not args.keep_training)
    source = read_source(args.source, args.format, console)
    destination = Destination(args.output, source)
    analysis = analyze_entry(choose(source, Selection.of(args), console), console)
    console.progress.start_step("drawing", 0.7, 1.0)
    with console.naming_subject():
        viewer, state = Viewer(analysis), drawing.state_for(options, args.depth, analysis)
        state = drawing.framed(viewer, state, args.scope, args.open, args.closed)
        view = viewer.view(state)
        style = drawing.style_of(
            args.direction, args.colour_by, args.title, wrap=not args.no_wrap, notes=not args.no_notes
        )
        for note in view.notes:
            console.note(note)
        picture = drawing.file_of(viewer, state, format, drawing.name_of(args.source), style, console.warn)
    destination.write(picture, console)
    return status.SUCCESS
