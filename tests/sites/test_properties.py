"""However a generated cohort is stored, queries equal the naive reading of its text.

GENARRAY_TEST_SEEDS sets the number of cohorts. A failure names its seed.
"""

import math
import os
import random
import shutil
import warnings
from dataclasses import dataclass, replace
from datetime import timedelta
from itertools import compress, zip_longest
from pathlib import Path

import numpy as np
import pytest
from oracles import naive, naive_catalog, naive_matrix
from support import routes
from support.cohorts import choose_minimums, make_cohort
from support.repeats import write_fasta

import genarray
from genarray.runtime.tuning import Tuning

SEEDS = int(os.environ.get("GENARRAY_TEST_SEEDS", "12"))
CASES = [("files", seed) for seed in range(SEEDS)] + [
    (route, 1000 * number + seed)
    for number, route in enumerate(["bcf", "streams", "split", "rows", "appends"], 1)
    for seed in range(SEEDS // 4)
]
EVIDENCE = ["NONE", "REFERENCE", "DELETION", "RECORD"]

# Every load here is complete, so no query may leave a sample out.
pytestmark = pytest.mark.filterwarnings("error::genarray.GenarrayWarning")


@dataclass
class Case:
    seed: int
    folder: Path
    contigs: dict
    twin: naive.Store
    # Positions at and beside the ends of records and partitions.
    landmarks: list
    store: object = None
    tuning: Tuning = None
    location: Path = None
    genome: object = None


def grouped(case):
    """So that one process runs all the tests of a store, and loads it once."""
    name = "{}-seed{}".format(*case)
    return pytest.param(case, id=name, marks=pytest.mark.xdist_group(name))


@pytest.fixture(scope="module", params=list(map(grouped, CASES)))
def case(request, tmp_path_factory):
    route, seed = request.param
    rng, cohort = random.Random(f"load {seed}"), make_cohort(seed)
    folder = tmp_path_factory.mktemp(f"seed{seed}-")
    if route == "bcf":
        cohort.files = routes.as_bcf_holds_them(cohort, folder)
    by_row = list(cohort.samples)
    if rng.random() < 0.6:
        rng.shuffle(by_row)
    twin = naive.Store(cohort.files, cohort.contigs, by_row)
    case = Case(seed, folder, cohort.contigs, twin, routes.find_landmarks(twin, cohort.contigs))
    case.tuning = routes.choose_sizes(rng, cohort.files)
    rows = [by_row.index(sample) for sample in cohort.samples]
    with warnings.catch_warnings():
        # Undeclared fields may be remarked on.
        warnings.simplefilter("ignore", genarray.GenarrayWarning)
        location = getattr(routes, f"load_{route}")(rng, case, cohort.files, rows)
    case.store = genarray.open(location, _tuning=case.tuning)
    case.location, case.genome = location, cohort.genome
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("genarray.scan.reader.usable_cores", lambda on_node: (1, 2, 4)[seed % 3])
        yield case


few_cases = pytest.mark.parametrize("case", [*map(grouped, CASES[: SEEDS // 2])], indirect=True)
"""For what does not depend on how a cohort was loaded."""


def choose_interval(rng, case):
    """An interval as text, and as the twin takes it."""
    contig, first = rng.choice(case.landmarks)
    other = rng.choice([pos for name, pos in case.landmarks if name == contig])
    length, low, high = case.contigs[contig], min(first, other), max(first, other)
    near = min(length, first + rng.randint(0, 8))
    return rng.choice(
        [
            (contig, (contig, 1, length)),
            (f"{contig}:{first}", (contig, first, first)),
            (f"{contig}:{first}-", (contig, first, length)),
            (f"{contig}:{first}-{near}", (contig, first, near)),
            (f"{contig}:{low}-{high}", (contig, low, high)),
            (f"{contig}:{low}-{high}", (contig, low, high)),
        ]
    )


def choose_selection(rng, twin, extra_fields=()):
    """The `samples` and `fields` of a query; either may be left to its default."""
    selection = {}
    if rng.random() < 0.6:
        selection["samples"] = rng.sample(twin.samples, rng.randint(1, len(twin.samples)))
    if rng.random() < 0.8:
        names = [*plain_fields(twin), *extra_fields]
        names = rng.sample(names, rng.randint(0, len(names)))
        selection["fields"] = [shorten(twin, n) if rng.random() < 0.5 else n for n in names]
    return selection


def plain_fields(twin):
    return [name for name in twin.fields if name != "FORMAT/GT"]


def shorten(twin, name):
    bare = name.split("/")[1]
    return bare if twin.full_name(bare) == name else name


def region_queries(case, purpose, number, extra_fields=()):
    """Pairs of arguments: for the store, and for the twin."""
    rng = random.Random(f"{purpose} {case.seed}")
    for _ in range(number):
        intervals = [choose_interval(rng, case) for _ in range(rng.choice([1, 1, 2, 4]))]
        texts, region = map(list, zip(*intervals, strict=True))
        selection = choose_selection(rng, case.twin, extra_fields)
        asked = texts[0] if len(texts) == 1 else texts
        yield {"region": asked, **selection}, {"region": region, **selection}


def position_queries(case, purpose, number):
    rng = random.Random(f"{purpose} {case.seed}")
    for _ in range(number):
        positions = rng.choices(case.landmarks, k=rng.choice([1, 5, 25]))
        arguments = {"positions": positions, **choose_selection(rng, case.twin)}
        yield arguments, arguments


def assert_same(case, method, arguments, actual, expected):
    """Fails at the first difference between two lists of dictionaries."""
    for index, (got, wanted) in enumerate(zip_longest(actual, expected, fillvalue={})):
        if got != wanted:
            lines = [
                f"seed {case.seed}, files in {case.folder}, {case.tuning}",
                f"{method}({', '.join(f'{key}={value!r}' for key, value in arguments.items())})",
                f"got {len(actual)} entries, expected {len(expected)}; entry {index} differs:",
            ]
            for key in wanted | got:
                ours, theirs = (repr(entry.get(key, ...)) for entry in (got, wanted))
                if got.get(key, ...) != wanted.get(key, ...):
                    lines.append(f"  ! {key}: got {ours}, expected {theirs}")
                elif key in ("sample", "contig", "pos", "end", "ref", "alt", "alleles", "evidence"):
                    lines.append(f"    {key}: {ours}")
            pytest.fail("\n".join(lines), pytrace=False)


def check_calls(case, method, arguments, twin_arguments):
    result = getattr(case.store, method)(**arguments)
    table = result.read_all() if method == "scan_calls" else result
    table.validate(full=True)
    assert_same(case, method, arguments, table.to_pylist(), case.twin.calls(**twin_arguments))


def comparable(value, field):
    """A value of the matrix with None for missing, and without padding."""
    if isinstance(value, list):
        values = [comparable(item, field) for item in value]
        while values and values[-1] is None:
            values.pop()
        return values
    if field.type == "Integer" and value == -1:
        return None
    return None if isinstance(value, float) and math.isnan(value) else value


def slice_entries(matrix, fields):
    """One dictionary for each site and sample of a `GenotypeSlice`."""
    shape = (len(matrix.pos), len(matrix.samples))
    assert set(matrix.fields) == set(fields)
    assert len(matrix.contig) == len(matrix.alleles) == shape[0]
    assert matrix.gt.shape[:-1] == matrix.phased.shape == matrix.evidence.shape == shape
    values = {name: matrix.fields[name].tolist() for name in fields}
    for name, field in fields.items():
        assert matrix.fields[name].shape[:2] == shape, name
        kinds = {"Integer": "i", "Float": "f", "String": "O", "Flag": "b"}
        assert matrix.fields[name].dtype.kind == kinds[field.type], name
    return [
        {
            "contig": matrix.contig[site],
            "pos": int(matrix.pos[site]),
            "alleles": matrix.alleles[site],
            "sample": sample,
            "evidence": genarray.Evidence(int(matrix.evidence[site, column])).name,
            "gt": matrix.gt[site, column].tolist(),
            "phased": bool(matrix.phased[site, column]),
            **{name: comparable(values[name][site][column], f) for name, f in fields.items()},
        }
        for site in range(shape[0])
        for column, sample in enumerate(matrix.samples)
    ]


def expected_value(value, field):
    if field.type == "Flag":
        return bool(value)
    return comparable(value if field.number == "1" else value or [], field)


def twin_entries(sites, samples, fields):
    return [
        {
            "contig": site.contig,
            "pos": site.pos,
            "alleles": site.alleles,
            "sample": sample,
            "evidence": EVIDENCE[cell.evidence],
            "gt": cell.gt,
            "phased": cell.phased,
            **{name: expected_value(cell.fields[name], field) for name, field in fields.items()},
        }
        for site in sites
        for sample, cell in zip(samples, site.cells, strict=True)
    ]


def check_genotypes(case, method, arguments, twin_arguments):
    twin = case.twin
    samples = arguments.get("samples", twin.samples)
    fields = {name: twin.fields[twin.full_name(name)] for name in arguments.get("fields", [])}
    result = getattr(case.store, method)(**arguments)
    actual = []
    for matrix in result if method == "iter_genotypes" else [result]:
        assert isinstance(matrix, genarray.GenotypeSlice)
        assert list(matrix.samples) == samples
        actual += slice_entries(matrix, fields)
    expected = twin_entries(naive_matrix.genotypes(twin, **twin_arguments), samples, fields)
    # Each slice chooses its own ploidy.
    for got, wanted in zip(actual, expected, strict=False):
        ploidy, gt = len(got["gt"]), wanted["gt"]
        wanted["gt"] = [-1] * ploidy if gt is None else gt + [-2] * (ploidy - len(gt))
    assert_same(case, method, arguments, actual, expected)


def naive_mask(value, like):
    """Where the twin has no value, in the shape of the matrix's cell."""
    if not isinstance(like, list):
        return value is None
    return [each is None for each in value or []] + [True] * (len(like) - len(value or []))


@few_cases
def test_fields_are_masked_where_the_text_has_no_value(case):
    names = [n for n, field in case.twin.fields.items() if field.type in ("Integer", "Float")]
    matrix = case.store.genotypes(fields=names)
    sites = naive_matrix.genotypes(case.twin, fields=names)
    for name in names:
        found = matrix.fields[name].mask.tolist()
        assert found == [
            [
                naive_mask(cell.fields[name], like)
                for cell, like in zip(site.cells, row, strict=True)
            ]
            for site, row in zip(sites, found, strict=True)
        ], name


def choose_index(rng, count, names=None):
    """An index of some kind, and the places that it stands for."""
    places = list(range(count))
    some, mask = rng.choices(places, k=min(count, 5)), [rng.random() < 0.5 for _ in places]
    cut = slice(rng.choice([None, 1, -3]), rng.choice([None, 4, -1]), rng.choice([None, 2, -1]))
    kinds = [(cut, places[cut]), (some, some), ([n - count for n in some], some), ([], [])]
    kinds += [(np.array(mask, bool), list(compress(places, mask))), *((n, [n]) for n in some[:1])]
    if names:
        kinds += [([names[n] for n in some], some), (names[some[0]], some[:1])]
    return rng.choice(kinds)


def rows_as_text(matrix):
    return [*map(repr, matrix.to_arrow().to_pylist())]


@few_cases
def test_every_array_follows_an_index(case):
    rng, fields = (
        random.Random(case.seed),
        {n: case.twin.fields[n] for n in plain_fields(case.twin)},
    )
    whole = case.store.genotypes(fields=fields)
    entries, rows, width = slice_entries(whole, fields), rows_as_text(whole), len(whole.samples)
    for _ in range(8):
        site_key, sites = choose_index(rng, len(whole))
        sample_key, samples = choose_index(rng, width, whole.samples)
        part, cells = whole[site_key, sample_key], [a * width + b for a in sites for b in samples]
        assert part.shape == (len(sites), len(samples))
        assert slice_entries(part, fields) == [entries[cell] for cell in cells]
        assert rows_as_text(part) == [rows[cell] for cell in cells]
        assert rows_as_text(part[::-1][:, ::-1]) == [rows[cell] for cell in reversed(cells)]
        for name in fields:
            masks = np.ma.getmaskarray(whole.fields[name])[sites][:, samples]
            assert np.array_equal(np.ma.getmaskarray(part.fields[name]), masks)


@few_cases
def test_batches_have_the_size_asked_for(case):
    size = (7, 1, 10**6, 2)[case.seed % 4]
    arguments = {"fields": plain_fields(case.twin)[:3]}
    check_genotypes(case, "iter_genotypes", arguments | {"batch_size": size}, arguments)
    *full, last = [len(each) for each in case.store.iter_genotypes(batch_size=size)] or [1]
    assert (full, 0 < last <= size) == ([size] * len(full), True)


@few_cases
def test_dosages_and_frames_say_what_the_genotypes_do(case, monkeypatch):
    monkeypatch.setattr("genarray.sites.dosage.BLOCK_CALLS", 3 * len(case.twin.samples))
    matrix = case.store.genotypes(fields=plain_fields(case.twin))
    entries = slice_entries(matrix, {n: case.twin.fields[n] for n in matrix.fields})
    calls = [[allele for allele in each["gt"] if allele != -2] for each in entries]
    for allele in 0, 1, 2, None:
        copies = [
            math.nan if -1 in gt else sum(a > 0 if allele is None else a == allele for a in gt)
            for gt in calls
        ]
        sparse = matrix.sparse_dosage(allele)
        assert (sparse.shape, sparse.nnz) == (matrix.shape, sum(each != 0 for each in copies))
        np.testing.assert_array_equal(sparse.toarray().ravel(), copies)
        np.testing.assert_array_equal(matrix.dosage(allele).ravel(), copies)
    filled = matrix.sparse_dosage(missing=0)
    assert filled.data.all() and filled.toarray().ravel().tolist() == np.nan_to_num(copies).tolist()

    texts = [
        "/|"[each["phased"]].join("." if allele < 0 else str(allele) for allele in gt)
        for each, gt in zip(entries, calls, strict=True)
    ]
    frame = matrix.to_pandas()
    assert frame[["contig", "pos", "ref", "sample", "GT"]].values.tolist() == [
        [each["contig"], each["pos"], each["alleles"][0], each["sample"], text]
        for each, text in zip(entries, texts, strict=True)
    ]
    np.testing.assert_array_equal(frame["dosage"], copies)
    assert matrix.to_pandas("GT").values.ravel().tolist() == texts
    sites = naive_matrix.genotypes(case.twin, fields=list(matrix.fields))
    for name in matrix.fields:
        if (case.twin.fields[name].type, case.twin.fields[name].number) == ("Integer", "1"):
            expected = [cell.fields[name] for site in sites for cell in site.cells]
            assert frame[name].to_numpy(object, na_value=None).tolist() == expected
            wide = matrix.to_pandas(name).values.ravel().tolist()
            assert [None if math.isnan(each) else each for each in wide] == expected


def test_samples_are_in_row_order(case):
    assert case.store.samples == case.twin.samples


def test_all_calls(case):
    check_calls(case, "calls", {}, {})


@pytest.mark.parametrize(("method", "number"), [("calls", 5), ("scan_calls", 3)])
def test_calls_in_regions(case, method, number):
    gt = ["FORMAT/GT"] if "FORMAT/GT" in case.twin.fields else []
    for query in region_queries(case, method, number, extra_fields=gt):
        check_calls(case, method, *query)


def with_minimums(case, purpose, queries, rules=()):
    """Adds the same masks, and perhaps one of the `rules` for regions, to both sides."""
    rng = random.Random(f"minimums {purpose} {case.seed}")
    for arguments, twin_arguments in queries:
        options = choose_minimums(rng, case.twin.fields)
        if rules and rng.random() < 0.5:
            options["regions_overlap"] = rng.choice(rules)
        yield arguments | options, twin_arguments | options


def test_all_genotypes(case):
    arguments = {"fields": plain_fields(case.twin)}
    check_genotypes(case, "genotypes", arguments, arguments)


@pytest.mark.parametrize(("method", "number"), [("genotypes", 5), ("iter_genotypes", 3)])
def test_genotypes_in_regions(case, method, number):
    queries = region_queries(case, method, number)
    for query in with_minimums(case, method, queries, ["record", "pos", "pos"]):
        check_genotypes(case, method, *query)


@pytest.mark.parametrize(("method", "number"), [("genotypes", 3), ("iter_genotypes", 1)])
def test_genotypes_at_positions(case, method, number):
    queries = position_queries(case, f"{method} positions", number)
    for query in with_minimums(case, f"{method} positions", queries):
        check_genotypes(case, method, *query)


def test_the_catalog(case):
    warnings.filterwarnings("ignore", "the catalog skips|REF differs|only the first record")
    rng, bases = random.Random(f"catalog {case.seed}"), case.genome.sequences()
    genarray.build_catalog(
        case.location, write_fasta(case.folder / "ref.fa", bases), _tuning=case.tuning
    )
    store, twin = (
        genarray.open(case.location, _tuning=case.tuning),
        naive_catalog.Catalog(case.twin, bases),
    )
    assert naive_catalog.without_ids(store.variants()) == twin.variants()

    text, interval = choose_interval(rng, case)
    samples = rng.sample(case.twin.samples, rng.randint(1, len(case.twin.samples)))
    minimums = choose_minimums(rng, case.twin.fields)
    if interval[0] in bases:
        found = naive_catalog.without_ids(store.variants(text, samples, **minimums))
        assert found == twin.variants([interval], samples, **minimums)
    minimums = choose_minimums(rng, case.twin.fields)
    for row in store.stats(samples=samples, **minimums).to_pylist():
        expected = twin.stats(row["sample"], row["calls"] == "pass", samples, **minimums)
        assert naive_catalog.counts_of(row) == expected


def test_removing_samples_and_compacting_changes_no_other_s_answers(case):
    rng, names = random.Random(f"remove {case.seed}"), case.twin.samples
    kept = rng.sample(names, rng.randint(1, len(names)))
    copy = shutil.copytree(case.folder / "workspace", case.folder / "copy", copy_function=os.link)
    genarray.remove_samples(copy, [name for name in names if name not in kept])
    genarray.compact(copy, _tuning=rng.choice([case.tuning, Tuning()]))
    assert genarray.vacuum(copy, keep=timedelta(0)).uncompacted == []
    assert genarray.verify(copy).problems == []
    case = replace(case, store=genarray.open(copy, _tuning=case.tuning))
    assert case.store.samples == [name for name in names if name in kept]
    # A field goes with the last load that had it, and so may its width.
    earlier = genarray.open(case.folder / "workspace").info()["fields"]
    fields = [
        field["key"]
        for field in case.store.info()["fields"]
        if field["key"] in plain_fields(case.twin) and field in earlier
    ]
    arguments = {"samples": kept, "fields": fields}
    check_calls(case, "calls", arguments, arguments)
    check_genotypes(case, "genotypes", arguments, arguments)
