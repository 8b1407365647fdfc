"""The entries of an additive model's curves, as numbers."""

from collections.abc import Iterator

from thetalab.explain.shapes import Shapes
from thetalab.report.content.parts import TextTable


def shape_tables(shapes: Shapes) -> Iterator[TextTable]:
    """The first heading of each is its name. Categories that share an entry are all listed."""
    for shape in shapes.curves:
        (side,), has_shares = shape.sides, shape.shares is not None
        columns = [[*map(", ".join, side.categories), *side.labels[len(side.categories) :]]]
        if shape.shares is not None:
            columns.append([f"{share:.1%}" for share in shape.shares])
        columns += [[f"{score:+z.6g}" for score in own] for own in shape.scores.T.tolist()]
        header = [shape.name, *["Rows"] * has_shares, *shapes.outputs]
        yield TextTable(header, list(zip(*columns, strict=True)), shown=len(side.labels))
