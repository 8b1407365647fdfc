"""The tags that thetalab puts on what it stores in MLflow. Users' stores hold them, so they do not change."""

# By these a run is found again.
KEY = "thetalab.key"
IDENTITY = "thetalab.identity"
COMPARABLE = "thetalab.comparable"
SWEEP = "thetalab.sweep"
BEST_RUN = "thetalab.best_run"
RECOMMENDED_RUN = "thetalab.recommended_run"
CHOSEN_RUN = "thetalab.chosen_run"
"""On a search's parent run and on its final model: the trial whose config that model has."""
FINAL_RUN = "thetalab.final_run"
"""On a search's parent run: the run of its latest final model."""
SEARCH = "thetalab.search"
"""Marks a final model, and holds the identity of the `model=search` that gives it."""
REPORTED = "thetalab.reported"
"""A final model's run is whole, and is not written again."""
COMPLEXITY = "thetalab.complexity"
MODEL_URI = "thetalab.model_uri"
MODEL_HASH = "thetalab.model_hash"

# These count the uses of the test rows.
TEST_ROWS = "thetalab.test_rows"
TEST_TABLE = "thetalab.test_table"
"""How many rows the table had, and their hash, by which it is known again once rows are appended."""
TARGET = "thetalab.target"
TEST_USED = "thetalab.test_opened"
TEST_USE_PREFIX = "thetalab.test_opened_at."
"""Each use of the test rows adds a tag whose name is this and the time."""

# People read these in MLflow's UI, beside others that nothing reads back.
DATA_HASH = "data_hash"
TASK = "task"

CREATOR = "thetalab.created"
"""Marks an experiment that thetalab created. Those of release 0.1.0 are known only by their runs."""
