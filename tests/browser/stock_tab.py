"""TensorBoard's own Graphs tab."""

from __future__ import annotations

from playwright.sync_api import Page


def open_stock_tab(page: Page, address: str) -> None:
    """Wait for it to draw the first run; it does not follow a run that the URL names."""
    page.goto(f"{address}#graphs")
    page.locator("tf-graph-scene #root g.node").first.wait_for()
    board = page.locator("tf-graph-dashboard tf-graph-board").element_handle()
    page.wait_for_function("board => board.progress.value >= 100", arg=board)


def stock_arrows(page: Page) -> set[tuple[str, str]]:
    edges = page.locator("tf-graph-scene #root g.edge[data-edge]")
    names = edges.evaluate_all("edges => edges.map(edge => edge.dataset.edge.split('--'))")
    return {(source, target) for source, target in names}
