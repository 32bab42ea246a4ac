"""Stores and inputs on S3 and Azure, and inputs on a web server, all on loopback."""

import json
import multiprocessing
import os
import random
import subprocess
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from pathlib import PurePosixPath
from urllib.parse import urlsplit

import pytest
from support import genes
from support.files import run_genarray, write_bcf, write_loader, write_vcf
from support.repeats import vcf_text, write_fasta
from support.servers import MoodyBucket, azure_creates, s3_environment, use_cloud, web_server
from support.small_cohort import BEGINS, CONTIGS, assert_answers, gvcf, header, twin_of, write_gvcfs
from support.stores import GENARRAY, NOW, contents, launcher_command, states

import genarray
from genarray.fs import urls
from genarray.fs.locations import location_of
from genarray.fs.urls import Url
from genarray.ingest import staging
from genarray.runtime.tuning import Tuning

pytestmark = [
    pytest.mark.filterwarnings("error::genarray.GenarrayWarning"),
    pytest.mark.xdist_group("remote"),
]


def only_on(scheme):
    return pytest.mark.parametrize("bucket", [scheme], indirect=True, scope="module")


@pytest.fixture
def store(bucket):
    return f"{bucket}/{uuid.uuid4().hex}/my cohort"


@pytest.fixture
def web(tmp_path):
    with web_server(tmp_path) as server:
        yield server


def upload(paths, folder):
    for path in paths:
        for each in path.parent.glob(f"{path.name}*"):
            (location_of(folder) / each.name).write_bytes(each.read_bytes())
    return [f"{folder}/{path.name}" for path in paths]


def long_vcf(folder):
    """Three megabytes that do not compress."""
    rng, length = random.Random(0), 1_000_000
    lines = (
        f"chr1\t{pos}\t{rng.randbytes(60).hex()}\tA\tC\t.\t.\t.\tGT\t0/1\n"
        for pos in range(1, length, 20)
    )
    return write_vcf(folder / "long.vcf", header("A", {"chr1": length}) + "".join(lines), "tbi")


@only_on("s3")
def test_the_catalog_s_counts_are_read_from_a_bucket_in_chunks(store, tmp_path):
    lines = [f"c {pos} . A C . . . GT 0/1 0/0 {gt}" for pos, gt in [(2, "1/1"), (6, "./.")]]
    genarray.add_files(store, [write_vcf(tmp_path / "j.vcf", vcf_text({"c": 8}, "ABC", lines))])
    reference = write_fasta(tmp_path / "ref.fa", {"c": "GATTGATT"})
    genarray.build_catalog(store, reference, _tuning=Tuning(page_rows=2))
    (location_of(store) / "variants").remove_tree()
    rows = genarray.open(store).variants().select(["ac", "an"]).to_pylist()
    assert rows == [{"ac": 3, "an": 6}, {"ac": 1, "an": 4}]


def test_the_sample_table_in_a_bucket(store, tmp_path):
    genarray.add_files(store, write_gvcfs(tmp_path, "AB"))
    (tmp_path / "ages.csv").write_text("sample,age\nA,5\nB,6\n")
    genarray.set_samples(store, *upload([tmp_path / "ages.csv"], f"{store}-inputs"))
    genarray.remove_samples(store, "A")
    genarray.compact(store)
    genarray.vacuum(store, keep=NOW)
    assert genarray.open(store).sample_table().to_pylist() == [{"sample": "B", "age": 6}]
    assert len((location_of(store) / "sample-table").sizes()) == 1


def test_a_bucket_that_has_lost_its_log(store, tmp_path):
    a, b = write_gvcfs(tmp_path, "AB")
    genarray.add_files(store, a)
    folder = location_of(store)
    (folder / "log/00000000/0000000003.json").remove_file()
    with pytest.raises(genarray.StoreError, match="its log ends at commit 2"):
        genarray.vacuum(store, keep=NOW)
    (folder / "log").remove_tree()
    (folder / "last-commit").remove_file()
    before = folder.sizes()
    for act in genarray.open, genarray.vacuum, lambda store: genarray.add_files(store, b):
        with pytest.raises(genarray.StoreError, match="its log is missing"):
            act(store)
    assert folder.sizes() == before


def test_a_store_s_whole_life_in_a_bucket(store, tmp_path, program):
    a, b, c, d = upload(write_gvcfs(tmp_path, "ABCD"), f"{store}-inputs")
    assert run_genarray("init", store, a, b, "--partitions", 2).returncode == 0
    assert states(store) == [(0, "pending"), (1, "pending")]
    mpirun = [*launcher_command(program("mpirun")), "-n", "2", GENARRAY]
    subprocess.run([*mpirun, "load", f"{store}/loader.json"], check=True, timeout=120)
    assert_answers(f"{store}/loader.json", twin_of("AB"))
    assert genarray.load_files(f"{store}/loader.json").loaded == []
    genarray.add_files(store, [c, d])
    snapshot = genarray.history(store)[-1]["snapshot"]
    genarray.remove_samples(store, "B")
    assert genarray.compact(store).new_segments == 2
    assert_answers(genarray.open(store, snapshot=snapshot), twin_of("ABCD"))
    assert genarray.vacuum(store, keep=NOW).segments == 4
    assert len({name.split("/")[0] for name in (location_of(store) / "variants").sizes()}) == 2
    assert_answers(store, twin_of("ACD"))
    assert genarray.verify(store).problems == []

    genarray.add_files(tmp_path / "local", [a, c, d])
    assert (
        run_genarray("view", store).stdout == run_genarray("view", tmp_path / "local").stdout != ""
    )
    query = {"workspace": store, "scan_full": True}
    assert len(list(genarray.Query(query).calls())) > 50


def test_adds_race_in_a_bucket(store, tmp_path):
    with ThreadPoolExecutor(6) as pool:
        list(
            pool.map(
                lambda path: genarray.add_files(store, [path]), write_gvcfs(tmp_path, "ABCDEF")
            )
        )
    opened = genarray.open(store)
    assert sorted(opened.sample_rows.values()) == list(range(6))
    assert_answers(opened, twin_of(opened.samples))


@pytest.fixture
def moody(tmp_path, monkeypatch):
    """A server, and a bucket on it that no client has been made for."""
    monkeypatch.setattr(urls, "_SILENCE", timedelta(seconds=0.5))
    with web_server(tmp_path, MoodyBucket) as server:
        use_cloud(monkeypatch, s3_environment(server.server_port))
        yield server, location_of(f"s3://test-{uuid.uuid4().hex}")


@pytest.mark.parametrize("mood", ["busy", "writes, then fails", "writes, then stalls"])
def test_a_commit_is_made_once_whatever_its_answer(moody, mood):
    server, bucket = moody
    assert (bucket / "1").create(b"first")
    server.moods = [mood]
    assert (bucket / "2").create(b"ours")
    server.moods = [mood]
    assert not (bucket / "2").create(b"theirs")
    assert (bucket / "2").read_bytes() == b"ours"


def test_a_server_that_ignores_conditions_gets_no_commit(moody):
    server, bucket = moody
    server.moods = ["overwrites"] * 3
    with pytest.raises(genarray.StoreError, match="ignores conditional writes"):
        (bucket / "1").create(b"first")
    assert not (bucket / "1").is_file()


def test_a_stalled_read_is_soon_tried_again(moody):
    server, bucket = moody
    (bucket / "a").write_bytes(b"text")
    server.moods, began = ["stalls"], time.monotonic()
    assert (bucket / "a").read_bytes() == b"text"
    assert time.monotonic() - began < 4


def test_pages_past_the_end_of_an_object_come_short(store):
    url, far = location_of(store) / "cut", 2**21
    url.write_bytes(b"0123456789" + bytes(far) + b"abcdef")
    ranges = [(1, 3), (5, 6), (far + 10, far + 12), (far + 14, far + 20), (far + 30, far + 40)]
    assert url.parent.read_ranges(url.name, ranges) == [b"12", b"5", b"ab", b"ef", b""]


def test_a_tree_is_removed_though_another_process_took_some(store, monkeypatch):
    folder, delete = location_of(store), Url.delete
    for name in "abc":
        (folder / name).write_bytes(b"")

    def stop_at_a_missing_one(url, names):
        monkeypatch.setattr(Url, "delete", delete)
        delete(url, names[:1])
        raise FileNotFoundError

    monkeypatch.setattr(Url, "delete", stop_at_a_missing_one)
    folder.remove_tree()
    assert folder.sizes() == {}


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_process_is_refused_and_does_not_hang(web):
    url = location_of(f"{web.url}/none")
    assert not url.is_file()
    with multiprocessing.get_context("fork").Pool(1) as pool, pytest.raises(OSError, match="spawn"):
        pool.apply_async(url.is_file).get(10)


def test_a_server_that_calls_a_missing_index_forbidden(web, tmp_path):
    path, web.missing = write_vcf(tmp_path / "a.vcf", gvcf("A"), "bgzf"), 403
    genarray.add_files(tmp_path / "store", [f"{web.url}/{path.name}"])
    assert_answers(tmp_path / "store", twin_of("A"))
    with pytest.raises(PermissionError, match="the server answered 403 Forbidden"):
        location_of(f"{web.url}/none").stat()


@only_on("s3")
def test_a_load_into_a_bucket_resumes(store, tmp_path, monkeypatch):
    loader = write_loader(tmp_path, write_gvcfs(tmp_path, "AB"), CONTIGS, BEGINS, workspace=store)
    write_segment, calls = staging.write_segment, iter([True, True, False])

    def fail_later(*arguments):
        if not next(calls):
            raise OSError("the network is down")
        return write_segment(*arguments)

    with monkeypatch.context() as patch, pytest.raises(OSError, match="down"):
        patch.setattr(staging, "write_segment", fail_later)
        genarray.load_files(loader, threads=1, _tuning=Tuning(chunk_bytes=200, segment_bytes=600))
    assert genarray.status(loader)[0].reason == "the network is down"
    assert genarray.load_files(loader, claim=True).records < len(twin_of("AB").records)
    assert_answers(store, twin_of("AB"))


def test_a_large_file_is_uploaded_in_parts(store):
    folder, content = location_of(store), random.Random(0).randbytes(2 * urls._PART_BYTES + 5)
    with folder.new_folder() as local:
        (local / "large").write_bytes(content)
    assert (folder / "large").read_bytes() == content
    if store.startswith("s3:"):  # whose tag counts the parts
        assert (folder / "large").stat().tag.strip('"').endswith("-3")


@only_on("s3")
def test_a_query_fetches_only_its_pages_and_checks_them(store, tmp_path, monkeypatch):
    genarray.add_files(store, [long_vcf(tmp_path)])
    genarray.add_files(tmp_path / "local", [tmp_path / "long.vcf.gz"])
    fetched, read_ranges = [], Url.read_ranges

    def counted(url, name, ranges):
        fetched.extend(stop - start for start, stop in ranges)
        return read_ranges(url, name, ranges)

    monkeypatch.setattr(Url, "read_ranges", counted)
    opened = genarray.open(store)
    assert opened.calls("chr1:500001")["pos"].to_pylist() == [500_001]
    assert 0 < sum(fetched) < opened.info()["bytes"] / 5
    assert contents(store) == contents(tmp_path / "local")

    sizes = location_of(store).sizes()
    name = max(sizes, key=sizes.get)
    (location_of(store) / name).write_bytes(bytes(sizes[name]))
    with pytest.raises(genarray.StoreError, match=name.split("/")[1]):
        opened.calls("chr1:500001")
    location_of(store).delete([name])
    with pytest.raises(genarray.StoreError, match=name.split("/")[1]):
        opened.calls("chr1:500001")
    assert len(genarray.verify(store).problems) == 1


@only_on("az")
def test_a_wrong_key_for_azure_is_said(store, monkeypatch):
    monkeypatch.setenv("AZURE_STORAGE_ACCOUNT_KEY", "ZHVtbXk=")
    done = run_genarray("view", store)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "403 Forbidden; check the keys in the environment" in done.stderr


@pytest.mark.parametrize("form", ["plain", "gzip", "csi", "bcf"])
def test_inputs_from_a_web_server(web, tmp_path, form):
    path = tmp_path / "a b.vcf"
    path = (
        write_bcf(path.with_suffix(".bcf"), gvcf("A"))
        if form == "bcf"
        else write_vcf(path, gvcf("A"), form)
    )
    url = f"{web.url}/{path.name.replace(' ', '%20')}"
    assert genarray.add_files(tmp_path / "store", [url], partitions=2).loaded == [0, 1]
    assert_answers(tmp_path / "store", twin_of("A"))
    assert genarray.load_files(tmp_path / "store/loader.json").loaded == []
    assert genarray.history(tmp_path / "store")[0]["files"][0]["path"] == url


def test_a_rank_fetches_only_its_range(web, tmp_path):
    path = long_vcf(tmp_path)
    loader = write_loader(tmp_path, [path], {"chr1": 10**6}, range(0, 10**6, 50_000))
    callsets = {"A": {"row_idx": 0, "filename": f"{web.url}/{path.name}"}}
    (tmp_path / "callsets.json").write_text(json.dumps({"callsets": callsets}))
    assert genarray.load_files(loader, rank=9).records == 2500
    assert web.bytes_sent < path.stat().st_size / 2


def test_what_goes_wrong_with_a_url_is_said(web, tmp_path, store):
    (path,) = write_gvcfs(tmp_path, "A")
    web.has_ranges, missing = False, f"{location_of(store).root}-missing"
    for arguments, message in [
        (["add", tmp_path / "s", f"{web.url}/none.vcf"], f"{web.url}/none.vcf: No such object"),
        (["add", tmp_path / "s", f"{web.url}/{path.name}"], "the server ignores Range"),
        (["add", f"{web.url}/store", path], "a store is a folder, or is on s3://"),
        (["view", store], f"{store} does not exist"),
        (["add", f"{missing}/s", path], f"error: {missing}: No such bucket;"),
    ]:
        done = run_genarray(*arguments)
        assert (done.returncode, done.stderr.count("\n")) == (1, 1), done.stderr
        assert message in done.stderr


def test_a_store_in_a_bucket_is_added_to_another(store, tmp_path):
    genarray.add_files(store, write_gvcfs(tmp_path, "ABC"), partitions=2)
    before = location_of(store).sizes()
    genarray.add_files(tmp_path / "cut", store, samples=["A", "C"], partitions=3)
    assert_answers(tmp_path / "cut", twin_of("AC"))
    assert not genarray.load_files(tmp_path / "cut/loader.json").loaded
    assert location_of(store).sizes() == before


def test_genes_and_rsids_in_a_bucket(store, web, tmp_path):
    records = [each.replace(" . ", f" rs{n} ", 1) for n, each in enumerate(genes.random_records(1))]
    genarray.add_files(store, [genes.write_sample(tmp_path, "A", records)])
    genarray.build_catalog(store, write_fasta(tmp_path / "ref.fa", genes.BASES))
    path = genes.write_genes(tmp_path, [genes.Gene("chrX", 9, 99, "SHOX")])
    genarray.annotate(store, f"{web.url}/{path.name}")
    path.unlink()
    opened = genarray.open(store)
    assert opened.calls("SHOX").equals(opened.calls("chrX:9-99"))
    assert opened.variants("SHOX")["genes.name"][0].as_py() == ["SHOX"]
    assert opened.carriers("rs35")["contig"].to_pylist() == ["chrX"]


@only_on("az")
def test_objects_that_stand_for_folders_are_no_files_of_a_store(bucket, tmp_path):
    """gcsfuse, s3fs and the clouds' consoles make an empty object `name/` for each folder."""
    store = location_of(f"{bucket}/{uuid.uuid4().hex}")
    genarray.add_files(store, write_gvcfs(tmp_path, "A"))
    port = urlsplit(os.environ["AZURE_STORAGE_ENDPOINT"]).port
    for folder in {each for name in store.sizes() for each in PurePosixPath(name).parents[:-1]}:
        assert azure_creates(port, f"{str(store).removeprefix('az://')}/{folder}/")
    assert genarray.verify(store).problems == []
    assert_answers(store, twin_of("A"))

    genarray.remove_samples(store, "A")
    assert genarray.vacuum(store, keep=NOW).segments
    assert not [name for name in store.sizes() if name.endswith((".tdb", "manifest.json"))]
    genarray.vacuum(store, keep=NOW)  # it finds only those objects, which it cannot delete
