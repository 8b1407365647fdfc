"""`python -m benchmarks [NAME…]` runs `main()` of each named module. `NAME:A,B` runs `main("A", "B")`."""

import sys
from importlib import import_module

for request in sys.argv[1:] or ["solvers"]:
    name, _, rows = request.partition(":")
    import_module(f"benchmarks.{name}").main(*filter(None, rows.split(",")))
