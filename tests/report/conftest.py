import polars as pl
import pytest

import evenhand
from evenhand.simulate import restaurant_site

HOSTILE = (
    "<script>document.title = 'run'</script>",
    "</script><img src=x onerror=alert(1)><!--",
    r"$\frac{1$ 寿司 {{ 7 * 7 }} #1f6fb2",
)


@pytest.fixture(scope="session")
def hostile():
    return HOSTILE


@pytest.fixture(scope="session")
def result():
    """The demo's site, with markup in the names of a ring's items, of groups and of raters."""
    site = restaurant_site()
    lifted = site.votes.filter(pl.col("user").str.starts_with("ring"))["item"].value_counts()
    targets = lifted.sort("count", "item", descending=True)["item"][: len(HOSTILE)]
    items = site.items.with_columns(
        title=pl.col("item").replace_strict(targets, HOSTILE, default=pl.col("title")),
        genre=pl.col("genre").str.replace("Thai", "<i>Thai"),
        location=pl.col("location").str.replace("Ashford", "$$^_", literal=True),
    )
    return evenhand.fit(site.votes.with_columns(user="<u>secret " + pl.col("user")), items=items)


@pytest.fixture(scope="session")
def report(result, tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "report.html"
    result.report(path)
    return path
