"""What `install` and `setup` rest on, and so the keys under which their results are kept."""

from harness.environment.environment import Environment
from harness.environment.lines import own_programs
from harness.environment.manifests import selects
from harness.environment.toolchain import toolchain
from harness.system import variables
from harness.system.digests import digest_of
from harness.system.git.sources import Source

_FORMAT = 1  # of entries


class Inputs:
    """`install` and `setup` come from secrets and unlock what is kept, so only their digests are stored."""

    def __init__(self, environment: Environment, source: Source) -> None:
        settings, sandbox = environment.settings, environment.sandbox
        files = source.files if settings.install else {}
        self.manifests = [path for path in files if selects(settings.install_from, path)]
        seen = variables.base() | variables.network() | variables.picked(settings.env)
        path = sandbox.search_path
        self.install = digest_of(
            (_FORMAT, sandbox.active, sorted(seen.items()), environment.copies),
            (settings.install, own_programs(settings.install), toolchain(settings.install, path)),
            [(name, tuple(files[name])) for name in self.manifests],
        )
        self.setup = digest_of(
            (self.install, source.identity),
            (settings.setup, own_programs(settings.setup), toolchain(settings.setup, path)),
        )
        self.view = digest_of(self.setup, path, settings.services, settings.memory, settings.network)
        # Names the slots whose files are worth keeping for this source.
        self.family = digest_of(self.install, settings.install or settings.setup)[:12]
