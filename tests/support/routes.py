"""The ways in which the property tests get a cohort into a store.

Each `load_*` takes the files' texts and each sample's row, and returns what opens all of it.
"""

import contextlib
import math
import re
import shutil
from datetime import timedelta

from oracles import naive

import genarray
from genarray.runtime.tuning import Tuning
from support.cohorts import UNDECLARED
from support.files import (
    BCF_FORMS,
    FORMS,
    FULL_BLOCK,
    samples_of,
    text_of_bcf,
    write_bcf,
    write_loader,
    write_vcf,
)

BLOCK_SIZES = [23, 300, FULL_BLOCK]


def offsets_of(contigs):
    names = list(contigs)
    return {name: sum(contigs[n] for n in names[:i]) for i, name in enumerate(names)}


def find_landmarks(twin, contigs):
    """Variants count several times, since blocks outnumber them."""
    ends = [(contig, pos) for contig, length in contigs.items() for pos in (1, length)]
    for call in twin.records:
        near = [call.pos - 1, call.pos, call.pos + 1, call.pos + 3, call.end, call.end + 1]
        ends += [(call.contig, pos) for pos in near] * (1 if call.is_block else 3)
    return [(contig, pos) for contig, pos in ends if 1 <= pos <= contigs[contig]]


def choose_sizes(rng, files):
    """Each size is tiny, small or left alone; segments, which are slow to write, stay few."""
    if rng.random() < 0.15:
        return Tuning()
    text_bytes = sum(map(len, files.values()))
    choices = {
        "window": [1, 4, 8, 64],
        "band": [1, 2, 3],
        "packed_band": [1],
        "batch_sources": [max(1, math.ceil(len(files) / batches)) for batches in (2, 3)],
        "chunk_bytes": [30, 200, 1000],
        "segment_bytes": [max(2000, text_bytes // segments) for segments in (3, 8)],
        "open_sources": [2, 5],
        "batch_bytes": [max(500, text_bytes // batches) for batches in (8, 30)],
        "short_span": [1, 4, 16],
        "mark_bytes": [1, 50, 500],
        "step_bytes": [1, 200, 2000],
        "slice_calls": [1, 10, 50],
        "page_rows": [5, 20],
    }
    return Tuning(**{key: rng.choice(some) for key, some in choices.items() if rng.random() < 0.8})


def choose_begins(rng, case, most):
    cuts = rng.choices(case.landmarks, k=rng.randint(1, most) - 1)
    case.landmarks += cuts * 10
    offsets = offsets_of(case.contigs)
    return sorted({0, *(offsets[contig] + pos - 1 for contig, pos in cuts)})


def write_vcfs(rng, case, files):
    return [
        write_vcf(case.folder / f"{name}.vcf", text, rng.choice(FORMS), rng.choice(BLOCK_SIZES))
        for name, text in files.items()
    ]


def write_bcfs(rng, case, files):
    return [
        write_bcf(case.folder / f"{name}.bcf", text, rng.choice(BCF_FORMS), rng.choice(BLOCK_SIZES))
        for name, text in files.items()
    ]


def as_bcf_holds_them(cohort, folder):
    """BCF has no undeclared names, and htslib's has no integers of 64 bits."""
    lines = [f"##contig=<ID={name},length={length}>\n" for name, length in cohort.contigs.items()]
    for name, (number, type_) in UNDECLARED.items():
        kind, key = name.split("/")
        lines.append(f'##{kind}=<ID={key},Number={number},Type={type_},Description="">\n')
    texts = {}
    for name, text in cohort.files.items():
        text = text.replace("#CHROM", "".join(lines) + "#CHROM")
        texts[name] = re.sub(r",IDX=\d+>", ">", text_of_bcf(write_bcf(folder / "draft.bcf", text)))
    return texts


def load_files(rng, case, files, rows, write=write_vcfs):
    """In one go or in two appends."""
    paths = write(rng, case, files)
    workspace, shared_array = case.folder / "workspace", rng.random() < 0.5
    row_ranges = [(None, None)]
    if len(rows) > 1 and rng.random() < 0.3:
        cut = rng.randrange(1, len(rows))
        row_ranges = rng.sample([(0, cut - 1), (cut, len(rows) - 1)], 2)
    for number, (lb, ub) in enumerate(row_ranges):
        begins = choose_begins(rng, case, most=6 if lb is None else 4)
        arguments, keys = {"lb_row_idx": lb, "ub_row_idx": ub}, {}
        if lb is not None and rng.random() < 0.5:
            arguments, keys = {}, {"lb_callset_row_idx": lb, "ub_callset_row_idx": ub}
        loader = write_loader(
            case.folder / f"load{number}",
            paths,
            case.contigs,
            begins,
            shared_array=shared_array,
            rows=rows,
            workspace=workspace,
            **keys,
        )
        ranks = rng.sample(range(len(begins)), len(begins)) if rng.random() < 0.8 else [None]
        for rank in ranks:
            threads = rng.choice([None, 1, 2])
            genarray.load_files(
                loader, rank=rank, threads=threads, _tuning=case.tuning, **arguments
            )
    return rng.choice([workspace, loader]) if len(row_ranges) == 1 else workspace


def load_appends(rng, case, files, rows):
    """A sample or two at a time, compacted now and then."""
    paths, workspace = write_vcfs(rng, case, files), case.folder / "workspace"
    begins = choose_begins(rng, case, most=3)
    loader = write_loader(case.folder, paths, case.contigs, begins, rows=rows)
    for row in rng.sample(rows, len(rows)):
        bounds = {"lb_row_idx": row, "ub_row_idx": row + rng.choice([0, 0, 1])}
        genarray.load_files(loader, _tuning=case.tuning, **bounds)
        if rng.random() < 0.3:
            genarray.compact(workspace, _tuning=case.tuning)
    genarray.compact(workspace, _tuning=rng.choice([case.tuning, Tuning()]))
    genarray.vacuum(workspace, keep=timedelta(0))
    return rng.choice([workspace, loader])


def load_bcf(rng, case, files, rows):
    return load_files(rng, case, files, rows, write_bcfs)


def load_rows(rng, case, files, rows):
    begins = sorted({0, *rng.choices(range(len(rows) + 1), k=3)})
    paths = write_vcfs(rng, case, files)
    layout = {"axis": "row", "shared_array": rng.random() < 0.5, "rows": rows}
    erases = {"delete_and_create_tiledb_array": rng.random() < 0.5}
    loader = write_loader(case.folder, paths, case.contigs, begins, **layout, **erases)
    if rng.random() < 0.5:
        load_apart(rng, case, loader, paths)
    else:
        for rank in rng.sample(range(len(begins)), len(begins)):
            genarray.load_files(loader, rank=rank, _tuning=case.tuning)
    return rng.choice([case.folder / "workspace", loader])


def load_split(rng, case, files, rows):
    paths, begins = write_vcfs(rng, case, files), choose_begins(rng, case, most=6)
    layout = {"shared_array": rng.random() < 0.5, "rows": rows}
    loader = write_loader(case.folder, paths, case.contigs, begins, **layout)
    load_apart(rng, case, loader, paths)
    return rng.choice([case.folder / "workspace", loader])


def load_apart(rng, case, loader, paths):
    folders = genarray.split_files(loader, case.folder / "parts", _tuning=case.tuning)
    for path in paths:
        path.unlink()
    for rank, folder in rng.sample(list(enumerate(folders)), len(folders)):
        with contextlib.chdir(shutil.move(folder, case.folder / f"host{rank}")):
            genarray.load_files("loader.json", rank=rank, _tuning=case.tuning)


def load_streams(rng, case, files, rows):
    """A rank is given every record, or those that overlap its range, or those that start in it."""
    paths, begins = write_vcfs(rng, case, files), choose_begins(rng, case, most=5)
    names = list(dict.fromkeys(sample for path in paths for sample in samples_of(path)))
    row_of, offsets = dict(zip(names, rows, strict=True)), offsets_of(case.contigs)
    given = {path: rng.choice(["all", "overlapping", "starting"]) for path in paths}
    keys = {"shared_array": rng.random() < 0.5, "ignore_cells_not_in_partition": True}
    loader = write_loader(case.folder, [], case.contigs, begins, **keys)

    def is_given(line, how, begin, stop):
        call = next(naive.read_record("\t".join(line.split("\t")[:8]), ["any"]))
        first, last = (offsets[call.contig] + pos - 1 for pos in (call.pos, call.end))
        return how == "all" or (first < stop and begin <= (first if how == "starting" else last))

    for rank in rng.sample(range(len(begins)), len(begins)):
        bounds = [*begins, 2**60][rank : rank + 2]
        # An importer takes a sample once, so a sample's further files need further importers.
        importers = []
        for path, text in zip(paths, files.values(), strict=True):
            samples, (header, _, body) = samples_of(path), text.partition("#CHROM")
            columns, *lines = body.splitlines()
            lines.sort(key=lambda line: offsets[line.split("\t")[0]])
            if not (free := [each for each in importers if each[1].isdisjoint(samples)]):
                free = [(genarray.Importer(loader, rank, _tuning=case.tuning), set())]
                importers += free
            free[0][1].update(samples)
            free[0][0].add_sorted_iterator(
                path.name,
                f"{header}#CHROM{columns}",
                [line for line in lines if is_given(line, given[path], *bounds)],
                sample_index_to_info={
                    index: genarray.SampleInfo(name, row_of[name])
                    for index, name in enumerate(samples)
                },
            )
        for importer, _ in importers:
            importer.import_batch()
    return rng.choice([case.folder / "workspace", loader])
