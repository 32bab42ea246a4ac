"""Lunaris's requests: the worked example, the twin, a store's readers, and mistakes."""

import gzip
import json
import random
import re
from pathlib import Path

import pysam
import pytest
from oracles.naive_recipes import Interpreter, as_text, filter_text
from support.files import bgzf
from support.repeats import Repeats, write_fasta

import genarray
from genarray.cli.main import main
from genarray.runtime.tuning import Tuning

CHROMOSOMES = ["7", "10", "X", "2"]
SITES = "#id\tchr\tpos\tp\tkind\nv1\t7\t100\t0.5\ta\nv1\t7\t100\tlow\tb\nv2\t7\t150\t1\ta\n"
READER = {"tool": "IndexedRecordReader", "file": "sites.tsv.gz", "idField": "id"}


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_indexed(name, text, end_column=2, block_size=200, **options):
    Path(name).write_bytes(bgzf(text.encode(), block_size))
    pysam.tabix_index(name, seq_col=1, start_col=2, end_col=end_column, force=True, **options)


def request_of(recipe, regions=None):
    return {"id": "", "regions": regions or {"7": [{"begin": 0, "end": 1000}]}, "recipe": recipe}


def test_the_worked_example(shared):
    text = (shared / "formats" / "recipes.md").read_text().partition("## Worked example")[2]
    blocks = re.findall(r"```\w*\n(.*?)```", text, re.S)
    for name, table in zip(["sites", "scores", "links"], blocks, strict=False):
        write_indexed(f"{name}.tsv.gz", table)
    Path("elements.tsv").write_text(blocks[3])
    Path("request.json").write_text(blocks[4])
    assert main(["batch", "-r", "request.json"]) == 0
    assert json.dumps(json.loads(Path("out.json").read_text())) == json.dumps(json.loads(blocks[5]))
    assert Path("ldl.tsv").read_text() == blocks[6]


class Generated:
    """Files of one set of loci, and a recipe in which whatever is joined has each id once."""

    def __init__(self, seed):
        self.rng = rng = random.Random(f"recipe {seed}")
        self.has_ends, self.texts, self.tests, self.recipe = rng.random() < 0.4, {}, {}, {}
        places = [
            (c, rng.choice([0, 1, 5, 6, 20_000, rng.randrange(90_000)])) for c in CHROMOSOMES * 8
        ]
        self.loci = [
            (f"v{n}", *at, at[1] + rng.choice([1, 2, 30_000])) for n, at in enumerate(places)
        ]
        self.texts["table.tsv"] = '#n\tlabel\tsize\n1\tone\t1.5\n2\t"two"\\\n03\té\t.\n'
        Path("table.tsv").write_text(self.texts["table.tsv"])
        self.regions = {
            name: [
                {"begin": begin, "end": begin + rng.choice([1, 5, 25_000, 99_000])}
                for begin in rng.sample([0, 1, 6, 17_000, 50_000], rng.randint(1, 3))
            ]
            for name in rng.sample([*CHROMOSOMES, "Y"], 4)
        }
        self.last = self.unique(2)

    def add(self, tool, **arguments):
        name = f"step{len(self.recipe)}"
        self.recipe[name] = {"tool": tool, **{k.rstrip("_"): v for k, v in arguments.items()}}
        return name

    def reader(self, repeats):
        rng, name, rows = self.rng, f"file{len(self.texts)}.gz", []
        for id_, chromosome, begin, end in rng.sample(self.loci, 24):
            for sub in rng.sample(["a", "b", 'c"', "7"], rng.randint(1, 3) if repeats else 1):
                cells = [
                    sub,
                    *(
                        rng.choice([*some, "", "."])
                        for some in (
                            "123",
                            ["0.25", "1e-9", "2"],
                            ["true", "false"],
                            ["x", "xy", "1,2"],
                        )
                    ),
                ]
                rows.append(
                    [
                        rng.choice([id_] * 9 + [""]),
                        chromosome,
                        begin,
                        *[end] * self.has_ends,
                        *cells,
                    ]
                )
        rng.shuffle(rows)
        rows.sort(key=lambda row: (CHROMOSOMES.index(row[1]), row[2]))
        heading = ["#id", "chr", "pos", *["stop"] * self.has_ends, "sub", "n", "p", "ok", "text"]
        self.texts[name] = "##remark\n" + "".join(
            "\t".join(map(str, row)) + "\n" for row in [heading, *rows]
        )
        text = self.texts[name].replace("\n", rng.choice(["\n", "\r\n"]))
        write_indexed(
            name, text, 2 + self.has_ends, csi=rng.random() < 0.3, zerobased=self.has_ends
        )
        types = dict(rng.sample([("n", "Int"), ("p", "Float"), ("ok", "Bool")], rng.randint(0, 3)))
        return self.add("IndexedRecordReader", file=name, idFields=["id", "sub"], types=types)

    def test(self, depth):
        rng = self.rng
        if depth and rng.random() < 0.7:
            return self.test(depth - 1), rng.choice(["AND", "OR", "OR"]), self.test(depth - 1)
        if rng.random() < 0.5:
            return (
                rng.choice(["n", "p", "p", "ok", "text"]),
                rng.choice(["<", "<=", ">", ">="]),
                rng.choice([2, 0.25, 5e-8]),
            )
        symbol = rng.choice(["==", "!=", "!=", "~", "!~", "=~", "!=~"])
        return (
            rng.choice(["text", "text", "sub", "n"]),
            symbol,
            rng.choice(["x", "1,2", ".", "x.", "a|1"]),
        )

    def rows(self, repeats):
        """Records that still have their file's fields."""
        rng, source = self.rng, self.reader(repeats)
        if rng.random() < 0.5:
            table = self.add(
                "LoadTSVTable",
                file="table.tsv",
                idField="n",
                types=rng.choice([{}, {"n": "Int", "size": "Float"}]),
            )
            path = rng.choice(["more", "more/a", "text"])
            source = self.add("JoinWithTable", from_=source, table=table, idField="n", path=path)
            if rng.random() < 0.4:
                source = self.add(
                    "FilterByValues",
                    from_=source,
                    path=f"{path}/{rng.choice(['label', 'size'])}",
                    values=["one", '"two"\\', None, 1.5],
                )
        if (choice := rng.random()) < 0.4:
            test = self.test(2)
            self.tests[text := filter_text(test)] = test
            return self.add("RecordsFilter", from_=source, filter=text)
        if choice < 0.5:
            return self.add(
                "RecordsFilter",
                from_=source,
                field=rng.choice(["text", "sub"]),
                stringValue=rng.choice("xa"),
            )
        if choice < 0.6:
            return self.add(
                "FilterByValues",
                from_=source,
                path=rng.choice(["n", "p", "ok"]),
                values=[2.0, "1", True, None],
            )
        return source

    def unique(self, depth):
        rng = self.rng
        if depth and rng.random() < 0.85:
            sources = [self.unique(depth - 1) for _ in range(2)]
            return self.add("ObjectJoiner", from_=sources + rng.sample(sources, rng.randint(0, 1)))
        path = rng.choice(["more", "more", "more/a", "more/b/c", "n"])
        match rng.choice(["plain", "object", "object", "array"]):
            case "object":
                fields, place = (
                    rng.sample(["n", "p", "text"], 2),
                    {"path": path} if rng.random() < 0.85 else {},
                )
                return self.add(
                    "GroupAsObject",
                    from_=self.rows(True),
                    subIdField="sub",
                    groupedFields=fields,
                    **place,
                )
            case "array":
                return self.add(
                    "GroupAsArray",
                    from_=self.rows(True),
                    field=rng.choice(["p", "text"]),
                    path=path,
                )
        return self.rows(False)


@pytest.mark.filterwarnings("ignore:.*(a String|no String|no records join)")
@pytest.mark.parametrize("seed", range(30))
def test_generated_recipes_against_the_twin(seed):
    case = Generated(seed)
    request = request_of(case.recipe, case.regions)
    expected = Interpreter(request, case.texts, case.tests, CHROMOSOMES).run(case.last)
    case.add("JSONWriter", from_=case.last, file="out.json")
    is_tabular = all("path" in s for s in case.recipe.values() if s["tool"] == "GroupAsObject")
    if is_tabular:
        case.add("TSVWriter", from_=case.last, file="out.tsv")
    genarray.run_recipe(request, _tuning=Tuning(chunk_bytes=case.rng.choice([1, 300, 2**20])))
    found = json.loads(Path("out.json").read_text())
    assert found == {record.id: record.fields for record in expected}
    for chromosome in CHROMOSOMES:
        assert [id_ for id_, fields in found.items() if fields["chr"] == chromosome] == [
            record.id for record in expected if record.fields["chr"] == chromosome
        ]
    if is_tabular:
        names, *rows = (line.split("\t") for line in Path("out.tsv").read_text()[1:].splitlines())
        for row, fields in zip(rows, found.values(), strict=True):
            assert fields.keys() <= {*names}
            for cell, value in zip(row, map(fields.get, names), strict=True):
                assert (
                    cell == as_text(value)
                    if isinstance(value, str | None)
                    else json.loads(cell) == value
                )


def test_chromosomes_come_in_the_order_of_the_indexes(capfd):
    for name, order in ("a.gz", "9 1 5"), ("b.gz", "9 3 1 X"):
        write_indexed(
            name, "#id\tchr\tpos\tn\n" + "".join(f"v{c}\t{c}\t5\t{c}\n" for c in order.split())
        )
    recipe = {
        "out": {"tool": "TSVWriter", "from": "both"},
        "both": {"tool": "JoinRecords", "from": ["a", "b"]},
        **{name: READER | {"file": f"{name}.gz", "fields": []} for name in "ab"},
    }
    genarray.run_recipe(request_of(recipe, {name: [{"start": 5, "end": 6}] for name in "X1359"}))
    assert capfd.readouterr().out.split()[::3] == ["#id", "v9", "v3", "v1", "v5", "vX"]


@pytest.mark.parametrize("prefix", ["", "chr"])
def test_a_join_in_which_no_id_matches_is_warned_of(recwarn, prefix):
    write_indexed("sites.tsv.gz", "#id\tchr\tpos\n7:5\t7\t5\n7:9\t7\t9\n")
    write_indexed("other.tsv.gz", f"#id\tchr\tpos\n{prefix}7:5\t7\t5\n")
    recipe = {
        "a": READER,
        "b": READER | {"file": "other.tsv.gz"},
        "both": {"tool": "ObjectJoiner", "from": ["a", "b"]},
        "out": {"tool": "TSVWriter", "from": "both", "file": "out.tsv"},
    }
    genarray.run_recipe(request_of(recipe))
    said = [str(each.message) for each in recwarn if each.category is genarray.GenarrayWarning]
    assert ["b has 'chr7:5'" in each for each in said] == ([True] if prefix else [])


def test_a_store_joins_a_file(tmp_path):
    cohort = Repeats(3)
    genarray.add_files("store", [cohort.write(tmp_path, name, [name], True)[0] for name in "AB"])
    genarray.build_catalog("store", write_fasta(tmp_path / "ref.fa", cohort.bases))
    store = genarray.open("store")
    with pytest.warns(genarray.GenarrayWarning, match="only the first record"):
        variants = [row for row in store.variants("chr1").to_pylist() if 20 <= row["pos"] < 300]
    ids = ["1:{pos}:{ref}:{alt}".format(**row) for row in variants]
    write_indexed("sites.tsv.gz", f"#id\tchrom\tpos\tp\n{ids[1]}\t1\t{variants[1]['pos']}\t0.5\n")
    recipe = {
        "file": READER,
        "counts": {"tool": "StoreVariantsReader", "store": "store", "fields": ["af", "het"]},
        "calls": {
            "tool": "StoreCallsReader",
            "store": "store",
            "samples": ["B"],
            "fields": ["zygosity", "GQ"],
        },
        "by": {
            "tool": "GroupAsObject",
            "from": "calls",
            "groupedFields": ["zygosity", "GQ"],
            "path": "calls",
        },
        "all": {"tool": "ObjectJoiner", "from": ["counts", "by", "file"]},
        "out": {"tool": "JSONWriter", "from": "all", "file": "out.json"},
    }
    with pytest.warns(genarray.GenarrayWarning, match="only the first record"):
        genarray.run_recipe(
            request_of(recipe, {"1": [{"begin": 20, "end": 300}]}), _tuning=Tuning(slice_calls=8)
        )
        calls = store.carriers(ids, "B", zygosity=["carrier", "non_carrier", "no_call"]).to_pylist()
    assert json.loads(Path("out.json").read_text()) == {
        id_: {"id": id_, "chrom": "1", "pos": row["pos"], "af": row["af"], "het": row["het"]}
        | {"calls": {"B": {"zygosity": call["zygosity"], "GQ": call["gq"]}}}
        | ({"p": "0.5"} if id_ == ids[1] else {})
        for id_, row, call in zip(ids, variants, calls, strict=True)
    }


FILTER = {"tool": "RecordsFilter", "from": "in"}
GROUP = {"tool": "GroupAsObject", "from": "in", "subIdField": "kind", "groupedFields": ["p"]}


@pytest.mark.parametrize(
    ("step", "message"),
    [
        ({"tool": "RecordFilter"}, "'tool': there is no tool 'RecordFilter'; did you mean"),
        (READER | {"feilds": []}, "'feilds': IndexedRecordReader has no such argument; did you"),
        (READER | {"idField": None}, "'idField': it is required"),
        (READER | {"fields": "p"}, "'fields': expected a list"),
        (READER | {"fields": ["P"]}, "'fields': there is no field 'P'; did you mean 'p'"),
        (READER | {"types": {"p": "Double"}}, "'types': 'Double' is no type"),
        (READER | {"types": {"pos": "Float"}}, "'types': pos is a core field"),
        (READER | {"file": "absent.gz"}, "'file': absent.gz: No such file"),
        (READER | {"file": "plain.tsv"}, "'file': .*bgzipped and indexed"),
        (FILTER | {"from": "inn", "filter": ""}, "'from': there is no step 'inn'; did you mean"),
        (FILTER | {"from": "x", "filter": ""}, "'from': the steps form a cycle"),
        (FILTER | {"from": "first", "filter": ""}, "'from': 'first' is a writer"),
        (FILTER | {"filter": "p = 1"}, "'filter': expected a test"),
        (FILTER | {"filter": "p < 1 and p > 0"}, "'filter': expected AND or OR"),
        (FILTER | {"filter": 'p ~ "(?=a)"'}, "'filter': .* is not a regular expression"),
        (FILTER | {"filter": f'p ~ "{"a" * 1001}"'}, "'filter': .* at most 1,000"),
        (FILTER | {"filter": "(" * 200}, "'filter': it is nested"),
        (GROUP | {"path": "pos/x"}, "'path': pos is a core field"),
        (GROUP | {"subIdField": None}, "'subIdField': it is required"),
        (
            {"tool": "JoinWithTable", "from": "in", "table": "in", "idField": "p", "path": "a"},
            "'table': exp",
        ),
        ({"tool": "StoreVariantsReader"}, "'store': it is required"),
    ],
)
def test_a_mistake_is_named_before_anything_is_written(step, message):
    write_indexed("sites.tsv.gz", SITES)
    Path("plain.tsv").write_text(SITES)
    first, last = ({"tool": "JSONWriter", "from": n, "file": f"{n}.json"} for n in ("in", "x"))
    recipe = {"in": READER, "first": first | {"tool": "TSVWriter"}, "x": step, "last": last}
    with pytest.raises(genarray.RecipeError, match=f"^step 'x', argument {message}"):
        genarray.run_recipe(request_of(recipe))
    assert not list(Path().glob("*.json"))


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        (
            {"x": READER | {"types": {"p": "Float"}}},
            "'x', argument 'types': p is not all Float.*low",
        ),
        ({"x": READER | {"types": {"kind": "Bool"}}}, "kind is not all Bool: it has 'a'"),
        ({"x": READER}, "'out', argument 'from': the id 'v1' comes more than once"),
        (
            {"in": READER, "x": {"tool": "ObjectJoiner", "from": ["in"]}},
            "'in' has the id 'v1' more",
        ),
        ({"in": READER, "x": GROUP | {"subIdField": "chr"}}, "the id 'v1' has '7' more than once"),
        (
            {"in": READER, "x": GROUP, "spare": READER},
            "'spare': it is no writer, and no step takes",
        ),
        (
            {
                "in": READER,
                "t": {"tool": "LoadTSVTable", "file": "sites.tsv.gz", "idField": "kind"},
                "x": {
                    "tool": "JoinWithTable",
                    "from": "in",
                    "table": "t",
                    "idField": "p",
                    "path": "a",
                },
            },
            "'t', argument 'idField': the id 'a' is in the table more than once",
        ),
    ],
)
def test_data_that_does_not_fit_leaves_no_output(steps, message):
    write_indexed("sites.tsv.gz", SITES)
    recipe = steps | {"out": {"tool": "JSONWriter", "from": "x", "file": "out.json"}}
    with pytest.raises(genarray.RecipeError, match=message):
        genarray.run_recipe(request_of(recipe))
    assert sorted(path.name for path in Path().iterdir()) == ["sites.tsv.gz", "sites.tsv.gz.tbi"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{", "not valid JSON"),
        ('{"id": "", "id": ""}', "'id' is given more than once"),
        ('{"id": "", "recipe": {}}', "needs 'regions'"),
        ('{"id": "", "regions": {}, "recipe": {}}', "has no writer"),
        (
            '{"id": "", "recipe": {}, "regions": {"7": [{"begin": 1, "start": 1, "end": 2}]}}',
            "regions of '7'",
        ),
        (
            json.dumps(
                request_of(
                    {"a": READER, "b": {"tool": "TSVWriter", "from": "a", "file": "sites.tsv.gz"}}
                )
            ),
            "also reads",
        ),
    ],
)
def test_a_bad_request_gets_one_message(capfd, text, message):
    write_indexed("sites.tsv.gz", SITES)
    Path("request.json").write_text(text)
    assert main(["batch", "-r", "request.json"]) == 1
    assert re.fullmatch(f"genarray: error: .*{message}.*\n", capfd.readouterr().err)


@pytest.mark.parametrize(
    ("rows", "steps", "message"),
    [
        ("v1\t7\t1\ta\nv1\t7\t2\ta\n", {"x": READER}, "the id 'v1' comes more than once"),
        ("v1\t7\t1\ta\tmore\n", {"x": READER}, "more cells than the 4"),
        ("v1\t7\t1\tpos\n", {"in": READER, "x": GROUP | {"groupedFields": []}}, "sub-id 'pos'"),
    ],
)
def test_a_table_that_would_lose_or_mislabel_values_is_refused(rows, steps, message):
    write_indexed("sites.tsv.gz", f"#id\tchr\tpos\tkind\n{rows}")
    with pytest.raises(genarray.RecipeError, match=message):
        genarray.run_recipe(request_of(steps | {"out": {"tool": "JSONWriter", "from": "x"}}))


@pytest.mark.parametrize(
    ("step", "chromosome", "message"),
    [
        (FILTER | {"filter": 'pos == "100"'}, "7", "fails every test against a string"),
        (FILTER | {"filter": "q < 1"}, "7", "no record has a field 'q'"),
        (FILTER | {"tool": "FilterByValues", "path": "p", "values": [1]}, "7", "equals no number"),
    ],
)
def test_an_answer_that_cannot_but_be_empty_comes_with_a_warning(step, chromosome, message):
    write_indexed("sites.tsv.gz", SITES)
    recipe = {"in": READER, "x": step, "out": {"tool": "JSONWriter", "from": "x", "file": "o.gz"}}
    with pytest.warns(genarray.GenarrayWarning, match=message):
        genarray.run_recipe(request_of(recipe, {chromosome: [{"begin": 0, "end": 999}]}))
    assert gzip.decompress(Path("o.gz").read_bytes()) == b"{}\n"


def test_a_request_may_spell_a_files_chromosome_the_other_way():
    write_indexed("sites.tsv.gz", SITES)
    recipe = {"in": READER, "out": {"tool": "TSVWriter", "from": "in", "file": "o.tsv"}}
    genarray.run_recipe(request_of(recipe, {"chr7": [{"begin": 120, "end": 999}]}))
    assert [line.split("\t")[0] for line in Path("o.tsv").read_text().splitlines()[1:]] == ["v2"]
