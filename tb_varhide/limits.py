"""Every size past which input is refused. docs/limits.md lists them."""

MAX_BYTES = 2**31 - 1  # after decompression; protobuf cannot hold a larger message
MAX_UPLOAD_BYTES = 512 * 2**20
CACHE_BYTES = 2**30  # of analysed graphs, in the plugin
MAX_HEAD_START_BYTES = 64 * 2**20  # of a run that the plugin analyses before it is asked to
KEPT_DROPS = 32
KEPT_DROP_BYTES = 2**31  # on disk
MAX_NODES = 5_000_000
MAX_WATCHED_OPS = 250_000  # at which `watch` stops recording
MAX_NESTING = 100  # of messages, JSON values and Keras models
MAX_HDF5_STALL_SECONDS = 15  # on one group of an HDF5 file
MAX_SCOPE_DEPTH = 256
MAX_CALL_DEPTH = 64
MAX_EXPANDED_NODES = 2_000_000  # nodes that expanding functions or nested models may add
MAX_NODES_WITH_DRAWN_FINDINGS = 100_000  # beyond, finding them would hold up the first picture
MAX_SEARCH_SECONDS = 2.0
MAX_PATTERN_LENGTH = 1_000
