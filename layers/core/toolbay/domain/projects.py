"""A project and its people."""

from dataclasses import dataclass

from toolbay.domain.rules import Rule

DEFAULT_RESULT_CHARACTERS = 20_000


@dataclass(frozen=True, slots=True)
class Project:
    id: str
    name: str
    public: bool = False
    catalog: bool = True
    return_origins: tuple[str, ...] = ()
    result_characters: int = DEFAULT_RESULT_CHARACTERS  # where the agent endpoint cuts a result
    generate_examples: bool = False
    rules: tuple[Rule, ...] = ()
    calls_per_minute: int | None = None  # for each user
    has_restricted_records: bool = False  # a connector has groups or a limit, or a user has groups

    @property
    def least_format(self) -> int:
        """Every view reads this record, so a release that knows no restrictions serves nothing of such a project."""
        return 2 if self.rules or self.calls_per_minute is not None or self.has_restricted_records else 1


@dataclass(frozen=True, slots=True)
class User:
    name: str
