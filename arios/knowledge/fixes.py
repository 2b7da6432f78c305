"""Repairs that were verified, and attempts that led nowhere, by the signature of their failure."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

from arios.knowledge.items import FIX, clip, digest, make_id, new_item, record_use, trust_of
from arios.knowledge.plans import describe_step, learn_secrets, step_action
from arios.knowledge.store import Entry, Store
from arios.process.redaction import Redactor
from arios.schema.plan import Step
from arios.schema.protocol import PreviousAttempt

OFFERED = 3
RETIRED_AFTER = 3
"""A fix is no longer offered after this many failed replays in a row."""
MOST_FIXES = 1000
MOST_PER_SIGNATURE = 8
LARGEST_FIX_BYTES = 2_000_000
MOST_DEAD_ENDS = 2000
DEAD_ENDS_PER_SIGNATURE = 5

_LONGEST_TEXT = 4000


@dataclass(frozen=True)
class RememberedFix:
    id: str
    steps: list[Step]
    diagnosis: str


class FixMemory:
    def __init__(self, store: Store, redactor: Redactor) -> None:
        self._store = store
        self._redactor = redactor

    def recall(self, signature: str) -> list[RememberedFix]:
        """The trusted fixes for this failure, best first."""
        known = "kind = 'fix' AND lookup = ? AND runnable IS NOT NULL"
        entries = self._store.entries(known, signature, order="touched DESC")
        offered = [entry for entry in entries if _failures_in_a_row(entry) < RETIRED_AFTER]
        offered.sort(key=lambda entry: (_failures_in_a_row(entry), -trust_of(entry.item)))
        return [_as_fix(entry) for entry in offered[:OFFERED]]

    def remember(self, signature: str, steps: Sequence[Step], diagnosis: str, agent: str, summary: str) -> None:
        """Stores verified `steps`. `summary` says in a line what they fixed."""
        exact = [step.model_dump(mode="json", exclude_defaults=True, exclude={"source"}) for step in steps]
        if not exact or len(json.dumps(exact)) > LARGEST_FIX_BYTES:
            return
        if self._redactor.holds_withheld(json.dumps(exact, ensure_ascii=False)):
            return  # a replay would spread the secret again
        # The copy for export is made now, as the environment of a later export may no longer name these secrets.
        learn_secrets(self._redactor, steps)
        shareable = self._redactor.document(exact)
        diagnosis = self._redactor.text(diagnosis)[:_LONGEST_TEXT]
        record = {
            "signature": signature,
            "steps": shareable,
            "replayable": shareable == exact,
            "diagnosis": diagnosis,
            "agent": self._redactor.text(agent),
        }
        fix_id = make_id("fix", "", [signature, self._redactor.document(list(map(step_action, steps)))])
        what_it_fixed = clip(self._redactor.text(summary), 300)
        description = clip(f"Verified fix for: {what_it_fixed} | {diagnosis}", 800).rstrip(" |")
        item = new_item(fix_id, description, [describe_step(step, self._redactor) for step in steps])
        with self._store.writing():
            if known := self._store.get(fix_id):
                item = known.item | {key: item[key] for key in ("description", "action_sequence")}
            item[FIX] = {"successes": 0, "failures": 0} | (item.get(FIX) or {}) | record
            record_use(item, FIX, worked=True)
            self._store.put(Entry(item, "fix", signature, exact))
            self._store.keep_latest(MOST_PER_SIGNATURE, "kind = 'fix' AND lookup = ?", signature)
            self._store.keep_latest(MOST_FIXES, "kind = 'fix'")

    def replayed(self, fix_id: str, worked: bool) -> None:
        with self._store.writing():
            # It may have been forgotten while it was being replayed.
            if (entry := self._store.get(fix_id)) and entry.kind == "fix":
                record_use(entry.item, FIX, worked)
                self._store.put(entry)

    def record_dead_end(self, signature: str, attempt: PreviousAttempt) -> None:
        # Its files belong to another run's report.
        data = self._redactor.document(
            attempt.model_dump(mode="json", exclude={"debug_plan_path", "patch_path", "log"})
        )
        data = {key: value[:_LONGEST_TEXT] if isinstance(value, str) else value for key, value in data.items()}
        did_something = attempt.patch or attempt.commands
        change = digest([attempt.patch, attempt.commands] if did_something else attempt.outcome)
        with self._store.writing():
            save = "REPLACE INTO dead_ends (signature, change, attempt) VALUES (?, ?, ?)"
            self._store.query(save, signature, change, json.dumps(data))
            drop = "DELETE FROM dead_ends WHERE number IN (SELECT number FROM dead_ends {} ORDER BY 1 DESC LIMIT ?, -1)"
            self._store.query(drop.format("WHERE signature = ?"), signature, DEAD_ENDS_PER_SIGNATURE)
            self._store.query(drop.format(""), MOST_DEAD_ENDS)

    def dead_ends(self, signature: str) -> list[PreviousAttempt]:
        """What was tried in vain against this failure, oldest first."""
        rows = self._store.query("SELECT attempt FROM dead_ends WHERE signature = ? ORDER BY number", signature)
        return [PreviousAttempt.model_validate(json.loads(attempt) | {"earlierRun": True}) for (attempt,) in rows]


def _as_fix(entry: Entry) -> RememberedFix:
    steps = [Step.model_validate(step) for step in entry.runnable]
    return RememberedFix(entry.id, steps, entry.item[FIX].get("diagnosis", ""))


def _failures_in_a_row(entry: Entry) -> int:
    return int(entry.item[FIX].get("failures_in_a_row", 0))
