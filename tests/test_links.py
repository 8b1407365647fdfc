"""Every link between the Markdown pages resolves, and so does every page that the code mentions."""

import re

import pytest
from outside import ROOT

FOLDERS = ("benchmarks", "conf", "docs", "examples", "pipelines", "src", "tests")


def files(*suffixes):
    inside = (path for folder in FOLDERS for path in (ROOT / folder).rglob("*"))
    return sorted(path for path in (*ROOT.iterdir(), *inside) if path.suffix in suffixes)


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text("utf-8"), flags=re.M | re.S)


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    return [link for link in re.findall(r"\]\(([^)\s]+)\)", prose(page)) if "://" not in link]


def resolves(link, page):
    name, _, anchor = link.partition("#")
    target = page.parent / name if name else page
    return target.exists() and (not anchor or anchor in anchors(target))


@pytest.mark.parametrize("page", files(".md"), ids=lambda page: page.relative_to(ROOT).as_posix())
def test_links_and_anchors_resolve(page):
    assert [link for link in links(page) if not resolves(link, page)] == []


def test_a_broken_link_or_anchor_is_found(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("## What `fit` does\n```sh\n# code\n```\n[a](#what-fit-does) [b](#code) [c](gone.md)\n")
    assert [resolves(link, page) for link in links(page)] == [True, False, False]


def test_pages_that_the_code_mentions_exist():
    mentions = {
        mention
        for path in files(".py", ".yaml", ".html", ".toml")
        for mention in re.findall(r"\bdocs/[\w-]+\.md(?:#[\w-]+)?", path.read_text("utf-8"))
    }
    assert mentions
    assert [mention for mention in mentions if not resolves(mention, ROOT / "README.md")] == []


def test_the_readme_leads_to_every_page():
    linked = {ROOT / link.partition("#")[0] for link in links(ROOT / "README.md")}
    assert set((ROOT / "docs").glob("*.md")) - linked == set()
