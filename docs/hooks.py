"""MkDocs hooks that bring the changelog and the contributors' guide into the site.

Those files lie above docs/, so their links are moved down a folder, and links to them likewise.
"""

from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

_FROM_ABOVE = "CHANGELOG.md", "CONTRIBUTING.md"


def on_files(files: Files, config: MkDocsConfig) -> None:
    for name in _FROM_ABOVE:
        text = Path(config.docs_dir).with_name(name).read_text(encoding="utf-8")
        files.append(File.generated(config, name, content=text.replace("](docs/", "](")))


def on_page_markdown(markdown: str, **_: object) -> str:
    for name in _FROM_ABOVE:
        markdown = markdown.replace(f"](../{name}", f"]({name}")
    return markdown
