"""The tags that thetalab puts on what it stores in MLflow. Users' stores hold them, so they do not change."""

# By these a run is found again.
KEY = "thetalab.key"
IDENTITY = "thetalab.identity"
COMPARABLE = "thetalab.comparable"
LEAKS = "thetalab.leaks"
SWEEP = "thetalab.sweep"
BEST_RUN = "thetalab.best_run"
RECOMMENDED_RUN = "thetalab.recommended_run"
CHOSEN_RUN = "thetalab.chosen_run"
"""Marks the parent of a `fit`, and names the trial whose config its model is."""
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

# People read these in MLflow's UI.
DATA_HASH = "data_hash"
CODE_HASH = "code_hash"
COMMAND = "command"
MODEL = "model"
MEMBERS = "members"
TASK = "task"
OPTIMIZER = "optimizer"
FIT_STATUS = "fit_status"
VERDICT = "verdict"
WARNINGS = "warnings"
ERROR = "error"
BEST = "best"
TRIALS = "trials"
DVC_EXPERIMENT = "dvc_experiment"

# A registered version says with these what it predicts.
TABLE = "thetalab.table"
TARGET_COLUMNS = "thetalab.target_columns"

CREATOR = "thetalab.created"
"""Marks an experiment that thetalab created. Those of release 0.1.0 are known only by their runs."""

# MLflow gives these a meaning of its own.
DESCRIPTION = "mlflow.note.content"
PARENT_RUN = "mlflow.parentRunId"
USER = "mlflow.user"
SOURCE = "mlflow.source.name"
EXPERIMENT_KIND = "mlflow.experimentKind"
DATASET_CONTEXT = "mlflow.data.context"
