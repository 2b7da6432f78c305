from dataclasses import replace
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest

from arios.agents import watching
from arios.agents.cli_errors import classify, refusal_to_start
from arios.agents.presets.table import CLIS
from arios.agents.reset_times import seconds_until_reset
from arios.agents.watching import Watch


@pytest.mark.parametrize(
    ("message", "kind"),
    [
        ("unexpected status 401 Unauthorized: url: http://127.0.0.1:429/v1", "login"),
        ("Incorrect API key provided: sk-***", "login"),
        ('{"error":{"code":400,"message":"API key not valid. Please pass a valid API key."}}', "login"),
        ("You exceeded your current quota: insufficient_quota", "credit"),
        ("You've hit your usage limit.", "rate_limit"),
        ("Prompt is too long: 401429 tokens", "failed"),
        ("unexpected status 500, url: http://127.0.0.1:401/v1", "failed"),
        ("getaddrinfo ENOTFOUND example.invalid", "unreachable"),
        ("Your workspace is out of credits. Ask your workspace owner to refill in order to continue.", "credit"),
        ("You hit your spend cap set in your workspace. Increase your spend cap to continue.", "credit"),
        ("Quota exceeded. Check your plan and billing details.", "credit"),
        ("You're out of usage credits. /model to switch models.", "credit"),
        ("You've hit your monthly spend limit", "credit"),
        ("status 429: Your prepayment credits are depleted.", "credit"),
        ("litellm.RateLimitError: OpenAIException - You exceeded your current quota, please check", "credit"),
        ("This request requires more credits, or fewer max_tokens.", "credit"),
        ("status 429: You exceeded your current quota, please check your plan. Please retry in 34.5s.", "rate_limit"),
        ("You're out of extra usage · resets 3pm (Europe/Paris)", "rate_limit"),
        ("You've hit your usage limit. Visit the settings to purchase more credits or try again later.", "rate_limit"),
        ("To use Codex with your ChatGPT plan, upgrade to Plus.", "plan"),
        ("Your organization has disabled Claude subscription access", "plan"),
        ("Your ANTHROPIC_API_KEY belongs to a disabled organization", "plan"),
        ("Your account does not have access to Claude Code.", "plan"),
        ("status 429: Quota exceeded for metric: free_tier_requests, limit: 0. Please retry in 9s.", "plan"),
        ("The 'big' model is not supported when using Codex with a ChatGPT account.", "model"),
        ("status 403: Your organization does not have access to model big", "model"),
        ("The 'big' model requires a newer version of Codex.", "version"),
    ],
)
def test_errors_are_told_apart(message, kind):
    assert classify(message).kind == kind


@pytest.mark.parametrize(
    ("timeline", "stopped_at"),
    [
        ([(0, "status 401"), (1, "status 401"), (4, "status 401")], 4),
        ([(0, "status 401"), (1, "answer"), (50, "status 401")], None),
        ([(0, "ECONNREFUSED"), (4, "ECONNREFUSED"), (16, "ECONNREFUSED")], 16),
        ([(0, "answer"), (1, "ECONNREFUSED"), (60, "ECONNREFUSED"), (130, "ECONNREFUSED")], 130),
        ([(0, "status 429"), (800, "status 429"), (901, "status 429")], 901),
        ([(0, "status 429, retry in 20s"), (20, "answer")], None),
        ([(1, "status 429, retry in 10m")], 1),
        ([(0, "status 500"), (5000, "status 500")], None),
    ],
)
def test_a_cli_is_stopped_only_once_its_trouble_has_lasted(timeline, stopped_at, monkeypatch, tmp_path):
    cli = replace(CLIS["aider"], retrying=lambda line: None if line == "answer" else classify(line), progress=bool)
    watch = Watch(cli, tmp_path, longest_wait=900)
    stops = []
    for now, line in timeline:
        monkeypatch.setattr(watching, "time", SimpleNamespace(monotonic=lambda now=now: now))
        watch.take(line[:3])
        watch.take(line[3:] + "\n")
        if watch.should_stop():
            stops.append(now)
    assert stops == ([stopped_at] if stopped_at else [])


@pytest.mark.parametrize(
    ("stderr", "kind"),
    [
        ("error: unknown option '--tools'", "version"),
        ("WARNING: proceeding\nerror: unexpected argument '--add-dir' found", "version"),
        ("Unknown arguments: skip-trust, skipTrust\nUsage: gemini [options]", "version"),
        ("usage: aider [-h]\naider: error: unrecognized arguments: --no-detect-urls", "version"),
        ("error: option '--permission-mode <mode>' argument 'dontAsk' is invalid.", "version"),
        ("Error: sandbox required but unavailable: bubblewrap is not installed", "sandbox"),
        ("Missing sandbox command 'docker' (from GEMINI_SANDBOX)", "sandbox"),
        ("Error loading config.toml: unknown variant `x`", "settings"),
        ("Segmentation fault", None),
    ],
)
def test_a_refusal_to_start_is_told_from_a_crash(stderr, kind):
    assert getattr(refusal_to_start(stderr), "kind", None) == kind


@pytest.mark.parametrize(
    ("message", "seconds"),
    [
        ("Please try again in 250ms.", 0.25),
        ("Please retry in 34.5s.", 34.5),
        ("Your quota will reset after 2h3m4s.", 7384),
        ("Try again in 4 days 3 hours 2 minutes.", 356_520),
        ("It will reset in 1 hour and 5 minutes", 3900),
        ("limit reached · resets 3pm (UTC)", 3 * 3600 + 59),
        ("limit reached · resets 3:30pm (Europe/Paris)", 2.5 * 3600 + 59),
        ("limit reached · resets 12am (UTC)", 12 * 3600 + 59),
        ("limit reached · resets 9am (UTC)", 21 * 3600 + 59),
        ("weekly limit reached · resets Jan 2, 12pm (UTC)", 3 * 86400 + 59),
        ("or try again at Dec 31st, 2026 12:05 PM (UTC).", 86400 + 359),
        ("You will regain access on 2027-01-01 at 00:00 UTC.", 36 * 3600),
        ("retry at 2026-12-30T13:00:00Z", 3600),
        ("limit reached · resets 11:58am (UTC)", None),
        ("limit reached · resets Feb 31, 3pm", None),
        ("Try again later.", None),
    ],
)
def test_the_time_at_which_a_limit_lifts_is_read(message, seconds):
    assert seconds_until_reset(message, datetime(2026, 12, 30, 12, tzinfo=UTC).timestamp()) == seconds


def test_a_clock_time_without_a_zone_is_local():
    assert seconds_until_reset("or try again at 3:05 PM.", datetime(2026, 12, 30, 15).timestamp()) == 359
