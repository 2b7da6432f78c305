"""The agent CLIs, by preset name, which is also the name of the program."""

from arios.agents.presets import claude

CLIS = {"claude": claude.CLI}
