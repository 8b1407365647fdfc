"""A report as one HTML page that needs no script, no network and no other file."""

from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from thetalab.base.wording import number, quoted
from thetalab.evaluation.options import higher_is_better, metric_label
from thetalab.report import tables
from thetalab.report.content.parts import Report
from thetalab.report.plots.canvas import data_uri
from thetalab.report.plots.figures import MOST_OF_A_KIND, FiguresBySection, figures_of


def render(report: Report, figures: FiguresBySection | None = None) -> str:
    """The same report gives the same text."""
    return template("page.html").render(
        report=report,
        figures=figures or figures_of(report),
        most_plots=MOST_OF_A_KIND,
        better="higher" if higher_is_better(report.metric) else "lower",
    )


def template(name: str) -> Template:
    return _environment().get_template(name)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("thetalab.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(tables=tables)
    environment.filters.update(
        number=number,
        quoted=quoted,
        metric_label=metric_label,
        data_uri=data_uri,
        thousands="{:,}".format,
        percent="{:.1%}".format,
        sentence_case=lambda text: text[:1].upper() + text[1:],
    )
    return environment
