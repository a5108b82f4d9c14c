"""Keeps tests and benchmarks, and every kernel that they start, away from what is the user's own."""

import atexit
import os
import re
import shutil
import tempfile

_MODEL_SETTING = re.compile(r"(ANTHROPIC|CLAUDE|CODEX|GEMINI|GOOGLE|OLLAMA|OPENAI|OPNB_LOCAL).*|.*_API_KEY")


def isolate():
    """Hide this machine's agent CLIs, logins and model keys, and give history and tasks a scratch folder."""
    for name in list(filter(_MODEL_SETTING.fullmatch, os.environ)):
        del os.environ[name]
    os.environ["OPNB_AGENT_PATH"] = os.devnull
    os.environ["OPNB_DATA"] = tempfile.mkdtemp(prefix="opnb-data-")
    for name in "CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME":
        os.environ[name] = os.environ["OPNB_DATA"]
    atexit.register(shutil.rmtree, os.environ["OPNB_DATA"], ignore_errors=True)
