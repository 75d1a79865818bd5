import ast
import importlib
import inspect
import re
import tomllib
from pathlib import Path

import pytest
from langgraph.checkpoint.memory import InMemorySaver

ROOT = Path(__file__).parent.parent
PAGES = {path.name: path for path in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])}
PAGES |= {f"{path.parent.name}/README.md": path for path in sorted(ROOT.glob("packages/*/README.md"))}
FOLLOWED_STEP_BY_STEP = ("tutorial.md", "testing.md")  # By test_docs_walkthroughs.py.


def blocks(page, language="python"):
    return re.findall(rf"```{language}\n(.*?)```", PAGES[page].read_text(encoding="utf-8"), re.DOTALL)


def model_for(page):
    """The `model` that a readme leaves to its reader. An adapter's needs one of its own framework."""
    folder = PAGES[page].parent
    testing = next(folder.glob("src/*/testing.py"), None)
    package = testing.parent.name if testing else "claw_langchain"
    return importlib.import_module(f"{package}.testing").ScriptedModel([])


@pytest.mark.filterwarnings("error::claw_core.ClawWarning")
@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page) and page not in FOLLOWED_STEP_BY_STEP]
)
async def test_the_examples_run(page, sandbox, monkeypatch, tmp_path, request):
    if page.startswith("relay"):
        network = request.getfixturevalue("network")
        monkeypatch.setenv("ARC_RELAY", network.url)
        monkeypatch.setenv("ARC_TOKEN", network.token("writer"))
        network.token("researcher")
    for vendor in ("ARCADE", "COMPOSIO"):
        monkeypatch.setenv(f"{vendor}_API_KEY", sandbox.api_key)
        monkeypatch.setenv(f"{vendor}_BASE_URL", sandbox.url)
    monkeypatch.chdir(tmp_path)
    # The reader has the claw.toml of "Running the examples in these pages", unless the page gives its own.
    settings = blocks(page, "toml")[0] if page == "configuration.md" else 'allow = ["Gmail.*"]'
    (tmp_path / "claw.toml").write_text(settings)
    sandbox.grant("you@example.com")
    namespace = {"__name__": "example"}
    if page.endswith("README.md"):
        namespace |= {"model": model_for(page), "checkpointer": InMemorySaver()}

    for block in blocks(page):
        result = eval(compile(block, page, "exec", flags=ast.PyCF_ALLOW_TOP_LEVEL_AWAIT), namespace)
        if inspect.iscoroutine(result):
            await result


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "py")])
def test_excerpts_quote_the_examples_as_they_are(page):
    def bare(code):
        """The formatter wraps a line by its indentation."""
        return re.sub(r"[\s,]", "", code)

    source = bare("".join(path.read_text(encoding="utf-8") for path in ROOT.glob("examples/**/*.py")))

    assert [excerpt for excerpt in blocks(page, "py") if bare(excerpt) not in source] == []


@pytest.mark.parametrize(
    "package", sorted(path.parent.name for path in ROOT.glob("packages/*/pyproject.toml"))
)
def test_each_package_has_a_readme_whose_links_work_outside_the_repository(package):
    folder = ROOT / "packages" / package
    project = tomllib.loads((folder / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    readme = (folder / project["readme"]).read_text(encoding="utf-8")

    assert not re.findall(r"\]\((?!https://)", readme)
    assert [path for path in re.findall(r"`(docs/.*?)`", readme) if not (ROOT / path).exists()] == []


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(
        r"\]\((?!http)([^)#]*)#?([^)]*)\)", PAGES[page].read_text(encoding="utf-8")
    ):
        path = PAGES[page].parent / (target or PAGES[page].name)
        assert path.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
            ]


def test_the_public_names_are_the_documented_ones():
    rows = re.findall(
        r"^\| `(claw_[\w.]+)` \|(.*)", PAGES["api.md"].read_text(encoding="utf-8"), re.MULTILINE
    )

    assert rows
    for name, listed in rows:
        module = importlib.import_module(name)
        assert set(module.__all__) == set(re.findall(r"`(\w+)`", listed))
        assert all(hasattr(module, public) for public in module.__all__)


def test_the_architecture_names_code_where_it_is():
    page = PAGES["architecture.md"]
    links = re.findall(r"\[`(\w+)`\]\(([^)]*\.py)\)", page.read_text(encoding="utf-8"))

    assert links
    for name, path in links:
        assert re.search(
            rf"(def|class) {name}\b|\n{name}\b", (page.parent / path).read_text(encoding="utf-8")
        ), name
