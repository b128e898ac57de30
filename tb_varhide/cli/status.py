"""Exit statuses, which mean what they do for `cmp` and `grep`."""

SUCCESS = 0
NO = 1  # a claim does not hold, or two graphs differ
TROUBLE = 2
