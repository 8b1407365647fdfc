"""Pages as Chromium lays them out: wide, on a phone and on paper."""

import html
import json
import os
import re
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from report.reading import BARE, report_of
from trials import TARGETS, configure, parts_table, saved

from thetalab.report.page import render
from thetalab.report.plots.charts import Chart, Scale

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = [pytest.mark.slow, pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed.")]

WIDTHS = {"phone": 360, "tablet": 760, "wide": 1400, "paper": 718}
MEASURE = """
addEventListener("load", () => {
  const faults = [];
  for (const frame of document.querySelectorAll("iframe")) {
    const page = frame.contentDocument, fault = (what, where) =>
      faults.push(`${frame.title}: ${what}: ${where.textContent.replace(/\\s+/g, " ").slice(0, 60)}`);
    for (const each of page.querySelectorAll("details")) each.open = true;
    for (const each of page.querySelectorAll("html, body, body *"))
      if (each.clientWidth && each.scrollWidth > each.clientWidth + 1) fault("overflows", each);
    for (const image of frame.title.endsWith("wide") ? page.images : []) {
      const holder = document.body.appendChild(document.createElement("div"));
      holder.innerHTML = decoded(image.src);
      const picture = holder.firstChild.getBoundingClientRect(), seen = [];
      for (const text of holder.querySelectorAll("text")) {
        const box = text.getBoundingClientRect();
        if (box.left < picture.left - 1 || box.right > picture.right + 1 || box.bottom > picture.bottom + 1)
          fault("is cut", text);
        const meets = (other) => Math.min(box.right, other.right) - Math.max(box.left, other.left) > 1
          && Math.min(box.bottom, other.bottom) - Math.max(box.top, other.top) > 4;
        if (seen.some(meets)) fault("overlaps", text);
        seen.push(box);
      }
    }
  }
  document.body.replaceChildren(JSON.stringify(faults));
});
const decoded = (address) =>
  new TextDecoder().decode(Uint8Array.from(atob(address.split(",")[1]), (each) => each.charCodeAt(0)));
"""


def layout_faults(pages, folder):
    """Whatever overflows its box or the page, and any text of a plot that is cut or lies on another."""
    frames = []
    for name, page in pages.items():
        printed = page.replace("@media print", "@media all").replace("@media screen", "@media print")
        for medium, width in WIDTHS.items():
            source = html.escape(printed if medium == "paper" else page)
            frames.append(f'<iframe title="{name}, {medium}" width="{width}" srcdoc="{source}"></iframe>')
    file = folder / "frames.html"
    file.write_text(f'<meta charset="utf-8"><script>{MEASURE}</script><body>{"".join(frames)}', "utf-8")
    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--hide-scrollbars"]
    flags += ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
    flags += ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = [CHROMIUM, *flags, f"--user-data-dir={folder / 'profile'}", "--dump-dom", file.as_uri()]
    shown = subprocess.run(command, capture_output=True, text=True, check=True, timeout=300).stdout
    return json.loads(html.unescape(re.search(r"<body>(.*)</body>", shown, re.DOTALL)[1]))


def test_nothing_overflows_or_is_cut_and_the_check_would_see_it(tmp_path):
    long_name = "LENGTH_OF_THE_PART_AS_MEASURED_AT_THE_FACTORY_GATE in millimetres, 顧客による測定"
    two = parts_table("binary", 400).rename(columns={"length": long_name})
    many = parts_table("regression", 640)
    many["price"] = [f"Kind of part no. {at}" for at in np.argsort(np.argsort(many["price"])) // 20]
    prices = parts_table("regression").assign(price=lambda parts: parts["price"] * 12_345)
    tables = {
        "two classes": (two, "evaluation.cost_fp=20 evaluation.cost_fn=180", TARGETS["binary"]),
        "32 classes": (many, "data.task=multiclass", ["price"]),
        "prices": (prices, "", ["price"]),
    }
    pages = {}
    for name, (table, words, target) in tables.items():
        by = {"by": list(table.columns[[0, 2]]), "curve_points": 2}
        pages[name] = render(report_of(configure(words, saved(table, tmp_path), target, evaluation=by)))
    crowded = Chart("", "", Scale("", ticks={0: "one", 1: "two", 1000: "far"}))
    pages["broken"] = render(replace(BARE, charts={"model": [crowded]})) + '<p style="width:400px">wide</p>'

    faults = layout_faults(pages, tmp_path)
    assert [each for each in faults if not each.startswith("broken")] == []
    assert {tuple(each.split(": ")[:2]) for each in faults} == {
        ("broken, phone", "overflows"),
        ("broken, wide", "overlaps"),
    }
