"""The official MCP client, over both transports, judged by each program's own state."""

import asyncio
import json
import logging
import os
import sys
from contextlib import asynccontextmanager

import httpx2
import psutil
import pytest
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

import opnb
from benchmarks import bench_agent_cost as cost
from tests.support.agent_scripts import new_processes
from tests.support.grove import state
from tests.support.processes import alive
from tests.support.tool_calls import HOLD_W, WAIT_FOR_EVER
from tests.support.waiting import eventually
from tests.support.witness import NativeWitness

BANK_TWO = {"ops": cost.trips(1, 2)}


@asynccontextmanager
async def connected(server, **options):
    headers = json.loads(server.config())["mcpServers"]["opnb"]["headers"]
    async with (
        httpx2.AsyncClient(headers=headers, timeout=120, trust_env=False) as http,
        Client(streamable_http_client(server.url, http_client=http), **options) as client,
    ):
        yield client


async def call(client, name, arguments=None):
    result = await client.call_tool(name, arguments)
    assert (result.is_error, result.structured_content) == (False, None), result.content
    return json.loads(result.content[0].text)


async def play_grove(client):
    names = {tool.name for tool in (await client.list_tools()).tools}
    assert {"computer", "perceive", "game_macro", "navigate", "finish"} <= names
    assert (await call(client, "perceive"))["counts"]["tree"] >= 3
    assert (await call(client, "game_macro", BANK_TWO))["done"]
    shot = await client.call_tool("computer", {"action": "screenshot"})
    assert [(block.type, getattr(block, "mime_type", None)) for block in shot.content] == [
        ("text", None),
        ("image", "image/png"),
    ]
    wrong = await client.call_tool("computer", {"action": "left_click"})
    assert wrong.is_error
    assert "coordinate" in wrong.content[0].text
    await call(client, "finish", {"status": "done"})
    return await call(client, "perceive")


def test_grove_over_http(browser):
    browser.goto(opnb.demo_url(seed=3, speed=20))
    root = logging.getLogger()
    logging_before = root.level, root.handlers[:]

    async def session(server):
        async with connected(server) as client:
            await play_grove(client)

    with opnb.serve(opnb.Controller(browser, "grove")) as server:
        asyncio.run(session(server))
        assert server.token not in repr(server)
    assert state(browser)["bank"]["log"] == 2
    assert (root.level, root.handlers) == logging_before
    with pytest.raises(httpx2.ConnectError):
        httpx2.post(server.url, trust_env=False)


def test_grove_over_stdio_leaves_no_process():
    url = opnb.demo_url(seed=4, speed=20)
    arguments = ["-m", "opnb", "mcp", "--url", url, "--map", "grove"]
    before = psutil.Process().children()

    async def session():
        command = StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))
        async with Client(command) as client:
            seen = await play_grove(client)
            assert (await client.call_tool("take_control", {"reason": "Help"})).is_error
            started = new_processes(before)
            assert any("chrom" in str(process) for process in started)
            return seen, started

    seen, started = asyncio.run(session())
    assert [line["text"] for line in seen["world_state"]["text"] if line["label"] == "banked"] == ["Logs: 2"]
    eventually(lambda: not list(filter(alive, started)))


def test_a_native_program_in_the_sandbox(tmp_path):
    witness = NativeWitness(tmp_path / "witness")

    async def session(server):
        async with connected(server) as client:
            assert "navigate" not in {tool.name for tool in (await client.list_tools()).tools}
            await call(client, "computer", {"action": "left_click", "coordinate": [300, 200]})
            assert (await call(client, "game_macro", {"ops": [{"op": "type", "text": "héllo"}]}))["done"]
            assert (await call(client, "perceive"))["surface"] == "desktop-sandbox"

    with (
        opnb.Sandbox(witness.command, size=(640, 400), share=[witness.folder]) as sandbox,
        opnb.serve(opnb.Controller(sandbox)) as server,
    ):
        asyncio.run(session(server))
        assert witness.buttons(2) == [("down", "left", 300, 200), ("up", "left", 300, 200)]
        assert witness.typed("héllo") == "héllo"


def test_a_call_without_the_token_is_refused(bot, table):
    click = {"name": "computer", "arguments": {"action": "left_click", "coordinate": [40, 40]}}
    request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": click}
    with opnb.serve(bot) as server, httpx2.Client(trust_env=False, timeout=60) as http:
        assert server.url.startswith("http://127.0.0.1:")
        for value in (None, "Bearer", f"Bearer {server.token[:-1]}", server.token):
            headers = {"Authorization": value} if value else {}
            assert http.post(server.url, json=request, headers=headers).status_code == 401
        headers = {"Authorization": f"Bearer {server.token}", "Origin": "http://page.invalid"}
        assert http.post(server.url, json=request, headers=headers).status_code == 403
    assert not table.received


def test_a_cancelled_request_ends_its_tool_and_stop_holds_until_resume(bot, table):
    async def session(server):
        async with connected(server) as client:
            holding = asyncio.create_task(client.call_tool("computer", HOLD_W))
            await asyncio.to_thread(eventually, lambda: table.held)
            holding.cancel()
            await asyncio.to_thread(eventually, lambda: ended)
            assert ("cancelled" in ended[0].text, table.held) == (True, [])
            bot.stop()
            assert (await client.call_tool("perceive")).is_error
            bot.resume()
            await call(client, "perceive")

    ended = []
    bot.events.subscribe(lambda event: hasattr(event, "result") and ended.append(event.result))
    with opnb.serve(bot) as server:
        asyncio.run(session(server))


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_a_long_call_reports_progress(mode, bot, table, monkeypatch):
    monkeypatch.setattr("opnb.agents.server.PROGRESS_SECONDS", 0.05)
    reports = []

    async def hear(progress, total, message):
        reports.append(progress)
        if len(reports) == 3:
            table.put("popup", (200, 100))

    async def session(server):
        async with connected(server, mode=mode) as client:
            return await client.call_tool("game_macro", WAIT_FOR_EVER, progress_callback=hear)

    with opnb.serve(bot) as server:
        assert json.loads(asyncio.run(session(server)).content[0].text)["done"]
    assert reports == sorted(set(reports))


@pytest.mark.timeout(1200)
def test_banking_costs_twenty_times_less_than_a_screenshot_per_action(browser, full):
    if not full:
        pytest.skip("runs with --full")
    ours = cost.measure(browser, cost.plan_with_macros, 100, seed=2)
    peer = cost.measure(browser, cost.click_by_screenshot, 100, seed=2)
    assert peer.calls >= 20 * ours.calls
    assert peer.image_tokens >= 20 * ours.image_tokens > 0
