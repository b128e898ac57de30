"""A variable's histograms, in its details."""

import shutil

import numpy as np
import pytest
from playwright.sync_api import expect
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.plugins.histogram.summary_v2 import histogram_pb
from tensorboard.summary.writer.event_file_writer import EventFileWriter

from tb_varhide.plugin.histograms import tags_of
from tests.browser import logs
from tests.browser.server import tensorboard
from tests.browser.tab import Tab


@pytest.mark.parametrize(
    ("variable", "own", "others"),
    [
        ("dense/kernel", ["dense/kernel_0/histogram"], ["dense_1/kernel_0/histogram", "old/dense/kernel"]),
        ("fc.weight", ["grads/fc.weight", "weights/fc/weight"], ["other_fc.weight"]),
        ("dense/kernel", [], ["kernel/histogram"]),  # Keras 3 may write every layer's under this one tag
        ("bias", [], ["dense/bias"]),
    ],
)
def test_the_tags_of_a_variable(variable, own, others):
    assert tags_of(variable, others + own) == own


def test_the_details_show_how_a_variable_moved_and_lead_to_its_histograms(page, tmp_path):
    shutil.copytree(logs.FIXTURES / "tf1.15/gan_ref_variables", tmp_path / "gan")
    writer = EventFileWriter(str(tmp_path / "gan/train"))
    for step in range(5):
        summary = histogram_pb("generator/fc0/kernel_0/histogram", np.linspace(-1, 1 + step, 50))
        writer.add_event(Event(wall_time=1 + step, step=10 * step, summary=summary))
    writer.close()
    flags = "--load_fast", "false", "--reload_interval", "0", "--reload_task", "blocking"
    with tensorboard(tmp_path, *flags) as address:
        tab = Tab(page, address).open("gan", selected="V:generator/fc0/kernel")
        chart = tab.details.get_by_role("img")
        expect(chart).to_have_attribute("aria-label", "From step 0 to 40, its values lie between -1 and 5")
        link = tab.details.get_by_role("link", name="Open in Histograms").get_attribute("href")
        assert link.endswith("#histograms&tagFilter=%5Egenerator%2Ffc0%2Fkernel_0%2Fhistogram%24")

        tab.go_to("^generator/fc1/kernel$")
        expect(tab.details).to_contain_text("generator/fc1/kernel")
        expect(chart).to_have_count(0)
