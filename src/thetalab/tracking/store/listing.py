"""Searching the store through MLflow, page after page."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from itertools import islice
from typing import Any

from mlflow import MlflowClient
from mlflow.entities import Run, ViewType

from thetalab.tracking.records import RunQuery

_PAGE_SIZE = 1000
# SQL databases limit how many values one statement may hold.
_EXPERIMENTS_PER_SEARCH = 500


def every(search: Callable[..., Any], page_size: int = _PAGE_SIZE) -> Iterator[Any]:
    """All that one of the client's `search_` methods finds."""
    token = None
    while True:
        page = search(max_results=page_size, page_token=token)
        yield from page
        if not (token := page.token):
            return


def tag_conditions(wanted: Mapping[str, str | None]) -> list[str]:
    """MLflow's filters cannot escape a quote, so check what they find with `has_tags`."""
    return [
        f"tags.`{name}` LIKE '%'"
        if value is None or {"'", "\\"} & set(value)
        else f"tags.`{name}` = '{value}'"
        for name, value in wanted.items()
    ]


def has_tags(found: Mapping[str, str], wanted: Mapping[str, str | None]) -> bool:
    return all(name in found and value in (None, found[name]) for name, value in wanted.items())


def search_runs(client: MlflowClient, experiment_ids: list[str], query: RunQuery) -> list[Run]:
    conditions = tag_conditions(query.tags)
    if query.status:
        conditions.append(f"attributes.status = '{query.status}'")
    if query.id_prefix:
        conditions.append(f"attributes.run_id LIKE '{query.id_prefix}%'")
    view = ViewType.ALL if query.everywhere else ViewType.ACTIVE_ONLY
    runs: list[Run] = []
    for start in range(0, len(experiment_ids), _EXPERIMENTS_PER_SEARCH):
        some = experiment_ids[start : start + _EXPERIMENTS_PER_SEARCH]
        search = partial(client.search_runs, some, " AND ".join(conditions), view)
        found = every(search, min(query.limit or _PAGE_SIZE, _PAGE_SIZE))
        runs += islice((run for run in found if has_tags(run.data.tags, query.tags)), query.limit)
    return sorted(runs, key=lambda run: -run.info.start_time)[: query.limit]
