"""What the stages found in the whole log, applied to the few raters of a local update."""

from dataclasses import replace

from evenhand.arrays import Floats
from evenhand.model import attention, bursts, taste
from evenhand.model.fitting import Fitted
from evenhand.model.forecast import forecast
from evenhand.model.shards import Shard
from evenhand.model.solver import Model
from evenhand.model.stages import Context, Finding
from evenhand.model.sweep import Broadcast
from evenhand.model.trust import TrustFinding
from evenhand.model.trust.judge import rejudged
from evenhand.model.trust.stage import finding_from, tally
from evenhand.store.deferred import deferred


def needs_all_votes(fitted: Fitted) -> str | None:
    """The reason, if a stage cannot deal with a few raters alone."""
    herding = fitted.findings.get("herding")
    if herding is not None and herding.terms():
        return "under herding or drift, a vote's meaning depends on the votes around it"
    return None


def reweighed(shard: Shard, fitted: Fitted, items: Floats, context: Context) -> Shard:
    """Each rater is judged afresh. Known rings and bursts stay discounted."""
    found = fitted.findings.get("trust")
    if isinstance(found, TrustFinding):
        shard = rejudged(shard, found.judge, items, context.stated_trust)
    elif shard.rater_notes:
        shard = rejudged(shard, None, items, context.stated_trust)
    found = fitted.findings.get("bursts")
    if isinstance(found, bursts.Bursts):
        kept = bursts.kept_shares(shard.votes, found.windows, fitted.model.scale)
        shard = replace(shard, weight=shard.weight * kept)
    return shard


def with_habits(
    shard: Shard, fitted: Fitted, model: Model, known: Broadcast, context: Context
) -> Shard:
    """Each rater's taste and fading attention, once their new votes have been swept."""
    found = fitted.findings.get("taste")
    if isinstance(found, taste.Taste):
        shard = taste.with_tastes(shard, forecast(shard, known), found, model, context.log.catalog)
    found = fitted.findings.get("attention")
    if isinstance(found, attention.Attention):
        shard = attention.with_attention(shard, forecast(shard, known), found, model)
    return shard


def recounted(fitted: Fitted, model: Model) -> dict[str, Finding]:
    """The findings, with distrusted raters counted again when someone asks."""
    found = fitted.findings.get("trust")
    if not isinstance(found, TrustFinding):
        return fitted.findings
    rings, judge, shards = found.rings, found.judge, model.shards

    def counted() -> TrustFinding:
        return finding_from(shards.total(tally), rings, judge)

    return fitted.findings | {"trust": deferred(TrustFinding, counted, rings=rings, judge=judge)}
