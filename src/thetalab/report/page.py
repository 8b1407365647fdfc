"""A report as one HTML page that needs no script, no network and no other file."""

from collections import defaultdict
from collections.abc import Mapping
from functools import cache
from itertools import chain

from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from thetalab.base.wording import number, quoted
from thetalab.evaluation.options import higher_is_better, metric_label
from thetalab.report import tables
from thetalab.report.content.parts import Report
from thetalab.report.plots.canvas import images
from thetalab.report.plots.charts import COLOURS, Chart
from thetalab.report.plots.errors import MOST_OF_A_KIND
from thetalab.report.plots.training import validation_curve


def render(report: Report, drawn: Mapping[Chart, str] | None = None) -> str:
    """The same report gives the same text. `drawn` holds the images of any charts that have one already."""
    charts, drawn = defaultdict(list, report.charts), drawn or {}
    charts["training"] = [*charts["training"], *map(validation_curve, report.validation_curves)]
    return template("page.html").render(
        report=report,
        charts=charts,
        images={**drawn, **images(each for each in chain(*charts.values()) if each not in drawn)},
        most_plots=MOST_OF_A_KIND,
        better="higher" if higher_is_better(report.metric) else "lower",
    )


@cache
def template(name: str) -> Template:
    environment = Environment(
        loader=PackageLoader("thetalab.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(tables=tables, colours=COLOURS)
    environment.filters.update(
        number=number,
        quoted=quoted,
        metric_label=metric_label,
        thousands="{:,}".format,
        percent="{:.1%}".format,
        sentence_case=lambda text: text[:1].upper() + text[1:],
    )
    return environment.get_template(name)
