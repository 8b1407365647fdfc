"""Writes loans.csv. Every value in it is made up."""

from pathlib import Path

import numpy as np
import pandas as pd

ROWS = 1000

random = np.random.default_rng(0)
home = random.choice(["rent", "mortgage", "own"], ROWS, p=[0.45, 0.4, 0.15])
age = random.integers(20, 71, ROWS)
income = random.lognormal(10.6, 0.45, ROWS).round(-2)
debt_ratio = random.beta(2, 5, ROWS).round(2)
late = random.poisson(0.7, ROWS)
risk = (
    6 * debt_ratio + 1.5 * np.sqrt(late) - 1.5 * np.log(income / 40_000) + (age < 27) + (home == "rent") / 2
)

table = {
    "loan": [f"L{number:04}" for number in range(1, ROWS + 1)],
    "home": home,
    "age": age,
    "income": pd.Series(income, dtype="Int64").mask(random.random(ROWS) < 0.05),
    "debt_ratio": debt_ratio,
    "late_payments": late,
    "defaulted": np.where(risk + random.logistic(0, 0.8, ROWS) > 4.5, "yes", "no"),
}
pd.DataFrame(table).to_csv(Path(__file__).with_name("loans.csv"), index=False)
