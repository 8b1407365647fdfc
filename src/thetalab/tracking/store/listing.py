"""Searching the store through MLflow, page after page."""

from collections.abc import Callable
from functools import partial
from typing import Any

from mlflow import MlflowClient
from mlflow.entities import Run, ViewType
from mlflow.utils import chunk_list, get_results_from_paginated_fn

from thetalab.tracking.records import RunQuery

# SQL databases limit how many values one statement may hold.
_EXPERIMENTS_PER_SEARCH = 500


def every(search: Callable[..., Any], limit: int | None = None) -> list[Any]:
    """All that one of the client's `search_` methods finds."""
    return get_results_from_paginated_fn(  # type: ignore[no-any-return]
        lambda size, token: search(max_results=size, page_token=token), 1000, limit
    )


def search_runs(client: MlflowClient, experiment_ids: list[str], query: RunQuery) -> list[Run]:
    conditions = [
        f"tags.`{name}` LIKE '%'" if value is None else f"tags.`{name}` = '{value}'"
        for name, value in query.tags.items()
    ]
    if query.status:
        conditions.append(f"attributes.status = '{query.status}'")
    if query.id_prefix:
        conditions.append(f"attributes.run_id LIKE '{query.id_prefix}%'")
    view = ViewType.ALL if query.everywhere else ViewType.ACTIVE_ONLY
    runs: list[Run] = []
    for some in chunk_list(experiment_ids, _EXPERIMENTS_PER_SEARCH):
        runs += every(partial(client.search_runs, some, " AND ".join(conditions), view), query.limit)
    return sorted(runs, key=lambda run: -run.info.start_time)[: query.limit]
