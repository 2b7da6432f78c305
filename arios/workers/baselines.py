"""Gives a worker the checks' results at a task's start, against which the verdict sees tests that vanish or skip.

`arios work` has them already. They serve a worker whose own checks have once given the same results as its own.
"""

from pydantic import TypeAdapter

from arios.backlog.orders import Order
from arios.checkpoint.verifier import checks_of
from arios.experiments.base_results import BaseResults, part_of
from arios.schema.results import Verification
from arios.workspace.location import Location

Baseline = list[Verification]
"""One result for each check."""
BASELINES = TypeAdapter(Baseline)


def known_baseline(location: Location, control: Order) -> Baseline:
    definition = control.definition
    assert definition.start_commit
    results = BaseResults(location.state_dir, location.project_dir)
    checks = [(config, name) for config in definition.checkpoints.values() for name in checks_of(config)]
    return [part for config, name in checks if (part := results.get(definition.start_commit, config, name, None))]


def keep_baseline(location: Location, control: Order, baseline: Baseline) -> None:
    assert control.definition.start_commit
    results = BaseResults(location.state_dir, location.project_dir)
    for config in control.definition.checkpoints.values():
        for part in baseline:
            results.put(control.definition.start_commit, config, part)


def is_alike(own: Verification, baseline: Baseline) -> bool:
    """Whether each test has the same result, and each check as many failures."""
    for theirs in baseline:
        ours = part_of(own, theirs.result.checks[0].name)
        if ours.test_results != theirs.test_results or len(ours.result.failures) != len(theirs.result.failures):
            return False
    return bool(baseline)
