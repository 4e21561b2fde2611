import pytest

from toolbay_cli.arguments import read_arguments

TEXT = {"type": "string"}


@pytest.mark.parametrize(
    ("schema", "sent"),
    [
        *((each, "1.10") for each in (TEXT, {"enum": ["1.10"]}, {"$ref": "#/$defs/text"}, {"allOf": [TEXT]})),
        ({"anyOf": [{"type": "number"}, {"$ref": "#/$defs/text"}]}, "1.10"),
        *((each, 1.1) for each in ({"type": "number"}, {}, {"$ref": "#/$defs/endless"})),
    ],
)
def test_a_value_stays_text_wherever_the_schema_takes_text(schema, sent):
    definitions = {"text": TEXT, "endless": {"anyOf": [{"$ref": "#/$defs/endless"}] * 2}}
    assert read_arguments(["v=1.10"], lambda: {"properties": {"v": schema}, "$defs": definitions}) == {"v": sent}
