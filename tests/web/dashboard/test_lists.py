"""People can find things in a list."""

import re

from tests.parts.upstream import tool

NAMES = ["Ada", "bo", "Émile", "emma", *(f"user-{number:02}" for number in range(60)), "Zoë"]


def pages_of(visitor, path):
    shown = visitor.get(path)
    yield shown
    for onward in (each["href"] for each in shown.all("a") if each.get("rel") == "next"):
        yield from pages_of(visitor, onward)


def test_users_and_keys_are_in_one_order_across_pages_and_can_be_searched(admin, boss):
    made = {name: admin.new_key(name, name=f"Key of {name}") for name in reversed(NAMES)}
    users = [name for page in pages_of(boss, "/dashboard/users") for name in re.findall(r"Tools of (\S+)", page.text)]
    keys = [
        name
        for page in pages_of(boss, "/dashboard/keys?everyone=1")
        for name in re.findall(r"<strong>Key of (.*?)<", page.html)
    ]
    assert (users, keys) == ([NAMES[0], "admin", *NAMES[1:]], NAMES)
    for query in "zoË", "key+of+zo", made["Zoë"].key_id[-6:], made["Zoë"].key_id:
        assert re.findall(
            r"<strong>Key of (.*?)<", boss.get(f"/dashboard/keys?everyone=1&query={query.replace('Ë', '%C3%8B')}").html
        ) == ["Zoë"]
    assert "Disable them first" in boss.get("/dashboard/users?query=zo").form("Delete user").text


def test_connectors_with_one_name_show_their_keys_and_a_category_has_one_spelling(admin, boss):
    for key, name, category in (
        ("crm-eu", "Acme", "Sales"),
        ("crm-us", "acme", "sales"),
        ("wiki", "Wiki pages", "SALES"),
    ):
        admin.add_catalog(key, [tool("find")], displayName=name, category=category)
    for path in "/dashboard?category=Sales", "/dashboard/search", "/dashboard/search?query=find":
        shown = boss.get(path).text
        assert ["crm-eu" in shown, "crm-us" in shown, "wiki" in shown, "Wiki pages" in shown] == [
            True,
            True,
            False,
            True,
        ]
    assert len(re.findall(r"(?i)<h2>sales</h2>|>sales</option>", boss.get("/dashboard").html)) == 2
