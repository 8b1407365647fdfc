"""A report as one HTML page that needs no script, no network and no other file."""

from base64 import b64encode
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined, Template
from matplotlib.axes import Axes

from thetalab.base.wording import number
from thetalab.evaluation.options import higher_is_better, metric_label
from thetalab.report import plots, tables
from thetalab.report.canvas import export, house_style
from thetalab.report.content import Report


def render(report: Report) -> str:
    """The same report gives the same text."""
    with house_style():
        return _template().render(
            report=report,
            metric=metric_label(report.metric),
            better="higher" if higher_is_better(report.metric) else "lower",
        )


@cache
def _template() -> Template:
    environment = Environment(
        loader=PackageLoader("thetalab.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(plots=plots, tables=tables)
    environment.filters.update(number=number, data_uri=_data_uri, thousands="{:,}".format)
    return environment.get_template("page.html")


def _data_uri(axes: Axes) -> str:
    """As an image, an SVG keeps its ids and styles to itself, and can run nothing."""
    return "data:image/svg+xml;base64," + b64encode(export(axes, "svg")).decode()
