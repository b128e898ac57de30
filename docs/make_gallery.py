"""Make the gallery's figures, in docs/images/gallery.

Build the front end, then run `python -m docs.make_gallery` from the top of the repository.
With the names of figures as arguments it makes only those, and needs only their framework.
"""

from __future__ import annotations

import sys
from importlib import import_module
from pathlib import Path

import tb_varhide

FIGURES = Path(__file__).parent / "images" / "gallery"
KERAS, PYTORCH = "docs.gallery_models", "docs.gallery_torch_models"

# By the name of the function that makes the model: its module, and the figure's title.
MODELS = {
    "resnet50": (KERAS, "ResNet50"),
    "inception": (KERAS, "Inception v3"),
    "unet": (KERAS, "U-Net"),
    "cyclegan": (KERAS, "CycleGAN"),
    "ddpg": (KERAS, "DDPG"),
    "gpt2": (PYTORCH, "GPT-2"),
    "llama": (PYTORCH, "Llama 7B"),
    "mixtral": (PYTORCH, "Mixtral 8x7B"),
    "t5": (PYTORCH, "T5 small"),
    "vit": (PYTORCH, "ViT-B/16"),
    "clip": (PYTORCH, "CLIP"),
    "byol": (PYTORCH, "BYOL"),
}


def main() -> None:
    FIGURES.mkdir(exist_ok=True)
    for name in sys.argv[1:] or MODELS:
        home, title = MODELS[name]
        if home == KERAS:
            import_module("keras").backend.clear_session()  # so that default names count from the start
        source = getattr(import_module(home), name)()
        model, inputs = source if isinstance(source, tuple) else (source, None)
        tb_varhide.draw(model, FIGURES / f"{name}.svg", inputs, title=title)


if __name__ == "__main__":
    main()
