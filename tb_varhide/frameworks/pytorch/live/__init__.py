"""Record `nn.Module`s, and functions that call some."""

from tb_varhide.frameworks.pytorch.live.attempts import record

__all__ = ["record"]
