import subprocess
import sys
from pathlib import Path

import pytest

from opnb import NotInstalled, Text
from opnb.vision.text.ocr.memo import forget_all
from tests.support.lettering import Canvas, label


@pytest.fixture(autouse=True)
def _cold_start():
    forget_all()


def test_latin_scripts_need_no_tesseract(monkeypatch):
    monkeypatch.setenv("PATH", "")
    for language in "eng", "deu+fra", "jpn":
        assert Text(language=language).read(label("Größe wählen")) == "Größe wählen"


def test_another_script_is_read_by_tesseract_and_its_words_are_placed():
    canvas = Canvas((400, 80))
    save = canvas.smooth("Сохранить как", (8, 8), 16)
    cancel = canvas.smooth("Отмена", (200, 48), 16)
    frame = canvas.frame()
    assert Text(language="rus").read(frame) == "Сохранить как\nОтмена"
    first, second, _ = Text(language="rus").words(frame)
    assert save.contains(first.center)
    assert first.box.right < second.box.x
    # The phrase's own script says which language is needed.
    assert cancel.contains(Text("Отмена").find(frame)[0].center)


def test_a_missing_language_is_named():
    with pytest.raises(NotInstalled, match="opnb setup --language xx_yy"):
        Text(language="eng+xx_yy").read(label("Save"))


def test_another_language_is_loaded_from_the_chosen_folder(tmp_path, monkeypatch):
    listing = subprocess.run(["tesseract", "--list-langs"], capture_output=True, text=True, check=True).stdout
    folder = tmp_path / "modèles à part"
    folder.mkdir()
    (folder / "mine.traineddata").symlink_to(Path(listing.split('"')[1]) / "eng.traineddata")
    monkeypatch.setenv("TESSDATA_PREFIX", str(folder))
    assert Text(language="mine").read(label("Save")) == "Save"


def test_without_tesseract_another_script_says_how_to_get_it(monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(NotInstalled, match="opnb setup --language"):
        Text("Отмена").find(label("Отмена"))


def test_making_a_text_loads_no_engine_and_the_first_read_may_be_on_any_thread():
    script = """
import sys, threading
from opnb import Text
from tests.support.lettering import label
text = Text()
assert "onnxruntime" not in sys.modules
threading.Thread(target=lambda: print(text.read(label("Save")))).start()
"""
    root = __file__.rsplit("tests", 1)[0]
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=root, capture_output=True, text=True, check=True
    )
    assert (done.stdout, done.stderr) == ("Save\n", "")
