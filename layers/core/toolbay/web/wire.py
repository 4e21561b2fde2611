"""What the wire models share."""

from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError
from pydantic.alias_generators import to_camel
from pydantic_core import ErrorDetails, PydanticCustomError

from toolbay.domain import limits
from toolbay.domain.errors import BadRequest
from toolbay.domain.excerpts import field_path
from toolbay.domain.groups import clean_group

M = TypeVar("M", bound=BaseModel)

_WORDS = {"true": True, "1": True, "yes": True, "on": True, "false": False, "0": False, "no": False, "off": False}
_MOST_FAULTS = 3


class Body(BaseModel):
    """Strict, so that a misspelt field or a quoted `"false"` is an error and never a silent default."""

    model_config = ConfigDict(alias_generator=to_camel, strict=True, extra="forbid", frozen=True, defer_build=True)


class Query(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, frozen=True, defer_build=True)


def _flag(value: object) -> bool:
    if (flag := _WORDS.get(str(value).lower())) is None:
        raise PydanticCustomError("flag", "Input should be true, 1, yes or on, or else false, 0, no or off")
    return flag


def _one_line(text: str) -> str:
    if not text.strip() or any(character < " " or "\x7f" <= character <= "\x9f" for character in text):
        raise PydanticCustomError("line", "Input should be one line of text, and not blank")
    return text


Flag = Annotated[bool, BeforeValidator(_flag)]
Word = Annotated[str, Field(min_length=1, max_length=2048)]
Line = Annotated[str, Field(min_length=1, max_length=200), AfterValidator(_one_line)]
UserName = Annotated[str, Field(min_length=1, max_length=limits.USER_CHARACTERS), AfterValidator(_one_line)]
Group = Annotated[
    str, Field(min_length=1, max_length=limits.GROUP_CHARACTERS), AfterValidator(_one_line), AfterValidator(clean_group)
]
Groups = Annotated[list[Group], Field(max_length=limits.ITEMS_PER_LIST)]
Pattern = Annotated[
    str, Field(min_length=1, max_length=limits.PATTERN_CHARACTERS), AfterValidator(_one_line), AfterValidator(str.strip)
]
Sentences = Annotated[str, Field(max_length=1000), AfterValidator(lambda text: _one_line(" ".join(text.split())))]
Patterns = Annotated[list[Pattern], Field(min_length=1, max_length=limits.ITEMS_PER_LIST)]
CallsPerMinute = Annotated[int, Field(ge=1, le=1_000_000)]


class Paging(Query):
    limit: int = Field(100, ge=1, le=100)
    cursor: str | None = Field(None, pattern=r"^[0-9a-z_.]{1,100}$", description="The previous page's nextCursor.")


def parse(model: type[M], fields: dict[str, Any]) -> M:
    """The message never repeats a value, which might be a secret."""
    try:
        return model.model_validate(fields)
    except ValidationError as error:
        faults = error.errors(include_url=False, include_input=False)[:_MOST_FAULTS]
        raise BadRequest(" ".join(_describe(model, fault) for fault in faults)) from None


def _describe(model: type[BaseModel], fault: ErrorDetails) -> str:
    location = fault["loc"]
    path = field_path(location)
    if fault["type"] == "extra_forbidden" and len(location) == 1:
        known = ", ".join(field.alias or name for name, field in model.model_fields.items())
        return f"{path} is not a field here. The fields: {known or 'none'}."
    return f"{path or 'The body'}: {fault['msg']}."
