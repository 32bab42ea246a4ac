"""The parts of --help that argparse does not lay out well by itself."""

import argparse
import textwrap
from collections.abc import Iterable, Mapping

from genarray.cli.arguments import Command

_WIDTH = 79
_REPEATS: dict[object, str] = {"?": "[{}]", "*": "[{} ...]", "+": "{} ..."}


def paragraphs(command: Command) -> list[str]:
    """The command's one-line summary, and then the rest of its description."""
    return [" ".join(text.split()) for text in (command.run.__doc__ or "").split("\n\n")]


def description(command: Command) -> str:
    return "\n\n".join(_wrapped(text) for text in paragraphs(command))


def overview(groups: Mapping[str, Iterable[str]], commands: Mapping[str, Command]) -> str:
    """Lists the commands under their groups' titles, which argparse cannot do."""
    lines = []
    for title, names in groups.items():
        lines += ["", f"{title}:"]
        for name in filter(commands.__contains__, names):
            lines.append(_wrapped(paragraphs(commands[name])[0], label=f"  {name:10}"))
    return "\n".join(lines)


def usage(parser: argparse.ArgumentParser) -> str:
    """Names only the operands and the required options: a full list would bury a usage error."""
    words = [parser.prog]
    for action in parser._actions:
        if action.required or not action.option_strings:
            words += [*action.option_strings[:1], value_of(action)]
    return " ".join([*words, "[options]"])


def value_of(action: argparse.Action) -> str:
    """The placeholder for an argument's value, such as `FILE`, `[FILE ...]` or `{v,z}`."""
    if action.nargs == 0:
        return ""
    choices = action.choices and f"{{{','.join(map(str, action.choices))}}}"
    return _REPEATS.get(action.nargs, "{}").format(choices or action.metavar or action.dest.upper())


def _wrapped(text: str, label: str = "") -> str:
    indent = " " * len(label)
    return textwrap.fill(
        text, _WIDTH, initial_indent=label, subsequent_indent=indent, break_on_hyphens=False
    )
