"""Every format. Where two could claim a line, the earlier one is asked first."""

from arios.diagnosis.formats.base import Format
from arios.diagnosis.formats.pytest import Pytest
from arios.diagnosis.formats.python import Python
from arios.diagnosis.formats.unittest import Unittest

FORMATS: tuple[type[Format], ...] = (Pytest, Unittest, Python)
