"""Reports of real trials, and a rendered one as a browser reads it."""

import re
from base64 import b64decode
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
from trials import COMPOSER

from thetalab.diagnostics.diagnosis import Diagnosis
from thetalab.models import Evidence
from thetalab.report.content.assembly import trial_report, with_next_steps
from thetalab.report.content.parts import Report
from thetalab.report.page import render
from thetalab.selection.review import review
from thetalab.training import Workbench, finished, ingest, run_trials

BARE = Report(title="A run", verdict=Diagnosis("diverged", "Training diverged.", ()))
RUN_ID = "0123456789abcdef"


def trial_and_report(config):
    bench = Workbench(ingest(config, COMPOSER.project))
    trial = finished(config, run_trials([config], bench)[0], bench)
    report = trial_report(COMPOSER, trial, review(trial.outcome), bench.dataset)
    return trial, with_next_steps(report, trial.outcome, RUN_ID)


def evidence_of(costs, status="converged"):
    return Evidence(status, "lbfgs", len(costs) - 1, np.array(costs))


def report_of(config):
    return trial_and_report(config)[1]


class Page(HTMLParser):
    def __init__(self, report):
        super().__init__()
        self.tags, self.texts, self.plots = set(), [], {}
        self.html = render(report)
        self.feed(re.sub(r"<nav.*?</nav>", "", self.html))  # The contents repeat the headings.

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        if tag == "img":
            named = dict(attributes)
            svg = ElementTree.fromstring(b64decode(named["src"].removeprefix("data:image/svg+xml;base64,")))
            self.plots[named["alt"].removeprefix("Plot: ")] = [
                text.text for text in svg.iterfind(".//{*}text")
            ]

    def handle_data(self, data):
        if data.strip():
            self.texts.append(data.strip())

    def after(self, text, count):
        start = self.texts.index(text) + 1
        return self.texts[start : start + count]
