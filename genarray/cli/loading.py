"""The commands that load files."""

import argparse
import os
import shlex
from typing import TYPE_CHECKING, Any

import genarray
from genarray.cli import arguments, selection
from genarray.cli.arguments import SHARED_OUT, argument, command, flag, named, option, whole_number
from genarray.cli.messages import counted, inform, say, shown_progress, size_text
from genarray.core.errors import GenarrayError
from genarray.core.lines import read_lines
from genarray.fs.locations import location_of
from genarray.runtime.launcher import listed_partitions

if TYPE_CHECKING:
    from genarray.ingest.run import LoadReport

_LOADER = argument(
    "loader",
    "the loader JSON that genarray init wrote, or one written for GenomicsDB",
    metavar="LOADER",
)
_INPUTS = (
    argument(
        "store", "the store's folder or URL; it is created if it does not exist", metavar="STORE"
    ),
    argument(
        "files",
        "a gVCF or VCF (plain, gzipped or bgzipped), a BCF, a store or a GenomicsDB workspace",
        metavar="FILE",
        nargs="*",
    ),
    arguments.list_option("--file-list F", "read the input paths from a file, one on each line"),
    arguments.list_option(
        "--sample-name-map F",
        "read the inputs from a GATK sample map: each line has a sample name, its file and "
        "optionally the file's index",
    ),
    selection.FOLDER_SAMPLES,
    selection.INTERVALS,
    option(
        "--partitions N",
        "split the genome into N ranges with equal amounts of data, which can load in parallel",
        type=arguments.count,
    ),
)
_CHOICES = "sample_name_map", "samples_where", "intervals", "interval_padding"


@command(
    "genarray init cohort --file-list files.txt --partitions 8",
    *_INPUTS,
    flag("--append", "prepare to add samples to an existing store"),
)
def init(options: argparse.Namespace) -> None:
    """Plan a load, to be run later by genarray load.

    Reads the files' headers, and writes loader.json, vid.json and callsets.json into STORE. No
    calls are loaded. Use init and load in place of add when the partitions should load as separate
    jobs, or to edit the configuration first.
    """
    from genarray.workflows.init import init_workspace

    files = _input_files(options)
    given = named(options, *_CHOICES, "partitions", "append")
    loader = init_workspace(options.store, files, samples=selection.chooser(options), **given)
    samples = len(loader.wanted.distinct_names())
    launcher = f"mpirun -n {len(loader.partitions)} " if len(loader.partitions) > 1 else ""
    advice = f"load them with: {launcher}genarray load {shlex.quote(loader.origin)}"
    advice = advice if samples else f"{loader.origin} is ready for an Importer"
    partitions = counted(len(loader.partitions), "partition")
    say(options, f"{counted(samples, 'sample')} in {partitions}; {advice}")


@command(
    "mpirun -n 8 genarray load cohort/loader.json",
    _LOADER,
    option("-r --rank R", f"load only partition R (default: {SHARED_OUT})", type=whole_number),
    flag("--claim", "keep taking partitions that no running worker has, until all are loaded"),
    arguments.PATIENCE,
    option(
        "--lb-row-idx A",
        "the first sample to load, by its row_idx in the callset file",
        type=whole_number,
    ),
    option(
        "--ub-row-idx B",
        "the last sample to load, by its row_idx in the callset file",
        type=whole_number,
    ),
    *arguments.LOAD_LIMITS,
    arguments.shares_work(),
)
def load(options: argparse.Namespace) -> None:
    """Run a load that init planned, or a GenomicsDB loader file.

    If a load was interrupted, run the same command again: it keeps the work that was finished.
    """
    given = named(options, "rank", "lb_row_idx", "ub_row_idx", "claim", "patience")
    _summarise(options, genarray.load_files(options.loader, **given, **_limits(options)))


@command(
    "genarray add cohort A.g.vcf.gz B.g.vcf.gz",
    *_INPUTS,
    flag("--replace", "replace the stored calls of these files' samples"),
    flag("--force", "with --replace: reload even unchanged files, to repair a damaged store"),
    flag(
        "--drop-others",
        "with --replace: also drop a sample's stored files for which you give no new version",
    ),
    flag("--resume", "finish any interrupted add; give no FILE"),
    *arguments.LOAD_LIMITS,
    arguments.shares_work(),
)
def add(options: argparse.Namespace) -> None:
    """Load gVCFs, VCFs or BCFs into a new or existing store.

    This is init and load in one step. Files that the store already has are skipped, so it is safe
    to run the command again. Under mpirun, each rank loads its own range of the genome.
    """
    if options.resume:
        inputs = options.files or options.file_list or options.sample_name_map
        choices = selection.chooser(options) or options.intervals or options.interval_padding
        if inputs or choices or options.samples_where or options.partitions or options.replace:
            options.parser.error("--resume takes its files and options from the store")
        reports = genarray.resume_adds(options.store, **_limits(options))
        for each in reports:
            _summarise(options, each)
        if not reports:
            inform(options, "nothing to do: no add is unfinished")
        return
    if (options.force or options.drop_others) and not options.replace:
        options.parser.error(
            f"--{'force' if options.force else 'drop-others'} only goes with --replace"
        )
    files = _input_files(options)
    given = named(options, *_CHOICES, "replace", "force", "drop_others", "partitions")
    given["samples"] = selection.chooser(options)
    _summarise(options, genarray.add_files(options.store, files, **given, **_limits(options)))


@command(
    "genarray split cohort/loader.json -o parts",
    _LOADER,
    option(
        "-o --output DIR",
        "where to create the folders partition_0, partition_1, ...",
        required=True,
    ),
    option(
        "-r --rank R", f"write only partition R's folder (default: {SHARED_OUT})", type=whole_number
    ),
    arguments.QUIET,
    arguments.shares_work(),
)
def split(options: argparse.Namespace) -> None:
    """Cut the inputs by partition, for hosts that share no disk.

    Each partition gets a folder with its configuration and only the records that it needs. Copy
    each folder to its host, and run genarray load there.
    """
    folders = genarray.split_files(options.loader, options.output, rank=options.rank)
    inform(
        options,
        f"made {counted(len(folders), 'folder')} in {options.output}; copy partition_R to rank "
        "R's host, and in it run: genarray load loader.json --rank R",
    )


def _limits(options: argparse.Namespace) -> dict[str, Any]:
    return named(options, "threads", "memory") | {"_progress": shown_progress(options)}


def _input_files(options: argparse.Namespace) -> list[str]:
    files: list[str] = list(options.files)
    if options.file_list:
        files += [line.strip() for line in read_lines(options.file_list)]
        if pair := next((each for each in files if "\t" in each and not os.path.exists(each)), ""):
            raise GenarrayError(
                f"{options.file_list}: expected a path on each line, not {pair!r}; "
                "give names and paths with --sample-name-map"
            )
    elif not (files or options.sample_name_map):
        options.parser.error("give at least one FILE, or --file-list or --sample-name-map")
    return files


def _summarise(options: argparse.Namespace, report: "LoadReport") -> None:
    if options.quiet:
        return
    created = f"created a new store, {location_of(options.store)}" if report.created else ""
    if report.loaded:
        rate = report.records / report.seconds
        say(
            options,
            f"loaded {counted(report.records, 'record')} of {counted(report.samples, 'sample')} "
            f"into {listed_partitions(report.loaded)} in {report.seconds:.1f} s "
            f"({rate:,.0f} records/s); {created and f'{created}, with '}"
            f"{size_text(report.stored_bytes)} stored",
        )
    elif created:
        say(options, created)
    if report.skipped:
        say(options, f"nothing to do for {listed_partitions(report.skipped)}: already loaded")
    if not (report.loaded or report.skipped):
        say(options, f"nothing to do: the load has only {counted(report.partitions, 'partition')}")
    elif report.unfinished and getattr(options, "rank", None) is not None:
        say(options, f"still to be loaded: {listed_partitions(report.unfinished)}")
    elif report.loaded and not report.unfinished and len(report.loaded) < report.partitions:
        say(options, "every partition in this workspace is now loaded")
