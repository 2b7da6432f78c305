"""What a rule reports."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Violation:
    rule: str
    message: str
    path: str | None = None

    def __str__(self) -> str:
        return f"{self.rule}: {self.message}"
