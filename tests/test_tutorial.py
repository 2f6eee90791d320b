"""Runs the tutorial's examples in order. A text block holds lines that the block before it must
print, with ... for whatever may vary."""

import re
import shlex
import shutil
import subprocess
from pathlib import Path

import polars as pl

TUTORIAL = Path(__file__).parents[1] / "docs" / "tutorial.md"


def test_the_tutorial_runs_and_prints_what_it_shows(run, real_logs, tmp_path, monkeypatch, capsys):
    def shell(line):
        program, *arguments = shlex.split(line)
        if program == "evenhand":
            ran = run(*arguments)
            assert ran.status == 0, ran.err
            return ran.out
        if program == "curl":
            shutil.copy(real_logs / "movietweetings" / arguments[-1].rpartition("/")[2], ".")
        else:
            subprocess.run(line, shell=True, check=True)
        return ""

    monkeypatch.chdir(tmp_path)
    printed = ""
    for language, code in re.findall(r"```(\w+)\n(.*?)```", TUTORIAL.read_text("utf-8"), re.DOTALL):
        if language == "sh":
            printed = "".join(map(shell, code.replace("\\\n", "").splitlines()))
        elif language == "python":
            exec(code, {})
            printed = capsys.readouterr().out
        else:
            for line in code.splitlines():
                assert re.search(
                    ".*".join(re.escape(part.strip()) for part in line.split("...")), printed
                ), line

    assert pl.read_csv("scores.csv")["votes"].sum() == 100_000
    assert "Artifact (2012)" in Path("report.html").read_text("utf-8")
    assert Path("genres.png").stat().st_size > 0
