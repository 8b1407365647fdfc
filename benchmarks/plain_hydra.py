"""The usual way to sweep: a Hydra app that fits scikit-learn's model and logs to MLflow in batches."""

import os
import time

import hydra
import numpy as np
from hydra.core.config_store import ConfigStore
from mlflow import MlflowClient
from mlflow.entities import Metric, Param
from sklearn import metrics
from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler

SETTINGS = {"strength": 1.0} | {f"setting_{number}": number for number in range(35)}
DECIDED = (metrics.f1_score, metrics.precision_score, metrics.recall_score, metrics.accuracy_score)
RANKED = (metrics.log_loss, metrics.roc_auc_score, metrics.average_precision_score)

ConfigStore.instance().store("config", SETTINGS)


@hydra.main(None, "config", version_base="1.3")
def trial(config):
    X, y = load_breast_cancer(return_X_y=True)
    X_train, X_rest, y_train, y_rest = train_test_split(X, y, train_size=0.6, stratify=y, random_state=0)
    X_val, _, y_val, _ = train_test_split(X_rest, y_rest, train_size=0.5, stratify=y_rest, random_state=0)
    scaler = StandardScaler().fit(X_train)
    X_train, X_val = scaler.transform(X_train), scaler.transform(X_val)

    points = []
    for size in len(X_train) >> np.arange(4, -1, -1):
        model = LogisticRegression(C=1 / config.strength).fit(X_train[:size], y_train[:size])
        parts = {"train": (X_train[:size], y_train[:size]), "val": (X_val, y_val)}
        for part, (X, y) in parts.items():
            points.append((f"learning_curve_{part}", metrics.log_loss(y, model.predict_proba(X)), size))
    for part, (X, y) in parts.items():
        for scores, answers in ((DECIDED, model.predict(X)), (RANKED, model.predict_proba(X)[:, 1])):
            points += [(f"{part}_{score.__name__}", score(y, answers), 0) for score in scores]

    client, now = MlflowClient(os.environ["MLFLOW_TRACKING_URI"]), int(time.time() * 1000)
    run_id = client.create_run("0").info.run_id
    logged = [Metric(name, float(value), now, int(step)) for name, value, step in points]
    client.log_batch(run_id, logged, [Param(key, str(value)) for key, value in config.items()])
    client.set_terminated(run_id)


if __name__ == "__main__":
    trial()
