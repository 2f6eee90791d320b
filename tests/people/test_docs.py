import re
import shlex
from pathlib import Path
from pkgutil import resolve_name

from evenhand.people import People

DOCS = Path(__file__).parents[2] / "docs"


def test_the_examples_run(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    page = (DOCS / "people.md").read_text("utf-8")
    for language, code in re.findall(r"```(\w+)\n(.*?)```", page, re.DOTALL):
        if language == "python":
            exec(code, names)
        else:
            assert all(run(*shlex.split(line)[1:]).status == 0 for line in code.splitlines())
    assert len(names["people"].clusters()) == 3


def test_every_formula_of_the_paper_leads_to_a_function():
    page = (DOCS / "lees-welty.md").read_text("utf-8")
    found = [resolve_name(name) for name in re.findall(r"`(evenhand\.[\w.]+)`", page)]
    found += [getattr(People, name) for name in re.findall(r"`people\.(\w+)\(", page)]
    assert len(found) > 15
    assert all(map(callable, found))
