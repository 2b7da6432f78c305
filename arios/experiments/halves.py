"""A change, cut into what it does to the tests and what it does to the source."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from arios.experiments.lab import Specimen
from arios.project.source import Source
from arios.schema.results import Verification


@dataclass(frozen=True)
class Halves:
    before: str
    after: str
    tests: Collection[str]
    """The changed tests, test data and configuration of checks."""
    source: Collection[str]
    changes_code: bool
    """Whether code among the source changed in more than layout."""
    with_old_tests: Mapping[str, str]
    """For source files that hold tests too, the new code with the old tests."""
    with_new_tests: Mapping[str, str]
    edited_test_files: list[str] | None
    """The old test files that changed, as paths in the project. None where other tests may be affected too."""
    grown_test_files: list[str]
    """The files that gained tests or assertions, as paths in the project."""

    @property
    def old_tests_on_new_source(self) -> Specimen:
        return Specimen(self.after, self.tests, self.before, self.with_old_tests)

    @property
    def new_tests_on_old_source(self) -> Specimen:
        return Specimen(self.after, self.source, self.before, self.with_new_tests)


def checks_that_test(verification: Verification) -> list[str]:
    return [check.name for check in verification.result.checks if check.tests or check.runner or check.name == "test"]


def with_tests_of(code: Source, tests: Source) -> str:
    """The first file, with its inline tests replaced by those of the second."""
    blocks = [span.of(tests.text) for span in tests.inline_tests()]
    places = code.inline_tests()
    text = code.text
    if len(blocks) != len(places):
        text += "\n" + "\n\n".join(blocks) + "\n"
        blocks = [""] * len(places)
    for place, block in reversed(list(zip(places, blocks, strict=True))):
        text = text[: place.start] + block + text[place.end :]
    return text
