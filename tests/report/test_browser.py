"""The page in headless Chromium, opened from a file."""

import shutil

import polars as pl
import pytest
from playwright.sync_api import sync_playwright

import evenhand
from evenhand.simulate import simulate_site

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    if chromium is None:
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def visit(browser):
    """Opens a page, and fails the test on any console message, dialog or further request."""
    trouble, pages = [], []

    def opened(path, **options):
        page, address = browser.new_page(offline=True, **options), path.as_uri()
        for event in "console", "pageerror", "dialog":
            page.on(event, lambda happening: trouble.append(happening))
        page.on("request", lambda request: request.url == address or trouble.append(request))
        page.goto(address)
        pages.append(page)
        return page

    yield opened
    for page in pages:
        page.close()
    assert trouble == []


def column(page, name):
    return page.locator(f"tr.item:visible {name}").all_inner_texts()


def test_search_finds_by_name_and_by_flag(visit, report, result):
    page = visit(report)
    assert column(page, ".title") == result.items["title"].head(15).to_list()
    page.fill("input", "LEMON blue")
    assert column(page, ".title") == ["The Blue Lemon"]
    page.fill("input", "burst")
    assert len(column(page, ".title")) == result.bursts["item"].n_unique() > 0
    page.fill("input", "no such place")
    assert (column(page, ".title"), page.inner_text("[role=status]")) == (
        [],
        "No listed item matches.",
    )
    page.fill("input", "")
    page.click(".more")
    assert page.inner_text("[role=status]") == "Showing 65 of 400."


def test_columns_sort_both_ways(visit, report, result):
    page = visit(report)
    for descending in True, False:
        page.click("th.votes button")
        votes = result.items["votes"].sort(descending=descending).head(15)
        assert column(page, ".votes") == [f"{count:,}" for count in votes]
    assert page.get_attribute("th.votes", "aria-sort") == "ascending"


def test_a_row_opens_to_the_same_explanation_as_in_python(visit, report, result):
    page, explanation = visit(report), result.explain(result.items["item"][0])
    page.locator("tr.item button").first.press("Enter")
    amounts = page.locator(".ledger .amount").all_inner_texts()
    assert [amount.replace("−", "-") for amount in amounts] == [
        n for n, _, _ in explanation.ledger()
    ]
    assert all(words in page.inner_text(".ledger") for _, _, words in explanation.ledger())
    page.locator("tr.item").first.click()
    assert page.locator(".ledger").count() == 0


def test_users_text_stays_text(visit, result, hostile, tmp_path):
    result.report(tmp_path / "named.html", name_raters=True)
    page = visit(tmp_path / "named.html")
    for name in hostile:
        page.fill("input", name)
        assert column(page, ".title") == [name]
        page.click("tr.item")
        assert "(user <u>secret " in page.inner_text(".telling")
        assert name in page.inner_text(".chips")
    assert {"<i>Thai", "$$^_"} <= set(page.locator("svg text").all_text_contents())
    assert page.locator("img, u, script:not([type])").count() == 1
    assert page.title() == "Scores · evenhand"


def test_it_fits_a_phone_and_follows_dark_mode_but_prints_on_white(visit, report):
    page = visit(report, viewport={"width": 340, "height": 700}, color_scheme="dark")
    page.locator("tr.item").first.click()
    assert page.evaluate("document.documentElement.scrollWidth") == 340

    def brightness():
        labels = page.locator("svg text").evaluate_all(
            "ts => ts.map(t => getComputedStyle(t).fill)"
        )
        return [int(colour[4:].split(",")[0]) for colour in labels]

    assert min(brightness()) > 128
    page.emulate_media(media="print")
    assert max(brightness()) < 128


def test_without_scripts_the_best_items_still_show(visit, report, result):
    page = visit(report, java_script_enabled=False)
    assert page.locator("td:visible").first.inner_text() == result.items["title"][0]


def test_aspects_have_tabs(visit, tmp_path):
    parts = [
        simulate_site(items=20, raters=60, seed=seed).votes.with_columns(aspect=pl.lit(name))
        for seed, name in enumerate(["food", "service"])
    ]
    result = evenhand.fit(pl.concat(parts), method="bayesian-average")
    result.report(tmp_path / "aspects.html")
    page = visit(tmp_path / "aspects.html")
    for aspect in "service", "food":
        page.click(f".tabs >> text={aspect}")
        assert column(page, ".title") == result.items.filter(aspect=aspect)["item"][:15].to_list()
