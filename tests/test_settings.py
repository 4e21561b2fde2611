import pytest

from toolbay.domain.errors import ToolbayError
from toolbay.settings import Settings


@pytest.mark.parametrize("written", ["myapp,other", "myapp://, other:,", " myapp other "])
def test_a_list_is_read_as_people_write_it(written):
    assert Settings.from_environment({"TOOLBAY_APP_SCHEMES": written}).app_schemes == ("myapp", "other")


def test_a_bad_value_is_named_with_its_mend():
    with pytest.raises(ToolbayError, match=r"^TOOLBAY_PUBLIC_URL is not valid\. It must be a URL such as"):
        Settings.from_environment({"TOOLBAY_PUBLIC_URL": "tools.example.com"})
