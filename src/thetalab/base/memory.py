"""Refusing work that would not fit in memory, before any of it is allocated."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

from thetalab.base.errors import UserError

# NumPy's temporaries and the rest of the machine need the other half.
_USABLE_SHARE = 0.5
_ALWAYS_FITS = 1e7

_OWN_CGROUPS = Path("/proc/self/cgroup")
_CGROUP_ROOT = Path("/sys/fs/cgroup")


def require_memory(size: float, work: str, alternative: str) -> None:
    """Raise unless `size` bytes fit. `work` names what needs them, `alternative` what would do instead."""
    if size < _ALWAYS_FITS:  # Spares a quick command the import.
        return
    usable, bound = _tightest_limit()
    if size > usable:
        raise UserError(
            f"{work} would need {_spelled(size)} of memory, and {bound} can spare {_spelled(usable)}. "
            f"{alternative}"
        )


def _tightest_limit() -> tuple[float, str]:
    import psutil

    limits = [(psutil.virtual_memory().total, "this machine")]
    limits += [(limit, "this container") for limit in _cgroup_limits()]
    limits += [(left, "this process, under its `ulimit`,") for left in _left_under_ulimit()]
    size, bound = min(limits)
    return max(size, 0) * _USABLE_SHARE, bound


def _cgroup_limits() -> Iterator[int]:
    """The limits of this process's control group and of those around it, in cgroup v1 or v2."""
    with suppress(OSError):
        for line in _OWN_CGROUPS.read_text().splitlines():
            _, controllers, name = line.split(":", 2)
            if controllers and "memory" not in controllers.split(","):
                continue
            file = "memory.limit_in_bytes" if controllers else "memory.max"
            group = PurePosixPath(name.lstrip("/"))
            for folder in (group, *group.parents):
                with suppress(OSError, ValueError):  # A group with no limit lacks the file, or says "max".
                    yield int((_CGROUP_ROOT / controllers / folder / file).read_text())


def _left_under_ulimit() -> Iterator[int]:
    """`ulimit -v` and `-d` count address space, of which the loaded libraries have taken much already."""
    if sys.platform != "linux":  # No other system enforces them.
        return
    import resource

    import psutil

    taken = psutil.Process().memory_info()
    for kind, used in ((resource.RLIMIT_AS, taken.vms), (resource.RLIMIT_DATA, taken.data)):
        if (limit := resource.getrlimit(kind)[0]) != resource.RLIM_INFINITY:
            yield limit - used


def _spelled(size: float) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:.0f} MB"
