import json
import random
from urllib.parse import quote, quote_plus

import pytest

from arios.process.redaction import RedactedStream, Redactor

# Put together here, so that secret scanners leave this file alone.
BODY = "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0hL3nR6"
TOKENS = [
    *(prefix + BODY for prefix in ("ghp_", "ghs_", "github_pat_", "glpat-", "npm_", "hf_", "AIza", "sk_live_")),
    *(prefix + BODY for prefix in ("sk-", "sk-proj-", "sk-ant-api03-", "xoxb-1234-", "whsec_")),
    "AKIA" + BODY[:16].upper(),
    f"eyJ{BODY}.eyJ{BODY}.{BODY}",
]
KEY_LABEL = "RSA PRIVATE KEY-----"
PRIVATE_KEY = f"-----BEGIN {KEY_LABEL}\n{BODY}\n{BODY[::-1]}\nab==\n-----END {KEY_LABEL}"
AWKWARD = 'p@ss/wörd "1" \\x'


@pytest.mark.parametrize("token", [*TOKENS, PRIVATE_KEY, json.dumps(PRIVATE_KEY)[1:-1]])
def test_token_shapes(token):
    assert Redactor({}).text(f'got "{token}", then\\n{token} ok') == 'got "***", then\\n*** ok'


@pytest.mark.parametrize(
    ("text", "redacted"),
    [
        ("Authorization: Bearer abcdefghij", "Authorization: Bearer ***"),
        ('{"authorization": "Basic dXNlcjpwYXNz"}', '{"authorization": "Basic ***"}'),
        (f"sent Bearer {BODY}", "sent Bearer ***"),
        ("postgres://app:p@ss@db:5432/x redis://:pw@cache", "postgres://app:***@db:5432/x redis://:***@cache"),
        (f"-----BEGIN {KEY_LABEL}\n{BODY}\nkilled", "***\nkilled"),
        (f"\x1b[1mghp_\x1b[0m{BODY}\x1b[0m!", "\x1b[1m***\x1b[0m!"),
        (f"odd \udcff ghp_{BODY}", "odd \udcff ***"),
    ],
)
def test_credentials_in_context(text, redacted):
    assert Redactor({}).text(text) == redacted


@pytest.mark.parametrize(
    "text",
    [
        f"task-{BODY} disk_test_{BODY} npm_config_registry sk-learn",
        "http://localhost:3000/@vite/client git@example.com:a/b ssh://git@example.com:22/a",
        "postgres://${USER}:${PASSWORD}@db and https://{user}:{password}@host",
        "Bearer authentication failed. Authorization: Bearer undefined. Authorization: Bearer ${token}",
        f"expected a line with -----BEGIN {KEY_LABEL} in it",
        f"-----BEGIN CERTIFICATE-----\n{BODY}\n-----END CERTIFICATE-----",
    ],
)
def test_ordinary_text_stays(text):
    assert Redactor({}).text(text) == text


@pytest.mark.parametrize(
    "name",
    ["GITHUB_TOKEN", "PGPASSWORD", "db_pass", "MYSQL_PWD", "STRIPE_KEY", "npm_config__authToken", "SECRET_KEY_BASE"],
)
def test_secret_variables(name):
    assert Redactor({name: "hunter2"}).text("a hunter2 b") == "a *** b"


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *[(name, "/home/someone/work") for name in ("PWD", "OLDPWD", "SSH_AUTH_SOCK", "TOKEN_FILE", "XAUTHORITY")],
        *[("USE_TOKEN", value) for value in ("true", "false", "1", "", "disabled")],
        ("TOKENIZERS_PARALLELISM", "whatever"),
        ("GIT_AUTHOR_NAME", "Some Author"),
        ("GIT_CONFIG_KEY_0", "core.autocrlf"),
        ("MAX_OUTPUT_TOKENS", "100000000"),
        ("CACHE_KEY", "linux-node-20"),
        ("KEYBOARD", "dvorak-intl"),
        ("POSTGRES_PASSWORD", "postgres"),
        ("GOOGLE_APPLICATION_CREDENTIALS", __file__),
    ],
)
def test_harmless_variables(name, value):
    assert Redactor({name: value}).text(f"a {value} b") == f"a {value} b"


@pytest.mark.parametrize(
    "form",
    [AWKWARD, json.dumps(AWKWARD)[1:-1], json.dumps(AWKWARD, ensure_ascii=False)[1:-1], quote(AWKWARD, safe="")],
)
def test_encoded_forms(form):
    assert Redactor({"PASSWORD": AWKWARD}).text(f"<{form}> <{quote_plus(AWKWARD)}>") == "<***> <***>"


def test_passwords_inside_values():
    redactor = Redactor({"DATABASE_URL": "mysql://app:to%40psy-turvy@db/x", "DB": "Server=db;Password=opensesame;"})
    assert redactor.text("app to@psy-turvy to%40psy-turvy opensesame db") == "app *** *** *** db"


def test_a_multi_line_value_whole_on_a_terminal_and_line_by_line():
    redactor = Redactor({"DEPLOY_KEY": "first-line\nb\nlast-line\n"})
    assert redactor.text("<first-line\r\nb\r\nlast-line> 3: last-line") == "<***> 3: ***"


def test_overlapping_secrets_leave_nothing():
    assert Redactor({"A_TOKEN": "abcdefgh", "B_TOKEN": "efghijkl"}).text("abcdefghijkl") == "***"


def test_learning_adds_to_what_is_known(monkeypatch):
    monkeypatch.setenv("A_TOKEN", "first-secret")
    redactor = Redactor()
    assert redactor.text("first-secret second-secret") == "*** second-secret"
    redactor.learn({"A_TOKEN": "second-secret"})
    assert redactor.text("second-secret") == redactor.text("first-secret") == "***"


def test_documents():
    document = {"a": ["hunter2", 1, None, {"b": ("x hunter2", True)}], TOKENS[0]: 1.5}
    assert Redactor({"PASSWORD": "hunter2"}).document(document) == {
        "a": ["***", 1, None, {"b": ("x ***", True)}],
        "***": 1.5,
    }
    assert document["a"][0] == "hunter2"


@pytest.mark.parametrize("seed", range(40))
def test_a_stream_is_redacted_as_the_whole_would_be(seed):
    chance = random.Random(seed)
    redactor = Redactor({"PASSWORD": AWKWARD, "A_KEY": "one\ntwo words\nthree"})
    secrets = [*TOKENS, PRIVATE_KEY, AWKWARD, "one\r\ntwo words\r\nthree", f"Bearer {BODY}", "ftp://me:pw@host"]
    words = []
    for secret in chance.sample(secrets, 12):
        at = chance.randrange(len(secret))
        words += [secret[:at] + chance.choice(["", "\x1b[1;31m"]) + secret[at:], chance.choice([" é ", "\n", "\none "])]
    data = "".join(words).encode()
    stream, streamed, position = RedactedStream(redactor), b"", 0
    while position < len(data):
        size = chance.choice([1, 1, 2, 7, 40])
        streamed += stream.add(data[position : position + size])
        position += size
    assert streamed + stream.finish() == redactor.data(data)
    assert redactor.data(data).count(b"***") == 12


def test_a_stream_releases_finished_lines_at_once():
    assert RedactedStream(Redactor({"PASSWORD": AWKWARD})).add(b"one line\nand a hal") == b"one line\nand a "


@pytest.mark.parametrize(
    "unit", ["eyJ", "eyJ-", "sk-", "://a:", "Bearer ", "\x1b[1", "\x1b]", "-----BEGIN " + KEY_LABEL]
)
def test_repeated_beginnings_are_no_secret(unit):
    # At this size, worse than linear time would never finish.
    text = unit * (400_000 // len(unit))
    assert Redactor({}).text(text) == text


def test_secrets_are_found_in_data_that_is_large_enough_for_the_fast_search():
    filler = b"plain words \0\n" * 20_000
    data = filler + b"Kp3madeUp91aB7xQ2 " + filler + b"ghp_" + b"a1" * 18
    assert Redactor({"API_TOKEN": "Kp3madeUp91aB7xQ2"}).data(data) == filler + b"*** " + filler + b"***"
