"""A browser that records what a page does, and the colours that it draws."""

import shutil
from base64 import b64decode
from io import BytesIO

import numpy as np
from PIL import Image

HOSTILE = "<img src=x onerror=alert(1)>"
FLAGS = [
    *("--use-angle=swiftshader", "--enable-unsafe-swiftshader"),
    *("--disable-accelerated-2d-canvas", "--disable-gpu-compositing"),
    "--disable-background-networking",
]


def launch(playwright):
    """Debian's chromium, or else the one of `playwright install chromium`."""
    return playwright.chromium.launch(
        executable_path=shutil.which("chromium"), args=FLAGS
    )


class Tab:
    """``faults`` holds errors and dialogs; ``asked``, every address requested."""

    def __init__(self, browser, offline):
        size = {"width": 1366, "height": 800}
        self.page = page = browser.new_page(viewport=size, offline=offline)
        self.faults, self.asked = [], []
        page.set_default_timeout(90_000)
        page.on("request", lambda request: self.asked.append(request.url))
        page.on("pageerror", lambda error: self.faults.append(error.stack))
        page.on("dialog", lambda box: (self.faults.append(box.message), box.dismiss()))
        page.on("console", lambda m: m.type == "error" and self.faults.append(m.text))


def pixels(page, within="#viewer", index=0):
    """The red, green and blue of a canvas, after any frame that is due."""
    address = (
        page.locator(f"{within} canvas")
        .nth(index)
        .evaluate(
            """async (canvas) => {
            for (const _ of [1, 2]) await new Promise(requestAnimationFrame);
            return canvas.toDataURL();
        }"""
        )
    )
    picture = Image.open(BytesIO(b64decode(address.partition(",")[2])))
    return np.moveaxis(np.asarray(picture.convert("RGB"), int), 2, 0)


def middle(mask):
    """Where marked pixels lie: from 0 to 1, rightward and upward."""
    assert mask.sum() > 30
    down, across = np.argwhere(mask).mean(axis=0) / mask.shape
    return across, 1 - down


def purple(picture):
    red, green, blue = picture
    return (blue > green + 25) & (red > green + 15)


def reddish(picture):
    red, green, blue = picture
    return (red > green + 60) & (red > blue + 60)


def bluish(picture):
    red, _, blue = picture
    return blue > red + 50


def press(page, words):
    page.get_by_role("button", name=words, exact=True).click()
