"""The model in a `.keras` archive. Its weights are never unpacked."""

from __future__ import annotations

import io
import zipfile
import zlib
from collections import Counter, defaultdict

from tb_varhide.errors import VarhideError
from tb_varhide.frameworks.keras.files.attrs import fingerprint
from tb_varhide.frameworks.keras.files.document import (
    SHARED_ID,
    JsonObject,
    check_size,
    decode,
    serialized_objects,
    shared_id,
)

_CONFIG = "config.json"
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, OverflowError, RuntimeError, ValueError)


def archived_model(data: bytes) -> JsonObject:
    try:
        text = _unpack_config(data)
    except VarhideError:
        raise
    except _DAMAGE as error:
        raise VarhideError(f"not a readable .keras archive: {' '.join(str(error).split())[:200]}") from None
    model = decode(text)
    _restore_lost_ids(model)
    return model


def _unpack_config(data: bytes) -> bytes:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if _CONFIG not in archive.namelist():
            raise VarhideError(f"not a .keras archive: it has no {_CONFIG}")
        member = archive.getinfo(_CONFIG)
        # zipfile cannot stop the other methods part way, and Keras does not write them.
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise VarhideError(f"not a .keras archive: its {_CONFIG} is neither stored nor deflated")
        check_size(member.file_size)
        with archive.open(member) as stream:
            return stream.read(member.file_size)


def _restore_lost_ids(model: JsonObject) -> None:
    """Give the first mention of a shared layer the id that only its second mention has.

    Keras numbers an object on meeting it again, and then goes back to the first mention; inside a nested
    model that has been copied by then. So an id that occurs once proves an earlier mention without one.
    """
    entries = [entry for entry in serialized_objects(model) if "name" in entry["config"]]
    mentions = Counter(shared_id(entry) for entry in entries)
    if not any(count == 1 for key, count in mentions.items() if key is not None):
        return
    unnumbered: defaultdict[bytes, list[JsonObject]] = defaultdict(list)
    for entry in entries:
        key = shared_id(entry)
        if key is None:
            unnumbered[fingerprint(entry)].append(entry)
        elif mentions[key] == 1 and len(earlier := unnumbered[fingerprint(entry)]) == 1:
            earlier.pop()[SHARED_ID] = key
