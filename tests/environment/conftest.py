from contextlib import contextmanager

import msgspec
import pytest

from harness.config import Settings
from harness.environment.environment import Environment
from harness.environment.overlays import overlays_work
from harness.system.git.sources import Repository
from harness.system.sandbox import Sandbox
from harness.system.shell import Command
from harness.system.threads import Stop


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache/gate-harness"


@pytest.fixture(params=["overlay", "copy", "no sandbox"])
def way(request, cache, monkeypatch):
    """Each way to open what was prepared. Returns the `sandbox` setting."""
    if request.param == "no sandbox":
        return "off"
    request.getfixturevalue("needs_sandbox")
    if request.param == "copy":
        monkeypatch.setenv("HARNESS_NO_OVERLAY", "1")
    elif not overlays_work():
        pytest.skip("bubblewrap cannot make overlays here")
    return "required"


class Site:
    """A project's environment, opened as a new process would open it."""

    def __init__(self, project, cache):
        self.project, self.cache, self.sandbox = project, cache, "auto"

    def counting(self, name):
        """A line that notes each of its runs, in a package cache, where a sandbox lets it write."""
        return f'mkdir -p "$npm_config_cache"; echo {name} >> "$npm_config_cache/runs"'

    def runs(self, name):
        file = self.cache / "packages/npm/runs"
        return file.read_text().split().count(name) if file.exists() else 0

    def environment(self, fresh=False, **settings):
        sandbox = Sandbox.choose(self.sandbox, [self.project.root])
        return Environment(msgspec.convert(settings, Settings), sandbox, self.project.root, fresh=fresh)

    @property
    def source(self):
        repository = Repository.find(self.project.root)
        return repository.source(repository.resolve("HEAD"), self.project.root)

    @contextmanager
    def shell(self, overlay=None, **settings):
        with self.environment(**settings).open(self.source, Stop(), overlay=overlay) as view:
            assert not view.broken, view.broken
            with view.shell(Stop()) as shell:
                yield lambda line: shell.run(Command(line, 60))

    def prints(self, line, **settings):
        with self.shell(**settings) as run:
            outcome = run(line)
        assert outcome.status == 0, outcome
        return outcome.stdout.strip()

    def files_with(self, text):
        return [
            file for file in self.cache.rglob("*") if file.is_file() and text.encode() in file.read_bytes()
        ]


@pytest.fixture
def site(project, cache):
    return Site(project.commit({"package.json": "1", "src/code": "old"}), cache)


@pytest.fixture
def each(site, way):
    site.sandbox = way
    return site
