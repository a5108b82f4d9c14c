import subprocess
import sys

import pytest

from opnb import NotInstalled, Text
from opnb.vision.text.ocr import tesseract
from opnb.vision.text.ocr.memo import forget_all
from tests.support.lettering import label


@pytest.fixture(autouse=True)
def _cold_start(monkeypatch):
    monkeypatch.setattr(tesseract, "_idle_engines", type(tesseract._idle_engines)(list))
    monkeypatch.delenv("TESSDATA_PREFIX", raising=False)
    forget_all()


@pytest.fixture(params=[True, False], ids=["tesserocr", "pytesseract"])
def _either_engine(request, monkeypatch):
    monkeypatch.setattr(tesseract, "_has_tesserocr", lambda: request.param)


@pytest.mark.usefixtures("_either_engine")
def test_both_engines_find_the_system_models_and_place_words():
    first, second = Text().words(label("Save changes"))
    assert (first.text, second.text) == ("Save", "changes")
    assert first.box.right < second.box.x


@pytest.mark.usefixtures("_either_engine")
def test_a_missing_language_is_named():
    with pytest.raises(NotInstalled, match="tesseract-ocr-xx-yy"):
        Text(language="eng+xx_yy").read(label("Save"))


@pytest.mark.usefixtures("_either_engine")
def test_another_language_is_loaded_from_the_chosen_folder(tmp_path, monkeypatch):
    folder = tmp_path / "modèles à part"
    folder.mkdir()
    (folder / "mine.traineddata").symlink_to(tesseract._folder_of("eng") / "eng.traineddata")
    monkeypatch.setenv("TESSDATA_PREFIX", str(folder))
    assert {"eng", "mine"} <= set(tesseract.languages())
    assert Text(language="mine").read(label("Save")) == "Save"


@pytest.mark.usefixtures("_either_engine")
def test_without_tesseract_it_says_how_to_get_it(monkeypatch):
    monkeypatch.setenv("PATH", "")
    monkeypatch.setattr(tesseract, "_USUAL_PREFIXES", ())
    with pytest.raises(NotInstalled, match="install"):
        Text("Save").find(label("Save"))


def test_making_a_text_loads_no_engine_and_the_first_read_may_be_on_any_thread():
    script = """
import sys, threading
from opnb import Text
from tests.support.lettering import label
text = Text()
assert not {"tesserocr", "pytesseract"} & set(sys.modules)
threading.Thread(target=lambda: print(text.read(label("Save")))).start()
"""
    root = __file__.rsplit("tests", 1)[0]
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=root, capture_output=True, text=True, check=True
    )
    assert (done.stdout, done.stderr) == ("Save\n", "")
