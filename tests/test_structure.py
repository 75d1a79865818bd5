"""Rules for the source that no linter here checks."""

import ast
import importlib
import inspect
import re
from collections import Counter
from graphlib import TopologicalSorter
from pathlib import Path
from types import FunctionType
from typing import Protocol

import pytest

ROOT = Path(__file__).parent.parent
PACKAGES = {path.parents[1].name: path for path in sorted(ROOT.glob("packages/*/src/claw_*"))}
ADAPTERS = [name for name in PACKAGES if name not in ("core", "relay")]
PUBLIC_MODULES = re.findall(
    r"^\| `(claw_[\w.]+)` \|",
    (ROOT / "docs/reference/api.md").read_text(encoding="utf-8"),
    re.MULTILINE,
)


def nodes_of(folder, kinds):
    for path in sorted(folder.rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, kinds):
                yield path, node


def is_private(name):
    return name.startswith("_") and not name.endswith("__")


@pytest.mark.parametrize("adapter", ADAPTERS)
def test_an_adapter_imports_only_public_names(adapter):
    used = []
    for _, node in nodes_of(PACKAGES[adapter], (ast.Import, ast.ImportFrom, ast.Attribute)):
        if isinstance(node, ast.Import):
            assert not any(alias.name.startswith("claw_core") for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module.startswith("claw_core"):
            used += [(node.module, alias.name) for alias in node.names]
        elif isinstance(node, ast.Attribute) and getattr(node.value, "id", None) == "adapter":
            used.append(("claw_core.adapter", node.attr))

    public = {(module, name) for module in PUBLIC_MODULES for name in importlib.import_module(module).__all__}
    assert used
    assert set(used) - public <= {("claw_core", "adapter")}


@pytest.mark.parametrize("adapter", ADAPTERS)
def test_only_compat_touches_another_packages_private_attributes(adapter):
    attributes = list(nodes_of(PACKAGES[adapter], ast.Attribute))
    own = {node.attr for _, node in attributes if getattr(node.value, "id", None) == "self"}

    assert [
        f"{path.name}: {node.attr}"
        for path, node in attributes
        if is_private(node.attr) and node.attr not in own and path.name != "_compat.py"
    ] == []


@pytest.mark.parametrize("package", PACKAGES)
def test_no_import_closes_a_cycle(package):
    """Imports under TYPE_CHECKING and inside functions count too."""

    def name_of(path):
        return ".".join(path.relative_to(PACKAGES[package].parent).with_suffix("").parts).removesuffix(
            ".__init__"
        )

    imports = {name_of(path): set() for path in PACKAGES[package].rglob("*.py")}
    for path, node in nodes_of(PACKAGES[package], ast.ImportFrom):
        for alias in node.names:
            submodule = f"{node.module}.{alias.name}"
            imports[name_of(path)].add(submodule if submodule in imports else node.module)

    assert (
        set(TopologicalSorter(imports).static_order()) >= imports.keys()
    )  # A cycle raises, and names its modules.


@pytest.mark.parametrize("package", PACKAGES)
def test_no_two_classes_share_a_name(package):
    names = Counter(node.name for _, node in nodes_of(PACKAGES[package], ast.ClassDef))

    assert [name for name, count in names.items() if count > 1] == []


def gaps_in(name, documented, function):
    text = inspect.getdoc(documented)
    if not text or text.startswith(f"{name}("):  # A dataclass makes up a docstring from its signature.
        return [name]
    parameters = inspect.signature(function).parameters if inspect.isfunction(function) else ()
    wanted = [word for word in parameters if word not in ("self", "cls") and not word.startswith("_")]
    return [f"{name}({word})" for word in wanted if not re.search(rf"(?m)^\s+\**{word}:", text)]


def gaps_in_class(name, kind):
    constructing = next(base for base in kind.__mro__ if "__init__" in vars(base))
    is_protocol = Protocol in kind.__bases__
    has_parameters = constructing.__module__.startswith("claw_") and not is_protocol
    gaps = gaps_in(name, kind, kind.__init__ if has_parameters else None)
    inherited = {
        member for base in kind.__mro__ if not base.__module__.startswith("claw_") for member in vars(base)
    }
    for member_name in set(dir(kind)) - inherited:
        member = inspect.getattr_static(kind, member_name, None)
        is_public = not member_name.startswith("_")
        if is_public and isinstance(member, property | classmethod | staticmethod | FunctionType):
            member = getattr(kind, member_name)
            gaps += gaps_in(f"{name}.{member_name}", member, getattr(member, "__func__", member))
    return gaps


@pytest.mark.parametrize("module_name", PUBLIC_MODULES)
def test_each_public_class_method_and_parameter_has_a_docstring(module_name):
    module, gaps = importlib.import_module(module_name), []
    for name in module.__all__:
        public = getattr(module, name)
        if inspect.isclass(public):
            gaps += gaps_in_class(name, public)
        elif inspect.isfunction(function := inspect.unwrap(public)):
            gaps += gaps_in(name, function, function)

    assert sorted(gaps) == []


@pytest.mark.parametrize("package", PACKAGES)
def test_each_test_file_is_named_after_a_module(package):
    """A module with much to test may have several, such as test_client_reconnecting.py."""
    strays = []
    for path in sorted((ROOT / "tests" / package).rglob("test_*.py")):
        source = PACKAGES[package] / path.parent.relative_to(ROOT / "tests" / package)
        modules = [source.name, *(module.stem.lstrip("_") for module in source.glob("*"))]
        if not any(f"{path.stem}_".startswith(f"test_{module}_") for module in modules):
            strays.append(str(path.relative_to(ROOT)))

    assert strays == []
