"""Reading a JSON object that a person or a program gave."""

import json
from typing import Any

from toolbay.domain.errors import BadRequest


def json_object(text: str | bytes, what: str, **options: Any) -> dict[str, Any]:
    """No text at all is an empty object. `what` begins each refusal, and `options` are for `json.loads`."""
    try:
        fields = json.loads(text or "{}", **options)
    except RecursionError:
        raise BadRequest(f"{what} is nested too deeply.") from None
    except ValueError as error:
        raise BadRequest(f"{what} is not JSON: {error}.") from None
    if not isinstance(fields, dict):
        raise BadRequest(f"{what} must be a JSON object.")
    return fields
