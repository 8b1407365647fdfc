"""`python -m benchmarks [NAME…]` runs `main()` of each named module, or of every module that has one.

`NAME:A,B` runs `main("A", "B")`.
"""

import sys

from thetalab.base.messages import talking_to_user
from thetalab.objectives import find_part, part_names

if __name__ == "__main__":
    with talking_to_user():
        for request in sys.argv[1:] or part_names("benchmarks", "main"):
            name, _, rows = request.partition(":")
            find_part("benchmark", "benchmarks", name, "main").main(*filter(None, rows.split(",")))
