"""`python -m tb_varhide` is the `tb-varhide` command."""

import sys

from tb_varhide.cli import main

sys.exit(main())
