"""Log the PyTorch demo models: python demo_models/pytorch_models.py OUTDIR

It runs as a script, since the package around it needs TensorFlow.
"""

from __future__ import annotations

import sys
import tempfile
from pathlib import Path

import torch
from tensorboard.compat.proto.graph_pb2 import GraphDef
from torch import nn
from torch.utils.tensorboard import SummaryWriter

from tb_varhide.capture import model_graph
from tb_varhide.event_files import event_file, op_graph_event
from tb_varhide.sources import open_source

WIDTH, WORDS, LENGTH = 64, 1000, 16


class Siamese(nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.encoder = nn.Sequential(
            nn.Conv2d(1, 16, 3), nn.BatchNorm2d(16), nn.ReLU(), nn.Flatten(), nn.Linear(16 * 26 * 26, WIDTH)
        )
        self.head = nn.Linear(WIDTH, 1)

    def forward(self, left: torch.Tensor, right: torch.Tensor) -> torch.Tensor:
        return self.head((self.encoder(left) - self.encoder(right)).abs())


class LanguageModel(nn.Module):  # type: ignore[misc]
    """Its blocks look alike and share nothing. Its head looks apart, and is the embedding table."""

    def __init__(self) -> None:
        super().__init__()
        self.embed = nn.Embedding(WORDS, WIDTH)
        self.blocks = nn.ModuleList(
            nn.TransformerEncoderLayer(WIDTH, 4, 4 * WIDTH, batch_first=True) for _ in range(6)
        )
        self.norm = nn.LayerNorm(WIDTH)
        self.head = nn.Linear(WIDTH, WORDS, bias=False)
        self.head.weight = self.embed.weight

    def forward(self, tokens: torch.Tensor) -> dict[str, torch.Tensor]:
        hidden = self.embed(tokens)
        for block in self.blocks:
            hidden = block(hidden)
        return {"logits": self.head(self.norm(hidden))}


def pytorch_siamese() -> GraphDef:
    """As PyTorch's own writer logs it."""
    with tempfile.TemporaryDirectory() as folder:
        with SummaryWriter(folder) as writer:
            writer.add_graph(Siamese(), (torch.zeros(1, 1, 28, 28), torch.ones(1, 1, 28, 28)))
        return open_source(folder).select().load().graph_def


def pytorch_tied_embeddings() -> GraphDef:
    """As `log_model` logs it."""
    return model_graph(LanguageModel(), torch.zeros(1, LENGTH, dtype=torch.long)).graph_def


def write_runs(folder: Path) -> None:
    for make in pytorch_siamese, pytorch_tied_embeddings:
        run = folder / make.__name__
        run.mkdir(parents=True, exist_ok=True)
        (run / "events.out.tfevents.0.demo").write_bytes(event_file([op_graph_event(make())], wall_time=0))


if __name__ == "__main__":
    write_runs(Path(sys.argv[1]))
