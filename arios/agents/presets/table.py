"""The agent CLIs, by preset name, which is also the name of the program."""

from arios.agents.presets import aider, claude, codex, gemini, opencode

CLIS = {"claude": claude.CLI, "codex": codex.CLI, "gemini": gemini.CLI, "opencode": opencode.CLI, "aider": aider.CLI}
