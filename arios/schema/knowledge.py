"""The items of `arios knowledge import` and `export`. Their keys are snake_case, and unknown ones are kept."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field


class _Open(BaseModel):
    # Strict, since an item is stored as it came: a value that would need converting can't be let through.
    model_config = ConfigDict(frozen=True, extra="allow", strict=True, allow_inf_nan=False, defer_build=True)


class _Runnable(_Open):
    replayable: bool = Field(True, description="False when redaction altered it, so that it must not be run.")
    successes: int = Field(0, ge=0)
    failures: int = Field(0, ge=0)
    failures_in_a_row: int = Field(0, ge=0)


class FixRecord(_Runnable):
    """A repair that was verified."""

    signature: str = Field(min_length=1, description="Of the failure that it fixed.")
    steps: list[dict[str, Any]] = Field(min_length=1, description="Plain `run` and `tool` steps.")
    diagnosis: str = ""
    agent: str = ""


class SkillRecord(_Runnable):
    """A plan that ran green and was approved."""

    task: str = Field(min_length=1)
    plan: dict[str, Any]
    plan_digest: str = Field("", description="By which a run is known to be of this plan.")
    variables: list[str] = Field([], description="Those that the run was given with `--var`.")
    run_id: str | None = None


class KnowledgeItem(_Open):
    knowledge_id: str = Field(pattern=r"\S", max_length=500)
    description: str
    action_sequence: list[Any] | None = None
    kb_learnings: list[Any] | None = Field(None, description="Failures of the steps that cited this item.")
    trust_score: float | None = Field(None, ge=0, le=1, description="By default 1.")
    arios_fix: FixRecord | None = None
    arios_skill: SkillRecord | None = None
