"""MkDocs hooks that add the pages which exist only on the site.

One kind is the API reference, with a page for each public module. The other shows a file from outside docs/
that a page links to, so that the same link works in the repository and on the site.
"""

import posixpath
import re
from pathlib import Path

from mkdocs.exceptions import PluginError
from mkdocs.structure.files import File, InclusionLevel

ROOT = Path(__file__).resolve().parent.parent
DOCS = ROOT / "docs"
API_PAGE = "reference/api.md"
MODULE_IN_TABLE = re.compile(r"^\| `(claw_[\w.]+)` \|", re.MULTILINE)
RELATIVE_LINK = re.compile(r"\[(?P<label>[^\[\]]+)\]\((?P<path>[\w./-]+)(?P<anchor>#[^)]*)?\)")
# Classes that nobody imports, but whose methods are public, under the way in which one gets an instance.
REACHED_CLASSES = {
    "claw_core": {
        "toolbox.auth": "claw_core.toolbox.auth.Auth",
        "toolbox.triggers": "claw_core.toolbox.triggers.triggers.Triggers",
    },
    "claw_core.testing": {"A running cassette": "claw_core.testing.cassettes.lifecycle.Cassette"},
}
NOT_SEARCHED = "---\nsearch:\n  exclude: true\n---\n"


def public_modules():
    return MODULE_IN_TABLE.findall((DOCS / API_PAGE).read_text(encoding="utf-8"))


def on_config(config):
    (reference,) = (part["Reference"] for part in config.nav if "Reference" in part)
    reference[0]["Python API"] += [f"reference/api/{module}.md" for module in public_modules()]


def on_files(files, config):
    for module in public_modules():
        files.append(File.generated(config, f"reference/api/{module}.md", content=api_page(module)))

    written = [Path(file.abs_src_path) for file in files.documentation_pages() if file.abs_src_path]
    for path in files_linked_from(written):
        uri, content = site_uri(path), page_showing(path)
        files.append(File.generated(config, uri, content=content, inclusion=InclusionLevel.NOT_IN_NAV))


def on_page_markdown(markdown, page, **_):
    if not page.file.abs_src_path:
        return markdown
    if page.file.src_uri == API_PAGE:
        markdown = MODULE_IN_TABLE.sub(r"| [`\1`](api/\1.md) |", markdown)
    return with_site_links(markdown, Path(page.file.abs_src_path))


def api_page(module):
    page = f"# {module}\n\n::: {module}\n"
    for heading, path in REACHED_CLASSES.get(module, {}).items():
        options = "{heading_level: 3, merge_init_into_class: false}"
        page += f"\n## {heading}\n\n::: {path}\n    options: {options}\n"
    return page


def files_linked_from(pages):
    """The files outside docs/ that these pages link to, directly or through another Markdown file."""
    found, unread = set(), list(pages)
    while unread:
        page = unread.pop()
        for link in RELATIVE_LINK.finditer(page.read_text(encoding="utf-8")):
            target = (page.parent / link["path"]).resolve()
            if target.is_file() and not target.is_relative_to(DOCS) and target not in found:
                found.add(target)
                if target.suffix == ".md":
                    unread.append(target)
    return sorted(found)


def site_uri(path):
    if path.is_relative_to(DOCS):
        return path.relative_to(DOCS).as_posix()
    name = path.relative_to(ROOT).as_posix().removeprefix(".").removesuffix(".md")
    return f"repository/{name}.md"


def page_showing(path):
    text = path.read_text(encoding="utf-8")
    if path.suffix == ".md":
        return with_site_links(text, path)
    return f"{NOT_SEARCHED}# `{path.relative_to(ROOT).as_posix()}`\n\n`````{path.suffix[1:]}\n{text}`````\n"


def with_site_links(markdown, page):
    def on_site(link):
        target = (page.parent / link["path"]).resolve()
        if page.is_relative_to(DOCS) and target.is_relative_to(DOCS):
            return link[0]
        if not target.exists():
            raise PluginError(f"{page.relative_to(ROOT)} links to {link['path']}, which does not exist.")
        if target.is_dir():  # The site has no page for a folder.
            return link["label"]
        path = posixpath.relpath(site_uri(target), posixpath.dirname(site_uri(page)) or ".")
        return f"[{link['label']}]({path}{link['anchor'] or ''})"

    return RELATIVE_LINK.sub(on_site, markdown)
