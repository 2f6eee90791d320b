"""Made-up files in the shapes that sites and tools export."""

import json
from pathlib import Path

import pytest
from votes.files import at, genres, json_lines, notes, read, refusal, rows, saved, titles

TIMED = "user item rating time"


@pytest.mark.parametrize(
    ("header", "mark"), [("", "\t"), ("", "::"), ("userId,movieId,rating,timestamp\n", ",")]
)
def test_movielens(header, mark):
    lines = [("1", "0031", "2.5", "1260759144"), ("1", "7", "0.5", "900000000")]
    lines += [("2", "7", "5", "1000000000")]
    films = "0031::Léon: le tueur (1994)::Crime|Drama\n7::Amélie (2001)::(no genres listed)\n"
    log = read(
        header + "".join(mark.join(line) + "\n" for line in lines),
        items=saved(films, "movies.dat", "latin-1"),
    )
    assert rows(log, TIMED) == [(u, i, float(r), float(t)) for u, i, r, t in lines]
    assert log.scale.levels == tuple(k / 2 for k in range(1, 11))
    assert titles(log) == {"0031": "Léon: le tueur (1994)", "7": "Amélie (2001)"}
    assert genres(log) == {"0031": {"Crime", "Drama"}, "7": set()}
    assert any("no header" in said for said in log.reading.assumptions) == (not header)


def test_a_release_date_in_an_unnamed_column_is_no_genre():
    films = saved("1|Heat|01-Jan-1995||x|0|1\n2|Up|01-Jan-2009||y|1|0\n", "u.item")
    log = read("7\t1\t3\n8\t2\t4\n", items=films)
    assert titles(log) == {"1": "Heat", "2": "Up"}
    assert not log.catalog.genre_names


@pytest.mark.parametrize("line", ["{user},{item},4.0,1400000000", "{item},{user},4.0,1400000000"])
def test_amazon_csv_in_either_order(line):
    user, item = "A2QK1U70OJ74P", "B00004Y2UT"
    log = read(line.format(user=user, item=item) + "\n")
    assert rows(log, TIMED) == [(user, item, 4, 1.4e9)]


def test_amazon_json_in_seconds_and_in_milliseconds():
    old = {"overall": 4.0, "vote": "12", "reviewerID": "A1", "asin": "0001", "helpful": [1, 2]}
    old |= {"reviewTime": "05 13, 2014", "unixReviewTime": 1400000000, "style": {"Size:": "L"}}
    new = {"rating": 4.0, "title": "Great", "text": "", "images": [{"url": "x"}], "asin": "B9"}
    new |= {"parent_asin": "0001", "user_id": "A1", "timestamp": 1400000000000, "helpful_vote": 3}
    for record in (old, new):
        log = read(saved(json_lines([record]), "reviews.jsonl"))
        assert rows(log, TIMED) == [("A1", "0001", 4, 1.4e9)]
        assert log.catalog.titles is None


def test_repeats_within_a_whole_day_share_one_vote():
    log = read("user,item,rating,time\na,x,1,1400025600\na,x,5,1400025600\na,x,2,1300000000\n")
    assert rows(log, "rating share") == [(1, 0.5), (5, 0.5)]


def test_yelp():
    about = {"useful": 9, "text": "So\ngood", "date": "2018-07-07 22:09:11"}
    reviews = [{"user_id": "u", "business_id": b, "stars": 2.0, **about} for b in ("b1", "b2")]
    places = [
        {"business_id": "b1", "name": "Pho", "city": "St. Louis", "categories": "Thai, Wine Bars"},
        {"business_id": "b2", "name": "Ox", "city": "st  louis ", "categories": "wine bars"},
        {"business_id": "b3", "name": "Shut", "city": "Reno", "categories": None},
    ]
    log = read(
        saved(json_lines(reviews), "review.json"),
        items=saved(json_lines({**place, "stars": 4.5} for place in places), "business.json"),
    )
    assert rows(log, TIMED) == [("u", b, 2, at(2018, 7, 7, 22, 9, 11)) for b in ("b1", "b2")]
    assert titles(log) == {"b1": "Pho", "b2": "Ox"}
    assert genres(log) == {"b1": {"Thai", "Wine Bars"}, "b2": {"Wine Bars"}}
    assert log.catalog.location_names == ("St. Louis",)


@pytest.mark.parametrize("as_id", [str, int])
def test_steam(as_id):
    reviews = [
        {"author": {"steamid": as_id(76561198000000001 + k)}, "voted_up": bool(k), "votes_up": 7}
        for k in range(2)
    ]
    page = {"success": 1, "query_summary": {"review_score": 8}, "reviews": reviews}
    log = read(saved(json.dumps(page, indent=1), "620.json"))
    assert rows(log) == [("76561198000000001", "620", 0), ("76561198000000002", "620", 1)]


def test_google_forms():
    log = read(
        "Timestamp,How old are you?,Talks [Keynote],Talks [Panel],Any comments?\n"
        '2024/03/01 9:15:02 PM GMT+1,34,Strongly agree,Not applicable,"Long,\nbut good"\n'
        "2024/03/02 9:15:02 AM GMT+1,41,Disagree,Neutral,ok\n"
    )
    assert rows(log, "item rating time") == [
        ("Talks [Keynote]", 2, at(2024, 3, 2, 8, 15, 2)),
        ("Talks [Keynote]", 5, at(2024, 3, 1, 20, 15, 2)),
        ("Talks [Panel]", 3, at(2024, 3, 2, 8, 15, 2)),
    ]
    assert log.n_users == 2
    assert notes(log) == {"skipped: no rating": 1}


@pytest.mark.parametrize(("mark", "encoding"), [(",", "utf-8"), ("\t", "utf-16")])
@pytest.mark.parametrize("has_import_ids", [True, False])
def test_qualtrics(mark, encoding, has_import_ids):
    lines = [
        "StartDate,Progress,Duration (in seconds),Finished,ResponseId,Q1_1,Q1_2,Q2",
        "Start Date,Progress,Duration (in seconds),Finished,Response ID,Food,Café,Your gender",
        *[",".join(['"{""ImportId"":""x""}"'] * 8)] * has_import_ids,
        "2024-01-02 10:00:00,100,3,1,R_1,5,4,1",
        "2024-01-03 10:00:00,100,2,1,R_2,-9,2,2",
    ]
    log = read(saved("\r\n".join(lines).replace(",", mark), encoding=encoding))
    assert rows(log) == [("R_1", "Q1_1", 5), ("R_1", "Q1_2", 4), ("R_2", "Q1_2", 2)]
    assert titles(log) == {"Q1_1": "Food", "Q1_2": "Café"}
    assert notes(log) == {"skipped: a code for a missing answer, such as -9": 1}


def test_surveymonkey():
    log = read(
        "Respondent ID,Collector ID,How satisfied are you with:,,Overall,Comments\n"
        ",,Price,Speed,Response,Open-Ended Response\n"
        "114000000001,4,Very satisfied,N/A,Satisfied,Good\n"
        "114000000002,4,Dissatisfied,Very dissatisfied,Satisfied,\n"
    )
    expected = [("Overall", 4), ("Overall", 4), ("Price", 2), ("Price", 5), ("Speed", 1)]
    assert rows(log, "item rating") == expected


def test_a_test_matrix():
    log = read("video,s1,s2,s3,MOS\na.mp4,100,62.5,nan,81\nb.mp4,0,,20,10\n")
    expected = [("s1", "a.mp4", 100), ("s1", "b.mp4", 0), ("s2", "a.mp4", 62.5)]
    assert rows(log) == [*expected, ("s3", "b.mp4", 20)]
    assert (log.scale.low, log.scale.high) == (0, 100)


def test_a_grid_that_may_go_either_way_is_not_guessed():
    grid = "Name,Mean Girls,Heat\nAnn,5,4\nBob,3,\n"
    assert "--layout" in refusal(grid)
    votes = [("Ann", "Heat", 4), ("Ann", "Mean Girls", 5), ("Bob", "Mean Girls", 3)]
    assert rows(read(grid, layout="survey")) == votes
    assert rows(read(grid, layout="matrix"), "item user rating") == votes


def test_webmushra():
    log = read(
        "email,session_uuid,trial_id,rating_stimulus,rating_score,rating_time\n"
        ",s1,t1,C1,55,12000\n,s1,t2,C1,65,9000\n,s1,t1,reference,100,12000\n",
        keep_repeats=True,
    )
    assert rows(log, "item rating share") == [("C1", 55, 1), ("C1", 65, 1), ("reference", 100, 1)]


def test_sureal_json_with_deliberate_repeats():
    videos = [{"asset_id": 3, "path": "/clips/a.yuv", "os": {"s1": [3, 4], "s2": 5}}]
    videos += [{"asset_id": 4, "path": "b.yuv", "os": [1, float("nan")]}]
    log = read(saved(json.dumps({"dis_videos": videos}), "test.json"), keep_repeats=True)
    assert rows(log) == [("0", "4", 1), ("s1", "3", 3), ("s1", "3", 4), ("s2", "3", 5)]
    assert log.votes.share.min() == 1
    assert titles(log) == {"3": "a.yuv", "4": "b.yuv"}


def test_a_python_data_file_is_never_run():
    assert "never run" in refusal(saved("open('ran', 'w')\ndis_videos = []\n", "dataset.py"))
    assert not Path("ran").exists()


def test_goodreads_files_are_one_rater_each():
    header = "Book Id,Title,ISBN,My Rating,Average Rating,Date Read,Date Added\n"
    saved(header + '1,Dune,="0441",5,4.2,2023/04/01,2023/01/01\n2,Emma,="",0,4,,\n', "ann.csv")
    saved(header + '1,Dune,="0441",2,4.2,,2023/02/02\n', "bob.csv")
    log = read("*.csv")
    assert rows(log, TIMED) == [("ann", "1", 5, at(2023, 4, 1)), ("bob", "1", 2, at(2023, 2, 2))]
    assert notes(log) == {"skipped: 0 means unrated": 1}


def test_letterboxd_rewatches_blanks_and_remakes():
    diary = (
        "Date,Name,Year,Letterboxd URI,Rating,Rewatch,Watched Date\n"
        "2024-03-01,Dune,2021,c,4.5,Yes,2024-02-02\n2024-03-01,Dune,2021,b,4,,2024-01-02\n"
        "2024-03-01,Dune,1984,a,2.5,,2024-01-01\n2024-03-01,Heat,1995,d,,,2024-02-03\n"
    )
    log = read([saved(diary, f"{name}/diary.csv") for name in ("ann", "bob")])
    films = [("Dune (1984)", 2.5), ("Dune (2021)", 4.5)]
    assert rows(log) == [(name, *film) for name in ("ann", "bob") for film in films]


def test_imdb_films_of_one_title_stay_apart():
    log = read(
        "Const,Your Rating,Date Rated,Title,IMDb Rating,Genres,Num Votes\n"
        'tt01,5,2020-01-05,Dune,6.3,"Drama, Sci-Fi",180000\ntt02,4,2021-01-06,Dune,8,Drama,9\n'
    )
    assert rows(log, "item rating") == [("tt01", 5), ("tt02", 4)]
    assert log.scale.high == 10
    assert genres(log)["tt01"] == {"Drama", "Sci-Fi"}


def test_each_rating_column_is_an_aspect():
    log = read("userID,placeID,rating,food_rating,service_rating\nU1,135,2,1,\nU2,135,0,2,1\n")
    assert rows(log, "aspect user rating") == [
        ("food_rating", "U1", 1),
        ("food_rating", "U2", 2),
        ("rating", "U1", 2),
        ("rating", "U2", 0),
        ("service_rating", "U2", 1),
    ]


def test_csv_from_a_continental_excel():
    text = "Bewertungen, März\r\n;;\r\nUser;Item;Rating\r\nZoë;Café;4,5\r\n;;\r\nJörg;Œuf;3\r\n"
    for encoding in ("cp1252", "utf-8-sig"):
        log = read(saved(text, encoding=encoding))
        assert rows(log, "user item rating line") == [
            ("Jörg", "Œuf", 3, 6),
            ("Zoë", "Café", 4.5, 4),
        ]


@pytest.mark.parametrize(
    ("text", "layout"),
    [
        ('product,1 star,2 stars,4 stars,5 stars,total\nA,3,0,,"1,200",1203\n', "auto"),
        ("book_id,average_rating,ratings_count,ratings_1,ratings_5\nA,4.9,1203,3,1200\n", "auto"),
        ("item,1,5\nA,3,1200\n", "histogram"),
        ("item,rating,count\nA,1,3\nA,5,1200\nA,2,0\n", "auto"),
    ],
)
def test_histograms(text, layout):
    log = read(text, layout=layout)
    assert rows(log, "item rating count") == [("A", 1, 3), ("A", 5, 1200)]


def test_numbered_columns_may_be_counts_or_raters():
    assert "--layout histogram" in refusal("item,1,2,3,4,5\nA,0,1,2,30,5\nB,1,1,0,0,0\n")
