import io

from PIL import Image

from tests.support.waiting import eventually


def await_blue_preview(surface):
    """The feed can be behind the frames, and still show the page before."""

    def blue():
        if preview := surface.next_preview(None, 1):
            red, _, blue = Image.open(io.BytesIO(preview.jpeg), formats=["JPEG"]).getpixel((200, 200))
            return blue - red > 200 and preview
        return None

    return eventually(blue)
