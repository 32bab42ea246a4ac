"""The ranks' sites, variants and statistics together are those of the whole store."""

import os
import random
from collections import Counter

import pyarrow as pa
import pytest
from support import small_cohort
from support.files import write_loader, write_vcf
from support.joint_runs import loaded, rows_of
from support.repeats import write_fasta
from support.tangles import Tangle

import genarray
from genarray.cli.main import main

RANKS = range(3)
KINDS = ["gvcf", "gvcf", "variants", "joint"]

pytestmark = pytest.mark.filterwarnings("ignore::genarray.GenarrayWarning")


@pytest.fixture(scope="module", params=range(int(os.environ.get("GENARRAY_TEST_SEEDS", "3"))))
def cohort(request, tmp_path_factory):
    """A loader with column partitions, or for every third seed row partitions, and some regions."""
    rng, folder = random.Random(f"shards {request.param}"), tmp_path_factory.mktemp("shards")
    tangle = Tangle(rng)
    tangle.lengths = {name: size for name, size in tangle.lengths.items() if name in tangle.bases}
    texts = {
        n: text for name in "ABCD" for n, text in tangle.files(name, rng.choice(KINDS)).items()
    }
    files = [write_vcf(folder / f"{name}.vcf", text) for name, text in texts.items()]
    begins = [0, *sorted(rng.sample(range(1, sum(tangle.lengths.values())), 2))]
    layout = {"begins": RANKS, "axis": "row"} if request.param % 3 == 2 else {"begins": begins}
    loader = loaded(folder, files, tangle.lengths, **layout)
    genarray.build_catalog(loader, write_fasta(folder / "ref.fa", tangle.bases))
    # Some records reach past their contig's end.
    write_fasta(folder / "long.fa", {name: bases * 2 for name, bases in tangle.bases.items()})
    starts = [(name, pos) for name, size in tangle.lengths.items() for pos in range(1, size, 7)]
    return loader, [None, [f"{name}:{pos}-{pos + rng.randrange(4)}" for name, pos in starts]]


def test_view(cohort, capfd):
    loader, choices = cohort

    def view(*words):
        assert main(["view", str(loader), *map(str, words)]) == 0
        return rows_of(capfd.readouterr().out)

    def by_base(rows):
        """A bound may cut a block in two."""
        for row in rows:
            is_block = row[4] == "<NON_REF>" and row[7].startswith("END=")
            last = int(row[7].split(";")[0][4:]) if is_block else int(row[1])
            alleles = row[3:5] if row[4] != "<NON_REF>" else []
            yield from ((row[0], pos, *alleles, *row[8:]) for pos in range(int(row[1]), last + 1))

    for region in choices:
        words = ["-r", ",".join(region)] if region else []
        for more in [], ["--regions-overlap", "pos"], ["--gvcf", "-f", loader.with_name("long.fa")]:
            shards = [row for rank in RANKS for row in view(*words, *more, "--rank", rank)]
            assert [*by_base(shards)] == [*by_base(view(*words, *more))] != []


def test_genotypes_and_variants(cohort):
    store = genarray.open(cohort[0])
    for region in cohort[1]:
        positions = [pos for rank in RANKS for pos in store.genotypes(region, rank=rank).pos]
        assert positions == store.genotypes(region).pos.tolist() != []
        for method in store.variants, store.modified:
            shards = pa.concat_tables(method(region, rank=rank) for rank in RANKS)
            assert sorted(map(str, shards.to_pylist())) == sorted(
                map(str, method(region).to_pylist())
            )


def test_the_counts_of_stats_add_up(cohort):
    def totals(*tables):
        counts = Counter()
        for row in (row for table in tables for row in table.to_pylist()):
            key = row["sample"], row["calls"]
            counts.update({(*key, name): n for name, n in row.items() if isinstance(n, int)})
        return +counts

    store = genarray.open(cohort[0])
    for region in cohort[1]:
        shards = (store.stats(region, rank=rank) for rank in RANKS)
        assert totals(*shards) == totals(store.stats(region)) != {}


def test_the_commands_take_a_rank_that_the_store_has(cohort, capfd):
    for command in "view", "variants", "stats":
        assert main([command, str(cohort[0]), "--rank", "3"]) == 1
        assert "there is no rank 3; the store's are 0 to 2" in capfd.readouterr().err


def test_all_but_some_samples_of_a_rank_need_only_its_partition(tmp_path):
    files = small_cohort.write_gvcfs(tmp_path, "ABC")
    loader = write_loader(tmp_path, files, small_cohort.CONTIGS, small_cohort.BEGINS)
    genarray.load_files(loader, ub_row_idx=1)
    genarray.load_files(loader, lb_row_idx=2, rank=0)
    words = [str(loader), "-s", "^A", "--rank", "0", "-o", str(tmp_path / "out")]
    assert main(["view", *words]) == 0
    assert "\tFORMAT\tB\tC\n" in (tmp_path / "out").read_text()
    assert main(["export", "--format", "plink", *words]) == 0
    lines = (tmp_path / "out.0000.fam").read_text().splitlines()
    assert [line.split("\t")[1] for line in lines] == ["B", "C"]
