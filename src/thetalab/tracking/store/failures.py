"""What an error from MLflow means. It lets those of requests, SQLAlchemy and the file system through.

Errors are known here by the names of their classes, since importing MLflow may be what failed.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus

from thetalab.base.messages import exhausted_resource, redact
from thetalab.tracking.records import StoreError

_REFUSAL_CODES = {"BAD_REQUEST", "INVALID_PARAMETER_VALUE", "RESOURCE_DOES_NOT_EXIST"}
_TEMPORARY = {"StoreError", "OSError", "MemoryError", "OperationalError"}
_UNANSWERED = {"ConnectionError", "Timeout"}


def is_permanent(error: Exception) -> bool:
    """Whether the fault lies in the record, so that logging it again would fail again."""
    responses = [getattr(each, "response", None) for each in _chain(error)]
    if HTTPStatus.REQUEST_ENTITY_TOO_LARGE in [getattr(each, "status_code", None) for each in responses]:
        return True
    if _class_names(error) & _TEMPORARY:
        return False
    if code := getattr(error, "error_code", None):
        return code in _REFUSAL_CODES
    return isinstance(error, ValueError | TypeError | LookupError | AttributeError | OverflowError)


def store_error(error: Exception, store: str) -> StoreError:
    """One line for the user, with no password in it."""
    if lacking := next(filter(None, map(exhausted_resource, _chain(error))), None):
        what = f"cannot be used, as there is not enough {lacking}."
    elif _class_names(error) & _UNANSWERED:
        what = "does not answer."
    elif isinstance(error, ModuleNotFoundError):
        what = f"needs the Python package {error.name}, which is not installed."
    else:
        what = f"says: {first_line(error)}."
    shown = redact(store.replace(" ", "%20")) if "://" in store else store
    return StoreError(f"The MLflow store at {shown} {what.replace(store, shown)}")


@contextmanager
def ignoring(error_code: str) -> Iterator[None]:
    """Suppress MLflow's errors with this code."""
    try:
        yield
    except Exception as error:
        if getattr(error, "error_code", None) != error_code:
            raise


def first_line(error: Exception) -> str:
    return redact(str(error).strip().partition("\n")[0].rstrip(".")) or type(error).__name__


def _class_names(error: BaseException) -> set[str]:
    return {kind.__name__ for each in _chain(error) for kind in type(each).__mro__}


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__ or error.__context__
