"""MkDocs hooks that make pages written for GitHub read the same in the site."""

import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

# These lie above docs/, so their links are moved down a folder, and links to them likewise.
_FROM_ABOVE = "CHANGELOG.md", "CONTRIBUTING.md"


def on_files(files: Files, config: MkDocsConfig) -> None:
    for name in _FROM_ABOVE:
        text = Path(config.docs_dir).with_name(name).read_text(encoding="utf-8")
        files.append(File.generated(config, name, content=text.replace("](docs/", "](")))


def on_page_markdown(markdown: str, **_: object) -> str:
    for name in _FROM_ABOVE:
        markdown = markdown.replace(f"](../{name}", f"]({name}")
    return markdown


def on_page_content(html: str, **_: object) -> str:
    """GitHub needs a backslash before a `|` in a table's code, and MkDocs would show it."""
    return re.sub(r"(?s)<table>.*?</table>", lambda table: table[0].replace("\\|", "|"), html)
