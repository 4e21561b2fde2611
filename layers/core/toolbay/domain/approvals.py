"""Who must approve a call, and whether a given decision counts."""

from dataclasses import dataclass
from typing import Literal, Self

from toolbay.domain.rules import Rule


@dataclass(frozen=True, slots=True)
class Decision:
    """Who decided, as they were then."""

    user: str
    is_admin: bool = False
    groups: tuple[str, ...] = ()  # only those among the approvers


@dataclass(frozen=True, slots=True)
class Approval:
    """What a rule asks for."""

    effect: Literal["confirm", "approve"]
    approvers: tuple[str, ...] = ()
    reason: str | None = None

    @classmethod
    def of(cls, rule: Rule) -> Self | None:
        if rule.effect == "confirm" or rule.effect == "approve":
            return cls(rule.effect, rule.approvers or (), rule.reason)
        return None

    def accepts(self, decision: Decision, caller: str) -> bool:
        if self.effect == "confirm":
            return decision.user == caller
        return decision.user != caller and (decision.is_admin or not set(decision.groups).isdisjoint(self.approvers))

    @property
    def deciders(self) -> str:
        """Who may approve under an `approve` rule, as a phrase for a message."""
        return "an admin" + (f" or a member of {' or '.join(self.approvers)}" if self.approvers else "")
