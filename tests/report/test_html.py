"""The report in a notebook. tests/stacks/jupyter has it fold in a real one."""

from unittest.mock import ANY
from xml.etree import ElementTree

import tb_varhide
from tests.support.graphs import LOGS, sketch


def page_of(source):
    return ElementTree.fromstring(
        tb_varhide.inspect(source)._repr_html_().replace("<br>", "<br/>").replace(" open>", ' open="">')
    )


def rows(element):
    found = (row for row in element.iter("tr") if len(row.findall("td")) > 1)
    return [["".join(cell.itertext()) for cell in row] for row in found]


def layers(names):
    lines, last = ["x Placeholder"], "x"
    for name in names:
        lines += [f"{name}/w VariableV2", f"{name}/MatMul MatMul {last} {name}/w"]
        last = f"{name}/MatMul"
    return sketch("\n".join(lines))


def test_a_module_is_a_row_that_folds_over_what_it_holds():
    page = page_of(LOGS / "tf1.15/gan_ref_variables")
    folds = {rows(fold)[0][0]: rows(fold) for fold in page.findall("table/tr/td/details")}
    # Layers of 4x8, 8x8 and 8x1, each with a bias.
    assert folds["discriminator shared"][0] == [
        *("discriminator shared", "2", "121"),
        *("?x1", "47.8%", str(2 * 2 * (4 * 8 + 8 * 8 + 8)), ANY),
        "6 variables, 6 shared",
    ]
    assert [row[0] for row in folds["generator"][1:4]] == ["fc0", "kernel", "bias"]
    opening, findings = ("".join(section.itertext()) for section in page.findall("details"))
    assert "discriminator: 121 (48%), by Adam" in opening
    assert "no optimizer writes generator" in findings


def test_a_long_model_starts_folded_and_keeps_every_module():
    names = [f"stage{stage}_layer{number}" for stage in range(4) for number in range(10)]
    page = page_of(layers(names))
    assert len(page.findall("table/tr")) < 20
    assert not page.findall("table//details[@open]")
    assert set(names) <= {row[0] for row in rows(page)}


def test_a_name_stays_text():
    name = "<script>$x$&amp;"
    assert rows(page_of(layers([name])))[0][0] == name
