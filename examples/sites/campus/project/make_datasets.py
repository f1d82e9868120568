"""Splits the table into a training set and a test set."""

import csv
import json
import random
from pathlib import Path

_, *lines = csv.reader(Path("data/quakes.csv").read_text().splitlines())
rows = [[float(value) for value in line] for line in lines]
random.Random(1).shuffle(rows)
cut = len(rows) * 4 // 5
for name, part in ("train", rows[:cut]), ("test", rows[cut:]):
    dataset = {"X": [row[:-1] for row in part], "y": [row[-1] for row in part]}
    Path(f"data/{name}.json").write_text(json.dumps(dataset))
    print(f"{name}: {len(part)} rows")
