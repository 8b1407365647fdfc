"""Refusing work that would not fit the machine, before any of it is allocated."""

from thetalab.base.errors import UserError

# NumPy's temporaries and the rest of the machine need the other half.
_USABLE_SHARE = 0.5
_ALWAYS_FITS = 1e7


def require_memory(size: float, work: str, alternative: str) -> None:
    """Raise unless `size` bytes fit. `work` names what needs them, `alternative` what would do instead."""
    if size < _ALWAYS_FITS:  # Spares a quick command the import.
        return
    import psutil

    usable = psutil.virtual_memory().total * _USABLE_SHARE
    if size > usable:
        raise UserError(
            f"{work} would need {size / 1e9:,.1f} GB of memory, and this machine can spare "
            f"{usable / 1e9:,.1f} GB. {alternative}"
        )
