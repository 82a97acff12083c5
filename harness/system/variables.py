"""The scrubbed environments of checks, setup and agents."""

import os
import re
import sys
from collections.abc import Iterable
from pathlib import Path

from harness.system.secret_values import is_secret_name

_NETWORK_NAME = re.compile(
    r"(https?|all|no)_proxy|ssl_cert_(file|dir)|(requests|curl)_ca_bundle|node_extra_ca_certs|git_ssl_cainfo"
    r"|(pip|uv|p?npm_config|yarn|bun_config|corepack)_\w+|go(no)?(proxy|sumdb)|goprivate|goinsecure",
    re.IGNORECASE,
)
# Version managers look for their toolchains under HOME, which is replaced.
_TOOLCHAIN_HOMES = {
    "PYENV_ROOT": ".pyenv",
    "UV_PYTHON_INSTALL_DIR": ".local/share/uv/python",
    "RBENV_ROOT": ".rbenv",
    "NODENV_ROOT": ".nodenv",
    "NVM_DIR": ".nvm",
    "VOLTA_HOME": ".volta",
    "RUSTUP_HOME": ".rustup",
    "CARGO_HOME": ".cargo",
    "GOMODCACHE": "go/pkg/mod",
    "ASDF_DATA_DIR": ".asdf",
    "MISE_DATA_DIR": ".local/share/mise",
    "MISE_CONFIG_DIR": ".config/mise",
}
_TOOLCHAIN_NAMES = ("PYENV_VERSION", "RUSTUP_TOOLCHAIN", "JAVA_HOME", "GOROOT", "DOTNET_ROOT", "SDKROOT")


def search_path() -> list[str]:
    """PATH without relative entries, which would mean something else in a checkout."""
    return [entry for entry in os.environ.get("PATH", os.defpath).split(os.pathsep) if entry.startswith("/")]


def picked(names: Iterable[str]) -> dict[str, str]:
    return {name: os.environ[name] for name in names if name in os.environ}


def toolchains() -> dict[str, str]:
    home = Path.home()
    found = {
        name: str(home / folder) for name, folder in _TOOLCHAIN_HOMES.items() if (home / folder).is_dir()
    }
    return found | picked([*_TOOLCHAIN_HOMES, *_TOOLCHAIN_NAMES])


def base() -> dict[str, str]:
    locale = "en_US.UTF-8" if sys.platform == "darwin" else "C.UTF-8"
    return toolchains() | picked(["USER", "LOGNAME"]) | {"LANG": locale, "TERM": "dumb"}


def network() -> dict[str, str]:
    """Proxies, certificates and package mirrors."""
    return picked(name for name in os.environ if _NETWORK_NAME.fullmatch(name) and not is_secret_name(name))
