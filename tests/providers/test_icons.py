from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from toolbay.providers.icons import icon

SVG = "{http://www.w3.org/2000/svg}"


def text_of(name, tag):
    return ElementTree.fromstring(icon(name)).findtext(f".//{SVG}{tag}")


@pytest.mark.parametrize(
    ("name", "brand"), [("github", "GitHub"), ("linear-eu", "Linear"), ("google-drive-work", "Google Drive")]
)
def test_a_known_brand_gets_its_logo(name, brand):
    assert text_of(name, "title") == brand


@pytest.mark.parametrize(
    ("name", "initials"),
    [("acme-crm-eu", "AC"), ("local-dev", "LD"), ("billing", "B"), ("helpdesk", "H"), ("live-chat", "LC"), ("", "?")],
)
def test_any_other_name_gets_a_monogram(name, initials):
    assert text_of(name, "text") == initials


def test_a_logo_with_a_licence_of_its_own_is_not_used():
    assert text_of("git", "text") == "G"


def test_a_light_brand_colour_gets_a_dark_mark():
    assert ElementTree.fromstring(icon("hugging-face")).find(f"{SVG}g").get("fill") == "#111827"


@given(st.text())
def test_no_name_can_add_markup(name):
    tags = {element.tag.removeprefix(SVG) for element in ElementTree.fromstring(icon(name)).iter()}
    assert tags <= {"svg", "rect", "g", "text", "title", "path"}
