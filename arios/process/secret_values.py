"""Which environment variables hold secrets, and the forms in which their values get printed."""

import json
import os
import re
from collections.abc import Iterator
from urllib.parse import quote, quote_plus, unquote

_SHORTEST = 6
_SHORTEST_PART = 8
_WORDS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_SECRET_ENDINGS = ("TOKEN", "SECRET", "PASSWORD", "PASSWD", "PASSPHRASE", "APIKEY", "SECRETKEY", "PRIVATEKEY")
_SECRET_WORDS = {
    *("KEY", "KEYS", "PASS", "PW", "PWD", "PAT", "AUTH", "AUTHORIZATION", "BEARER", "JWT", "COOKIE", "SALT"),
    *("CREDENTIAL", "CREDENTIALS", "CREDS", "SECRETS", "TOKENS", "PASSWORDS", "WEBHOOK", "DSN"),
}
# A name that ends like this says something about a secret, without holding one.
_ABOUT_A_SECRET = {
    *("FILE", "PATH", "DIR", "SOCK", "SOCKET", "URL", "URI", "HOST", "DOMAIN", "ENDPOINT", "NAME", "USER", "USERNAME"),
    *("TYPE", "MODE", "METHOD", "PROVIDER", "BACKEND", "HELPER", "COMMAND", "ALGORITHM", "PREFIX", "ENABLED", "ID"),
    *("TTL", "EXPIRY", "TIMEOUT", "LIMIT", "LENGTH", "SIZE", "COUNT", "REGION", "ISSUER", "AUDIENCE", "STORE", "EMAIL"),
}
_HARMLESS_KEYS = {"PUBLIC", "PUBLISHABLE", "CACHE", "SORT", "PARTITION", "PRIMARY", "FOREIGN", "PROJECT", "ISSUE"}
# Masking these would hide nothing, and would garble logs and arios's own reports.
_ORDINARY_VALUES = {
    *("enabled", "disabled", "default", "undefined", "required", "optional", "unknown", "example", "testing"),
    *("password", "secret", "postgres", "localhost", "production", "development", "changeme", "placeholder"),
    *("passed", "failed", "skipped", "recovered", "blocked", "timeout", "success", "failure", "builtin", "status"),
}
_EMBEDDED_PASSWORD = re.compile(
    r"://[^\s/:@]*+:([^\s/]{1,512})@|(?i:(?:^|[?&; ])(?:password|pwd|\w{0,16}(?:token|secret|key))=([^\s&;]+))"
)


def secret_forms(name: str, value: str) -> set[str]:
    """Every text to mask because of this variable."""
    forms = set()
    for secret in _secrets(name, value.strip()):
        if len(secret) < _SHORTEST or secret.lower() in _ORDINARY_VALUES or not secret.strip("*"):
            continue
        raw = secret.encode(errors="replace")
        escaped = json.dumps(secret)[1:-1]
        forms |= {secret, secret.replace("\n", "\r\n"), quote(raw), quote(raw, safe=""), quote_plus(raw)}
        forms |= {quote(raw, safe="!*'()"), repr(secret)[1:-1], secret.replace("'", "'\\''")}
        forms |= {escaped, escaped.replace("/", "\\/"), json.dumps(secret, ensure_ascii=False)[1:-1]}
    return forms


def _secrets(name: str, value: str) -> Iterator[str]:
    if "://" in value or ";" in value:
        for match in _EMBEDDED_PASSWORD.finditer(value):
            password = match[1] or match[2]
            yield from (password, unquote(password))
    if not _is_secret(name, value):
        return
    yield value
    if "\n" in value:
        # Programs indent, prefix and number the lines that they print.
        lines = (line.strip() for line in value.splitlines())
        yield from (line for line in lines if len(line) >= _SHORTEST_PART and not line.startswith("-----"))
    elif value.startswith(("Bearer ", "Basic ", "token ")):
        yield value.partition(" ")[2]


def _is_secret(name: str, value: str) -> bool:
    words = [word.upper() for word in _WORDS.findall(name)]
    marks = {word for word in words if word in _SECRET_WORDS or word.endswith(_SECRET_ENDINGS)}
    if not marks or name == "PWD" or name.startswith("GIT_CONFIG_KEY_"):
        return False
    if words[-1] in _ABOUT_A_SECRET and not name.upper().endswith(("WEBHOOK_URL", "SECRET_ID", "ACCESS_KEY_ID")):
        return False
    if marks <= {"KEY", "KEYS"} and "API" not in words and _HARMLESS_KEYS.intersection(words):
        return False
    if value.isdigit():
        return "TOKENS" not in marks and (len(value) >= _SHORTEST_PART or "PASS" in name.upper())
    return not (value.startswith("/") and "\0" not in value and os.path.exists(value))
