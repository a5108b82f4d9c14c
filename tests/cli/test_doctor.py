import json

import pytest

import opnb
from opnb.cli import main
from opnb.doctor import diagnose


@pytest.fixture(autouse=True)
def _no_desktop(monkeypatch):
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "ACO_DESKTOP_PROVIDER_CHECK", "ACO_DYNAMIC_PROVIDER_CHECK"):
        monkeypatch.delenv(name, raising=False)


def test_a_set_up_machine_is_ready(monkeypatch):
    monkeypatch.setenv("ACO_DESKTOP_PROVIDER_CHECK", "echo '<b>provider 1.2</b>'; echo more")
    monkeypatch.setenv("OPNB_LOCAL_URL", "http://127.0.0.1:1/v1")
    report = opnb.doctor()
    table = report.to_pandas()
    assert report.status == "ready", report
    assert list(table.status[["Browser", "OCR", "Sandbox", "Widgets", "Desktop"]]) == ["ok"] * 4 + [
        "optional"
    ]
    assert table.detail["Desktop control provider"] == "<b>provider 1.2</b>"
    assert table.detail["Agent drivers"] == "local"
    assert "<b>" not in report._repr_html_()


def test_a_browser_that_cannot_start_fails_the_command_with_a_repair(monkeypatch, capsys):
    monkeypatch.setenv("OPNB_CHROMIUM", "false")
    monkeypatch.setenv("ACO_DESKTOP_PROVIDER_CHECK", "echo no licence; exit 4")
    monkeypatch.setenv("ACO_DYNAMIC_PROVIDER_CHECK", "sleep 600; echo late")
    monkeypatch.setattr(diagnose, "PROVIDER_SECONDS", 3)
    assert main(["doctor", "--json"]) == 1
    found = json.loads(capsys.readouterr().out)
    named = {check["name"]: check for check in found["checks"]}
    assert found["status"] == "needs_setup"
    assert named["Browser"]["status"] == "missing"
    assert named["Browser"]["fix"] in found["nextSteps"]
    assert named["OCR"]["status"] == "ok"
    assert named["Desktop control provider"]["detail"] == "Its check exited with 4. no licence"
    assert named["Host dynamic control provider"]["status"] == "warn"
