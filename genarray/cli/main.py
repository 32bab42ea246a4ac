"""The `genarray` command: the only place where an error becomes an exit status."""

import argparse
import atexit
import ctypes
import gc
import importlib
import io
import os
import signal
import sys
import traceback
import warnings
from collections.abc import Iterable, Sequence
from contextlib import nullcontext, redirect_stdout, suppress
from functools import partial
from typing import Any

from genarray.cli import help_texts
from genarray.cli.arguments import Command, add_all, argument, flag
from genarray.cli.messages import say
from genarray.cli.ranks import run_command
from genarray.core.errors import GenarrayError, GenarrayWarning
from genarray.core.version import VERSION
from genarray.flags import UsageError
from genarray.runtime.launcher import all_ranks_run, launched_rank
from genarray.runtime.signals import Terminated, unwinding_on_signals

# The commands as --help groups them, each with the module in which it is a function.
COMMAND_GROUPS = {
    "try it": {"example": "example"},
    "load samples": dict.fromkeys(["add", "init", "load", "split"], "loading"),
    "call and read genotypes": {
        "genotype": "genotyping",
        **dict.fromkeys(["view", "export", "query"], "reading"),
    },
    "find variants": {
        **dict.fromkeys(["catalog", "annotate", "variants", "lookup"], "catalog"),
        "family": "families",
    },
    "describe and check samples": {
        "samples": "samples",
        **dict.fromkeys(["stats", "kinship", "report"], "quality"),
    },
    "browse and join": dict.fromkeys(["server", "batch"], "server"),
    "look after a store": {
        "info": "reading",
        **dict.fromkeys(["status", "log", "remove", "rename"], "maintenance"),
        **dict.fromkeys(["compact", "vacuum", "verify"], "maintenance"),
    },
}
_MODULES = {name: module for group in COMMAND_GROUPS.values() for name, module in group.items()}
_DESCRIPTION = "Store a cohort's gVCFs or VCFs, joint-call them, and query the genotypes."
_EXAMPLE = """\
  genarray add cohort A.g.vcf.gz B.g.vcf.gz
  genarray genotype cohort -o joint.vcf.gz
  genarray view cohort -r chr20:100000-101000"""
# An abbreviation in a script would stop working once a later flag began the same way.
_STYLE: dict[str, Any] = {
    "allow_abbrev": False,
    "formatter_class": argparse.RawDescriptionHelpFormatter,
}
_ALONE = flag("--alone", "ignore mpirun or srun, and do all the work in this process")
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8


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


def command_named(name: str) -> Command:
    command: Command = getattr(importlib.import_module(f"genarray.cli.{_MODULES[name]}"), name)
    return command


def build_parser(names: Iterable[str] = _MODULES) -> argparse.ArgumentParser:
    commands = {name: command_named(name) for name in names}
    parser = argparse.ArgumentParser(
        prog="genarray",
        usage="genarray COMMAND [options]",
        description=f"{_DESCRIPTION}\n{help_texts.overview(COMMAND_GROUPS, commands)}",
        epilog=f"example:\n{_EXAMPLE}\n\nFor a command's options, run: genarray COMMAND --help",
        **_STYLE,
    )
    parser.add_argument("--version", action="version", version=f"genarray {VERSION}")
    debug = partial(
        argument, "--debug", "show a Python traceback if the command fails", action="store_true"
    )
    add_all(parser, debug())
    subparsers = parser.add_subparsers(
        prog="genarray", metavar="COMMAND", required=True, help=argparse.SUPPRESS
    )
    for name, command in commands.items():
        subparser = subparsers.add_parser(
            name,
            description=help_texts.description(command),
            epilog=f"example:\n  {command.example}",
            **_STYLE,
        )
        subparser.register("action", None, _StoreOnce)
        subparser.set_defaults(run=command.run, parser=subparser)
        subparser.set_defaults(shares_work=lambda _: False, reads_store=False)
        # A default here would undo a --debug before the command.
        add_all(subparser, *command.arguments, _ALONE, debug(default=argparse.SUPPRESS))
        subparser.usage = help_texts.usage(subparser)
    return parser


def _parse(arguments: Sequence[str]) -> argparse.Namespace:
    # Setting up every command would add a twentieth to a small query.
    names = [name for name in arguments[:1] if name in _MODULES] or _MODULES
    parser = build_parser(names)
    if not arguments:  # a first try, which should show what there is
        parser.exit(2, parser.format_help())
    options, rest = parser.parse_known_args(arguments)
    if rest and ("files" not in options or any(each.startswith("-") for each in rest)):
        options.parser.error(f"unrecognized arguments: {' '.join(rest)}")
    if rest:  # argparse ends a list of files at the first option
        options.files = [*options.files, *rest]
    return options


def main(arguments: Sequence[str] | None = None) -> int:
    if arguments is None:
        _tune_process()
        arguments = sys.argv[1:]
    is_same = all_ranks_run(arguments)
    # Rank 0 shows --help and --version.
    with redirect_stdout(io.StringIO()) if is_same and launched_rank() else nullcontext():
        options = _parse(arguments)
    with unwinding_on_signals():
        return _run(options, is_same)


def _run(options: argparse.Namespace, is_same: bool) -> int:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("default", GenarrayWarning)
            warnings.showwarning = lambda message, *_: say(options, f"warning: {message}")
            run_command(options, is_same)
        sys.stdout.flush()
    except UsageError as error:
        options.parser.error(str(error))
    except BrokenPipeError:
        _drop_output()  # the reader has what it wants
    except Terminated as error:
        _drop_output()
        with suppress(OSError):  # the terminal may be gone
            say(options, "terminated")
        return 128 + int(error.args[0])
    except KeyboardInterrupt:
        say(options, "interrupted")
        return 128 + signal.SIGINT
    except Exception as error:
        if options.debug:
            raise
        say(options, f"error: {_explain(error)}")
        return 1
    return 0


def _drop_output() -> None:
    """Keep Python from trying a closed or stalled pipe again at exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _explain(error: Exception) -> str:
    if isinstance(error, GenarrayError):
        return str(error)
    if isinstance(error, OSError):
        return f"{error.filename}: {error.strerror}" if error.filename else str(error)
    if isinstance(error, MemoryError):
        return "out of memory"
    return f"{error!r}; this is a fault in genarray, and genarray --debug shows where"


class _WithoutOptionalImports:
    """Arrow imports pandas if it can, and TileDB imports Arrow, for uses that no command has.

    The first takes a third of a second, and the second costs each rank of a load 25 MB.
    """

    def find_spec(self, name: str, path: object, target: object = None) -> None:
        if name == "pandas" or (name == "pyarrow" and _importer().startswith("tiledb.")):
            raise ModuleNotFoundError(name=name)


def _importer() -> str:
    """The module whose import statement is being run."""
    names = (frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_stack(None))
    return next((name for name in names if name != __name__ and "importlib" not in name), "")


def _tune_process() -> None:
    """Settings for the whole process, which a command may change but a library should not."""
    # Nothing here multiplies matrices, and numpy would start a thread for each core in every rank.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    sys.meta_path.insert(0, _WithoutOptionalImports())
    # Imports make many objects and hardly any garbage.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    # Each segment or step reuses the last one's memory; fresh pages would take a tenth of the time.
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(_M_TRIM_THRESHOLD, 2**30)
        mallopt(_M_MMAP_THRESHOLD, 2**30)
        mallopt(_M_ARENA_MAX, 1)
