"""What a folder of PLAN.md files leaves out because it is done."""

from collections.abc import Mapping
from pathlib import Path

from arios.schema.plan import Plan


def finished_phases(plan: Plan, project: Path, verified: Mapping[str, bool]) -> dict[str, list[str]]:
    """The ids of the phases to skip, by reason. `verified` is the journal's verdict on each source that it knows."""
    # An agent may write a SUMMARY.md for work that then fails its checks; the journal knows better.
    finished = {
        part.id: part.phases
        for part in plan.parts
        if part.summary and (project / part.summary).is_file() and verified.get(part.source, True)
    }
    waves = list(dict.fromkeys(part.wave_phase for part in plan.parts if part.wave_phase))
    open_waves = {part.wave_phase for part in plan.parts if part.id not in finished}
    skipped = {f"{part} has its SUMMARY.md": phases for part, phases in finished.items()}
    # The last wave is always verified, to show that the finished work still holds.
    return skipped | {f"every plan of {wave} is done": [wave] for wave in waves[:-1] if wave not in open_waves}
