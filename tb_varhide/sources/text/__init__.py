"""Protobuf's text format, read many times faster than `text_format` does it."""

from tb_varhide.sources.text.detection import decode, guess_message_class, is_text
from tb_varhide.sources.text.parser import parse

__all__ = ["decode", "guess_message_class", "is_text", "parse"]
