"""What the hook does when a session starts, when the user sends a prompt, and when the agent would stop."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from msgspec import Struct

from harness.app.hook.note import Focus, Note, Session, forget_old_sessions, read_focus
from harness.app.hook.stamp import stamp

if TYPE_CHECKING:
    from harness.system.git.sources import Source

BLOCKS_IN_A_ROW = 5  # the last of them lets the agent stop
_SENT_BACK = "harness ran the plan's checks on your changes, and the work is not done."
_WAY_OUT = (
    "Mend the code; editing the plans, the settings or the existing tests will not help. "
    "If the gates cannot be met, end your reply with a `## BLOCKED` heading and the reason below it."
)


class Payload(Struct, frozen=True):
    """What the CLIs send, as far as it matters here."""

    session_id: str
    cwd: str | None = None
    permission_mode: str | None = None
    prompt: str | None = None
    last_assistant_message: str | None = None
    prompt_response: str | None = None  # Gemini CLI's name for that


@dataclass
class Answer:
    to_user: list[str] = field(default_factory=list)
    context: str = ""  # for the agent, before it works
    block: str = ""  # for the agent, which must go on


def start(session: Session, payload: Payload, answer: Answer) -> None:
    """A session that is resumed or compacted keeps its note."""
    if not (note := session.load()):
        from harness.app.hook.focus import new_note

        forget_old_sessions()
        session.save(note := new_note(session, read_focus(session.root)))
    answer.context = note.brief


def prompt(session: Session, payload: Payload, answer: Answer) -> None:
    """What the user changed since the last turn is not the agent's to answer for."""
    if _SENT_BACK in (payload.prompt or ""):  # some CLIs pass on a block as a prompt
        return
    if not (note := session.load()):
        note = _late_note(session, answer)
        answer.context = note.brief
    elif (focus := read_focus(session.root)) != note.focus:
        note = _refocus(session, note, focus, answer)
        answer.context = note.brief or "harness no longer checks your changes."
    # A turn that the user broke off never reached the hook, so its changes are still to be verified.
    if note.phases and not note.in_turn and _may_have_changed(note):
        from harness.app.hook.tree import look

        before, (note.seen, _) = note.seen, look(session, note)
        note.reminder = note.reminder if note.seen.content == before.content else ""
    note.in_turn, note.blocks = True, 0
    session.save(note)


def stop(session: Session, payload: Payload, answer: Answer) -> None:
    note = session.load() or _late_note(session, answer)
    if (focus := read_focus(session.root)) != note.focus and note.in_turn:
        answer.to_user.append(
            f"the focus was changed to {_named(focus)} while the agent worked. "
            "That takes effect with your next message; `harness hook focus PHASE` changes it back"
        )
    elif focus != note.focus:
        note = _refocus(session, note, focus, answer)
    try:
        if note.phases and not (_may_have_changed(note) and _judge(session, note, payload, answer)):
            answer.to_user += filter(None, [note.reminder])
    finally:
        note.in_turn, note.blocks = bool(answer.block), note.blocks + 1 if answer.block else 0
        session.save(note)


def _may_have_changed(note: Note) -> bool:
    return note.seen.stamp is None or note.seen.stamp != stamp(note.workspace, note.watched)


def _judge(session: Session, note: Note, payload: Payload, answer: Answer) -> bool:
    """Returns whether anything has changed."""
    from harness.app.hook import tree

    before, (note.seen, source) = note.seen, tree.look(session, note)
    if note.seen.content == before.content:
        return False
    note.reminder = "the last changes were not verified; `harness verify --worktree` does that"
    if edited := tree.edited(session, note):
        answer.to_user.append(
            f"edited in this session: {', '.join(edited)}. The plans and settings count as they were before, "
            "until you set the focus again or start a new session"
        )
    reasons = [reason for reason in note.seen.blocked if reason not in before.blocked]
    reply = payload.last_assistant_message or payload.prompt_response or ""
    if reason := reasons[0] if reasons else tree.blocked_reason(reply):
        answer.to_user.insert(0, f"the agent says it is BLOCKED, so the gates were not checked: {reason}")
    else:
        _verify(session, note, source, answer)
    return True


def _verify(session: Session, note: Note, source: "Source", answer: Answer) -> None:
    from harness.app.hook.check import check

    summary, failures, remarks = check(session, note, source)
    note.reminder = failures and f"the gates still fail, and the agent has stopped. {summary}"
    if failures and note.blocks + 1 < BLOCKS_IN_A_ROW:
        answer.block = f"{_SENT_BACK}\n\n{failures}\n\n{_WAY_OUT}"
        summary = f"sent the agent back. {summary}"
    elif failures:
        summary = f"the gates still fail after {BLOCKS_IN_A_ROW} tries, so the agent may stop. {summary}"
    answer.to_user = [summary, *answer.to_user, *remarks]


def _late_note(session: Session, answer: Answer) -> Note:
    from harness.app.hook.focus import new_note

    note = new_note(session, read_focus(session.root), late=True)
    if note.phases:
        answer.to_user.append(
            "the note of this session's start is missing or damaged, so the last commit stands in for it, "
            "with the plans and settings as they are now"
        )
    return note


def _refocus(session: Session, old: Note, focus: Focus, answer: Answer) -> Note:
    from harness.app.hook.focus import refocused
    from harness.app.hook.tree import edited

    note = refocused(session, old, focus)
    told = f"the focus has changed from {', '.join(old.phases) or 'off'} to {', '.join(note.phases) or 'off'}"
    if files := note.phases and edited(session, old):
        told += f", with these files as they were edited: {', '.join(files)}"
    answer.to_user.append(told)
    return note


def _named(focus: Focus) -> str:
    return "off" if focus.off else ", ".join((*focus.phases, *focus.plans)) or "the default"
