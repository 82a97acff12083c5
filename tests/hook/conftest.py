import pytest

from tests.hook.sessions import CALC, SUITE, AgentSession, install
from tests.projects import plan


@pytest.fixture
def session(project):
    """In a project with two functions, a passing test of each, and no plan."""
    install(project, "claude")
    return AgentSession(project.commit(CALC, **SUITE))


@pytest.fixture
def planned(project):
    """In a project whose first phase fails."""
    install(project, "claude")
    plans = {"plans/a.md": plan("cat answer # D1: 42"), "plans/b.md": plan("test -e later # D1")}
    return AgentSession(project.commit({"answer": "0", **plans}))
