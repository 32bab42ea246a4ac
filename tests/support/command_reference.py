"""Writes docs/commands.md from the parser: `make reference`.

It reads the arguments themselves, since argparse's layout changes with Python and the terminal.
"""

import argparse
import html
import re
import textwrap
from pathlib import Path

from genarray.cli.help_texts import paragraphs, value_of
from genarray.cli.main import COMMAND_GROUPS, command_named
from support.surface import parsers

PAGE = Path(__file__).parents[2] / "docs/commands.md"
OF_EVERY_COMMAND = ("help", "alone", "debug")
GUIDES = {
    "annotation.md": ["annotate"],
    "catalog.md": ["catalog", "variants", "lookup"],
    "cluster.md": ["split"],
    "exports.md": ["export"],
    "families.md": ["family"],
    "genomicsdb.md": ["query"],
    "joint.md": ["genotype"],
    "loading.md": ["add", "init", "load"],
    "quality.md": ["stats", "kinship", "report"],
    "queries.md": ["view", "info"],
    "recipes.md": ["batch"],
    "samples.md": ["samples"],
    "server.md": ["server"],
    "tutorial.md": ["example"],
    "upkeep.md": ["status", "log", "remove", "rename", "compact", "vacuum", "verify"],
}
INTRODUCTION = """\
<!-- `make reference` writes this page from the help texts in genarray/cli. Edit those. -->

# Command reference

This page has the text of `genarray COMMAND --help`. The [glossary](glossary.md) has the terms.

Options cannot be abbreviated. An option that takes a value may be given only once, unless its
description says otherwise. Messages go to standard error, and the exit statuses are listed under
[troubleshooting](troubleshooting.md#exit-statuses)."""
CODE = re.compile(
    r"(?<![\w'])'[^']+'(?!\w)"  # a quoted expression
    r"|(?<![\w-])--?[A-Za-z][\w=-]*"  # a flag
    r"|\bgenarray [a-z]+\b(?: --[a-z]+)?"
)


def markdown(text):
    """Help text with its flags and commands as code, and the rest escaped."""
    words = (html.escape(each, quote=False) for each in CODE.split(text))
    plain = [re.sub(r"[*|\[]|\b_|_\b", r"\\\g<0>", each) for each in words]
    codes = [f"`{each}`" for each in CODE.findall(text)]
    return "".join(map("".join, zip(plain, [*codes, ""], strict=True)))


def paragraph(text):
    return textwrap.fill(text, 110, break_on_hyphens=False, break_long_words=False)


def table(heading, rows):
    return "\n".join([f"| {heading} | |", "|---|---|", *(f"| {a} | {b} |" for a, b in rows)])


def argument_row(action):
    typed = " ".join(filter(None, [", ".join(action.option_strings), value_of(action)]))
    meaning = markdown(action.help % vars(action))
    is_required = action.required and action.option_strings
    return f"`{typed}`", f"{meaning} (required)" if is_required else meaning


def command_blocks(name, parser):
    command = command_named(name)
    [guide] = (page for page, names in GUIDES.items() if name in names)
    yield f"### {name}"
    yield paragraph(f"{markdown(' '.join(paragraphs(command)))} Guide: [{guide}]({guide}).")
    yield f"```text\nusage:    {parser.usage}\nexample:  {command.example}\n```"
    operands, options, *sections = parser._action_groups
    own = [each for each in options._group_actions if each.dest not in OF_EVERY_COMMAND]
    groups = [("arguments", None, operands._group_actions + own)]
    groups += [(each.title, each.description, each._group_actions) for each in sections]
    for title, remark, actions in groups:
        shown = [each for each in actions if each.help != argparse.SUPPRESS]
        yield table(markdown(title[0].upper() + title[1:]), map(argument_row, shown))
        if remark:
            yield markdown(remark)


def blocks():
    by_name = {prog.split()[-1]: parser for prog, parser in parsers().items()}
    yield INTRODUCTION
    shared = (each for each in by_name["info"]._actions if each.dest in OF_EVERY_COMMAND)
    yield table("Options of every command", map(argument_row, shared))
    for title, names in COMMAND_GROUPS.items():
        yield f"## {title.capitalize()}"
        summaries = ((name, markdown(paragraphs(command_named(name))[0])) for name in names)
        yield table("Command", ((f"[`{name}`](#{name})", text) for name, text in summaries))
        for name in names:
            yield from command_blocks(name, by_name[name])


def page_text():
    return "\n\n".join(blocks()) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page_text())
