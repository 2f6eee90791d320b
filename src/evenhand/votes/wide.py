"""Sheets with many votes in a row: surveys, test matrices and histograms."""

import re
from collections import Counter
from dataclasses import replace

import polars as pl

from evenhand.errors import EvenhandError
from evenhand.votes.answers import (
    WORD_SCALES,
    is_answer,
    is_missing,
    number_in,
    plain,
    stated_words,
)
from evenhand.votes.cells import column, text_of
from evenhand.votes.header import UNNAMED
from evenhand.votes.layout import (
    ROW_NUMBER,
    Arranged,
    Plan,
    long_form,
    missing_column,
    role_columns,
    stacked,
)
from evenhand.votes.options import ReadOptions
from evenhand.votes.roles import ALL_NAMES, NAMES, key_of, stated_columns, words_of
from evenhand.votes.sheet import LINE, Sheet, listed, quoted

_METADATA = re.compile(
    r"(start|end|recorded|completion|lastmodified)(date|time)|status|ipaddress|progress|finished"
    r"|duration(inseconds)?|location(latitude|longitude)|(collector|content|asset)?id|index|no|nr"
    r"|recipient\w+|externalreference|distributionchannel|userlanguage|qrecaptchascore|consent"
    r"|(your|whatisyour)?(age|gender|sex)|howoldareyou|year|zip(code)?|bitrate|total(score|points)?"
    r"|d?mos|mean|average|avg|median|std(ev)?|sd|ci(95)?|sum|n|votes"
)
# Within a longer name: free text, a fact about the respondent, or a summary of other columns.
_NO_OPINION = re.compile(
    r"\b(comments?|suggestions?|text$|open ended|how many|how old|number of|your (age|gender)"
    r"|(average|avg|mean|median|total) (ratings?|scores?|votes)|(ratings?|reviews?|votes?) count)\b"
)
_PLAIN_RATINGS = frozenset(NAMES["rating"]) - {"overall", "overallrating", "value", "recommended"}
_ABOUT_A_SALE = re.compile(r"price|cost|quantity|qty|amount|helpful\w*|useful|funny|cool")
_RATER = re.compile(rf"(?:{'|'.join(NAMES['user'])}|subj|obs|[sruplj])\d+")
_ITEM = re.compile(rf"(?:{'|'.join(NAMES['item'])}|stim|[qiv])\d+")
_THUMB_COUNTS = {"ups": "up", "downs": "down"}
_LAYOUT_HELP = ", or add --layout survey (a row per rater) or --layout matrix (a row per item)"


class _Grid:
    """The top of a sheet as text, and which of its columns hold answers."""

    def __init__(self, sheet: Sheet, plan: Plan, options: ReadOptions) -> None:
        self.cells = {
            name: [cell or "" for cell in text_of(sheet.sample[name])]
            for name, kind in sheet.schema.items()
            if not kind.is_nested() and kind != pl.Object
        }
        self.own_words = stated_words(options.scale) | set(map(plain, options.missing))
        self.label = _label_column(self.cells, plan, sheet)
        taken = {*plan.roles.values(), self.label}
        self.free = [name for name in self.cells if name not in taken]

        self.extra_headers = self._extra_headers()
        self.captions = {n: c[0].strip() for n, c in self.cells.items() if self.extra_headers}
        self.cells = {name: cells[self.extra_headers :] for name, cells in self.cells.items()}
        self.answers = [
            name
            for name in self.free
            if self._asks_an_opinion(name) and self._holds_answers(self.cells[name])
        ]

    def _asks_an_opinion(self, name: str) -> bool:
        words = " ".join(words_of(f"{name} {self.captions.get(name, '')}"))
        is_level = _names_a_level(name)
        return is_level or not (_METADATA.fullmatch(key_of(name)) or _NO_OPINION.search(words))

    def is_answer(self, cell: str) -> bool:
        return is_answer(cell) or plain(cell) in self.own_words

    def _holds_answers(self, cells: list[str]) -> bool:
        seen = Counter(cells)
        filled = [cell for cell in seen if not is_missing(cell)]
        answers = sum(seen[cell] for cell in filled if self.is_answer(cell))
        return answers > 0 and 2 * answers >= sum(seen[cell] for cell in filled)

    def _extra_headers(self) -> int:
        """Qualtrics and SurveyMonkey put the wording of the questions below their names."""
        rows = list(zip(*(self.cells[name][:3] for name in self.free), strict=True))
        for k, row in enumerate(rows[:2]):
            if any(cell.startswith('{"ImportId"') for cell in row):
                return k + 1
        if len(rows) < 2:
            return 0
        above = [self.cells[n][0] for n in self.free if self._holds_answers(self.cells[n][1:])]
        words = [cell for cell in above if not is_missing(cell)]
        return int(len(words) > 1 and not any(map(self.is_answer, words)))

    def numbers(self, name: str) -> list[float]:
        found = (number_in(cell) for cell in set(self.cells[name]))
        return sorted(float(number[0].replace(",", ".")) for number in found if number)


def _label_column(cells: dict[str, list[str]], plan: Plan, sheet: Sheet) -> str | None:
    """The column that says who or what a row is, where its name does not say which."""
    if key_of(plan.roles.get("item", "")) == "name":
        return plan.roles.pop("item")
    if plan.roles.keys() & {"item", "user"} or not cells:
        return None
    first, values = next(iter(cells.items()))
    filled = [cell for cell in values if not is_missing(cell)]
    counts_up = any(filled == [str(k + s) for k in range(len(filled))] for s in (0, 1))
    is_label = (
        (sheet.has_header and first.startswith(UNNAMED))
        or key_of(first) == "id"
        or (counts_up and len(filled) > 5)
        or (2 * sum(map(is_answer, filled)) < len(filled) and 2 * len(set(filled)) > len(filled))
    )
    is_other = first in plan.roles.values() or key_of(first) in ("startdate", "starttime")
    return first if is_label and not is_other else None


def arrange_wide(sheet: Sheet, plan: Plan, options: ReadOptions) -> Arranged:
    is_chosen = bool(plan.ratings) and "rating" in stated_columns(options.columns).by_name
    grid = _Grid(sheet, plan, options)
    if is_chosen:
        grid.answers = plan.ratings
    is_plain = not is_chosen and any(key_of(name) in _PLAIN_RATINGS for name in plan.ratings)
    if options.layout == "auto" and plan.ratings and (is_plain or len(grid.answers) < 2):
        raise missing_column(sheet, "item", _LAYOUT_HELP)
    if grid.extra_headers:
        last = sheet.sample[LINE][grid.extra_headers - 1]
        sheet = sheet.changed(lambda rows: rows.filter(pl.col(LINE) > last))
        plan.assumptions.append(f"The header has {grid.extra_headers + 1} rows.")
    layout = _layout(sheet, plan, grid) if options.layout == "auto" else options.layout
    if not grid.answers:
        raise EvenhandError(
            f"No column of {sheet.name} holds ratings. If the answers are words, list them from "
            "worst to best with --scale."
        )
    if layout == "aspects":
        return long_form(sheet, replace(plan, ratings=grid.answers))
    if layout == "survey":
        arranged = _survey(sheet, plan, grid, options)
    else:
        arranged = _by_item(sheet, plan, grid, layout)
    used = {*grid.answers, *arranged.columns.values()}
    unused = [name for name in grid.free if name not in used and any(grid.cells[name])]
    left_out = [f"These columns were not taken as votes: {listed(unused)}."] * bool(unused)
    return replace(arranged, assumptions=(*plan.assumptions, *arranged.assumptions, *left_out))


def _layout(sheet: Sheet, plan: Plan, grid: _Grid) -> str:
    roles, names = plan.roles, grid.answers
    rows = [cell for cell in grid.cells.get(roles.get("item") or grid.label or "", []) if cell]
    levels = [name for name in names if _names_a_level(name)]
    if rows and "user" not in roles and len(levels) > 1:
        grid.answers = levels
        return "histogram"
    sizes = {name: max(map(abs, grid.numbers(name)), default=0) for name in names}
    likely = [n for n in names if sizes[n] < 1000 and not _ABOUT_A_SALE.fullmatch(key_of(n))]
    if "item" in roles and (roles.keys() & {"user", "time"} or len(set(rows)) < len(rows)):
        if _mostly(_RATER, names) and "user" not in roles:
            return "matrix"
        grid.answers = [n for n in names if n in likely or key_of(n) == "price"]
        grid.answers = [n for n in grid.answers if sizes[n] <= 10]
        if len(grid.answers) > 1 and set(grid.answers) & set(likely):
            return "aspects"
        likely = []
    if len(likely) < 2:
        hint = "; for answers in words add --scale" * ("item" not in roles)
        raise missing_column(sheet, "rating", _LAYOUT_HELP + hint)
    if "item" in roles:
        if _may_be_counts(grid):
            raise EvenhandError(
                f"The columns {listed(names)} of {sheet.name} may be raters, or count the votes "
                "at each level. Add --layout matrix or --layout histogram."
            )
        return "matrix"
    if grid.label is None and _mostly(_RATER, names):
        return "matrix"
    if grid.label is None or roles.keys() & {"user", "time"} or grid.extra_headers:
        return "survey"
    for_matrix = _mostly(_RATER, names) or _mostly(_ITEM, rows)
    for_survey = _mostly(_RATER, rows) or _mostly(_ITEM, names) or any("?" in n for n in names)
    if for_matrix == for_survey:
        raise EvenhandError(
            f"Is each row of {sheet.name}, such as {quoted(rows[0] if rows else '')}, a rater or "
            "an item? Add --layout survey for raters, or --layout matrix for items. "
            "If it is one vote, name the columns, as in --columns item=NAME,rating=NAME."
        )
    return "matrix" if for_matrix else "survey"


def _mostly(pattern: re.Pattern[str], names: list[str]) -> bool:
    return 2 * sum(pattern.fullmatch(key_of(name)) is not None for name in names) > len(names)


def _level_in(name: str) -> str:
    """The answer that a histogram's column counts, as in "5 stars" or "ratings_5"."""
    words = [word for word in words_of(name) if word not in ("count", "votes", "ratings", "n")]
    bare = name if is_answer(name) else " ".join(words)
    return _THUMB_COUNTS.get(bare, re.sub(r"^stars? ?(?=\d)", "", bare))


def _names_a_level(name: str) -> bool:
    is_bare_number = re.fullmatch(r"[-\d.]+", name) is not None
    is_question = (number_in(name) or ("",))[0] and "star" not in name.lower()
    return is_answer(_level_in(name)) and not is_bare_number and not is_question


def _may_be_counts(grid: _Grid) -> bool:
    is_numbered = all(re.fullmatch(r"(rating|score|vote)?\d+", key_of(n)) for n in grid.answers)
    if len(grid.answers) > 11 or not is_numbered:
        return False
    cells = [number for name in grid.answers for number in grid.numbers(name)]
    return all(cell.is_integer() for cell in cells) and (min(cells) == 0 or max(cells) > 5)


def _by_item(sheet: Sheet, plan: Plan, grid: _Grid, layout: str) -> Arranged:
    roles = {role: name for role, name in plan.roles.items() if role != "user"}
    if label := roles.get("item") or grid.label or plan.roles.get("user"):
        roles["item"] = label
    if key_of(label or "") == "title" and (ids := [n for n in grid.free if key_of(n) == "id"]):
        roles |= {"item": ids[0], "title": roles["item"]}
    carried = role_columns(sheet, roles)
    if "item" not in roles:
        carried.append(_row_number(sheet).alias("item"))
    columns = {"item": ROW_NUMBER, **roles}
    if layout == "histogram":
        levels = {name: _level_in(name) for name in grid.answers}
        if not all(map(grid.is_answer, levels.values())):
            raise EvenhandError(
                f"The columns {listed(grid.answers)} of {sheet.name} do not all name a level. "
                "Choose those that do, as in --columns rating=1,rating=2."
            )
        votes = stacked(sheet, carried, levels, "rating")
        columns |= {"rating": "the column names", "count": "the cells"}
        said = f"Each row is an item, and the columns {listed(grid.answers)} count its votes."
    else:
        # A rater who has a second column voted twice.
        twice = {name: re.sub(r" \(\d+\)$", "", name) for name in grid.answers}
        raters = {name: stem if stem in twice else name for name, stem in twice.items()}
        votes = stacked(sheet, carried, raters, "user")
        columns |= {"user": "the column names", "rating": "the cells"}
        said = f"Each row is an item, and each of {len(raters):,} columns a rater; see --layout."
    return Arranged(votes, columns, (said,))


def _row_number(sheet: Sheet) -> pl.Expr:
    return (pl.col(LINE) - (sheet.sample[LINE].first() or 1) + 1).cast(pl.String)


def _survey(sheet: Sheet, plan: Plan, grid: _Grid, options: ReadOptions) -> Arranged:
    # A respondent's city says nothing about where the items are.
    roles = {r: name for r, name in plan.roles.items() if r in ("user", "time", "weight", "world")}
    if label := roles.get("user") or grid.label or plan.roles.get("item"):
        roles["user"] = label
    carried = role_columns(sheet, {role: name for role, name in roles.items() if role != "user"})
    unnamed = "row " + _row_number(sheet)  # a row is one person, named or not
    if "user" in roles and sheet.schema[roles["user"]] != pl.String:
        carried.append(column(roles["user"]).alias("user"))
    elif "user" in roles:
        named = column(roles["user"]).str.strip_chars()
        is_nobody = named.str.to_lowercase().is_in(["", "anonymous", "n/a", "na"]).fill_null(True)
        carried.append(pl.when(is_nobody).then(unnamed).otherwise(named).alias("user"))
    else:
        carried.append(unnamed.alias("user"))

    captions = {name: grid.captions.get(name, "") for name in grid.answers}
    # SurveyMonkey names a block of columns once, and its rows in the second header.
    in_blocks = any(name.startswith(UNNAMED) and captions[name] for name in grid.answers)
    items = {name: name for name in grid.answers}
    if in_blocks:
        seen = Counter(captions.values())
        items |= {n: c for n, c in captions.items() if c and c != "Response" and seen[c] == 1}
    votes = stacked(sheet, carried, items, "item")
    columns = {"user": ROW_NUMBER, **roles, "item": "the column names", "rating": "the cells"}
    said = [f"Each row is a rater, and each of {len(items):,} columns an item; see --layout."]

    def by_item(values: dict[str, str]) -> pl.Expr:
        return pl.col("item").replace_strict({items[n]: value for n, value in values.items()})

    if not in_blocks and len(set(captions.values()) - ALL_NAMES - {"", "Response"}) > 0:
        votes = votes.changed(lambda rows: rows.with_columns(title=by_item(captions)))
        columns["title"] = "the second header"
    scales = _scales_of_columns(grid)
    is_one_scale = options.scale is not None and "=" not in str(options.scale)
    if len(set(scales.values())) > 1 and not (is_one_scale and not isinstance(options.scale, dict)):
        votes = votes.changed(lambda rows: rows.with_columns(aspect=by_item(scales)))
        columns["aspect"] = "the scale of each column"
        said.append(
            "The questions have different scales, so each scale is an aspect, ranked on its own. "
            "--scale puts all on one."
        )
    return Arranged(votes, columns, tuple(said))


def _scales_of_columns(grid: _Grid) -> dict[str, str]:
    """A name for each column's scale. Columns share one unless they clearly cannot."""
    tops, words = {}, {}
    for name in grid.answers:
        if numbers := grid.numbers(name):
            # One stray value is a typo to report, not a scale.
            is_stray = len(numbers) > 1 and numbers[-1] > max(10, 4 * numbers[-2])
            tops[name] = numbers[-2 if is_stray else -1]
        else:
            words[name] = {plain(c) for c in set(grid.cells[name]) if is_answer(c)}
    scales = dict.fromkeys(grid.answers, "numbers")
    five = [name for name, top in tops.items() if top <= 5]
    ten = [name for name, top in tops.items() if 5 < top <= 10]
    wider = [name for name, top in tops.items() if top > 10]
    if len(wider) <= len(five + ten):
        scales |= dict.fromkeys(wider, "over 10 points")
        if five and ten and max(map(tops.__getitem__, ten)) >= 8 and 5 in tops.values():
            scales |= dict.fromkeys(five, "5 points") | dict.fromkeys(ten, "10 points")
    while words:
        fitting = [
            ([name for name, used in words.items() if used <= set(sum(scale, ()))], scale)
            for scale in WORD_SCALES
        ]
        names, scale = max(fitting, key=lambda fit: len(fit[0]))
        for name in names or list(words):
            scales[name] = f"{scale[0][0]} to {scale[-1][0]}" if names else "other words"
            del words[name]
    return scales
