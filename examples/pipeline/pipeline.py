"""Recovers a polynomial from noisy samples: fits one model for each degree, and picks the best.

    pipeline.py prepare | fit DEGREE | summarise DEGREE...
"""

import json
import math
import random
import sys
from pathlib import Path

TRUE_COEFFICIENTS = [1.0, -2.0, 0.5, 3.0]  # Lowest power first.
NOISE = 0.1
SAMPLES = 20_000

Samples = list[tuple[float, float]]


def evaluate(coefficients: list[float], x: float) -> float:
    return sum(coefficient * x**power for power, coefficient in enumerate(coefficients))


def solve(rows: list[list[float]]) -> list[float]:
    """Solves an augmented linear system by Gauss-Jordan elimination with partial pivoting."""
    for column in range(len(rows)):
        best = max(range(column, len(rows)), key=lambda row: abs(rows[row][column]))
        rows[column], rows[best] = rows[best], rows[column]
        pivot = rows[column] = [value / rows[column][column] for value in rows[column]]
        for index, row in enumerate(rows):
            if index != column:
                rows[index] = [value - row[column] * step for value, step in zip(row, pivot)]
    return [row[-1] for row in rows]


def least_squares(samples: Samples, degree: int) -> list[float]:
    terms = range(degree + 1)
    moments = [sum(x**power for x, _ in samples) for power in range(2 * degree + 1)]
    return solve([[moments[i + j] for j in terms] + [sum(y * x**i for x, y in samples)] for i in terms])


def rms_error(coefficients: list[float], samples: Samples) -> float:
    return math.sqrt(sum((evaluate(coefficients, x) - y) ** 2 for x, y in samples) / len(samples))


def prepare() -> None:
    generator = random.Random(1)
    for name in ("train", "test"):
        inputs = [generator.uniform(-1, 1) for _ in range(SAMPLES)]
        samples = [(x, evaluate(TRUE_COEFFICIENTS, x) + generator.gauss(0, NOISE)) for x in inputs]
        Path(f"{name}.json").write_text(json.dumps(samples))
        print(f"wrote {len(samples)} samples to {name}.json")


def fit(degree: int) -> None:
    train, test = (json.loads(Path(f"{name}.json").read_text()) for name in ("train", "test"))
    coefficients = least_squares(train, degree)
    model = {"coefficients": coefficients, "error": rms_error(coefficients, test)}
    Path(f"model-{degree}.json").write_text(json.dumps(model))
    print(f"degree {degree}: test error {model['error']:.4f}")


def summarise(degrees: list[int]) -> None:
    if missing := [degree for degree in degrees if not Path(f"model-{degree}.json").exists()]:
        sys.exit(f"no model was fitted for degrees {missing}")
    models = {degree: json.loads(Path(f"model-{degree}.json").read_text()) for degree in degrees}
    lowest = min(model["error"] for model in models.values())
    chosen = min(degree for degree, model in models.items() if model["error"] <= 1.01 * lowest)

    print("degree  test error")
    for degree, model in models.items():
        print(f"{degree:6}  {model['error']:10.4f}{'  <- the simplest within 1% of the best' * (degree == chosen)}")
    found = models[chosen]["coefficients"]
    print("fitted coefficients:", *(f"{value:6.2f}" for value in found))
    print("true coefficients:  ", *(f"{value:6.2f}" for value in TRUE_COEFFICIENTS))
    if len(found) != len(TRUE_COEFFICIENTS) or math.dist(found, TRUE_COEFFICIENTS) > 0.05:
        sys.exit("the polynomial was not recovered")
    print("the polynomial was recovered")


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["prepare"]:
            prepare()
        case ["fit", degree]:
            fit(int(degree))
        case ["summarise", *degrees] if degrees:
            summarise([int(degree) for degree in degrees])
        case _:
            sys.exit(__doc__)
