"""Writes churn.csv. Every value in it is made up."""

from pathlib import Path

import numpy as np
import pandas as pd

ROWS = 1200

random = np.random.default_rng(0)
plan = random.choice(["monthly", "annual", "family"], ROWS, p=[0.5, 0.3, 0.2])
months = random.integers(1, 73, ROWS)
fee = random.normal(55, 18, ROWS).clip(12).round(2)
calls = random.poisson(1.5, ROWS)
hours = random.gamma(3, 6, ROWS).round(1)
risk = 4 * np.exp(-months / 12) + (plan == "monthly") * (fee - 40) / 9 + 3 * (calls > 3) - hours / 7 - 1

table = {
    "customer": [f"C{number:04}" for number in range(1, ROWS + 1)],
    "plan": plan,
    "region": random.choice(["north", "south", "east", "west"], ROWS),
    "months": months,
    "fee": fee,
    "support_calls": calls,
    "hours_used": np.where(random.random(ROWS) < 0.04, np.nan, hours),
    "churned": np.where(risk + random.logistic(0, 0.7, ROWS) > 0, "yes", "no"),
}
pd.DataFrame(table).to_csv(Path(__file__).with_name("churn.csv"), index=False)
