import json
import re


def test_the_demo_beats_the_mean_and_its_files_give_the_same_figures(run, tmp_path):
    ran = run("demo", "-o", tmp_path)
    errors = dict(re.findall(r"^(plain mean|evenhand) +([\d.]+)", ran.out, re.MULTILINE))
    assert float(errors["evenhand"]) < 0.8 * float(errors["plain mean"])
    assert 91 <= int(re.search(r"truth for (\d+)%", ran.out)[1]) <= 99
    caught, fake, honest = map(
        int, re.search(r"Distrusted (\d+) of the (\d+) .* and (\d+) of", ran.out).groups()
    )
    assert (caught >= 0.9 * fake, honest <= 7, "Bursts found: 2." in ran.out) == (True, True, True)
    assert "A ring of 15 accounts" in (tmp_path / "evenhand-demo.html").read_text("utf-8")

    votes, items, truth = (tmp_path / f"{name}.csv" for name in ("votes", "items", "truth"))
    ran = run("evaluate", votes, "--items", items, "--truth", truth, "--methods", "mean", "--json")
    standings = json.loads(ran.out)["comparisons"][0]["standings"]
    assert [f"{one['rmse']:.3f}" for one in standings] == [errors["evenhand"], errors["plain mean"]]


def test_the_demo_writes_only_its_report_by_default(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "Wrote the report to evenhand-demo.html." in run("demo", "--seed", 1).out
    assert [path.name for path in tmp_path.iterdir()] == ["evenhand-demo.html"]


def test_the_demo_writes_over_nothing(run, tmp_path):
    (tmp_path / "items.csv").write_text("mine")
    ran = run("demo", "-o", tmp_path)
    assert (ran.status, "items.csv exists" in ran.err) == (1, True)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
