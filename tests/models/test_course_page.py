"""Each link in docs/course.md leads to a file that defines what the link names."""

import ast
import re

import pytest
from outside import ROOT

LINKS = sorted(set(re.findall(r"\[`([^`]+)`\]\(([^)]+)\)", (ROOT / "docs/course.md").read_text("utf-8"))))


def definitions(scope):
    for node in scope.body:
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            yield node.name, node
        elif isinstance(node, ast.Assign):
            yield ast.unparse(node.targets[0]), node


def test_the_links_are_found():
    assert len(LINKS) > 25


@pytest.mark.parametrize(("name", "link"), LINKS)
def test_a_link_leads_to_what_it_names(name, link):
    scope = ast.parse((ROOT / "docs" / link).read_text("utf-8"))
    if name.endswith(".py"):
        assert link.endswith(name)
        return
    for part in name.split("."):
        defined = dict(definitions(scope))
        assert part in defined
        scope = defined[part]
