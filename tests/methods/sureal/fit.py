"""Make values.json from the Netflix panel's votes (sureal, Apache-2.0).

In the environment of benchmarks/peers.txt: `python fit.py $EVENHAND_DATA/netflix-panel/votes.csv`.
"""

import json
import sys
from importlib.metadata import version
from pathlib import Path
from types import SimpleNamespace

import polars as pl
from sureal.dataset_reader import RawDatasetReader
from sureal.subjective_model import SubjectMLEModelProjectionSolver, SubjrejMosModel

panel = pl.read_csv(sys.argv[1]).sort("item", "user").group_by("item", maintain_order=True).all()
videos = [
    {"content_id": 0, "asset_id": item, "path": "", "os": ratings}
    for item, ratings in panel.select("item", "rating").iter_rows()
]
dataset = SimpleNamespace(ref_videos=[{"content_id": 0, "path": ""}], dis_videos=videos)
values = {"made_with": f"sureal {version('sureal')}", "items": panel["item"].to_list()}
for name, model in (("bt500", SubjrejMosModel), ("p910", SubjectMLEModelProjectionSolver)):
    result = model(RawDatasetReader(dataset)).run_modeling()
    values[f"{name}_score"] = [round(score, 5) for score in result["quality_scores"]]
    values[f"{name}_reach"] = [round(reach, 5) for reach in result["quality_scores_ci95"][0]]
lines = (f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in values.items())
Path(__file__).with_name("values.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
