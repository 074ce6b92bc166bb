import os
import subprocess
import sys

import numpy as np

from tomori_env.audio.media import write_wav


def test_a_command_prints_any_name_where_pipes_have_a_code_page(tmp_path):
    write_wav(tmp_path / "主唱.wav", np.ones((1, 480), np.float32))
    command = [sys.executable, "-c", "from tomori_env.cli import main; main()"]
    printed = subprocess.check_output(
        [*command, "new", tmp_path, "--out", tmp_path / "歌.rpp"],
        env=os.environ | {"PYTHONIOENCODING": "cp1252"},
    )
    assert "歌.rpp: 1 track(s)" in printed.decode()
