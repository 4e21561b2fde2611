"""A program that was written against a release keeps working in every later one."""

import pytest

from tests.releases.breaks import SURFACES, list_breaks
from tests.releases.record import read_record, recorded_names
from tests.releases.surfaces import read_surfaces


@pytest.mark.parametrize("release", recorded_names())
def test_nothing_that_a_release_offered_is_removed_or_narrowed(release, admin):
    today = read_surfaces(admin)
    breaks = [each for name, old in read_record(release).items() for each in list_breaks(name, old, today[name])]
    assert not breaks, "\n".join(
        [f"These break programs written for {release}. Mend the code, not the record.", *breaks]
    )


def test_every_surface_is_read_and_compared_and_was_recorded(admin):
    recorded = {name for release in recorded_names() for name in read_record(release)}
    assert read_surfaces(admin).keys() == SURFACES.keys() == recorded
