"""Free text as features. Only models that use text import this package, and with it SciPy."""
