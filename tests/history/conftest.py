import pytest

from tests.projects import plan


@pytest.fixture
def task(project):
    """A project whose one phase wants 42 in a file."""
    return project.write({"plans/one.md": plan("cat answer # D1: 42")})
