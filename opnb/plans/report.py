"""What a run of a plan leaves: session-report.json, and the same as one self-contained page."""

import json
from datetime import UTC, datetime
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any

from opnb.core.errors import Failed
from opnb.core.files import write_atomically
from opnb.core.secrets import redact
from opnb.core.text import counted, data_url, encodable, preformatted
from opnb.plans.evidence import PAGE, PAGE_POLICY, REPORT, EvidenceFolder, redacted

if TYPE_CHECKING:
    import pandas as pd

_NEVER_SECRET = ("artifact", "screenshot", "startedAt", "finishedAt", "status", "action", "hash")
_PICTURES = {b"\x89PNG": "image/png", b"\xff\xd8\xff\xe0": "image/jpeg"}
_LONGEST_TEXT = 20_000
_STYLE = (
    ":root{color-scheme:light dark}body{font:15px/1.5 system-ui;max-width:60em;margin:2em auto;padding:0 1em}"
    "section{border-left:4px solid #2a8a4a;margin:1em 0;padding:0 1em}section.failed{border-color:#d33}"
    "h2{font-size:1em;margin:0}img{max-width:100%;border:1px solid #8886}"
    "pre{white-space:pre-wrap;overflow-wrap:anywhere;margin:.3em 0}"
)


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


class PlanReport:
    """`data` is what `path` holds, and `html` is the page for people."""

    def __init__(self, name: str, evidence: EvidenceFolder) -> None:
        self.name = name
        self.path, self.html = evidence.folder / REPORT, evidence.folder / PAGE
        self.steps: list[dict[str, Any]] = []
        self.warnings: list[str] = []
        self.final_url: str | None = None
        self.screenshot: str | None = None
        """The screen as the run ended."""
        self.error: BaseException | None = None
        self.data: dict[str, Any] = {}
        self._evidence, self._started = evidence, now()

    @property
    def ok(self) -> bool:
        return self.error is None

    @property
    def status(self) -> str:
        return "passed" if self.ok else "failed"

    @property
    def reason(self) -> str:
        if self.error is None:
            return "Finished."
        if "error" in self.data:
            # As it was masked while the plan's secrets were known.
            return str(self.data["error"]["message"])
        failed = [step for step in self.steps if step["status"] == "failed"]
        place = f"steps[{failed[0]['index']}] ({failed[0]['action']}): " if failed else ""
        return redact(place + (str(self.error) or "The run was interrupted."))

    @property
    def artifacts(self) -> list[Path]:
        return sorted(self._evidence.artifacts, key=lambda path: path.suffix == ".zip")

    def write(self) -> None:
        self.final_url = redacted(self.final_url)
        self.steps, self.warnings = redacted(self.steps, _NEVER_SECRET), redacted(self.warnings)
        self.data = {
            "format": 1,
            "name": redact(self.name),
            "engine": "playwright",
            "startedAt": self._started,
            "finishedAt": now(),
            "status": self.status,
            "finalUrl": self.final_url,
            "warnings": self.warnings,
            "artifacts": [str(path) for path in self.artifacts],
            "steps": self.steps,
            "checksums": self._evidence.checksums,
        }
        if self.error is not None:
            self.data["error"] = {"message": self.reason, "name": type(self.error).__name__}
        write_atomically(self._evidence.path(PAGE), self._page().encode(errors="replace"))
        write_atomically(self._evidence.path(REPORT), f"{json.dumps(self.data, indent=2)}\n".encode())

    def to_pandas(self) -> "pd.DataFrame":
        from opnb.core.tables import TextSafeFrame

        return TextSafeFrame(self.steps)

    def __repr__(self) -> str:
        steps = counted(len(self.steps), "step")
        return f"<PlanReport {redact(self.name)!r} {self.status} after {steps}: {self.html}>"

    def _repr_html_(self) -> str:
        reason = "" if self.ok else preformatted(self.reason)
        table = self.to_pandas().filter(["index", "action", "selector", "status"]).to_html(index=False)
        return encodable(f"<code>{escape(repr(self))}</code>{reason}{table}")

    def _page(self) -> str:
        data = self.data
        title = escape(f"{data['name']}: {self.status}")
        facts = f"From {data['startedAt']} to {data['finishedAt']}\nFinal URL: {self.final_url}"
        parts = [
            "<!doctype html><html lang=en><meta charset=utf-8>",
            "<meta name=viewport content='width=device-width'>",
            f'<meta http-equiv=Content-Security-Policy content="{PAGE_POLICY}">',
            f"<title>{title}</title><style>{_STYLE}</style><h1>{title}</h1><pre>{escape(facts)}</pre>",
            "" if self.ok else _section("Why it failed", f"<pre>{escape(self.reason)}</pre>", "failed"),
            *(f"<p>Warning: {escape(warning)}</p>" for warning in self.warnings),
            *map(_step_section, self.steps),
        ]
        if self.screenshot and not any("screenshot" in step for step in self.steps):
            parts.append(_section("At the end", _embedded(self.screenshot), self.status))
        return "".join(parts)


class PlanFailed(Failed):
    """A plan failed or was refused. `report` has the step and its evidence."""

    def __init__(self, report: PlanReport) -> None:
        super().__init__(f"{report.reason}\nThe evidence is in {report.html}.")
        self.report = report


def _step_section(step: dict[str, Any]) -> str:
    started, finished = (datetime.fromisoformat(step[key]) for key in ("startedAt", "finishedAt"))
    title = (
        f"{step['index']}. {step['action']}: {step['status']} in {(finished - started).total_seconds():.2f} s"
    )
    facts = "\n".join(
        f"{key}: {value}" for key, value in step.items() if key not in (*_NEVER_SECRET, "index")
    )
    files = "".join(_embedded(step[key]) for key in ("artifact", "screenshot") if key in step)
    return _section(title, f"<pre>{escape(facts)}</pre>{files}", step["status"])


def _section(title: str, body: str, status: str) -> str:
    return f"<section class={status}><h2>{escape(title)}</h2>{body}</section>"


def _embedded(path: str) -> str:
    name = escape(Path(path).name)
    try:
        content = Path(path).read_bytes()
    except OSError:
        return f"<p>{name} has gone.</p>"
    if kind := _PICTURES.get(content[:4]):
        return f"<p>{name}</p><img alt='{name}' src='{data_url(content, kind)}'>"
    return f"<p>{name}</p><pre>{escape(content.decode(errors='replace')[:_LONGEST_TEXT])}</pre>"
