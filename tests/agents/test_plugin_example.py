"""The plug-in in docs/api.md works as it is printed there."""

import re
from pathlib import Path

from harness.agents.base import Finished, Session
from tests.agents.samples import agent, turn, write

PAGE = Path(__file__).parents[2] / "docs/api.md"


def test_the_documented_plugin_is_found_and_used(tmp_path, monkeypatch):
    _, section = PAGE.read_text().split("## Agent plug-ins")
    code, names = (re.search(f"```{kind}\n(.*?)```", section, re.DOTALL)[1] for kind in ("python", "toml"))
    write(tmp_path / "acme_harness.py", code)
    write(tmp_path / "acme-1.dist-info/METADATA", "Name: acme\nVersion: 1\n")
    entry_points = names.replace("project.entry-points.", "").replace('"', "")
    write(tmp_path / "acme-1.dist-info/entry_points.txt", entry_points)
    monkeypatch.syspath_prepend(tmp_path)

    acme, first = agent("acme", model="m"), turn(tmp_path, {"ACME_API_KEY": "made-up", "PATH": str(tmp_path)})

    launch = acme.launch(first)
    assert (launch.argv, launch.env) == (["acme", "--json", "--model", "m"], {"ACME_API_KEY": "made-up"})
    done = '{"type": "done", "session": "s", "text": "Bye."}'
    assert acme.stream(first).feed(done) == [Session("s"), Finished("Bye.")]
    assert acme.meter(tmp_path).read().tokens is None
