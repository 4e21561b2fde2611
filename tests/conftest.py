import gc
import os

from hypothesis import settings

import toolbay.web.stored_calls  # noqa: F401 (it must read its limit before any test patches that)

pytest_plugins = ["tests.parts.gateway", "tests.parts.emulator", "tests.parts.browser"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")

# No test may find real AWS credentials or a real endpoint.
os.environ.update(
    AWS_ACCESS_KEY_ID="test",
    AWS_SECRET_ACCESS_KEY="test",
    AWS_DEFAULT_REGION="us-east-1",
    AWS_EC2_METADATA_DISABLED="true",
    SAM_CLI_TELEMETRY="0",
)


def pytest_collection_finish():
    gc.freeze()  # or each full collection would search all that the tests have imported
