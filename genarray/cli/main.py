"""The `genarray` command: the only place where an error becomes an exit status."""

import argparse
import importlib
import os
import signal
import sys
import warnings
from collections.abc import Iterable, Sequence
from typing import Any

from genarray.cli.arguments import add_all
from genarray.cli.messages import say
from genarray.cli.process import tune_process
from genarray.core.errors import GenarrayError, GenarrayWarning
from genarray.core.version import VERSION

# The module in which each is a function.
_COMMANDS = {
    **dict.fromkeys(["init", "load", "add", "split"], "loading"),
    **dict.fromkeys(["info", "view", "query", "export"], "reading"),
    **dict.fromkeys(["catalog", "variants", "lookup", "annotate", "stats", "report"], "catalog"),
    **dict.fromkeys(["batch", "server"], "server"),
    **dict.fromkeys(["status", "log", "remove", "rename"], "maintenance"),
    **dict.fromkeys(["compact", "vacuum", "verify"], "maintenance"),
}
_EXAMPLE = """\
  genarray add cohort A.g.vcf.gz B.g.vcf.gz
  genarray view cohort -r chr20:100000-101000
  genarray catalog cohort --reference GRCh38.fa
  genarray lookup cohort chr20:100123:G:T"""
# An abbreviation in a script would stop working once a later flag began the same way.
_STYLE: dict[str, Any] = {
    "allow_abbrev": False,
    "formatter_class": argparse.RawDescriptionHelpFormatter,
}


class _StoreOnce(argparse.Action):
    """argparse's own would silently keep the last of several values."""

    def __call__(
        self,
        parser: argparse.ArgumentParser,
        namespace: argparse.Namespace,
        values: object,
        option_string: str | None = None,
    ) -> None:
        given = vars(namespace).setdefault("_given", set())
        if self.dest in given:
            raise argparse.ArgumentError(self, "may be given only once")
        given.add(self.dest)
        setattr(namespace, self.dest, values)


def build_parser(names: Iterable[str] = _COMMANDS) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="genarray",
        description="A columnar store for the variant calls of a cohort.",
        epilog=f"example:\n{_EXAMPLE}\n\nEach command has its own --help.",
        **_STYLE,
    )
    parser.add_argument("--version", action="version", version=f"genarray {VERSION}")
    _add_debug(parser, False)
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name in names:
        module = importlib.import_module(f"genarray.cli.{_COMMANDS[name]}")
        run, example, arguments = getattr(module, name)
        command = commands.add_parser(
            name,
            help=run.__doc__,
            description=run.__doc__,
            epilog=f"example:\n  {example}",
            **_STYLE,
        )
        command.register("action", None, _StoreOnce)
        add_all(command, *arguments)
        # A default here would undo a --debug before the command.
        _add_debug(command, argparse.SUPPRESS)
        command.set_defaults(run=run, parser=command)
    return parser


def _add_debug(parser: argparse.ArgumentParser, default: object) -> None:
    parser.add_argument(
        "--debug", action="store_true", default=default, help="show a traceback on an error"
    )


def _parse(arguments: Sequence[str]) -> argparse.Namespace:
    # Setting up every command would add a twentieth to a small query.
    names = [name for name in arguments[:1] if name in _COMMANDS] or _COMMANDS
    options, rest = build_parser(names).parse_known_args(arguments)
    if rest and ("files" not in options or any(each.startswith("-") for each in rest)):
        options.parser.error(f"unrecognized arguments: {' '.join(rest)}")
    if rest:  # argparse ends a list of files at the first option
        options.files = [*options.files, *rest]
    return options


def main(arguments: Sequence[str] | None = None) -> int:
    if arguments is None:
        tune_process()
        arguments = sys.argv[1:]
    options = _parse(arguments)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("default", GenarrayWarning)
            warnings.showwarning = lambda message, *_: say(options, f"warning: {message}")
            options.run(options)
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader has what it wants; keep Python from trying the pipe again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except KeyboardInterrupt:
        say(options, "interrupted")
        return 128 + signal.SIGINT
    except Exception as error:
        if options.debug:
            raise
        say(options, f"error: {_explain(error)}")
        return 1
    return 0


def _explain(error: Exception) -> str:
    if isinstance(error, GenarrayError):
        return str(error)
    if isinstance(error, OSError):
        return f"{error.filename}: {error.strerror}" if error.filename else str(error)
    if isinstance(error, MemoryError):
        return "out of memory"
    return f"{error!r}; this is a fault in genarray, and genarray --debug shows where"
