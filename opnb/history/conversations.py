"""Conversations with agents, each a JSON object under a name."""

import json
import time
from collections.abc import Mapping
from typing import Any

from opnb.core.errors import BadFile
from opnb.core.text import encodable
from opnb.history.database import database_path, reading, writing


def load(id: str) -> dict[str, Any] | None:
    with reading() as db:
        row = db.execute("SELECT data FROM conversations WHERE id = ?", [encodable(id)]).fetchone()
    try:
        return dict(json.loads(row["data"])) if row else None
    except (ValueError, TypeError) as error:
        raise BadFile(database_path(), f"has a damaged conversation, {id!r}. Begin another.") from error


def save(id: str, data: Mapping[str, Any]) -> None:
    row = encodable(id), time.time(), json.dumps(data)
    with writing() as db:
        db.execute("INSERT OR REPLACE INTO conversations VALUES (?, ?, ?)", row)


def delete(id: str) -> None:
    with writing() as db:
        db.execute("DELETE FROM conversations WHERE id = ?", [encodable(id)])
