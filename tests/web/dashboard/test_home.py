from tests.parts.upstream import tool
from tests.web.dashboard.visitor import Visitor
from toolbay.providers.catalog import providers
from toolbay.web.dashboard import home

TILES = "/dashboard/connectors/"


def test_an_empty_project_offers_the_catalog_unless_that_is_off(admin, boss, ada):
    assert set(boss.get("/dashboard").links(TILES)) == set(providers())
    admin.patch("/v1/project", {"catalog": False}).ok()
    assert boss.get("/dashboard").links(TILES) == []
    assert boss.get(f"{TILES}linear").status == 404
    assert "when an admin adds one" in Visitor.of(ada).shown.text


def test_connectors_come_by_category_and_can_be_filtered(admin, boss, crm):
    admin.patch("/v1/project", {"catalog": False}).ok()
    admin.add_catalog("zoo", [tool("a"), tool("b")], category="animals", displayName="Zoo Keeper")
    admin.add_catalog("bank", [tool("a")], category="trade")
    assert "Animals Zoo Keeper Ready 2 tools Trade bank Ready 1 tool Other crm Not connected" in boss.get("/").text
    expected = {"query=KEEPER+zoo": ["zoo"], "category=trade": ["bank"], "show=unconnected": ["crm"], "query=?": []}
    assert {query: boss.get(f"/dashboard?{query}").links(TILES) for query in expected} == expected


def test_paging_shows_each_match_once(admin, boss, monkeypatch):
    monkeypatch.setattr(home, "_PAGE_SIZE", 2)
    for key in "qq1", "qq2", "qq3", "other":
        admin.put(f"/v1/mcp-connectors/{key}", {}).ok()
    first = boss.get("/dashboard?query=qq")
    second = boss.get(next(each["href"] for each in first.all("a") if each.get("rel") == "next"))
    assert (first.links(TILES), second.links(TILES)) == (["qq1", "qq2"], ["qq3"])
