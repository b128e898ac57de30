"""From the command line's words to one graph and its analysis."""

from __future__ import annotations

from argparse import Namespace
from dataclasses import asdict, dataclass

from tb_varhide.analysis import Analysis
from tb_varhide.cli.arguments import SELECTORS
from tb_varhide.cli.console import Console
from tb_varhide.rewriting import analyze_original
from tb_varhide.sources import GraphEntry, Source, open_source
from tb_varhide.sources.source import ONLY_RUN


@dataclass(frozen=True)
class Selection:
    run: str | None = None
    tag: str | None = None
    graph: str | None = None
    signature: str | None = None

    @classmethod
    def of(cls, args: Namespace) -> Selection:
        return cls(**{name: getattr(args, name) for name in SELECTORS})

    def fits(self, entry: GraphEntry) -> bool:
        return (
            self.tag in (None, entry.tag)
            and self.graph in (None, entry.name, entry.model_class)
            and self.signature in (None, entry.signature)
        )


def read_source(path: str, format: str | None, console: Console) -> Source:
    console.subject = "standard input" if path == "-" else path
    console.progress.start_step("reading", 0.0, 0.4)
    return open_source(path, format=format, warn=console.warn, progress=console.progress.advance)


def place_of(source: Source, run: str) -> str:
    return source.name if run == ONLY_RUN else f"{source.name.rstrip('/')}/{run}"


def choose(source: Source, selection: Selection, console: Console) -> GraphEntry:
    """The selected graph. A choice that was left to us is told to the user."""
    entry = source.select(**asdict(selection))
    console.subject = place = place_of(source, entry.run)
    if entry.run != selection.run and len(source.runs()) > 1:
        console.note(f"{source.name}: using run {entry.run!r}")
    candidates = sum(map(selection.fits, source.graphs(entry.run)))
    if candidates > 1:
        console.note(f"{place}: using graph {entry.name!r} of {candidates}; `tb-varhide list` shows all")
    return entry


def analyze_entry(entry: GraphEntry, console: Console) -> Analysis:
    model = entry.load()
    console.progress.start_step("analysing", 0.4, 0.7)
    with console.naming_subject():
        return analyze_original(model)


def read_analysis(args: Namespace, console: Console) -> Analysis:
    source = read_source(args.source, args.format, console)
    return analyze_entry(choose(source, Selection.of(args), console), console)
