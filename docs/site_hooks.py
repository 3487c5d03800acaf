"""MkDocs hooks, so that the pages' Markdown can be written to read well in the repository."""

import html
import re
from pathlib import Path

from latex2mathml.converter import convert
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

_ROOT = Path(__file__).parent.parent
_ROOT_PAGES = {"README.md": "index.md"} | {x: x for x in ("BUILD_NOTES.md", "CHANGELOG.md")}
_OUTSIDE_LINK = re.compile(r"(?<=\]\()\.\./([^)#]+)")
_MATHS = re.compile(r'<(span|div) class="arithmatex">\\[(\[](.*?)\\[)\]]</\1>', re.S)


def on_files(files: Files, config: MkDocsConfig) -> Files:
    """Adds the pages at the repository's root, and each other file that a page links to."""
    pages = files.documentation_pages()
    linked = {name for page in pages for name in _OUTSIDE_LINK.findall(page.content_string)}
    for name in linked | _ROOT_PAGES.keys():
        text = (_ROOT / name).read_text(encoding="utf-8")
        if name in _ROOT_PAGES:
            text = text.replace("](docs/", "](")
        elif name.endswith(".py"):
            text = f"# `{name}`\n\n```python\n{text}```\n"
        files.append(File.generated(config, _place_in_site(name), content=text))
    return files


def on_page_markdown(markdown: str, **_: object) -> str:
    return _OUTSIDE_LINK.sub(lambda link: _place_in_site(link[1]), markdown)


def on_page_content(content: str, **_: object) -> str:
    """Browsers draw MathML themselves, so the site loads no script from elsewhere."""

    def as_mathml(found: re.Match[str]) -> str:
        return convert(html.unescape(found[2]), display="block" if found[1] == "div" else "inline")

    return _MATHS.sub(as_mathml, content)


def _place_in_site(name: str) -> str:
    return _ROOT_PAGES.get(name) or f"source/{name}{'.md' * name.endswith('.py')}"
