"""Making a page go to the next just as it is being asked something."""

LEAVE = "url => new Promise(() => { location = url })"


def swap_before(monkeypatch, module, name, url):
    """The next call of this function, on a page or frame, meets a real navigation and its real error."""
    real, urls = getattr(module, name), [url]

    async def overtaken(page, *arguments, **options):
        return await (page.evaluate(LEAVE, urls.pop()) if urls else real(page, *arguments, **options))

    monkeypatch.setattr(module, name, overtaken)
