"""What the checks say at the base commit. Against that, the guard sees the tests that vanished or are now skipped."""

from arios.checkpoint.verifier import checks_of
from arios.experiments.base_results import BaseResults, environment_digest, part_of
from arios.experiments.lab import Specimen
from arios.recovery.context import RunContext
from arios.recovery.experimenter import Experimenter
from arios.schema.checkpoint import Check, CheckpointConfig
from arios.schema.results import CheckpointResult, Verification


def known_result_at_base(context: RunContext, config: CheckpointConfig) -> Verification | None:
    """Return the cached results of the checkpoint's commands, if there is one for each."""
    base = context.state.definition.base
    if not base:
        return None
    cache = _cache(context)
    parts = []
    for name, check in _commands(config).items():
        part = cache.get(base.commit, config, name, environment_digest(context.workdir, config, check))
        if not part:
            return None
        parts.append(part)
    result = CheckpointResult(
        passed=all(part.result.passed for part in parts),
        checks=[check for part in parts for check in part.result.checks],
        failures=[failure for part in parts for failure in part.result.failures],
    )
    return Verification(
        result=result, test_results={name: tests for part in parts for name, tests in part.test_results.items()}
    )


def result_at_base(
    context: RunContext, experimenter: Experimenter, config: CheckpointConfig, snapshot: str
) -> Verification | None:
    """Take it from the cache, or else run the snapshot of the base in a work copy. None if that can't be done."""
    base = context.state.definition.base
    known = known_result_at_base(context, config)
    if known or not base:
        return known
    result = experimenter.run(f"the checks at {base.name}", lambda lab: lab.run(Specimen(snapshot)))
    # A cached failure excuses the same one later, and this run has had no control.
    if result and result.result.passed:
        for name, check in _commands(config).items():
            environment = environment_digest(context.workdir, config, check)
            _cache(context).put(base.commit, config, part_of(result, name), environment)
    return result


def _commands(config: CheckpointConfig) -> dict[str, Check]:
    preparing = ("setup", *config.named_services)
    return {name: check for name, check in checks_of(config).items() if check.run and name not in preparing}


def _cache(context: RunContext) -> BaseResults:
    return BaseResults(context.location.state_dir, context.location.project_dir)
