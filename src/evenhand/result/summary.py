"""What was read and what was done, in plain words and as JSON."""

from dataclasses import dataclass
from typing import Any

from evenhand.options import TERMS
from evenhand.votes import describe
lazy from evenhand.model.census import impossible_terms
lazy from evenhand.model.fitting import Fitted
lazy from evenhand.result.core import Result
lazy from evenhand.result.merit import display_summary

IN_WORDS = {
    "offset": "harsh and generous raters",
    "spread": "raters' use of the scale",
    "noise": "erratic raters",
    "disagreement": "divisive items",
    "shape": "skew and heavy tails of quality",
    "genre": "genres",
    "location": "locations",
    "audience": "what else an item's raters chose",
    "trust": "untrustworthy raters",
    "rings": "rings",
    "bursts": "bursts",
    "taste": "taste for genres",
    "attention": "fading attention",
    "herding": "herding",
    "drift": "drift",
}
_HERDING_OFF = {"cause open": "not established", "blind": "votes were blind"}


@dataclass(frozen=True)
class Summary:
    sentences: list[str]
    facts: dict[str, Any]

    def __repr__(self) -> str:
        return "\n".join(self.sentences)


def summarise(result: Result, extent: describe.Extent | None = None) -> Summary:
    log, options = result.log, result.options
    sentences = describe.sentences(log, extent)
    facts = describe.facts(log, extent)
    facts |= {"method": options.method, "confidence": options.confidence}
    if options.method != "model":
        return Summary([*sentences, f"Scored by the formula {options.method}."], facts)
    fits = [summarise_fit(fitted) for fitted in result.fits()]
    if not log.aspect_ids:
        return Summary([*sentences, *fits[0].sentences], facts | fits[0].facts)
    for name, fit in zip(log.aspect_ids, fits, strict=True):
        sentences += [f"Aspect {name}:", *(f"  {sentence}" for sentence in fit.sentences)]
    facts["fits"] = {name: fit.facts for name, fit in zip(log.aspect_ids, fits, strict=True)}
    return Summary(sentences, facts)


def summarise_fit(fitted: Fitted) -> Summary:
    model, panels, log = fitted.model, fitted.panels, fitted.context.log
    on, off = fitted.terms(), _terms_off(fitted)
    facts: dict[str, Any] = {
        "corrections": on,
        "off": off,
        "panels": {"count": panels.count, "largest_share": panels.largest_share},
        "converged": model.converged,
        "sweeps": model.sweeps,
    }
    sentences = [f"Corrected for: {', '.join(['few votes', *(IN_WORDS[term] for term in on)])}."]
    for reason in dict.fromkeys(off.values()):
        sentences.append(f"Off ({reason}): {', '.join(t for t in off if off[t] == reason)}.")
    for stage, finding in fitted.findings.items():
        facts[stage] = finding.facts(log)
        sentences += finding.sentences(log)
    display = display_summary(fitted)
    sentences, facts["display"] = sentences + display.sentences, display.facts
    if model.census.returning:
        sentences.append(_about_panels(panels.count, panels.largest_share))
    ending = "converged in" if model.converged else "had not converged after"
    return Summary([*sentences, f"The fit {ending} {model.sweeps} sweeps."], facts)


def _terms_off(fitted: Fitted) -> dict[str, str]:
    reasons = dict.fromkeys(TERMS, "this log shows no need")
    reasons |= impossible_terms(fitted.model.census, fitted.context.log.catalog)
    reasons |= dict.fromkeys(fitted.context.options.without, "as asked")
    if (
        herding := fitted.findings.get("herding")
    ) and "herding" not in fitted.context.options.without:
        reasons["herding"] = _HERDING_OFF.get(getattr(herding, "verdict", ""), reasons["herding"])
    on = fitted.terms()
    return {term: reason for term, reason in reasons.items() if term not in on}


def _about_panels(count: int, largest_share: float) -> str:
    if count == 1:
        return "Shared raters connect all items."
    share = "over 99.9%" if largest_share > 0.999 else f"{largest_share:.1%}"
    return (
        f"Raters form {count:,} disconnected panels; the largest has {share} of the"
        " votes. Intervals allow for the doubt in comparing across panels."
    )
