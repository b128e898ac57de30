"""`show` outside a notebook. It is here because a process starts quickly without TensorFlow."""

import json
import os
import signal
import subprocess
import sys
from urllib.request import urlopen

from tests.browser.logs import FIXTURES

GAN = FIXTURES / "tf1.15/gan_ref_variables"


def test_a_script_opens_a_browser_and_waits_for_ctrl_c(tmp_path):
    browser = tmp_path / "browser"
    browser.write_text('#!/bin/sh\necho "opened $1"')
    browser.chmod(0o755)
    script = f"""
import signal, tb_varhide
signal.signal(signal.SIGINT, signal.default_int_handler)  # a job in the background ignores it
tb_varhide.show({str(GAN)!r}, port=0)
print("went on")
"""
    environment = os.environ | {"BROWSER": str(browser)}
    with subprocess.Popen([sys.executable, "-c", script], env=environment, stdout=-1, text=True) as process:
        try:
            url = process.stdout.readline().strip()
            assert process.stdout.readline().strip() == f"opened {url}"
            with urlopen(url.replace("#varhide", "data/plugin/varhide/runs")) as answer:
                assert json.load(answer)["start"]["run"] == GAN.name
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=60)[0] == "went on\n"
        finally:
            process.kill()
