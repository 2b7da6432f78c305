"""Experiment: does one of the new tests fail on the old source?"""

from arios.diagnosis.compare import compare
from arios.experiments.halves import Halves, checks_that_test
from arios.experiments.lab import Lab, Specimen
from arios.schema.results import Verification


def new_tests_prove_nothing(lab: Lab, halves: Halves, in_place: Verification) -> bool:
    """Whether they all pass on the old source. False too where this checkpoint doesn't run the new tests."""
    checks = checks_that_test(in_place)
    if not checks:
        return False
    tests = {check: halves.grown_test_files if len(checks) == 1 else [] for check in checks}
    on_old_source = lab.run(halves.new_tests_on_old_source, tests)
    if on_old_source.result.passed:
        return True
    control = lab.run(Specimen(halves.after), tests)
    if control.missing:
        return False
    lab.require_agreement(in_place, control)
    return not compare(control, on_old_source).new
