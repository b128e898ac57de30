"""Record a forward pass of `nn.Module`s, with PyTorch's own hooks and modes."""

from tb_varhide.frameworks.pytorch.live.recorder import record

__all__ = ["record"]
