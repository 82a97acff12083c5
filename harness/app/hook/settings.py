"""The settings that are in force in a checkout. An agent's edits to them never count within its turn."""

import msgspec

from harness.app.hook.state import Checkout, Layout, State
from harness.config import SETTINGS_FILE, Settings
from harness.errors import HarnessError
from harness.project.project import Project


def project_with(checkout: Checkout, settings: bytes) -> Project:
    if not settings:
        return Project(checkout.root, Settings())
    from harness.config.file import read_settings
    from harness.system.textfile import decode

    document = read_settings(decode(settings, SETTINGS_FILE), SETTINGS_FILE)
    return Project(checkout.root, msgspec.convert(document.data, Settings), document)


def layout_of(checkout: Checkout, settings: bytes) -> Layout:
    project = project_with(checkout, settings)
    secrets: tuple[str, ...] = ()
    if project.settings.copy:
        from harness.project.state import secret_files
        from harness.system.git.sources import Repository

        secrets = tuple(map(str, secret_files(project, Repository.find(project.workspace))))
    return Layout(settings, str(project.workspace.resolve()), secrets)


def adopt(checkout: Checkout, state: State, settings: bytes) -> list[str]:
    """At the user's message, take up the file as it is. Gives what the user is to hear."""
    if not state.layout:
        state.layout = layout_of(checkout, settings)
    if settings == state.layout.settings or not _counts(state, settings):
        return []
    try:
        layout = layout_of(checkout, settings)
    except HarnessError as error:
        return [f"the earlier settings still count: {error}"]
    if layout.workspace != state.layout.workspace:
        state.last, state.turn, state.open, state.parked = None, None, [], {}
    if state.turn:
        state.turn.base = msgspec.structs.replace(state.turn.base, settings=settings)
    state.layout = layout
    return []


def _counts(state: State, settings: bytes) -> bool:
    """The user's edit does. An agent's does once its turn is settled, unless it loosened the rules."""
    left = state.turn.left if state.turn else state.last
    if left and left.settings != settings:
        return True
    findings = (each.finding for each in state.open)
    return not (state.turn or any(f.kind == "changed-check" and f.path == SETTINGS_FILE for f in findings))
