"""Where reports go, and writing them. The templates' library is imported only when a page is drawn."""

from itertools import chain
from pathlib import Path

from thetalab.base.files import write_text
from thetalab.base.project import Project
from thetalab.report.content.parts import Report
from thetalab.report.plots.charts import Chart
from thetalab.report.plots.training import validation_curve
from thetalab.selection import slug

REPORT_FILE = "report.html"


def report_path(project: Project, name: str, key: str) -> Path:
    ending = "" if key[:6] in slug(name) else f"-{key[:6]}"
    return project.home / "reports" / f"{slug(name)}{ending}.html"


def draw(report: Report) -> dict[Chart, str]:
    """The slow part of a page, for a caller who has time for it before the report's text is complete."""
    from thetalab.report.plots.canvas import images

    figures = images(chain(*report.charts.values()))
    page_of(report, figures)  # This compiles the templates, so that the real page takes no time.
    return figures


def page_of(report: Report, figures: dict[Chart, str] | None = None) -> str:
    from thetalab.report.page import render

    return render(report, figures)


def write_report(report: Report, *paths: Path, figures: dict[Chart, str] | None = None) -> None:
    page = page_of(report, figures)
    for path in paths:
        write_text(path, page)


def write_validation_curve(report: Report, folder: Path) -> list[Path]:
    """The first one as a picture, for MLflow's UI."""
    from thetalab.report.plots.canvas import svg_of

    path = folder / "validation_curve.svg"
    for curve in report.validation_curves[:1]:
        write_text(path, svg_of(validation_curve(curve), with_legend=True))
    return [path] if report.validation_curves else []
