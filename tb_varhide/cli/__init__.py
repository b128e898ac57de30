"""The `tb-varhide` command. docs/cli.md describes it.

Building the parser imports every command, so each imports the rest of the package only when it runs.
"""

from tb_varhide.cli.process import main

__all__ = ["main"]
