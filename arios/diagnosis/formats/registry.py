"""Every format. Where two could claim a line, the earlier one is asked first."""

from arios.diagnosis.formats.ava import Ava
from arios.diagnosis.formats.base import Format
from arios.diagnosis.formats.bundlers import Bundlers
from arios.diagnosis.formats.cargo import Cargo
from arios.diagnosis.formats.cargo_test import CargoTest
from arios.diagnosis.formats.eslint import Eslint
from arios.diagnosis.formats.formatters import Formatters
from arios.diagnosis.formats.gcc import Gcc
from arios.diagnosis.formats.generic import Generic
from arios.diagnosis.formats.go import Go
from arios.diagnosis.formats.go_test import GoTest
from arios.diagnosis.formats.jest import Jest
from arios.diagnosis.formats.mocha import Mocha
from arios.diagnosis.formats.mypy import Mypy
from arios.diagnosis.formats.node import Node
from arios.diagnosis.formats.node_test import NodeTest
from arios.diagnosis.formats.packages import Packages
from arios.diagnosis.formats.pytest import Pytest
from arios.diagnosis.formats.python import Python
from arios.diagnosis.formats.ruff import Ruff
from arios.diagnosis.formats.shell import Shell
from arios.diagnosis.formats.tap import Tap
from arios.diagnosis.formats.tsc import Tsc
from arios.diagnosis.formats.unittest import Unittest
from arios.diagnosis.formats.uvu import Uvu
from arios.diagnosis.formats.vitest import Vitest

FORMATS: tuple[type[Format], ...] = (
    Pytest,
    Unittest,
    Vitest,
    Jest,
    NodeTest,
    Tap,
    Mocha,
    Ava,
    Uvu,
    CargoTest,
    GoTest,
    Python,
    Node,
    Tsc,
    Eslint,
    Formatters,
    Bundlers,
    Mypy,
    Ruff,
    Cargo,
    Go,
    Gcc,
    Packages,
    Shell,
    Generic,
)
