"""A model's Markdown as HTML that runs nothing and fetches nothing."""

from collections.abc import Sequence
from html import escape

from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.token import Token


class _Renderer(RendererHTML):
    def image(self, tokens: Sequence[Token], index: int, *_: object) -> str:
        # Fetching a picture would tell its server whatever a page had talked the model into putting there.
        return escape(f"[{tokens[index].content or 'image'}]")

    def link_open(self, tokens: Sequence[Token], index: int, *_: object) -> str:
        address = escape(str(tokens[index].attrs["href"]))
        return f'<a href="{address}" title="{address}" target="_blank" rel="noopener noreferrer">'


class _Markdown(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        # A relative address would lead into Jupyter itself.
        return url.lower().startswith(("https://", "http://", "mailto:"))


_markdown = _Markdown("js-default", {"html": False, "breaks": True, "maxNesting": 20}, renderer_cls=_Renderer)


def to_html(markdown: str) -> str:
    return str(_markdown.render(markdown))
