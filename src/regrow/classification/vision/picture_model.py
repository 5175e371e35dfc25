"""SigLIP 2 (Tschannen et al. 2025), which puts pictures and words into one space. It runs on this machine."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch

from regrow.errors import RegrowError, import_extra
from regrow.progress import LOGGER, progress

NAME, REVISION = "google/siglip2-base-patch16-224", "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2"
FILES, SIZE = ["config.json", "model.safetensors", "tokenizer.json"], "1.5 GB"
BIAS = -16.7717  # its `logit_bias`, by which a folder is known to hold these very weights
PATCH, TOKENS = 16, 64
PROMPT = "a photo of a {}."


def download() -> Path:
    """The model's folder in the cache of the Hugging Face hub. Once it is there, the hub is not asked again."""
    hub = import_extra("huggingface_hub", "vision")
    cached = [hub.try_to_load_from_cache(NAME, file, revision=REVISION) for file in FILES]
    if all(isinstance(path, str) for path in cached):
        return Path(cached[0]).parent
    LOGGER.warning("downloading the picture model %s, once: %s", NAME, SIZE)
    try:
        paths = [hub.hf_hub_download(NAME, file, revision=REVISION) for file in FILES]
    except Exception as error:  # the hub passes on the errors of its HTTP libraries, which share no base
        raise RegrowError(
            f"the picture model {NAME} cannot be downloaded ({type(error).__name__}): check the network and the disk, "
            "or name a folder that holds it with --vision-model"
        ) from error
    return Path(paths[0]).parent


class PictureModel:
    """From a folder with `FILES`, or else from the hub. Only safetensors are read, and no code."""

    def __init__(self, folder: str | Path | None = None) -> None:
        from safetensors import SafetensorError, safe_open

        self._transformers = import_extra("transformers", "vision")
        self.folder = download() if folder is None else Path(folder).expanduser()
        if missing := [file for file in FILES if not (self.folder / file).is_file()]:
            raise RegrowError(f"{self.folder}: is no folder with the picture model {NAME}: it has no {missing[0]}")
        try:
            with safe_open(self.folder / FILES[1], "pt") as weights:
                same = abs(weights.get_tensor("logit_bias").item() - BIAS) < 1e-3
        except (SafetensorError, OSError):
            same = False
        if not same:
            raise RegrowError(f"{self.folder}: its {FILES[1]} is damaged, or not that of {NAME}")
        self.device = torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
        quick = self.device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
        self.dtype = torch.bfloat16 if quick else torch.float32

    @cached_property
    def _images(self) -> Any:
        progress("loading the picture model")
        return self._load(self._transformers.SiglipVisionModel, self.dtype).to(self.device)

    @torch.inference_mode()
    def describe(self, picture: np.ndarray) -> np.ndarray:
        """(3 * WIDTH,) from (H, W, 4) uint8 colours and the object's mask, with sides that are multiples of `PATCH`.

        The three parts have unit length: the embedding of the object's patches alone, which words are compared with,
        that of the whole picture, and the mean of the object's patches.
        """
        model, pixels = self._images, torch.from_numpy(picture).to(self.device).permute(2, 0, 1)[None].float()
        seen = model(pixel_values=(pixels[:, :3] / 127.5 - 1).to(self.dtype), interpolate_pos_encoding=True)
        shares, patches = torch.nn.functional.avg_pool2d(pixels[:, 3:], PATCH).flatten() + 1e-3, seen.last_hidden_state
        own = model.head(patches[:, shares >= shares.max() / 2])
        parts = torch.cat([own.float(), seen.pooler_output.float(), shares[None] @ patches[0].float()])
        return torch.nn.functional.normalize(parts).flatten().cpu().numpy()

    @torch.inference_mode()
    def embed(self, words: Sequence[str]) -> np.ndarray:
        """(W, WIDTH) of unit length. The text model is not kept: it is three times as large as the other."""
        tokenizer = import_extra("tokenizers", "vision").Tokenizer.from_file(str(self.folder / FILES[2]))
        tokenizer.enable_truncation(TOKENS)
        tokenizer.enable_padding(length=TOKENS)
        rows = torch.tensor([tokenizer.encode(PROMPT.format(word.lower())).ids for word in words])
        del tokenizer
        model = self._load(self._transformers.SiglipTextModel, torch.float32)
        with torch.autocast("cpu", enabled=self.dtype == torch.bfloat16, cache_enabled=False):
            vectors = torch.cat([model(input_ids=block).pooler_output.float() for block in rows.split(8)])
        return torch.nn.functional.normalize(vectors).numpy()

    def _load(self, kind: Any, dtype: torch.dtype) -> Any:
        with self._quietly():
            return kind.from_pretrained(self.folder, dtype=dtype, use_safetensors=True, local_files_only=True).eval()

    @contextmanager
    def _quietly(self) -> Iterator[None]:
        """Loading one half of the model would list each weight of the other as unexpected."""
        logging = self._transformers.utils.logging
        level, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
        logging.set_verbosity_error()
        logging.disable_progress_bar()
        try:
            yield
        finally:
            logging.set_verbosity(level)
            if bars:
                logging.enable_progress_bar()
