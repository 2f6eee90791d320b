"""Score a CSV of user, item and rating with another tool: `python peer.py NAME VOTES SCORES`.

This file runs in the peers' own environment (peers.txt), so it imports nothing of evenhand.
"""

import sys
from types import SimpleNamespace

import polars as pl


def floor(votes: pl.DataFrame) -> pl.DataFrame:
    """The least that any tool must do."""
    return votes.group_by("item").agg(score=pl.col("rating").mean())


def gpboost(votes: pl.DataFrame) -> pl.DataFrame:
    """Crossed random effects, with 95% intervals.

    An item's variance is that of a prediction for an unseen user, less the users' variance.
    """
    import numpy as np
    from gpboost import GPModel

    items = votes["item"].unique().sort()
    groups = votes.select(pl.col("item", "user").rank("dense")).to_numpy()
    model = GPModel(group_data=groups, likelihood="gaussian")
    model.fit(y=votes["rating"].to_numpy(), X=np.ones((len(votes), 1)))
    predicted = model.predict(
        group_data_pred=np.column_stack([1 + np.arange(len(items)), np.zeros(len(items), int)]),
        X_pred=np.ones((len(items), 1)),
        predict_var=True,
        predict_response=False,
    )
    user_variance = np.asarray(model.get_cov_pars())[0, 2]
    score, reach = predicted["mu"], 1.96 * np.sqrt(np.maximum(predicted["var"] - user_variance, 0))
    return pl.DataFrame(
        {"item": items, "score": score, "low": score - reach, "high": score + reach}
    )


def sureal(votes: pl.DataFrame) -> pl.DataFrame:
    """P.910's alternating projection. It holds a dense matrix of items by raters."""
    from sureal.dataset_reader import RawDatasetReader
    from sureal.subjective_model import SubjectMLEModelProjectionSolver

    by_item = votes.group_by("item").agg("user", "rating")
    videos = [
        {"content_id": 0, "asset_id": row, "path": item, "os": dict(zip(users, given, strict=True))}
        for row, (item, users, given) in enumerate(by_item.iter_rows())
    ]
    dataset = SimpleNamespace(ref_videos=[{"content_id": 0, "path": ""}], dis_videos=videos)
    result = SubjectMLEModelProjectionSolver(RawDatasetReader(dataset)).run_modeling()
    return by_item.select("item", score=pl.Series(result["quality_scores"]))


def crowd_kit(votes: pl.DataFrame) -> pl.DataFrame:
    """Dawid and Skene's model. The score is the expected level."""
    import pandas as pd
    from crowdkit.aggregation import DawidSkene

    names = {"task": "item", "worker": "user", "label": "rating"}
    table = pd.DataFrame({theirs: votes[ours].to_numpy() for theirs, ours in names.items()})
    chances = DawidSkene().fit_predict_proba(table)
    score = chances.to_numpy() @ chances.columns.to_numpy(float)
    return pl.DataFrame({"item": list(chances.index), "score": score})


def surprise(votes: pl.DataFrame) -> pl.DataFrame:
    """BaselineOnly: the global mean plus the item's regularised bias."""
    import pandas as pd
    from surprise import BaselineOnly, Dataset, Reader

    table = pd.DataFrame({name: votes[name].to_numpy() for name in ("user", "item", "rating")})
    reader = Reader(rating_scale=(table["rating"].min(), table["rating"].max()))
    train = Dataset.load_from_df(table, reader).build_full_trainset()
    model = BaselineOnly(verbose=False).fit(train)
    items = [train.to_raw_iid(code) for code in train.all_items()]
    return pl.DataFrame({"item": items, "score": train.global_mean + model.bi})


PEERS = {"gpboost": gpboost, "sureal": sureal, "crowd-kit": crowd_kit, "surprise": surprise}

if __name__ == "__main__":
    name, source, target = sys.argv[1:]
    types = {"user": pl.String, "item": pl.String, "rating": pl.Float64}
    {"floor": floor, **PEERS}[name](pl.read_csv(source, schema_overrides=types)).write_csv(target)
