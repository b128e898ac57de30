"""What kind of PyTorch file one is, told without PyTorch."""

from __future__ import annotations

from collections.abc import Iterable

LOG_IT = "load it yourself, and give the model to tb_varhide.log_model()"
OLD_MAGIC = b"\x80\x02\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19"  # of `torch.save` before 1.6

# Each lies in one folder, which is named after the file.
_PROGRAMS = {
    "constants.pkl": "a TorchScript archive",
    "archive_format": "an exported program (.pt2)",
    "serialized_exported_program.json": "an exported program (.pt2)",
}


def is_saved_object(members: Iterable[str]) -> bool:
    """Of a zip file: whether `torch.save` wrote it."""
    return "data.pkl" in map(_within_folder, members)


def program_among(members: Iterable[str]) -> str | None:
    """What a zip file is, if it holds a model's code."""
    return next((_PROGRAMS[name] for name in map(_within_folder, members) if name in _PROGRAMS), None)


def _within_folder(member: str) -> str:
    return member.partition("/")[2] or member
