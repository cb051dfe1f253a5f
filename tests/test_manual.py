"""The manual agrees with the project. tests/kafka/test_manual.py runs its commands."""

import re

import pytest

from streams.cli.evaluate import evaluate
from streams.cli.main import main
from streams.cli.options import Setting
from tests.conftest import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
PARAMETERS = [p for command in (*main.commands.values(), *evaluate.commands.values()) for p in command.params]


def text_of(page):
    return page.read_text(encoding="utf-8")


def anchors_of(page):
    headings = re.findall(r"^#+ (.+)", text_of(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_within_the_project_leads_somewhere(page):
    for path, anchor in re.findall(r"]\((?!https:)([^#)]*)#?([^)]*)\)", text_of(page)):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors_of(target)


def test_the_readme_lists_every_page():
    assert {page.name for page in PAGES[1:]} == set(re.findall(r"\(docs/([\w-]+\.md)", text_of(PAGES[0])))


def test_the_table_of_settings_has_them_all_and_no_other():
    first_cells = re.findall(r"^\| (`.*?) \|", text_of(ROOT / "docs" / "settings.md"), re.M)
    listed = {name for cell in first_cells for name in re.findall(r"`(.+?)`", cell)}
    assert listed == {parameter.key for parameter in PARAMETERS if isinstance(parameter, Setting)}
