"""What a report or a claim says, through the public API."""

import tb_varhide


def report(*source):
    return tb_varhide.inspect(*source).to_json()


def calls(facts, module):
    """How often the one module whose name ends in `module` is called."""
    (found,) = [m["calls"] for m in facts["modules"] if f"/{m['name']}".endswith(f"/{module}")]
    return found


def totals(facts):
    return facts["totals"]["shared_variables"], facts["totals"]["unique_parameters"]


def findings(facts):
    return sorted({finding["kind"] for finding in facts["findings"]})


def training(facts):
    return {v["name"]: v["training"] for v in facts["variables"] if v["kind"] == "weight"}


def verdict(claim, *arguments, **options):
    try:
        getattr(tb_varhide, f"assert_{claim}")(*arguments, **options)
    except AssertionError:
        return "fails"
    except tb_varhide.VarhideError:
        return "cannot tell"
    return "holds"
