"""`view --gvcf`: `view`'s sites, and a record for each stretch between them."""

from support.examples import Example


def test_stretches_end_where_a_call_changes_and_are_cut_to_the_region(tmp_path):
    example = Example(
        tmp_path,
        begins=(0, 4),
        A=["1 C <*> END=10 GT 0/0", "20 T . END=25 GT 0/0"],
        B=["3 T <NON_REF> END=7 GT:GQ 0/0:0", "8 A C . GT 0/1"],
    )
    assert example.gvcf_lines() == [
        "1 C <NON_REF> 2 0/0 ./.",
        "3 T <NON_REF> 7 0/0 ./.",
        "8 A C,<NON_REF> . 0/0 0/1",
        "9 T <NON_REF> 10 0/0 ./.",
        "20 T . 25 0/0 ./.",
    ]
    assert example.gvcf_lines("-r", "c:4-6,c:22-30") == [
        "4 C <NON_REF> 6 0/0 ./.",
        "22 A . 25 0/0 ./.",
    ]


def test_a_carried_deletion_outlasts_the_block_that_starts_inside_it(tmp_path):
    example = Example(
        tmp_path,
        A=["6 GCAT G,<NON_REF> . GT 0/1", "7 C <NON_REF> END=12 GT 0/0"],
        B=["8 A C . GT 0/1"],
    )
    assert example.gvcf_lines() == [
        "6 GCAT G,<NON_REF> . 0/1 ./.",
        "7 C *,<NON_REF> . 0/1 ./.",
        "8 A C,*,<NON_REF> . 0/2 0/1",
        "9 T *,<NON_REF> . 0/1 ./.",
        "10 G <NON_REF> 12 0/0 ./.",
    ]


def test_records_are_one_position_wide_only_under_a_carried_deletion_of_bases(tmp_path):
    example = Example(
        tmp_path, A=["2 GTC G . GT 1/1", "6 GCAT G . GT 0/0", "20 T <DEL> END=30 GT 0/1"]
    )
    assert example.gvcf_lines() == [
        "2 GTC G . 1/1",
        "3 T * . 1/1",
        "4 C * . 1/1",
        "6 GCAT G . 0/0",
        "7 C . 9 0/0",
        "20 T <DEL> 30 0/1",
        "21 G * 30 0/1",
    ]


def test_a_symbolic_allele_is_never_cut(tmp_path):
    example = Example(
        tmp_path,
        begins=(0, 12),
        A=["8 A <DUP> END=15 GT 0/1"],
        B=["8 A <DUP> END=19 GT 1/1"],
        C=["10 G . END=11 GT 0/0"],
    )
    sites = ["8 A <DUP> 15 0/1 ./. ./.", "8 A <DUP> 19 ./. 1/1 ./."]
    assert example.gvcf_lines() == [*sites, "10 G . 11 ./. ./. 0/0"]
    assert example.gvcf_lines("-r", "c:13-14") == sites


def test_filter_is_view_s_and_qual_the_median(tmp_path):
    example = Example(
        tmp_path,
        A=["FILTER=Low QUAL=1 8 A C . GT 0/0", "FILTER=PASS 9 T <*> END=12 GT 0/0"],
        B=["FILTER=PASS QUAL=40 8 A C . GT 0/1", "FILTER=Odd 11 C <*> END=12 GT 0/0"],
        C=["FILTER=PASS QUAL=90 8 A C . GT 0/1"],
    )
    assert [record["filter"] for record in example.gvcf()] == [["Low"], ["PASS"], ["Odd"]]
    text = example.run("view", "-H", "--gvcf", "-f", example.reference)
    assert float(text.split("\t")[5]) == 40


def test_other_info_is_one_record_s_own_or_else_combined(tmp_path):
    declared = {"INFO": "DP:1:Integer NOTE:1:String", "FORMAT": "GT:1:String"}
    example = Example(
        tmp_path, declared, A=["8 A C DP=9;NOTE=a GT 1"], B=["8 A C DP=5;NOTE=b GT 1"]
    )
    [own], [combined] = example.gvcf("-s", "A"), example.gvcf()
    assert own["info"] == {"DP": [9], "NOTE": ["a"], "AC": [1], "AN": [1], "AF": [1]}
    assert combined["info"] == {"DP": [14], "AC": [2], "AN": [2], "AF": [1]}


def test_sites_off_the_contig_s_ends_are_kept(tmp_path):
    records = ["0 N .[c:5[ . GT 0/1", "8 A C . GT 0/1", "41 N ]c:9]. . GT 0/1"]
    example = Example(tmp_path, A=records)
    assert [line.split()[0] for line in example.lines()] == ["0", "8", "41"]
    assert example.gvcf_lines() == example.lines()
