"""The web service, on loopback: its answers, its guards and htsget."""

import gzip
import io
import json
import os
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection, IncompleteRead
from socket import create_connection, create_server

import pyarrow as pa
import pysam
import pytest
from support import genes
from support.files import bgzf
from support.repeats import Repeats, write_fasta
from support.served import TOKEN, serving
from support.servers import HOST, web_server
from support.small_cohort import tree
from support.stores import wait_until

import genarray
from genarray.cli.main import main

pytestmark = [
    pytest.mark.filterwarnings("ignore:only the first record"),
    pytest.mark.xdist_group("server"),
]

NAMES = ["A", "<img src=x onerror=alert(1)>", "C,é"]
ROWS = 60_000
OPEN = "--no-token", "--data-root", "."


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    """The data root. Beside it are the store, and a file that no client may read."""
    folder, cohort = tmp_path_factory.mktemp("served"), Repeats(2)
    paths = [cohort.write(folder, f"f{n}", [name], True)[0] for n, name in enumerate(NAMES)]
    genarray.add_files(folder / "store", paths)
    genarray.build_catalog(folder / "store", write_fasta(folder / "ref.fa", cohort.bases))
    (root := folder / "root").mkdir()
    rows = "".join(
        f"v{n}\t7\t{n}\t{'bad' if n == ROWS else n}\t{'x' * 40}\n" for n in range(1, ROWS + 1)
    )
    for path in root / "long.gz", folder / "secret.gz":
        path.write_bytes(bgzf(f"#id\tchr\tpos\tn\ttext\n{rows}".encode()))
        pysam.tabix_index(str(path), seq_col=1, start_col=2, end_col=2)
    for link, target in (
        ("link.gz", "secret.gz"),
        ("half.gz", "root/long.gz"),
        ("half.gz.tbi", "secret.gz.tbi"),
    ):
        (root / link).symlink_to(folder / target)
    return root


@pytest.fixture(scope="module")
def store(root):
    return genarray.open(root.parent / "store")


@pytest.fixture(scope="module")
def server(root):
    with serving(root, root.parent / "store", *OPEN, "--max-result", "4000000") as running:
        yield running


def recipe(end=3, writers=("TSVWriter",), middle=None, **reader):
    steps = {"in": {"tool": "IndexedRecordReader", "file": "long.gz", "idField": "id"} | reader}
    steps |= middle or {}
    steps |= {tool: {"tool": tool, "from": list(steps)[-1], "file": "out"} for tool in writers}
    return json.dumps({"id": "", "regions": {"7": [{"begin": 0, "end": end}]}, "recipe": steps})


def viewed(store_path, capfd, *options):
    assert main(["view", str(store_path), *options]) == 0
    return capfd.readouterr().out.encode()


def test_a_recipe_s_output_comes_back_and_nothing_is_written(server, root):
    before = tree(root.parent / "store") | tree(root)
    status, body, headers = server.ask("/lunaris/query", recipe(fields=["n"]))
    assert (status, body) == (200, b"#id\tchr\tpos\tn\nv1\t7\t1\t1\nv2\t7\t2\t2\n")
    assert headers["content-type"].startswith("text/tab-separated-values")
    status, body, headers = server.ask("/lunaris/query", recipe(20_000, ["JSONWriter"]))
    assert (len(json.loads(body)), headers["content-type"]) == (19_999, "application/json")
    assert headers["transfer-encoding"] == "chunked"
    for name in "filter", "join", "frequencies", "carriers":
        status, body, _ = server.ask(
            "/lunaris/query", server.ask(f"/lunaris/requests/{name}.json")[1]
        )
        assert (status, body.count(b"\n") > 2) == (200, True), body
    example = server.json("/lunaris/requests/filter.json", chr="7", begin=500, end=600, trait="BMI")
    assert server.ask("/lunaris/query", json.dumps(example))[1].endswith(
        b"p\n7:560:T:C\t7\t560\tBMI\t1e-9\n"
    )
    assert tree(root.parent / "store") | tree(root) == before


def test_a_request_reads_only_under_the_data_root(server, root):
    outside = [
        "../secret.gz",
        str(root.parent / "secret.gz"),
        str(root.parent / "absent"),
        "link.gz",
    ]
    others = ["half.gz", ".hidden", "example:../x", f"example:{outside[1]}", f"file://{outside[1]}"]
    with web_server(root.parent) as web:
        for name in *outside, *others, f"{web.url}/secret.gz":
            status, body, _ = server.ask("/lunaris/query", recipe(file=name))
            assert (status, b"is not under the server's data root" in body) == (400, True), name
        assert web.bytes_sent == 0
    assert b"data root" in server.ask("/lunaris/query", recipe(index=f"{outside[1]}.tbi"))[1]
    body = recipe(tool="StoreVariantsReader", store="/elsewhere").replace(
        '"file": "long.gz", "idField": "id", ', ""
    )
    assert b"only its own store" in server.ask("/lunaris/query", body)[1]
    assert server.ask("/lunaris/query", recipe(file=str(root / "long.gz")))[0] == 200


def test_other_hosts_other_sites_and_large_requests_are_refused(server):
    for status, body, headers in [
        (403, None, {"Host": "rebound.example"}),
        (403, None, {"Host": f"{HOST}.example"}),
        (403, recipe(), {"Origin": "http://other.example"}),
        (413, " " * (2**20 + 1), {}),
        (400, "{", {}),
        (400, recipe(writers=["TSVWriter", "JSONWriter"]), {}),
        (400, recipe(middle={str(n): {"tool": "TSVWriter"} for n in range(100)}), {}),
    ]:
        answer = server.ask("/api/samples" if body is None else "/lunaris/query", body, headers)
        assert (answer[0], answer[1][:7]) == (status, b"ERROR: ")
    assert server.ask("/api/samples", headers={"Host": "localhost:9"})[0] == 200
    with create_connection((HOST, server.port)) as connection:
        connection.sendall(b"GET /api/samples HTTP/1.0\r\nHost: localhost\r\n\r\n")
        assert b" 505 " in connection.recv(100)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (recipe(ROWS + 1, types={"n": "Int"}), b"n is not all Int"),
        (recipe(ROWS, ["JSONWriter"]), b"the result is over 4,000,000 bytes"),
    ],
    ids=["bad data", "too large"],
)
def test_a_failure_in_mid_stream_never_looks_complete(server, body, message):
    with pytest.raises(IncompleteRead) as failure:
        server.ask("/lunaris/query", body)
    assert message in failure.value.partial.rpartition(b"\nERROR: ")[2]


def test_a_client_that_leaves_stops_its_work(server):
    """The recipe reads its file 64 times, and keeps nothing."""
    steps = {"none": {"tool": "RecordsFilter", "from": "in", "filter": "n < 0"}}
    steps["all"] = {"tool": "ObjectJoiner", "from": ["none"] * 64}
    with closing(HTTPConnection(HOST, server.port)) as connection:
        connection.request("POST", "/lunaris/query", recipe(ROWS, middle=steps))
        assert server.ask("/api/samples")[0] == 200
    wait_until(lambda: "its work was stopped" in server.log.read_text())


def test_the_store_s_routes(server, store, root, capfd):
    assert [each["name"] for each in server.json("/api/samples")] == NAMES
    variants = store.variants("chr1:20-200", NAMES[1:], where="ac > 1")
    asked = {"region": "1:20-200", "sample": NAMES[1:], "where": "ac > 1"}
    assert server.json("/api/variants", **asked) == variants.to_pylist() != []
    assert (
        pa.ipc.open_stream(server.ask("/api/variants", format="arrow", **asked)[1]).read_all()
        == variants
    )
    number = variants["variant_id"][0].as_py()
    assert (
        server.json("/api/carriers", variant=number)
        == store.carriers(number).drop_columns("file").to_pylist()
    )

    matrix, asked = store.genotypes("chrX", fields=["GQ"]), {"region": "chrX", "field": "GQ"}
    sites = server.json("/api/genotypes", **asked)["sites"]
    assert [[gt or [-1, -1] for gt in site["gt"]] for site in sites] == matrix.gt.tolist()
    assert [(site["ref"], *site["alt"]) for site in sites] == matrix.alleles.tolist()
    assert server.json("/api/genotypes", limit=2, **asked) == {
        "samples": NAMES,
        "sites": sites[:2],
        "is_cut": True,
    }
    table = pa.ipc.open_stream(server.ask("/api/genotypes", format="arrow", **asked)[1]).read_all()
    assert table == matrix.to_arrow()
    text = viewed(root.parent / "store", capfd, "-r", "chrX", "--fields", "GQ")
    assert server.ask("/api/genotypes", format="vcf", **asked)[1] == text
    for parameters in {"regoin": "chrX"}, {"region": "chr9"}, {"sample": "Z"}, {"format": "bam"}:
        assert server.ask("/api/genotypes", **parameters)[0] == 400
    assert server.ask("/api/samples", "")[0] == 405
    assert "only the first record" in server.ask("/api/variants")[2]["genarray-warnings"]


def test_errors_do_not_show_the_server_s_folders(tmp_path):
    (root := tmp_path / "data root").mkdir()
    (root / "bare.gz").write_bytes(bgzf(b"#id\tchr\tpos\n"))
    cohort, store = Repeats(2), tmp_path / "private stores/cohort"
    genarray.add_files(store, cohort.write(tmp_path, "f", ["A"], True)[0])
    with serving(root, *OPEN, store) as server:
        answers = [
            server.ask("/api/variants"),
            server.ask("/lunaris/query", recipe(file="bare.gz")),
        ]
        genarray.build_catalog(store, reference := write_fasta(tmp_path / "ref.fa", cohort.bases))
        os.remove(reference)
        answers.append(server.ask("/api/variants", variant="chr1:5:ACGTACGTAC:G"))
        store.rename(tmp_path / "moved")
        answers.append(server.ask("/variants/cohort"))
    wanted = [": cohort has no catalog", ": bare.gz", "reference ref.fa does", '"cohort does not']
    for (_, body, _), text in zip(answers, wanted, strict=True):
        assert text in body.decode() and str(tmp_path) not in body.decode()


def test_clients_at_once_get_their_own_answers(server, store):
    regions = [f"chr1:{first}-{first + 90}" for first in range(1, 320, 10)]
    with ThreadPoolExecutor(len(regions)) as pool:
        found = list(pool.map(lambda region: server.json("/api/variants", region=region), regions))
    assert found == [store.variants(region).to_pylist() for region in regions]


def through_htsget(server, name, **options):
    import htsget

    htsget.get(f"{server.url}/variants/{name}", output := io.BytesIO(), max_retries=0, **options)
    return gzip.decompress(output.getvalue())


def test_htsget_s_client_reads_what_view_writes(server, store, root, capfd):
    first, last = store.genotypes("chrX").pos[[3, 12]].tolist()
    for name, options, words in [
        (
            "cohort",
            {"reference_name": "chrX", "start": first - 1, "end": last},
            ["-r", f"chrX:{first}-{last}"],
        ),
        (
            "cohort",
            {"reference_name": "chrX", "start": first, "end": last - 1},
            ["-r", f"chrX:{first + 1}-{last - 1}"],
        ),
        ("cohort", {"reference_name": "X"}, ["-r", "chrX"]),
        ("cohort", {"reference_name": "chrX", "start": 7, "end": 7}, ["--header-only"]),
        ("A", {"data_format": "VCF"}, ["-s", "A"]),
    ]:
        assert through_htsget(server, name, **options) == viewed(
            root.parent / "store", capfd, *words
        )
    for name, parameters, error in [
        ("nobody", {}, "NotFound"),
        ("cohort", {"referenceName": "chr9"}, "NotFound"),
        ("cohort", {"format": "BCF"}, "UnsupportedFormat"),
        ("cohort", {"start": 1}, "InvalidInput"),
        ("cohort", {"referenceName": "chr1", "start": 9, "end": 1}, "InvalidRange"),
    ]:
        assert (
            json.loads(server.ask(f"/variants/{name}", **parameters)[1])["htsget"]["error"] == error
        )
    assert server.json("/variants/service-info")["htsget"]["formats"] == ["VCF"]


def test_another_address_needs_a_token(monkeypatch, capfd):
    monkeypatch.delenv("GENARRAY_TOKEN", raising=False)
    monkeypatch.setattr("socket.create_server", lambda *_, **__: pytest.fail("it must not listen"))
    assert main(["server", "--host", "0.0.0.0", "--no-token"]) == 1
    assert "needs a token" in capfd.readouterr().err


def test_by_default_a_new_token_is_needed_and_recipes_read_no_file(root, monkeypatch):
    monkeypatch.delenv("GENARRAY_TOKEN", raising=False)
    with serving(root, root.parent / "store") as server:
        token = re.search(r"http://\S+/\?token=(\w+)", server.log.read_text())[1]
        assert server.ask("/api/samples")[0] == 401
        status, body, headers = server.ask("/variants/cohort")
        assert (status, headers["WWW-Authenticate"]) == (401, "Bearer")
        assert json.loads(body)["htsget"]["error"] == "InvalidAuthentication"
        bearer = {"Authorization": f"Bearer {token}"}
        for name in "long.gz", str(root / "long.gz"):
            status, body, _ = server.ask("/lunaris/query", recipe(file=name), bearer)
            assert status == 400 and b"--data-root" in body
        example = server.ask("/lunaris/requests/join.json", headers=bearer)[1]
        assert server.ask("/lunaris/query", example, bearer)[0] == 200
    with serving(root, root.parent / "store") as server:
        assert token not in server.log.read_text()


def test_a_port_in_use_is_named(capfd):
    with create_server((HOST, 0)) as taken:
        port = taken.getsockname()[1]
        assert main(["server", "--host", HOST, "--port", str(port)]) == 1
    assert f"port {port} is in use; choose another with --port" in capfd.readouterr().err


def test_a_token_and_an_allowed_url(root):
    with web_server(root.parent) as web:
        options = root.parent / "store", "--allow", f"{web.url}/root"
        with serving(root, *options, env={"GENARRAY_TOKEN": TOKEN}) as server:
            assert TOKEN not in server.log.read_text()
            for headers in {}, {"Authorization": f"Bearer {TOKEN[:-1]}"}:
                for path in "/api/samples", "/variants/cohort", "/lunaris/query":
                    assert server.ask(path, headers=headers)[0] == 401
            assert through_htsget(server, "A", bearer_token=TOKEN).startswith(b"##fileformat")
            for name, status in (
                ("root/long.gz", 200),
                ("secret.gz", 400),
                ("root/%2e%2e/secret.gz", 400),
            ):
                body = recipe(file=f"{web.url}/{name}")
                assert (
                    server.ask("/lunaris/query", body, {"Authorization": f"Bearer {TOKEN}"})[0]
                    == status
                )


def test_genes_and_rsids(tmp_path):
    records = [each.replace(" . ", f" rs{n} ", 1) for n, each in enumerate(genes.random_records(1))]
    store = genes.make_store(tmp_path, records)
    genarray.annotate(store, genes.write_genes(tmp_path, [genes.Gene("chrX", 9, 99, "CDKN2B-AS1")]))
    with serving(store, store, "--no-token") as server:
        for route in "/api/variants", "/api/carriers", "/api/genotypes":
            assert server.json(route, region="CDKN2B-AS1") == server.json(route, region="X:9-99")
        assert server.ask("/api/variants", region="CDKN2B")[0] == 400
        [row] = server.json("/api/carriers", variant="rs35")
        assert row["contig"] == "chrX"
