"""Pretrained weights: by name from Hugging Face, or from a folder."""

import hashlib
import json
import os
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from opnb.core.errors import BadFile, NotInstalled
from opnb.core.files import as_path, read_bytes

FOLDER_VARIABLE = "OPNB_MODELS"
_FILE = "model.safetensors"
_MAX_BYTES = 100_000_000

Floats = NDArray[np.floating[Any]]


class Pretrained(NamedTuple):
    """A detector's fitted numbers hold for exactly these weights, so they are pinned."""

    name: str
    commit: str
    sha256: str

    @property
    def url(self) -> str:
        return f"https://huggingface.co/{self.name}/resolve/{self.commit}/{_FILE}"

    def load(self) -> dict[str, Floats]:
        path = self._path()
        data = read_bytes(path, limit=_MAX_BYTES)
        if hashlib.sha256(data).hexdigest() != self.sha256:
            raise BadFile(path, f"is damaged, or is not {self.name}. Replace it with {self.url}.")
        start = 8 + int.from_bytes(data[:8], "little")
        return {
            name: np.ndarray(tensor["shape"], "<f4", data, start + tensor["data_offsets"][0])
            for name, tensor in json.loads(data[8:start]).items()
            if tensor.get("dtype") == "F32"
        }

    def _path(self) -> Path:
        if folder := os.environ.get(FOLDER_VARIABLE):
            if (path := as_path(folder) / self.name / _FILE).is_file():
                return path
            raise NotInstalled(
                f"{FOLDER_VARIABLE} names {folder}, which lacks {self.name}. {_fetching(folder)}"
            )
        from huggingface_hub import hf_hub_download

        try:
            return Path(hf_hub_download(self.name, _FILE, revision=self.commit, token=False))
        # The hub's errors and those of its HTTP library share no base class.
        except Exception as error:
            raise NotInstalled(
                f"A Detector needs {self.name} from Hugging Face, which could not be downloaded "
                f"({type(error).__name__}). Go online once. Or set {FOLDER_VARIABLE} to a folder. "
                + _fetching("FOLDER")
            ) from error


RESNET = Pretrained(
    "timm/resnet18.a1_in1k",
    "491b427b45c94c7fb0e78b5474cc919aff584bbf",
    "80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612",
)
DINO = Pretrained(
    "facebook/dinov2-small",
    "ed25f3a31f01632728cabb09d1542f84ab7b0056",
    "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
)


def _fetching(folder: str) -> str:
    return "Save " + ", and ".join(f"{each.url} in {folder}/{each.name}/" for each in (RESNET, DINO)) + "."
