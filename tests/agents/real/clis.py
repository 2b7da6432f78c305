"""How to install each real CLI, point it at the scripted model, and make it edit a file."""

import json
import shutil
import subprocess
import sys
import threading
from contextlib import contextmanager
from pathlib import Path

from tests.mock_model import MockModel, Turn

NPM = {
    "claude": "@anthropic-ai/claude-code",
    "codex": "@openai/codex",
    "gemini": "@google/gemini-cli",
    "opencode": "opencode-ai",
}
ADAPTERS = {"claude": "@agentclientprotocol/claude-agent-acp", "codex": "@agentclientprotocol/codex-acp"}
PYPI = {"aider": "aider-chat", "llm": "llm"}
MODELS = {"gemini": "gemini-2.5-flash", "aider": "gpt-4o"}
KEYS = {
    "claude": "ANTHROPIC_API_KEY",
    "codex": "CODEX_API_KEY",
    "gemini": "GEMINI_API_KEY",
    "opencode": "MOCK_API_KEY",
    "aider": "OPENAI_API_KEY",
    "llm": "OPENAI_API_KEY",
}
_PATCH = "apply_patch <<'EOF'\n*** Begin Patch\n*** Update File: app.txt\n@@\n-broken\n+fixed\n*** End Patch\nEOF"
_REPLACE = {"file_path": "app.txt", "old_string": "broken", "new_string": "fixed"}
_STEP = {
    "tool": "filesystem",
    "operation": "replace_in_file",
    "arguments": {"path": "app.txt", "old": "broken", "new": "fixed"},
}
FINAL_TEXT = "Fixed. The test had failed with 401 Unauthorized, then 429: rate limit exceeded."
REPAIRS = {
    "claude": [Turn(tool="Read", input={"file_path": "app.txt"}), Turn(tool="Edit", input=_REPLACE), Turn(FINAL_TEXT)],
    "codex": [Turn(tool="exec_command", input={"cmd": _PATCH}), Turn(FINAL_TEXT)],
    "gemini": [Turn(tool="replace", input={**_REPLACE, "instruction": "fix"}), Turn(FINAL_TEXT)],
    "opencode": [
        Turn(tool="read", input={"filePath": "app.txt"}),
        Turn(tool="edit", input={"filePath": "app.txt", "oldString": "broken", "newString": "fixed"}),
        Turn(FINAL_TEXT),
    ],
    "aider": [Turn(f"{FINAL_TEXT}\n\napp.txt\n```\n<<<<<<< SEARCH\nbroken\n=======\nfixed\n>>>>>>> REPLACE\n```\n")],
    "llm": [Turn(f"Here you are.\n```json\n{json.dumps({'diagnosis': FINAL_TEXT, 'steps': [_STEP]})}\n```")],
}


def shell_turns(name, command):
    """What makes the model run `command`, for the CLIs that have a shell."""
    tools = {
        "claude": ("Bash", {"command": command}),
        "codex": ("exec_command", {"cmd": command}),
        "gemini": ("run_shell_command", {"command": command}),
        "opencode": ("bash", {"command": command, "description": "check"}),
    }
    return [Turn(tool=tools[name][0], input=tools[name][1])] if name in tools else []


def program(name, cache):
    return cache / name / ("node_modules/.bin" if name in NPM else "bin") / name


def install(name, cache, version=None):
    folder, done = cache / name, cache / name / "installed"
    if done.exists():
        return
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    if name in NPM:
        _install_from_npm(f"{NPM[name]}@{version}" if version else NPM[name], folder)
    else:
        package = f"{PYPI[name]}=={version}" if version else PYPI[name]
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([folder / "bin/pip", "install", "--quiet", package], check=True)
    done.touch()


def adapter(name, cache):
    """The program through which a CLI without ACP of its own speaks it."""
    return cache / "adapters/node_modules/.bin" / ADAPTERS[name].rpartition("/")[2]


def install_adapter(name, cache):
    if not adapter(name, cache).exists():
        _install_from_npm(ADAPTERS[name], cache / "adapters")


def _install_from_npm(package, folder):
    subprocess.run(["npm", "install", "--prefix", folder, "--silent", "--no-audit", package], check=True)


@contextmanager
def serving(name, turns, log=None):
    with MockModel(turns, log=log, toolless=name in PYPI) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server.url
        finally:
            server.shutdown()


def environment(name, cache, home, url):
    """A whole environment, with a new HOME and a dummy key, whose PATH leads to the cached install first."""
    tools = home / "tools"
    _write(tools / ".keep", "")
    for tool in filter(None, map(shutil.which, ("node", "git", "bash"))):
        (tools / Path(tool).name).symlink_to(tool)
    # No fallback: if the cached program were missing, PATH could lead to one of the machine's.
    (tools / name).symlink_to(program(name, cache).resolve(strict=True))
    common = {"HOME": str(home), "PATH": f"{tools}:/usr/bin:/bin", "LANG": "C.UTF-8", KEYS[name]: "dummy-key"}
    _write(home / "tmp/.keep", "")
    common |= dict.fromkeys(("TMPDIR", "XDG_RUNTIME_DIR"), str(home / "tmp"))
    return common | _SETTINGS[name](home, url)


def _write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def _claude(home, url):
    return {"ANTHROPIC_BASE_URL": url, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}


def _codex(home, url):
    settings = f"""
        model = "mock-model"
        model_provider = "mock"
        check_for_update_on_startup = false
        analytics.enabled = false
        features.plugins = false
        model_providers.mock = {{ name = "mock", base_url = "{url}/v1", env_key = "CODEX_API_KEY" }}
    """
    _write(home / ".codex/config.toml", settings)
    return {}


def _gemini(home, url):
    settings = {
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "privacy": {"usageStatisticsEnabled": False},
        "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
    }
    _write(home / ".gemini/settings.json", json.dumps(settings))
    return {"GOOGLE_GEMINI_BASE_URL": url}


def _opencode(home, url):
    provider = {
        "npm": "@ai-sdk/anthropic",
        "env": ["MOCK_API_KEY"],
        "options": {"baseURL": f"{url}/v1"},
        "models": {"m": {"cost": {"input": 3, "output": 15}}},
    }
    settings = {"model": "mock/m", "share": "disabled", "enabled_providers": ["mock"], "provider": {"mock": provider}}
    offline = ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS")
    switches = {f"OPENCODE_DISABLE_{feature}": "1" for feature in offline}
    return {"OPENCODE_CONFIG_CONTENT": json.dumps(settings), "npm_config_offline": "true", **switches}


def _aider(home, url):
    # A fresh cache file stops it from downloading a price list.
    _write(home / ".aider/caches/model_prices_and_context_window.json", '{"none": {}}')
    return {"OPENAI_API_BASE": f"{url}/v1", "AIDER_ANALYTICS": "false", "LITELLM_LOCAL_MODEL_COST_MAP": "True"}


def _llm(home, url):
    return {"OPENAI_BASE_URL": f"{url}/v1"}


_SETTINGS = {"claude": _claude, "codex": _codex, "gemini": _gemini, "opencode": _opencode, "aider": _aider, "llm": _llm}
