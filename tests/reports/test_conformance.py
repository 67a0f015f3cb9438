"""The conformance table."""

from corpus.report import Report, Tally
from reports.conformance import conformance_files


def test_one_wrong_case_outweighs_any_number_of_right_ones_in_merged_runs():
    first, second = Tally("1.0"), Tally("1.0")
    first.count_typed([("Add", "float32"), ("Add", "int8"), ("Mul", "float32")], "right", 100)
    second.count_typed([("Add", "float32")], "wrong")
    second.count_typed([("Add", "int8"), ("Mul", "int8")], "refused")
    first.add(second)
    rows = conformance_files(Report(backends={"c": first}))["conformance.csv"].decode().splitlines()
    assert rows[1:] == [
        "c,1.0,Add,float32,wrong,100,1,0",
        "c,1.0,Add,int8,partly refused,100,0,1",
        "c,1.0,Mul,float32,right,100,0,0",
        "c,1.0,Mul,int8,refused,0,0,1",
    ]


def test_a_label_is_neither_markup_nor_a_formula():
    tally = Tally()
    tally.count_typed([("Add", "float32")], "right")
    files = conformance_files(Report(backends={"=1+<script>": tally}))
    assert b"<script>" not in files["conformance.html"] and b"\n'=1+" in files["conformance.csv"]
