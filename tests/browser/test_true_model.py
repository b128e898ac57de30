"""The tab shows what a run holds now, or says that it cannot."""

import shutil
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from tests.browser import logs
from tests.browser.server import tensorboard
from tests.browser.tab import Tab

CHAINED = "tf1.15/sonnet_chained"


@pytest.fixture(autouse=True)
def failed_requests_are_expected(console_errors):
    yield
    console_errors[:] = [error for error in console_errors if "Failed to load resource" not in error]


def graph_file(folder, last_op):
    folder.mkdir()
    (folder / "graph.pb").write_bytes(logs.chain(["x", last_op]).SerializeToString())
    return folder / "graph.pb"


def test_a_run_that_is_deleted_and_logged_anew_is_never_shown_as_it_was(page, tmp_path):
    logs.write_run(tmp_path / "first", logs.chain(["x", "old"]))
    logs.write_run(tmp_path / "second", logs.chain(["x", "other"]))
    with tensorboard(tmp_path, "--reload_interval", "1") as address:
        tab = Tab(page, address).open("first")
        choice = tab.root.get_by_label("Run", exact=True).get_by_role("option", name="first")
        tab.choose("Run", "second")
        shutil.rmtree(tmp_path / "first")
        expect(choice).to_have_count(0)
        # Nothing but its content tells it from the old one, not even the time of logging.
        logs.write_run(tmp_path / "first", logs.chain(["x", "new"]))
        tab.choose("Run", "first")
        assert tab.arrows() == {("x", "new")}

        shutil.rmtree(tmp_path / "first")
        expect(tab.alert).to_contain_text("first is gone")
        assert tab.names() == set()
        tab.press("Open second")
        assert tab.arrows() == {("x", "other")}
        page.close()


@pytest.mark.slow
def test_an_open_tab_follows_a_server_that_stops_and_starts_again(browser, page, tmp_path):
    logdir = tmp_path / "logs"
    logs.write_run(logdir / "run", logs.chain(["x", "old"]))
    with browser.new_context() as elsewhere:
        with tensorboard(logdir) as address:
            tab, dropper = Tab(page, address).open("run"), Tab(elsewhere.new_page(), address).open("run")
            dropper.drop(graph_file(tmp_path / "before", "first_drop"))
        tab.switch("Hide training ops", False)
        expect(tab.alert).to_contain_text("does not answer")

        shutil.rmtree(logdir)
        logs.write_run(logdir / "run", logs.chain(["x", "new"]))
        with tensorboard(logdir, "--port", str(urlsplit(address).port)):
            expect(tab.box("new")).to_be_visible()
            expect(tab.alert).to_have_count(0)

            expect(dropper.alert).to_contain_text("Drop it again")
            assert dropper.names() == set()
            dropper.drop(graph_file(tmp_path / "after", "second_drop"))
            assert dropper.arrows() == {("x", "second_drop")}
            page.close()


def test_two_people_who_drop_files_of_one_name_each_keep_their_own(browser, tab, address, tmp_path):
    tab.open("pipeline").drop(graph_file(tmp_path / "mine", "mine"))
    with browser.new_context() as elsewhere:
        other = Tab(elsewhere.new_page(), address).open("pipeline")
        other.drop(graph_file(tmp_path / "theirs", "theirs"))
        assert other.arrows() == {("x", "theirs")}
    tab.page.reload()
    assert tab.settle().arrows() == {("x", "mine")}


def test_a_dropped_folder_is_drawn_and_its_weights_are_not_sent(tab, tmp_path):
    drawn = tab.open(CHAINED).arrows()
    shutil.copytree(logs.FIXTURES / CHAINED, tmp_path / "logs/train")
    with (tmp_path / "logs/train/epoch_1.keras").open("wb") as weights:
        weights.truncate(2**30)  # more than the server takes
    tab.drop(tmp_path / "logs")
    assert tab.run().startswith("logs/train (dropped)")
    assert tab.arrows() == drawn
    expect(tab.alert).to_contain_text("logs/train/epoch_1.keras")


@pytest.mark.parametrize("as_folder", [True, False], ids=["its folder", "its files"])
def test_a_saved_model_is_dropped_with_its_layers(tab, as_folder):
    model = logs.FIXTURES / "keras2/saved_model"
    tab.open("pipeline").drop(*[model] if as_folder else model.glob("*.pb"))
    assert "saved_model" in tab.run()
    expect(tab.root.get_by_label("Graph", exact=True)).to_contain_text("layers")
    if as_folder:  # its own weights are no file that was left out
        expect(tab.alert).to_have_count(0)


def test_several_files_become_a_run_each_and_one_that_is_no_graph_is_named(tab, tmp_path):
    for name in ("one", "two"):
        (tmp_path / f"{name}.pbtxt").write_text(str(logs.chain(["x", name])))
    (tmp_path / "notes.txt").write_text("Remember the milk.")
    tab.open("pipeline").drop(*(tmp_path / name for name in ("one.pbtxt", "notes.txt", "two.pbtxt")))
    assert tab.arrows() == {("x", "one")}
    expect(tab.alert).to_contain_text("notes.txt")
    second = tab.root.get_by_label("Run", exact=True).get_by_role("option", name="two.pbtxt").inner_text()
    tab.choose("Run", second)
    assert tab.arrows() == {("x", "two")}
