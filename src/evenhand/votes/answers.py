"""What one answer means: a number, a word on a known scale, or nothing."""

import re
import unicodedata
from collections.abc import Collection, Mapping
from functools import lru_cache

_MISSING = """na|n/a|n.a|#n/a|#na|<na>|nan|nat|null|none|nil|\\n|-|--|–|—|?|missing|unrated|\
not rated|no rating|not applicable|does not apply|no answer|no response|not answered|\
skipped|no opinion|don't know|dont know|do not know|i don't know|not sure|unsure|\
prefer not to say|prefer not to answer|can't say|unknown"""
MISSING = frozenset(["", *_MISSING.split("|")])

_NEITHER = "neutral/undecided/neither agree nor disagree/neither disagree nor agree/neither"
_CONTENT = "neutral/neither satisfied nor dissatisfied/neither dissatisfied nor satisfied/neither"
_UNHAPPY = "very dissatisfied/extremely dissatisfied/very unsatisfied"
_HAPPY = "very satisfied/extremely satisfied"
_MIDDLING = "fair/average/ok/okay/neutral/acceptable/satisfactory"

# Worst to best; a slash joins other words for one level. The first that fits all answers is used.
_SCALES = (
    "no/n, yes/y",
    "false/f, true/t",
    "down/thumbs down/thumb down/downvote/downvotes/👎, up/thumbs up/thumb up/upvote/upvotes/👍",
    "dislike/disliked/dislikes, like/liked/likes",
    "not recommended, recommended",
    "negative, positive",
    "rotten, fresh",
    f"strongly disagree, disagree, {_NEITHER}, agree, strongly agree",
    f"strongly disagree, somewhat disagree, {_NEITHER}, somewhat agree, strongly agree",
    f"strongly disagree, disagree, somewhat disagree/slightly disagree, {_NEITHER}, "
    "somewhat agree/slightly agree, agree, strongly agree",
    f"{_UNHAPPY}, dissatisfied/unsatisfied, {_CONTENT}, satisfied, {_HAPPY}",
    f"{_UNHAPPY}, somewhat dissatisfied, {_CONTENT}, somewhat satisfied, {_HAPPY}",
    f"{_UNHAPPY}, dissatisfied/moderately dissatisfied, somewhat dissatisfied/slightly "
    f"dissatisfied, {_CONTENT}, somewhat satisfied/slightly satisfied, "
    f"satisfied/moderately satisfied, {_HAPPY}",
    "bad, poor, fair, good, excellent",
    "poor, fair, good, very good, excellent",
    f"very poor/very bad, poor/bad, {_MIDDLING}, good, very good",
    f"very poor/terrible/very bad, poor/bad, {_MIDDLING}, good, excellent",
    "terrible, poor, average, very good, excellent",
    "very annoying, annoying, slightly annoying, perceptible but not annoying, imperceptible",
    "very unlikely/extremely unlikely, unlikely/somewhat unlikely, "
    "neutral/neither likely nor unlikely, likely/somewhat likely, very likely/extremely likely",
    "never, rarely/seldom, sometimes, often, always",
    "negative, neutral, positive",
    "no, maybe, yes",
    "strong reject, reject, weak reject, borderline, weak accept, accept, strong accept",
)
WordScale = tuple[tuple[str, ...], ...]
WORD_SCALES: tuple[WordScale, ...] = tuple(
    tuple(tuple(level.split("/")) for level in scale.split(", ")) for scale in _SCALES
)
_WORDS = frozenset(word for scale in WORD_SCALES for level in scale for word in level)

_NUMBER = r"[-+]?(?:\d+(?:[.,]\d+)?|[.,]\d+)"
_SPELLINGS = (
    re.compile(rf"(?P<value>{_NUMBER}) ?(?:/|out of|of) ?(?P<top>{_NUMBER})(?: stars?)?"),
    re.compile(rf"(?P<value>{_NUMBER})[ _-]?(?:stars?|points?|pts|%|[★⭐*])?"),
    re.compile(rf"(?P<value>{_NUMBER})(?: ?[-–=:.)] ?| \(| )(?P<label>[^\W\d]\D*)"),  # 5 - Good
    re.compile(rf"(?P<value>{_NUMBER}): (?P<label>[^\W\d].*)"),  # 8: Top 50% of papers
    re.compile(rf"(?P<label>[^\W\d]\D*)\((?P<value>{_NUMBER})\)"),  # Good (5)
)


def plain(answer: str) -> str:
    """An answer without case, odd spaces or a closing full stop."""
    text = unicodedata.normalize("NFKC", answer.replace("½", ".5")).casefold()
    text = text.replace("’", "'").replace("−", "-").replace("\ufe0f", "").replace("\u200b", "")
    text = re.sub(r"(?<=[^\W\d])(?:_|, )(?=[^\W\d])", " ", " ".join(text.split()))
    return text.removeprefix("'").rstrip(".")


def is_missing(answer: str) -> bool:
    return plain(answer) in MISSING


def number_in(answer: str) -> tuple[str, float | None] | None:
    """The digits of an answer such as "4 stars" or "4/5", and the top it names, if any."""
    text = plain(answer)
    if stars := re.fullmatch(r"([★⭐*]+)(\.5)?☆*", text):
        return f"{len(stars[1])}{stars[2] or ''}", None
    for spelling in _SPELLINGS:
        if found := spelling.fullmatch(text):
            parts = found.groupdict()
            label = parts.get("label", "").strip()
            is_bare = text[found.end("value") :].strip() == label
            if label and label not in _WORDS and (is_bare or "?" in label):
                return None  # "12 Angry Men", "1. How was the food?"
            top = parts.get("top")
            return parts["value"], float(top.replace(",", ".")) if top else None
    return None


@lru_cache(maxsize=4096)
def is_answer(cell: str) -> bool:
    return len(cell) < 100 and (plain(cell) in _WORDS or number_in(cell) is not None)


def stated_words(scale: object) -> set[str]:
    """The answers that `--scale` lists."""
    if isinstance(scale, Mapping):
        return set().union(*map(stated_words, scale.values()))
    parts = scale if isinstance(scale, list | tuple) else re.split("[,<;=]", str(scale))
    return {plain(str(part)) for part in parts} - {"", "none"}


def word_scale_of(words: Collection[str]) -> WordScale | None:
    """The usual scale that holds all these plain words."""
    for scale in WORD_SCALES:
        if set(words) <= {word for level in scale for word in level}:
            return scale
    return None
