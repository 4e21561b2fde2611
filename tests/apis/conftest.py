import pytest

from tests.parts.api import Api
from tests.parts.aws_targets import ROLE, standing_in


@pytest.fixture
def api():
    with Api() as running:
        yield running


@pytest.fixture
def aws(monkeypatch):
    with standing_in(monkeypatch) as running:
        yield running


@pytest.fixture
def trusted(bay, aws):
    """An admin of a gateway whose operator has listed the role."""
    return bay.another_process(target_role_arns=(ROLE,)).new_project()
