"""What the manual says is what the code does."""

import pkgutil
import re

import pytest

import tf_agents_lite
from tests.support import CHECKOUT
from tests.toy_envs import SIGN, SPACES
from tf_agents_lite import RunConfig, UserError
from tf_agents_lite.agents.registry import algorithms, is_built_in
from tf_agents_lite.cli import evaluate, export, play, report, reproduce
from tf_agents_lite.interface.spaces import SpaceLayout
from tf_agents_lite.interface.specs import AgentSpec, EnvSpec
from tf_agents_lite.settings.resolve import options_of

PAGES = [*sorted(CHECKOUT.glob("*.md")), *sorted(CHECKOUT.glob("docs/*.md"))]
ALGORITHM_PAGES = re.findall(
    r"\w+\.md", (CHECKOUT / "mkdocs.yml").read_text().split("Algorithms:")[1].split("Reference:")[0]
)
ACTIONS = ("box", "unbounded", "discrete", "multi_discrete", "dict")
OF_OTHER_PROGRAMS = {"adv", "good", "num", "lr", "tls", "protocol", "no", "nworkers", "nthreads"}
OF_OTHER_PROGRAMS |= {"silent", "retry", "data", "strict", "enable_batching"}
OF_NO_CONFIG = {
    "algorithm",
    "preset",
    "flagfile",
    "help",
    "peer",
    "workloads",
    "kills",
    "reference",
}


def text(name):
    return (CHECKOUT / "docs" / name).read_text()


def serves(algorithm, action, turns):
    leaves = SpaceLayout(action, "action").spaces
    agents = tuple(AgentSpec(name, {"observation": SIGN}, leaves) for name in "ab")
    spec = EnvSpec(agents[:1], seats=("a", "b")) if turns else EnvSpec(agents)
    unbiased = {"sender_bias": False, "receiver_bias": False} if algorithm == "comm_impala" else {}
    try:
        algorithms()[algorithm](**unbiased).check_env(spec)
    except UserError:
        return False
    return True


def test_the_support_table():
    rows = re.findall(r"^\| (`.*`) \| ((?:(?:yes|no) \| ?)+)$", text("environments.md"), re.M)
    table = {
        name: re.findall(r"\w+", cells)
        for names, cells in rows
        for name in re.findall(r"\w+", names)
    }
    assert table.keys() == {name for name, cls in algorithms().items() if is_built_in(cls)}
    for name, cells in table.items():
        by_action = [[serves(name, SPACES[x](), turns) for turns in (False, True)] for x in ACTIONS]
        actual = [*map(any, by_action), *map(any, zip(*by_action, strict=True))]
        assert [cell == "yes" for cell in cells] == actual, name


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_flags_and_links_exist(page):
    binaries = evaluate.EvaluateOptions, export.ExportOptions, play.PlayOptions
    others = report.ReportOptions, reproduce.ReproduceOptions
    known = {*options_of(RunConfig, *algorithms().values(), *binaries, *others)}
    known |= {f"no{name}" for name in known} | OF_OTHER_PROGRAMS | OF_NO_CONFIG
    assert set(re.findall(r"(?<![\w-])--([a-z]\w+)", page.read_text())) - known == set()
    prose = re.sub(r"(`+).*?\1", "", page.read_text(), flags=re.S)  # `f[i](x)` is no link.
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", x).replace(" ", "-") for x in headings]


@pytest.mark.parametrize("page", ALGORITHM_PAGES)
def test_each_algorithms_page_has_the_same_parts_and_links_to_its_update(page):
    headings = re.findall(r"^## (.*)", text(page), re.M)
    assert headings == ["Command", "Equations", "Flags", "Results", "Departures from the sources"]
    assert "\n$$\n" in text(page) and "](../tf_agents_lite/agents/" in text(page)


def test_the_reference_has_every_public_name():
    listed = [pkgutil.resolve_name(x) for x in re.findall(r"^::: (.*)", text("api.md"), re.M)]
    assert all(getattr(tf_agents_lite, name) in listed for name in tf_agents_lite.__all__)
    assert all(x.__doc__ and not x.__doc__.startswith(f"{x.__name__}(") for x in listed)


def test_the_public_api_is_the_documented_one():
    table = text("python.md").partition("## The public API")[2].partition("##")[0]
    named = {
        x for cell in re.findall(r"^\| (`.*?) \|", table, re.M) for x in re.findall(r"`(\w+)", cell)
    }
    assert named == set(tf_agents_lite.__all__)
    assert all(getattr(tf_agents_lite, name) for name in named)
