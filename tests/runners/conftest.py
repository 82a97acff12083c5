import os

import pytest

from tests.projects import TOOLCHAINS


@pytest.fixture
def tools(monkeypatch, needs):
    """`tools("newest/bun/bin")` puts folders of scripts/install-toolchains first on PATH."""

    def put_first(*names):
        folders = [TOOLCHAINS / name for name in names]
        needs(*(f"{folder}/missing" for folder in folders if not folder.is_dir()))
        monkeypatch.setenv("PATH", os.pathsep.join([*map(str, folders), os.environ["PATH"]]))

    return put_first
