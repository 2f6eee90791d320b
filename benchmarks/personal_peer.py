"""Predict hidden votes with Surprise: `python personal_peer.py SEEN PAIRS PREDICTIONS`.

This file runs in the peers' own environment (peers.txt), so it imports nothing of evenhand.
"""

import sys

import pandas as pd
from surprise import SVD, BaselineOnly, Dataset, Reader

if __name__ == "__main__":
    seen, pairs = (pd.read_csv(path, dtype={"user": str, "item": str}) for path in sys.argv[1:3])
    reader = Reader(rating_scale=(seen["rating"].min(), seen["rating"].max()))
    train = Dataset.load_from_df(seen[["user", "item", "rating"]], reader).build_full_trainset()
    wanted = list(zip(pairs["user"], pairs["item"], strict=True))
    models = {"BaselineOnly": BaselineOnly(verbose=False), "SVD": SVD(random_state=0)}
    predictions = {}
    for name, model in models.items():
        model.fit(train)
        predictions[name] = [model.predict(user, item).est for user, item in wanted]
    pd.DataFrame(predictions).to_csv(sys.argv[3], index=False)
