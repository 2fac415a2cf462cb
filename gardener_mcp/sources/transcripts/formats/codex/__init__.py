"""Codex: bare, legacy and paginated rollouts, and the prompt list `history.jsonl`."""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property

from gardener_mcp.base.checkouts import remote_name
from gardener_mcp.sources.transcripts.events import Event, Heading, Moment, answer, aside
from gardener_mcp.sources.transcripts.formats.codex.calls import CALL_TYPES, OUTPUT_TYPES, Calls
from gardener_mcp.sources.transcripts.formats.codex.titles import title_of
from gardener_mcp.sources.transcripts.keys import counted_key, digest, forget_occurrences
from gardener_mcp.sources.transcripts.prose import Injections, inside, joined, text_parts
from gardener_mcp.sources.transcripts.reader import Reader
from gardener_mcp.sources.transcripts.values import (
    Record,
    as_record,
    as_records,
    as_stamp,
    as_text,
    parse,
)

EVENT_ROLES = {"user_message": "user", "agent_message": "assistant"}
ITEM_ROLES = {"UserMessage": "user", "AgentMessage": "assistant"}
PART_TYPES = ("text", "Text", "input_text", "output_text")
IDE_REQUEST = re.compile(r"^## My request(?: for Codex)?:", re.MULTILINE)
INJECTIONS = Injections(
    "environment_context",
    "user_instructions",
    "INSTRUCTIONS",
    "skill",
    "turn_aborted",
    "subagent_notification",
    "user_shell_command",
    "hook_prompt",
    "oai-mem-citation",
)
IMPORTED_TOOL_TRAFFIC = ("[external_agent_tool_call", "[external_agent_tool_result")
# What the model is sent under the user's name, though nobody typed it.
CONTEXT_PART = re.compile(
    r"# AGENTS\.md|</?image\b[^>]*>\Z|<(?:environment_context|INSTRUCTIONS|skill|turn_aborted)>"
    r"|<([a-z]+_[a-z_]+)\b.*</\1>\Z|Warning: apply_patch was requested",
    re.DOTALL,
)
# Scheduled runs and goal loops, which are logged as if the user had typed them.
MACHINE_TEXT = re.compile(r"<(heartbeat|codex_internal_context|goal_context)\b.*</\1>", re.DOTALL)
ANSWERS_TAG = "send_user_message_question_reply"
PLAN_APPROVAL = "Implement the plan."
SUMMARY_OPENING = re.compile(r"\AAnother language model started[^:\n]*:?")
TURN_EVENTS = ("task_started", "task_complete", "turn_aborted", "error")
OTHER_KINDS = (
    *("session_meta", "turn_context", "compacted", "world_state", "token_count", "reasoning"),
    *("agent_reasoning", "context_compacted", "ghost_snapshot", "item_started", "thread_"),
    *("exec_", "patch_", "mcp_", "web_search", "view_image", "collab_", "turn_diff"),
    *("additional_tools", "token_usage_record"),
    *("entered_review", "exited_review", *TURN_EVENTS, *CALL_TYPES, *OUTPUT_TYPES),
)
"""How the types of the records that hold no message begin."""
LIMIT_WORDS = re.compile(r"(?:usage|rate)[ _]limit|quota|429 Too Many", re.IGNORECASE)
BOOKKEEPING = re.compile(rb'"payload":\{"type":"(?:token_count|reasoning|agent_reasoning)"')
TOOL_OUTPUT = re.compile(rb'"type":"response_item","payload":\{"type":"\w+_output"')
ENVELOPE_BYTES = 200
UUID_LENGTH = 36


class Format(Reader):
    """Reads each turn once, though it is stored as an event and as an item for the model.

    Events are what the user saw. Items also carry injected context, so they count only until
    the file shows an event. Keys are made of the turn id and the text, which forks and
    migrations both keep.
    """

    author = "codex"

    def records_in(self, raw: bytes) -> Sequence[Record] | None:
        if BOOKKEEPING.search(raw, 0, ENVELOPE_BYTES):
            return ()
        if not self.state.get("calls") and TOOL_OUTPUT.search(raw, 0, ENVELOPE_BYTES):
            return ()
        return super().records_in(raw)

    def events(self, record: Record, line: int | None) -> Iterable[Event]:
        kind, payload = record.get("type"), as_record(record.get("payload"))
        if kind is None and "session_id" in record:
            return self._history_turns(record, line)
        if kind == "session_meta" or (kind is None and "id" in record):
            self._note_session(payload or record)
            return ()
        if self._is_left_out(record):
            return ()
        if kind == "turn_context":
            self._note_turn(payload)
            return ()
        if kind == "event_msg":
            role, text = self._event(payload)
        else:
            payload = payload or record
            role, text = self._model_item(payload)
        state = self.state
        session = state.get("session") or self.file_label
        time = as_stamp(record.get("timestamp")) or state.get("started") or None
        at = Moment(session, time, state.get("cwd") or None, line)
        if not text:
            return self._actions_in(record, payload, at)
        # Also what is then left out is counted: the keys in stores depend on these counts.
        key = counted_key(state, state.get("turn") or state.get("thread") or session, role, text)
        if MACHINE_TEXT.fullmatch(text) or _is_summary_copy(record, payload):
            return ()
        if role == "user":
            return self._prompt(key, at, text)
        return self._reply(key, at, text, as_record(payload.get("item")) or payload)

    def knows(self, record: Record) -> bool:
        payload = as_record(record.get("payload")) or record
        kind = as_text(payload.get("type") or record.get("type"))
        if self._is_left_out(record) or kind.startswith(OTHER_KINDS):
            return True
        if kind == "message":
            parts = as_records(payload.get("content"))
            return bool(parts) and all(map(_is_known_part, parts))
        if kind == "item_completed":
            item = as_record(payload.get("item"))
            return as_text(item.get("type")) not in ITEM_ROLES or "content" in item
        if kind in EVENT_ROLES:
            return "message" in payload
        is_bare_header = not kind and "instructions" in record
        return is_bare_header or "record_type" in record

    @cached_property
    def _calls(self) -> Calls:
        return Calls(self.actions)

    @cached_property
    def _title(self) -> str | None:
        return title_of(self.path, self.state.get("session", ""))

    def _heading(self, at: Moment) -> Heading:
        heading = self.headings[at.session]
        heading.title = self._title
        heading.branch = self.state.get("branch") or None
        heading.commit = self.state.get("commit") or None
        if origin := self.state.get("origin"):
            heading.origin = tuple(origin)
        return heading

    def _prompt(self, key: str, at: Moment, text: str) -> list[Event]:
        self._heading(at).ends("cut")
        is_aside = self.state.get("stage") == "working"
        self._note_work()
        proposed = self.actions.close("proposal")
        if proposed and text == PLAN_APPROVAL:
            where = Moment(*proposed["at"])
            approved = self.actions.proposal(proposed["call"], where, proposed["text"], True)
            return [*approved, at.event(key, "user", text)]
        if answers := _answers_in(key, at, text):
            return answers
        return [aside(key, at, text) if is_aside else at.event(key, "user", text)]

    def _reply(self, key: str, at: Moment, text: str, item: Record) -> list[Event]:
        events = [at.event(key, "assistant", text)]
        # Older files mark neither the end of a turn nor its final answer.
        is_final = item.get("phase") == "final_answer" or "stage" not in self.state
        self._heading(at).ends("finished" if is_final else "cut")
        self._note_work()
        if item.get("type") == "Plan":
            self.actions.remember("proposal", {"call": key, "text": text, "at": at.as_list()})
            events += self.actions.proposal(key, at, text)
        return events

    def _actions_in(self, record: Record, payload: Record, at: Moment) -> list[Event]:
        """The events of a record that is no turn."""
        kind, heading = as_text(payload.get("type")), self._heading(at)
        if record.get("type") == "compacted":
            text = SUMMARY_OPENING.sub("", as_text(payload.get("message")))
            return self.actions.summary(digest(text), at, text)
        if kind in CALL_TYPES:
            self._note_work()
            return self._calls.started(payload, at, heading)
        if kind in OUTPUT_TYPES:
            return self._calls.returned(payload, at, heading, has_items="ordinal" in record)
        if kind in TURN_EVENTS:
            return self._turn_event(kind, payload, heading)
        item = as_record(payload.get("item")) or payload
        return self._calls.completed(as_text(item.get("type")), item, at, heading)

    def _note_work(self) -> None:
        if self.state.get("stage") == "started":
            self.state["stage"] = "working"

    def _turn_event(self, kind: str, payload: Record, heading: Heading) -> list[Event]:
        """Follow the start or end of a turn. One without work, as for `/compact`, ends nothing."""
        has_worked = self.state.get("stage", "working") == "working"
        if kind == "task_started" or "stage" in self.state:
            self.state["stage"] = "started" if kind == "task_started" else "over"
        error = payload if kind == "error" else as_record(payload.get("error"))
        if error:
            message = as_text(error.get("message"))
            is_limit = LIMIT_WORDS.search(f"{error.get('codex_error_info')} {message}")
            heading.ends("limit" if is_limit else "error", message)
        elif kind == "turn_aborted":
            heading.ends("interrupted")
        elif kind == "task_complete" and has_worked:
            heading.ends("asking" if self.actions.is_open("proposal") else "finished")
        return self._calls.turn_ended(was_completed=kind in ("task_complete", "error"))

    def _history_turns(self, record: Record, line: int | None) -> Iterable[Event]:
        session, time = as_text(record["session_id"]), as_stamp(record.get("ts"))
        if text := as_text(record.get("text")).strip():
            key = counted_key(self.state, session, time, text)
            yield Event(key, "user", text, session or self.file_label, time, None, line)

    def _note_session(self, header: Record) -> None:
        """Keep what a header says of its conversation."""
        # A second header opens a fork's copy of its parent, whose keys the copy must share.
        self.state["thread"] = as_text(header.get("id"))
        if "session" in self.state:
            return
        first_own = header.get("subagent_history_start_ordinal")
        source, git = as_record(header.get("source")), as_record(header.get("git"))
        self.state.update(
            session=self.state["thread"],
            cwd=as_text(header.get("cwd")),
            started=as_stamp(header.get("timestamp")) or "",
            branch=as_text(git.get("branch")),
            commit=as_text(git.get("commit_hash")),
            subagent="subagent" in source or "internal" in source,
            first_own=first_own if isinstance(first_own, int) else 0,
        )
        if self.state["cwd"] and (remote := remote_name(as_text(git.get("repository_url")))):
            self.state["origin"] = [self.state["cwd"], remote, self.state["started"]]

    def _is_left_out(self, record: Record) -> bool:
        """Whether a record is an unwanted subagent's, or one that a subagent inherited."""
        if self.state.get("subagent") and not self.include_sidechain:
            return True
        ordinal = record.get("ordinal")
        return isinstance(ordinal, int) and ordinal < self.state.get("first_own", 0)

    def _note_turn(self, payload: Record) -> None:
        """Keep the folder and the id of the turn that begins."""
        if cwd := as_text(payload.get("cwd")):
            self.state["cwd"] = cwd
        turn = as_text(payload.get("turn_id"))
        # Shorter ids are counters, which recur in other sessions.
        if len(turn) >= UUID_LENGTH and turn != self.state.get("turn"):
            self.state["turn"] = turn
            forget_occurrences(self.state)

    def _event(self, payload: Record) -> tuple[str, str]:
        """The role and text of an event; no text if its item has been read already."""
        kind = as_text(payload.get("type"))
        if kind == "task_started":
            self._note_turn(payload)
        item = as_record(payload.get("item")) if kind == "item_completed" else {}
        if item.get("type") == "Plan":
            return "assistant", as_text(item.get("text")).strip()
        role = EVENT_ROLES.get(kind) or ITEM_ROLES.get(as_text(item.get("type")))
        if not role:
            return "", ""
        self.state[f"{role}_events"] = True
        text = _said(role, text_parts(item.get("content", payload.get("message")), PART_TYPES))
        was_read_as_item = self.state.pop(f"{role}_item", None) == _mark(text)
        return role, "" if was_read_as_item else text

    def _model_item(self, item: Record) -> tuple[str, str]:
        """The role and text of an item; no text once the file has shown events of that role."""
        role = item.get("role") if item.get("type") == "message" else None
        if role not in ("user", "assistant") or self.state.get(f"{role}_events"):
            return "", ""
        parts = text_parts(item.get("content"), PART_TYPES)
        if role == "user":
            self._note_bare_cwd(parts)
            parts = [part for part in parts if not CONTEXT_PART.match(part.strip())]
        if text := _said(role, parts):
            self.state[f"{role}_item"] = _mark(text)
        return role, text

    def _note_bare_cwd(self, parts: list[str]) -> None:
        """Take the folder from the context for the model, where the oldest rollouts have it."""
        for part in parts:
            if not self.state.get("cwd") and part.startswith("<environment_context>"):
                found = re.search(r"(?:<cwd>|Current working directory: )([^<\n]+)", part)
                self.state["cwd"] = found[1].strip() if found else ""


def _is_known_part(part: Record) -> bool:
    return "text" in part if part.get("type") in PART_TYPES else "image_url" in part


def _mark(text: str) -> str:
    """A hash of a text without its spacing, in which a turn's two copies may differ."""
    return digest("".join(text.split()))


def _said(role: str, parts: list[str]) -> str:
    """The text of these parts, without injected context and tool traffic."""
    text = joined(map(INJECTIONS.strip, parts))
    if role == "user":
        return IDE_REQUEST.split(text, maxsplit=1)[-1].strip() if text.startswith("#") else text
    return "" if text.startswith((*IMPORTED_TOOL_TRAFFIC, "<proposed_plan>")) else text


def _is_summary_copy(record: Record, payload: Record) -> bool:
    """Whether a reply is the model's answer to a request to compact."""
    metadata = as_record(record.get("metadata") or payload.get("metadata"))
    return bool(metadata.get("compaction_output"))


def _answers_in(key: str, at: Moment, text: str) -> list[Event]:
    """The answers in a prompt that only wraps them. The first one keeps the prompt's key."""
    if not text.startswith(f"<{ANSWERS_TAG}>"):
        return []
    events: list[Event] = []
    for number, item in enumerate(as_records(parse((inside(text, ANSWERS_TAG) or "").encode()))):
        if chosen := joined(text_parts(item.get("answer"))):
            own_key = f"{key} {number}" if events else key
            events.append(answer(own_key, at, chosen, as_text(item.get("question"))))
    return events
