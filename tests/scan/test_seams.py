"""After part of an array is erased, an answer is the same whatever region is asked for."""

import json
import random

import pytest
from support.files import run_genarray, write_loader, write_vcf
from support.small_cohort import CONTIGS, bases, block, header, variant

import genarray

pytestmark = pytest.mark.filterwarnings("ignore::genarray.GenarrayWarning")
ERASED = range(121, 201)  # as positions of chr1


def erased_store(folder, old, new, begins=(0,)):
    """`old` is loaded whole, and `new` then takes its place in ERASED."""

    def loader(name, texts, begins, **keys):
        paths = [write_vcf(folder / f"{each}.vcf", header(each) + t) for each, t in texts.items()]
        return write_loader(folder / name, paths, CONTIGS, begins, workspace=store, **keys)

    store = folder / "store"
    genarray.load_files(loader("old", old, begins))
    keys = {"rows": [*range(7, 7 + len(new))], "delete_and_create_tiledb_array": True}
    path = loader("new", new, (ERASED.start - 1, ERASED.stop - 1), **keys)
    content = json.loads(path.read_text())
    content["column_partitions"] = [content["column_partitions"][0] | {"end": ERASED.stop - 2}]
    path.write_text(json.dumps(content))
    genarray.load_files(path)
    (folder / "ref.fa").write_text("".join(f">{c}\n{bases(1, n)}\n" for c, n in CONTIGS.items()))
    genarray.build_catalog(store, folder / "ref.fa")
    return store


def by_site(matrix):
    sites = zip(matrix.pos.tolist(), map(tuple, matrix.alleles), strict=True)
    return dict(zip(sites, matrix.gt.tolist(), strict=True))


def random_gvcf(rng):
    lines, pos = [], 1
    while pos < 300:
        length = rng.choice([1, 1, 9, 30, 150])
        is_variant = length < 100 and rng.random() < 0.6
        lines.append(
            variant("chr1", pos, length=length)
            if is_variant
            else block("chr1", pos, pos + length - 1)
        )
        pos += length
    return "".join(lines)


def test_an_old_block_says_nothing_of_the_erased_range(tmp_path):
    old = {"A": block("chr1", 100, 260), "Z": variant("chr1", 110) + variant("chr1", 230)}
    store = erased_store(tmp_path, old, {"B": block("chr1", 90, 129) + variant("chr1", 130)})
    opened = genarray.open(store)
    assert opened.genotypes().gt[:, 0].tolist() == [[0, 0], [-1, -1], [0, 0]]
    assert opened.variants()["an"].to_pylist() == [4, 2, 4]
    done = run_genarray("view", store, "--gvcf", "-f", tmp_path / "ref.fa")
    assert done.returncode == 0, done.stderr
    rows = (each.split("\t") for each in done.stdout.splitlines())
    called = {int(row[1]): row[9].startswith("0/0") for row in rows if row[0] == "chr1"}
    assert {121, 201} <= called.keys()
    assert called == {pos: pos not in ERASED for pos in called}


@pytest.mark.parametrize("seed", range(6))
def test_any_region_gives_what_each_position_does(tmp_path, seed):
    rng = random.Random(seed)
    old, new = ({name: random_gvcf(rng) for name in names} for names in ("ABC", "XY"))
    store = genarray.open(erased_store(tmp_path, old, new, rng.choice([(0,), (0, 120, 200)])))
    sites, counts = {}, []
    for pos in range(1, 450):
        sites |= by_site(store.genotypes(f"chr1:{pos}", store.samples, regions_overlap="pos"))
    assert by_site(store.genotypes()) == sites
    for first in 119, 121, 125, 201, 205:
        found = by_site(store.genotypes(f"chr1:{first}-{first + 90}", store.samples))
        assert found == {site: sites[site] for site in found}
        assert found.keys() >= {site for site in sites if first <= site[0] <= first + 90}
    for row in (whole := store.variants()).to_pylist():
        alone = store.variants(f"chr1:{row['pos']}", store.samples).to_pylist()
        counts += [each for each in alone if each["variant_id"] == row["variant_id"]]
    assert whole.to_pylist() == counts
    each_alone = [store.variants(samples=[name])["an"].to_pylist() for name in store.samples]
    assert whole["an"].to_pylist() == [*map(sum, zip(*each_alone, strict=True))]
