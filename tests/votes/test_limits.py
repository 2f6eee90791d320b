"""Files beyond the stated limits are refused by a process that has little memory to spend."""

import gzip
import json
import subprocess
import sys
import zipfile

import pytest
from votes.files import read, refusal, saved
from xlsxwriter import Workbook

from evenhand.votes import limits

CAP = 1500 << 20
READ_UNDER_A_CAP = f"""
import json, resource, sys
from evenhand.errors import EvenhandError
from evenhand.votes.read import read_votes
resource.setrlimit(resource.RLIMIT_DATA, ({CAP}, {CAP}))
for name in sys.argv[1:]:
    try:
        read_votes(name)
    except EvenhandError as error:
        print(json.dumps([name, str(error)]))
"""


def far_cell(name, cell):
    with Workbook(name) as book:
        sheet = book.add_worksheet()
        sheet.write_row("A1", ["item", "rating"])
        sheet.write(cell, "stray")
    return name


def swollen_workbook(name):
    """Its directory gives a size over the limit, so nothing should be unpacked."""
    with zipfile.ZipFile(name, "w") as archive:
        archive.writestr("xl/workbook.xml", "<workbook/>")
        archive.filelist[0].file_size = limits.LARGEST_WORKBOOK + 1
    return name


@pytest.mark.skipif(sys.platform != "linux", reason="the cap is enforced on Linux")
def test_refusals_under_a_cap_on_memory():
    vote = '{"item": "x", "rating": 4}\n'
    deep = '{"item": "x", "rating": 4, "a": ' + "[" * 100_000 + "]" * 100_000 + "}\n"
    sparse = "".join(f'{{"key{k}": 1}}\n' for k in range(19_000))
    causes = {
        saved("item,rating\n" + "x" * 1_000_000 + ",4\n", "field.csv"): "10,000 bytes",
        saved('item,rating\n"x' + "a,4\n" * 3_000_000, "quote.csv"): "10,000,000 characters",
        saved("," * 1_000_000 + "\n", "wide.csv"): "limit is 20,000",
        saved('{"a":' * 100 + "1" + "}" * 100, "deep.json"): "64 levels",
        saved(deep, "deeper.json"): "64 levels",
        saved(vote * 50_000 + deep + vote, "late.jsonl"): "64 levels",
        saved(sparse, "sparse.jsonl"): "30,000,000 cells",
        saved(gzip.compress(b"x,4\n" * 2**20) * 1000, "packed.csv.gz"): "200 times",
        far_cell("corner.xlsx", "XFD1048576"): "30,000,000 cells",
        swollen_workbook("swollen.xlsx"): "1,024 MB",
    }
    command = [sys.executable, "-c", READ_UNDER_A_CAP, *causes]
    ran = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (ran.returncode, ran.stderr) == (0, "")
    messages = dict(map(json.loads, ran.stdout.splitlines()))
    for name, cause in causes.items():
        assert cause in messages[name]


def test_a_fine_scale_is_binned_and_keeps_its_values():
    log = read("item,rating\n" + "".join(f"x,{k / 8}\n" for k in range(801)))
    assert len(log.scale.levels) == 101
    assert log.votes.rating.tolist() == [k / 8 for k in range(801)]


def test_too_many_levels_or_aspects():
    words = ",".join(f"w{k}" for k in range(102))
    assert "2 to 101" in refusal("item,rating\nx,w1\n", scale=words)
    aspects = "item,aspect,rating\n" + "".join(f"x,a{k},4\n" for k in range(1001))
    assert "limit is 1,000" in refusal(aspects)


def test_a_long_review_beside_the_vote_is_no_problem():
    assert len(read('item,rating,text\nx,4,"' + "word " * 400_000 + '"\n').votes) == 1
