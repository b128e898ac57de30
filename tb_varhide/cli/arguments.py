"""The arguments that several commands take."""

from __future__ import annotations

from argparse import ArgumentParser, ArgumentTypeError, Namespace, _ActionsContainer
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tb_varhide.passes.options import Options

# Repeated from the packages below, which take too long to import for --help. A test compares them.
FORMATS = (
    "events",
    "checkpoint",
    "keras",
    "keras-h5",
    "model-json",
    "keras-json",
    "graphdef",
    "metagraph",
    "savedmodel",
    "keras-metadata",
)
CONTROL_HIDINGS = ("variables", "all", "none")
FOLDINGS = ("auto", "always", "never")
COLOURINGS = ("module", "optimizer", "trainable", "device", "op", "parameters", "flops", "memory", "gradient")

SOURCE_HELP = "a logdir, graph file, saved model, checkpoint or transformers folder; - is standard input"
SELECTORS = {
    "run": "this run of a logdir",
    "tag": "a graph logged under this tag, or a SavedModel's MetaGraph",
    "graph": "the graph of this name, as the list command gives it",
    "signature": "this signature of a SavedModel or MetaGraph",
}

_COMPLETE_AS_PATH = {"bash": "_shtab_compgen_files", "zsh": "_files", "tcsh": "f"}


def add_path(parser: _ActionsContainer, *names: str, **settings: Any) -> None:
    action = parser.add_argument(*names, type=_path, **settings)
    vars(action)["complete"] = _COMPLETE_AS_PATH


def add_source(parser: ArgumentParser, metavar: str = "SOURCE") -> None:
    add_path(parser, "source", metavar=metavar, help=SOURCE_HELP)
    add_selection(parser)


def add_selection(parser: ArgumentParser, *, for_two_sources: bool = False) -> None:
    twice = "Given once, a flag holds for both sides; given twice, for OLD and then NEW."
    group = parser.add_argument_group("choosing a graph", twice if for_two_sources else None)
    action = "append" if for_two_sources else "store"
    for name, meaning in SELECTORS.items():
        group.add_argument(f"--{name}", action=action, metavar="NAME", help=meaning)
    group.add_argument(
        "--format",
        action=action,
        choices=FORMATS,
        metavar="FORMAT",
        help=f"read the file as one of {', '.join(FORMATS)} (default: told from its content)",
    )


def add_graph_output(parser: ArgumentParser) -> None:
    add_path(
        parser,
        "-o",
        "--output",
        metavar="OUT",
        help="a text (.pbtxt) or binary (.pb) file, either with .gz, or a folder for a logdir "
        "(default: text on standard output)",
    )


def add_switches(group: _ActionsContainer) -> None:
    """The switches that `rewrite` and `draw` share."""
    group.add_argument("--keep-variable-edges", action="store_true", help="do not hide variable edges")
    group.add_argument(
        "--hide-control",
        choices=CONTROL_HIDINGS,
        help="which control edges to hide (default: those of variables, unless their other edges are kept)",
    )
    group.add_argument(
        "--hide-op",
        action="append",
        default=[],
        metavar="TYPE",
        help="hide the ops of this type, or the layers of this class, and keep the paths; repeatable",
    )
    group.add_argument(
        "--hide-box",
        action="append",
        default=[],
        metavar="NAME",
        help="hide the node or scope with this original name, likewise; repeatable",
    )
    group.add_argument(
        "--fold",
        choices=FOLDINGS,
        default="auto",
        help="fold reused scopes; auto, the default, skips a fold that would draw a loop",
    )
    add_fold_scopes(group)


def options_of(args: Namespace, **others: Any) -> Options:
    """What the switches of `add_switches` ask for."""
    from tb_varhide.passes.options import Options

    return Options(
        hide_variable_edges=not args.keep_variable_edges,
        hide_control=args.hide_control,
        fold=args.fold,
        fold_scopes=tuple(args.fold_scope),
        hide_ops=tuple(args.hide_op),
        hide_boxes=tuple(args.hide_box),
        **others,
    )


def add_fold_scopes(group: _ActionsContainer) -> None:
    group.add_argument(
        "--fold-scope",
        type=_scope_pair,
        action="append",
        default=[],
        metavar="SRC=DST",
        help="fold scope SRC into DST though no variable proves it a call; repeatable",
    )


def add_port(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--port",
        type=whole_number(0, 65535),
        help="the port to serve on; 0 is any free one (default: the first free one from 6006)",
    )


def whole_number(least: int, most: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not (text.isdecimal() and least <= int(text) <= most):
            raise ArgumentTypeError(f"{text!r} is not a whole number from {least} to {most}")
        return int(text)

    return parse


def _path(text: str) -> str:
    # Usually a shell variable that was never set, and pathlib would take it for the current folder.
    if not text:
        raise ArgumentTypeError("the path is empty")
    return text


def _scope_pair(text: str) -> tuple[str, str]:
    call, _, module = text.partition("=")
    if not (call and module):
        raise ArgumentTypeError(f"{text!r} is not of the form SRC=DST")
    return call, module
