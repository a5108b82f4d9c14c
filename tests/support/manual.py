"""The pages of the manual, parsed."""

import re
from pathlib import Path
from typing import NamedTuple

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = ["README.md", "skill/SKILL.md", *sorted(f"docs/{path.name}" for path in ROOT.glob("docs/*.md"))]


class Block(NamedTuple):
    source: str
    """Padded with blank lines, so that a traceback gives the page's own line numbers."""
    runs: bool


class Page:
    def __init__(self, name):
        self.path = ROOT / name
        self.tokens = MarkdownIt().enable("table").parse(self.path.read_text("utf-8"))
        self.inline = [child for token in self.tokens for child in token.children or ()]

    def blocks(self, language):
        return [
            Block("\n" * (token.map[0] + 1) + token.content, not before.content.startswith("<!-- not run: "))
            for before, token in zip(self.tokens, self.tokens[1:], strict=False)
            if token.type == "fence" and token.info == language
        ]

    def spans(self):
        return [token.content for token in self.inline if token.type == "code_inline"]

    def links(self):
        """The path and the anchor of each link and picture that stays within the project."""
        targets = [token.attrs.get("href") or token.attrs.get("src") for token in self.inline]
        parts = [target.partition("#") for target in targets if target and ":" not in target]
        return [
            ((self.path.parent / (file or self.path.name)).resolve(), anchor) for file, _, anchor in parts
        ]

    def anchors(self):
        """As GitHub makes them from the headings."""
        pairs = zip(self.tokens, self.tokens[1:], strict=False)
        titles = [title.content for token, title in pairs if token.type == "heading_open"]
        return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}
