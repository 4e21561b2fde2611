import pytest

from toolbay.search.fitting import Service, fitting

CANDIDATES = {
    "atlassian": Service.of(["atlassian"], "productivity", "Search and update Jira issues and Confluence pages."),
    "linear": Service.of(["linear-eu", "Linear"], "productivity", "Find, create and update issues and projects."),
    "gmail": Service.of(["gmail"], "email", "Read and send messages."),
    "models": Service.of(["Hugging Face"], "development", "Search current machine learning models."),
    "edge": Service.of(["edge"], "cloud", "Manage DNS records, storage and firewall rules."),
    "manuals": Service.of(["manuals"], "documentation", "Read the manuals of libraries."),
}


def suggested(query):
    return [list(CANDIDATES)[place] for place in fitting(query, list(CANDIDATES.values()), [Service.of(["GitHub"])])]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("linear/create_issue", ["linear"]),
        ("copy this GitHub issue, with all its labels and comments, to Linear", ["linear"]),
        ("huggingface", ["models"]),
        ("file a ticket", ["atlassian", "linear"]),
        ("jira sprint velocity report", ["atlassian"]),
        ("send an email to my boss tomorrow", ["gmail"]),
        ("add a DNS record for my domain", ["edge"]),
        ("change the firewall", ["edge"]),
        ("library manual", ["manuals"]),
    ],
)
def test_a_service_fits_by_its_name_or_by_what_the_query_is_about(query, expected):
    assert suggested(query) == expected


@pytest.mark.parametrize("query", ["search", "create a playlist", "current price of silver", "mod", "???"])
def test_a_common_verb_or_a_stray_word_fits_nothing(query):
    assert suggested(query) == []


@pytest.mark.parametrize(
    "query",
    [
        "write rows to a spreadsheet",  # a synonym of half a compound
        "add a row",
        "concert tickets",  # a synonym, for only half of the query
        "medical records",  # another compound
        "list virtual machines",
        "generate a word cloud",  # a category, in a compound
        "search products",  # only the stem is that of a category
        "print a document",
        "face the music",  # a verb that is spelled like part of a name
        "rules of chess",  # no more than half
    ],
)
def test_a_loose_match_fits_nothing(query):
    assert suggested(query) == []


def test_no_rival_is_offered_for_a_connected_service_that_the_query_names():
    assert suggested("create github issue") == []


def test_a_synonym_that_is_listed_in_the_plural_counts():
    assert fitting("slides deck", [Service.of(["show"], "design", "Make a presentation.")], []) == [0]
