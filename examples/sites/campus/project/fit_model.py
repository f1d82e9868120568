"""Fits a model of an earthquake's magnitude, and scores it on the test set.

    fit_model.py trees COUNT | network NEURONS
"""

import json
import os
import sys
import time
from pathlib import Path

from sklearn import ensemble, neural_network, pipeline, preprocessing  # type: ignore

kind, size = sys.argv[1], int(sys.argv[2])
if kind == "trees":
    regressor = ensemble.GradientBoostingRegressor(n_estimators=size, random_state=1)
else:
    regressor = neural_network.MLPRegressor([size], learning_rate_init=0.03, random_state=1)
train, test = (json.loads(Path(f"data/{name}.json").read_text()) for name in ("train", "test"))
model = pipeline.make_pipeline(preprocessing.StandardScaler(), regressor).fit(**train)
score = model.score(**test)
print(f"{kind} of {size} in {sys.prefix}: R2 {score:.2f}", flush=True)

while Path("hold").exists():  # Stands for the hours in which a real training can be watched.
    time.sleep(0.2)

Path("results").mkdir(exist_ok=True)
Path(f"results/{kind}-{os.environ['SLURM_JOB_ID']}.json").write_text(json.dumps({"size": size, "r2": score}))
