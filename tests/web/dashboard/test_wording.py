import pytest

import functions.dashboard.app  # noqa: F401
from toolbay.domain.errors import BadRequest
from toolbay.web.dashboard.wording import for_people, plainly


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        ("displayName: Field required.", "Name is required."),
        ("acme.com did not accept this token.", "acme.com did not accept this token."),
        ("myCrm has no account.", "myCrm has no account."),
    ],
)
def test_a_field_gets_its_label_and_a_name_that_someone_chose_stays(message, shown):
    assert for_people(BadRequest(message)) == shown


def test_other_peoples_words_stay_as_they_are():
    assert (
        plainly("Rule 1 denies it: “Set readOnly.” Or readOnly") == "Rule 1 denies it: “Set readOnly.” Or “Read only”"
    )
    said = "The server said: no displayName. Set "
    assert plainly(f"{said}oauth.issuer.", quotes_server=True) == f"{said}“OAuth issuer”."
