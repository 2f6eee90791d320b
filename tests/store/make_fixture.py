"""How version-1.evenhand was made: `python tests/store/make_fixture.py`.

The file stands for what users have saved. Once format 1 is released, never make it again.
"""

from pathlib import Path

import polars as pl

import evenhand
from evenhand.simulate import simulate_site

HERE = Path(__file__).parent

site = simulate_site(items=30, votes_per_item=15, genres=3, locations=2, days=60, seed=1)
votes = site.votes.sort("time")
first, later = votes[:-40], votes[-40:]
result = evenhand.fit(
    first, items=site.items, confidence=0.9, exclude=[votes["user"][0], "to come"]
)
result = result.update(later)
result.save(HERE / "version-1.evenhand")
(HERE / ".version-1.evenhand.lock").unlink(missing_ok=True)
votes.with_columns(batch=(pl.int_range(pl.len()) >= len(first)) + 1).write_csv(
    HERE / "version-1-votes.csv"
)
result.item_table.select("item", "title", "score").write_csv(HERE / "version-1-scores.csv")
