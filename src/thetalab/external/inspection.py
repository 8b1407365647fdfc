"""What can be told of an estimator before it is fitted: its kind, its needs and the code that it runs."""

import hashlib
import secrets
import sys
from collections.abc import Iterator
from copy import deepcopy
from importlib.machinery import PathFinder
from inspect import Parameter, signature
from pathlib import Path
from typing import Any

from thetalab.base.arrays import Task
from thetalab.base.errors import UserError
from thetalab.base.hashing import digest
from thetalab.external.archive import EstimatorArchive
from thetalab.external.model import blaming

UNSTORABLE = "cannot be stored by skops, which takes no lambda, and nothing that is defined inside a function"


def unfitted_copy(name: str, estimator: Any) -> Any:
    """One that shares nothing with the user's object, which therefore never changes."""
    from sklearn.base import clone

    if isinstance(estimator, type) or not all(hasattr(estimator, each) for each in ("fit", "get_params")):
        raise UserError(
            f"The estimator {name!r} must be an object with fit, predict and get_params, as "
            f"ExtraTreesRegressor() is, and not {estimator!r}."
        )
    with blaming(name, "cannot be copied"):
        own = deepcopy(estimator)  # A frozen estimator's clone is itself.
        # `clone` refuses a class that copies its parameters, as CatBoost's do.
        return clone(own) if hasattr(own, "__sklearn_clone__") else type(own)(**own.get_params(deep=False))


def with_inner(estimator: Any) -> Iterator[Any]:
    """It, and every estimator among its parameters, such as the steps of a pipeline."""
    for each in (estimator, *estimator.get_params(deep=True).values()):
        if hasattr(each, "get_params") and not isinstance(each, type):
            yield each


def library_of(estimator: Any) -> str:
    return str(type(estimator).__module__.partition(".")[0])


def names_columns(estimator: Any) -> bool:
    """Whether it picks columns itself, which means nothing once they have been encoded."""
    from sklearn.compose import ColumnTransformer

    return any(isinstance(each, ColumnTransformer) for each in with_inner(estimator))


def require_kind(name: str, estimator: Any, task: Task) -> None:
    if hasattr(estimator, "__sklearn_tags__") and hasattr(estimator, "_get_param_names"):
        kind = estimator.__sklearn_tags__().estimator_type
    else:
        kind = getattr(estimator, "_estimator_type", None)
    wanted = "regressor" if task == "regression" else "classifier"
    if kind not in (wanted, None):
        raise UserError(
            f"The estimator {name!r} is a {kind.replace('_', ' ')}, and the task is {task}. Give a {wanted}, "
            "or set another task with --task (data.task)."
        )


def weight_keyword(name: str, estimator: Any) -> str:
    """The keyword by which its `fit` takes the rows' weights."""
    if steps := getattr(estimator, "steps", None):
        return f"{steps[-1][0]}__{weight_keyword(name, steps[-1][1])}"
    taken = signature(estimator.fit).parameters
    # scikit-learn's own wrappers hand any keyword on to their estimators. Another's may just ignore it.
    hands_on = library_of(estimator) == "sklearn" and any(
        each.kind is Parameter.VAR_KEYWORD for each in taken.values()
    )
    if not ("sample_weight" in taken or hands_on):
        raise UserError(
            f"The estimator {name!r} cannot honour the rows' weights or exposure, since the fit of "
            f"{type(estimator).__name__} takes no sample_weight. Leave out the estimator, or those."
        )
    return "sample_weight"


def stored_unfitted(name: str, estimator: Any) -> EstimatorArchive:
    with blaming(name, UNSTORABLE):
        archive = EstimatorArchive.of(estimator)
        archive.open()
    return archive


def modules_of(archive: EstimatorArchive) -> list[str]:
    return sorted({name.rpartition(".")[0] for name in archive.types} - {"builtins"})


def libraries_digest(archive: EstimatorArchive) -> str:
    """It changes with the version of each library that is used, and with the source of the user's classes."""
    return digest({name: _code_of(name) for name in ("sklearn", "skops", *modules_of(archive))})


def _code_of(module: str) -> list[str]:
    version = str(getattr(sys.modules[module.partition(".")[0]], "__version__", ""))
    file = Path(getattr(sys.modules[module], "__file__", None) or "")
    if file.suffix == ".py" and file.is_file():
        return [version, hashlib.sha256(file.read_bytes()).hexdigest()]
    # A notebook's classes are in no file, so no earlier result can be known to be theirs.
    return [version, secrets.token_hex() if module == "__main__" else ""]


def is_importable(archive: EstimatorArchive) -> bool:
    """Whether a new process would find its classes, which it would not those of a script or a notebook."""
    packages = {module.partition(".")[0] for module in modules_of(archive)} - sys.stdlib_module_names
    return all(each == "thetalab" or (each != "__main__" and PathFinder.find_spec(each)) for each in packages)
