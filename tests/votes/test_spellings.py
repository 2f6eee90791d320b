"""One log, as people and programs save and type it."""

import gzip
import io
import json
import sys
import unicodedata

import pytest
from votes.files import at, genres, notes, read, refusal, rows, saved
from xlsxwriter import Workbook

CLEAN = "user,item,rating\nZoë,Café Noir,4.5\n007,Café Noir,3\nZoë,1.10,1\n"
VOTES = [("007", "Café Noir", 3), ("Zoë", "1.10", 1), ("Zoë", "Café Noir", 4.5)]
BODY = CLEAN.partition("\n")[2]


def each_line(change):
    return "".join(change(line) + "\n" for line in CLEAN.splitlines())


SAVED_AS = {
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "decimal comma": CLEAN.replace(",", ";").replace("4.5", "4,5"),
    "quoted decimal comma": CLEAN.replace("4.5", '"4,5"'),
    "headerless decimal comma": BODY.replace(",", ";").replace("4.5", "4,5"),
    "spaces between": CLEAN.replace("Café Noir", '"Café Noir"').replace(",", "  "),
    "separator hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "space after commas": CLEAN.replace(",", ", "),
    "all quoted": each_line(lambda line: '"' + line.replace(",", '","') + '"'),
    "spaces beside quotes": each_line(lambda line: '"' + line.replace(",", '" , "') + '"'),
    "capitals": " User ID ,ITEM,Rating (1-5)\n" + BODY,
    "titles": 'Ratings of 12" plates\nExported, 2024\n\n' + CLEAN,
    "group names": "Who,What,\n" + CLEAN,
    "empty rows": CLEAN.replace("\n007", "\n\n  \n,,\n007") + ",,\n\n",
    "empty columns": each_line(lambda line: f",{line},"),
    "header again": CLEAN.replace("\n007", "\nuser,item,rating\n007"),
    "totals": CLEAN + "Total,,8.5\n",
    "decomposed accents": CLEAN.replace("Zoë", unicodedata.normalize("NFD", "Zoë"), 1),
    "no-break space": CLEAN.replace("Café Noir", "Café\u00a0Noir", 1),
    "stars in words": CLEAN.replace("4.5", "4.5 stars").replace(",3", ",3/5"),
    "star signs": CLEAN.replace("4.5", "★★★★½").replace(",3", ",★★★☆☆"),
    "exponents": CLEAN.replace("4.5", "4.5E+00"),
    "full-width digits": CLEAN.replace(",3", ",３"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 without a mark": CLEAN.encode("utf-16-le"),
    "gzip": gzip.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("way", SAVED_AS)
def test_every_way_gives_the_same_votes(way):
    assert rows(read(saved(SAVED_AS[way]))) == VOTES


def test_options_override_the_guesses():
    text = "Кто#Что#Балл\nЯна#Щи#4,000\n"
    log = read(
        saved(text, encoding="cp1251"),
        encoding="cp1251",
        separator="#",
        decimal="comma",
        columns="user=Кто,item=Что,rating=Балл",
    )
    assert rows(log) == [("Яна", "Щи", 4)]
    assert rows(read("x,9,a,5\n", columns="item,-,user,rating")) == [("a", "x", 5)]


def test_standard_input_and_odd_paths(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(CLEAN.encode())))
    assert rows(read("-")) == VOTES
    assert rows(read(saved(CLEAN, "голоса [2024]/VOTES (1).CSV"))) == VOTES


def test_several_files_with_raters_from_their_names():
    saved("item,rating\nx,5\n", "in/ann.csv")
    saved('[{"stars": 2, "item": "x"}]', "in/bob.json")
    assert rows(read("in", user_from_file=True)) == [("ann", "x", 5), ("bob", "x", 2)]


@pytest.mark.parametrize("mark", ",\t")
def test_inches_are_not_quotes(mark):
    log = read('user,item,rating\na,12" pan,5\nb,pot,3\nc,9" pan,1\n'.replace(",", mark))
    assert rows(log) == [("a", '12" pan', 5), ("b", "pot", 3), ("c", '9" pan', 1)]


def test_a_quote_in_unquoted_tabs_swallows_no_rows():
    log = read('item\trating\ttext\nx\t5\t"Great\ny\t3\tmeh\nz\t1\tonly 12"\n')
    assert rows(log, "item rating") == [("x", 5), ("y", 3), ("z", 1)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('user,item,rating\na,"x,5\nb,y,3\n', "line 2: a quote is not closed"),
        ("user,item,rating\na,x,5\nb,y,4,5\n", "line 3 has more fields"),
        ('item,text,rating\nx,"two\nlines",5\ny,,#DIV/0!\n', "line 4: the rating '#DIV/0!'"),
        ("item,rating\nx,4\ny,inf\n", "line 3: the rating 'inf'"),
        ("item,rating\nx,4\ny\0,3\n", "line 3 holds a NUL"),
        ("user,item,rating\n7.65612E+16,x,4\n", "was rounded"),
        ("item,rating,Rating\nx,4,5\n", "two rating columns"),
        ("item,rating,weight\nx,4,950\ny,3,1.050\n", "--decimal"),
        ('item,rating,weight\nx,4,"1,050"\n', "--decimal"),
        ("item,rating,weight\nx,4,-1\n", "line 2: the weight '-1'"),
        ("item,rating\nx,cold\ny,hot\n", "--scale"),
        ("a,,5,1400000000\nb,,4,1400000001\n", "no item"),
        ('{"item": "x", "rating": 4}\n{"item": "y", "rating": 4,}\n', "line 2 is not valid JSON"),
        ("item,rating,time\nx,4,2024-01-01\ny,4,soon\n", "line 3: cannot read the time 'soon'"),
    ],
)
def test_what_cannot_be_read_is_named(text, cause):
    assert cause in refusal(text)


@pytest.mark.parametrize(
    ("answers", "values", "scale"),
    [
        ("Strongly Disagree|neutral| AGREE.", [1, 3, 4], None),
        ("Very satisfied|Somewhat dissatisfied", [5, 2], None),
        ("Bad|Fair|Excellent", [1, 3, 5], None),
        ("Yes|no", [1, 0], None),
        ("TRUE|false", [1, 0], None),
        ("up|down", [1, 0], None),
        ("5 - Excellent|Poor (2)|8: Top 50% of papers", [5, 2, 8], None),
        ("hot|Cold", [3, 1], "cold,warm,hot"),
        ("-3|2", [-3, 2], "-3..3"),
    ],
)
def test_answers_in_words(answers, values, scale):
    lines = [f"u{k},x,{answer}\n" for k, answer in enumerate(answers.split("|"))]
    assert read("user,item,rating\n" + "".join(lines), scale=scale).votes.rating.tolist() == values
    assert read("".join(lines), scale=scale).votes.rating.tolist() == values


@pytest.mark.parametrize(
    "spelled",
    [
        "1706725800",
        "1706725800000",
        "2024-01-31T18:30:00Z",
        "2024-01-31T18:30:00.000Z",
        "2024-02-01T00:00:00+05:30",
        "2024-01-31 13:30:00 EST",
        "2024-01-31 18:30",
        "2024/01/31 18:30",
        "1/31/2024 6:30 PM",
        "31/01/24 18:30",
        "31.01.2024 18:30:00",
        "Wed, 31 Jan 2024 18:30:00 GMT",
        "January 31st, 2024 at 6:30 pm",
        "20240131183000",
        "45322.7708333333",
    ],
)
def test_times(spelled):
    log = read(f'item,rating,time\nx,4,"{spelled}"\ny,4,\n')
    assert rows(log, "item time")[0] == ("x", at(2024, 1, 31, 18, 30))
    assert notes(log) == {"kept: no time": 1}


def test_day_and_month_are_asked_for_only_where_the_order_depends_on_them():
    text = "item,rating,date\nx,4,01/02/2024\ny,4,02/01/2024\n"
    assert "--dates day-first" in refusal(text)
    assert read(text, dates="day-first").votes.time.tolist() == [at(2024, 2, 1), at(2024, 1, 2)]
    assert read(text + "z,4,01/13/2024\n").votes.time[0] == at(2024, 1, 2)
    assert "same either way" in read(text.replace("02/01", "01/03")).reading.assumptions[0]


def test_groups_ignore_case_spacing_and_full_stops():
    log = read("item,rating,genre\nx,4,Sci Fi\ny,4,Sci Fi\nz,4,sci-fi.\n")
    assert genres(log) == {item: {"Sci Fi"} for item in "xyz"}


@pytest.mark.parametrize(
    "document",
    [
        {"data": {"votes": [{"user": {"id": 7}, "item": "x", "rating": 4}]}},
        [{"item": "x", "rating": 4.4, "reviews": [{"user": 7, "rating": 4}]}],
        {"user": [7], "item": ["x"], "rating": [4]},
        {"columns": ["user", "item", "rating"], "data": [[7, "x", 4]]},
    ],
)
def test_shapes_of_json(document):
    assert rows(read(saved(json.dumps(document), "votes.json"))) == [("7", "x", 4)]


def test_json_by_rater_and_item():
    name = saved(json.dumps({"ann": {"Heat": 5, "Up": 3}, "bob": {"Heat": 4}}), "votes.json")
    expected = [("ann", "Heat", 5), ("ann", "Up", 3), ("bob", "Heat", 4)]
    assert rows(read(name, layout="survey")) == expected


def test_a_workbook_with_notes_a_title_and_formulas():
    with Workbook("votes.xlsx") as book:
        book.add_worksheet("Notes").write(0, 0, "Read me")
        sheet = book.add_worksheet("March")
        sheet.write("B1", "Ratings")
        sheet.write_row("B3", ["User", "Item", "Rating", "Date"])
        day = book.add_format({"num_format": "dd/mm/yyyy"})
        for row, user, item in ((3, "007", 12), (5, "Zoë", "Café")):
            sheet.write_row(row, 1, [user, item])
            sheet.write_formula(row, 3, "=9/2", None, 4.5)
            sheet.write_number(row, 4, 45323, day)
    expected = [("007", "12", 4.5, at(2024, 2, 1), 4), ("Zoë", "Café", 4.5, at(2024, 2, 1), 6)]
    assert rows(read("votes.xlsx"), "user item rating time line") == expected
    assert "'Notes', 'March'" in refusal("votes.xlsx", sheet="April")


def test_inspect_shows_columns_scale_times_and_skipped_rows(run):
    name = saved("Rater,Film,Stars,Date\na,x,4,2024-01-01\na,x,5,2024-02-01\nb,x,,2024-03-01\n")
    printed = " ".join(run("inspect", name).out.split())
    for part in ("item Film", "1 to 5", "2024-01-01 to 2024-02-01", "no rating votes.csv line 4"):
        assert part in printed
    found = json.loads(run("inspect", name, "--json").out)
    assert {note["kind"].split(":")[0]: note["examples"] for note in found["notes"]} == {
        "skipped": ["votes.csv line 4"],
        "replaced": ["votes.csv line 2"],
    }
