"""A report as one HTML page that needs no script, no network and no other file."""

import re
from collections import defaultdict
from collections.abc import Mapping
from functools import cache
from itertools import chain

from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from thetalab.base.wording import number, quoted
from thetalab.evaluation.options import higher_is_better, metric_label
from thetalab.report import tables
from thetalab.report.content.parts import Assessment
from thetalab.report.content.scores import against_baseline
from thetalab.report.plots.canvas import images
from thetalab.report.plots.charts import Chart, ink_of
from thetalab.report.plots.errors import MOST_OF_A_KIND
from thetalab.report.plots.training import validation_curve

_CONTENTS = "<nav></nav>"
# Users' text is escaped, so only the templates' own tags can match. The first screen's sections have a class.
_SECTION = re.compile(
    r'<section(?P<rest>(?: class="narrow")?>\s*<h2>(?P<title>[^<]*)|[^>]* aria-label="(?P<label>[^"]*)")'
)


def render(
    report: Assessment, drawn: Mapping[Chart, str] | None = None, page: str = "page.html", **values: object
) -> str:
    """The same report gives the same text. `drawn` holds the images of any charts that have one already."""
    charts, drawn = defaultdict(list, report.charts), drawn or {}
    charts["training"] = [*charts["training"], *map(validation_curve, report.validation_curves)]
    text = template(page).render(
        report=report,
        charts=charts,
        images={**drawn, **images(each for each in chain(*charts.values()) if each not in drawn)},
        most_plots=MOST_OF_A_KIND,
        better="higher" if higher_is_better(report.metric) else "lower",
        **values,
    )
    return _with_contents(text)


def _with_contents(page: str) -> str:
    """With a link to each section, so that a template which adds one need say so nowhere else."""
    links: list[str] = []

    def numbered(section: re.Match[str]) -> str:
        links.append(f'<a href="#part{len(links) + 1}">{section["title"] or section["label"]}</a>')
        return f'<section id="part{len(links)}"{section["rest"]}'

    page = _SECTION.sub(numbered, page)
    return page.replace(_CONTENTS, f'<nav aria-label="Contents">{" ".join(links)}</nav>', 1)


@cache
def template(name: str) -> Template:
    environment = Environment(
        loader=PackageLoader("thetalab.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(tables=tables, against_baseline=against_baseline)
    environment.filters.update(
        ink=ink_of,
        number=number,
        quoted=quoted,
        metric_label=metric_label,
        thousands="{:,}".format,
        percent="{:.1%}".format,
        sentence_case=lambda text: text[:1].upper() + text[1:],
    )
    return environment.get_template(name)
