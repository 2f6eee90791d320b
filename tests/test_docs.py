"""The manual's examples run, and its links and options exist."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# These need a cluster, a download or the reader's own files, or are run by another test.
NOT_RUN = {"cluster", "people", "saved-models", "tutorial", "updates"}


def examples(page):
    return re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if examples(page) and page.stem not in NOT_RUN],
    ids=lambda page: page.stem,
)
def test_examples_run_and_show_something(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    names = {}
    for code in examples(page):
        exec(code, names)
    assert capsys.readouterr().out or list(tmp_path.iterdir())


def test_links_lead_somewhere():
    dead, reached = [], set()
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                dead.append(f"{page.name}: {path}#{anchor}")
            if page.name == "README.md":
                reached.add(target)
    assert not dead
    assert reached >= set(PAGES[1:])


def test_commands_in_examples_have_those_options(run):
    text = "\n".join(page.read_text("utf-8").replace("\\\n", " ") for page in PAGES)
    used = {}
    for command, rest in re.findall(r"^evenhand (\w+)([^#\n]*)", text, re.MULTILINE):
        used.setdefault(command, set()).update(re.findall(r" (--[a-z-]+)", rest))
    assert len(used) > 8
    for command, options in used.items():
        assert options <= set(re.findall(r"--[a-z-]+", run(command, "--help").out)), command
