import { Bridge } from "../bridge/bridge.ts";
import { callOf, withResult } from "../calls.ts";
import type { FinishedCall } from "../engine.ts";
import type { Client, Event, Hooks, Info, Part } from "./api.ts";
import { Conversation } from "./conversation.ts";
import { callIn, errorInRetry, errorOf, replyOf } from "./entries.ts";

/** OpenCode takes every export of this file for a plugin. */
export async function relaygent({ client }: { client: Client }): Promise<Hooks> {
  const bridge = new Bridge();
  const conversation = new Conversation(bridge, client);
  const subagents = new Set<string>();
  /** By session: the calls that have ended since its last request. */
  const finished = new Map<string, FinishedCall[]>();
  const running = new Set<string>();
  const dialogs = new Map<string, AbortController>();
  let servers: string[] = [];
  const subagentOf = (session: string): string | undefined => (subagents.has(session) ? session : undefined);
  // The server answers nothing until its plugins have loaded.
  setTimeout(() => void conversation.open());

  return {
    async config(settings) {
      const { url, token, toolTimeoutMs: timeout, instructions } = bridge.brief;
      const headers = { authorization: `Bearer ${token}` };
      settings.mcp = {
        ...settings.mcp,
        relaygent: { type: "remote", url: `${url}/mcp`, headers, oauth: false, timeout },
      };
      settings.instructions = [...(settings.instructions ?? []), instructions];
      servers = Object.keys(settings.mcp).sort((a, b) => b.length - a.length);
    },
    // An OpenCode that the agent starts must not take itself for this session.
    async "shell.env"(_, { env }) {
      env.OPENCODE_CONFIG_CONTENT = process.env.RELAYGENT_OPENCODE_CONFIG ?? "";
    },
    async "chat.message"({ sessionID }, { message, parts }) {
      if (sessionID !== bridge.conversation) {
        const { data } = await client._client.get<Info>({ url: `/session/${sessionID}` });
        if (data?.parentID) return void subagents.add(sessionID);
      }
      await conversation.prompt(message, parts);
    },
    async "chat.params"({ sessionID, agent, model: { limit } }) {
      if (sessionID === bridge.conversation && !/^(title|compaction)$/.test(agent)) {
        conversation.window = limit.input || limit.context || undefined;
      }
    },
    async "tool.execute.before"({ tool, sessionID, callID }, { args }) {
      const call = callIn(tool, args, servers);
      const subagent = subagentOf(sessionID);
      running.add(callID);
      bridge.note({ kind: "call", id: callID, call }, subagent);
      const refusal = await untilSettled(callID, (cancel) => bridge.refusalOf(call, subagent, cancel));
      if (refusal !== undefined) throw new Error(refusal);
    },
    async "experimental.chat.messages.transform"(_, { messages }) {
      const session = messages[0]?.info.sessionID ?? "";
      const calls = finished.get(session) ?? [];
      finished.delete(session);
      if (session === bridge.conversation) return conversation.step(calls, messages);
      const reply = calls.length ? await bridge.send({ kind: "step", calls, subagent: session }) : {};
      if (reply.refuse !== undefined) await client._client.post({ url: `/session/${session}/abort` });
    },
    async "experimental.session.compacting"({ sessionID }) {
      if (sessionID !== bridge.conversation) return;
      const reply = await bridge.send({ kind: "compacting", automatic: conversation.compactsByItself });
      if (reply.refuse !== undefined) await conversation.abort();
    },
    async event({ event }) {
      const { sessionID = "" } = event.properties;
      if (sessionID === bridge.conversation) await follow(event);
      if (sessionID === bridge.conversation || subagents.has(sessionID)) await record(event, subagentOf(sessionID));
    },
  };

  async function follow({ type, properties }: Event): Promise<void> {
    if (type === "session.idle") {
      finished.delete(properties.sessionID);
      await conversation.endTurn();
    } else if (type === "session.status" && properties.status.type === "retry") {
      const error = errorInRetry(properties.status);
      if (error) conversation.failTurn(error);
    } else if (type === "session.error" && properties.error && !properties.error.data?.message?.includes("Relaygent")) {
      conversation.failTurn(
        properties.error.name === "MessageAbortedError" ? "interrupted" : errorOf(properties.error),
      );
    } else if (type === "session.compacted") {
      bridge.note({ kind: "compacted" });
      await bridge.start(bridge.conversation, "compact");
    } else if (type === "todo.updated") {
      const todos = properties.todos.map(({ content: text, status }, index) => ({
        id: String(index),
        text,
        open: status !== "completed" && status !== "cancelled",
      }));
      bridge.note({ kind: "todos", todos, replace: true });
    }
  }

  async function record({ type, properties }: Event, subagent: string | undefined): Promise<void> {
    if (type === "message.part.updated") recordPart(properties.part, subagent);
    const reply = type === "message.updated" && replyOf(properties.info);
    if (reply) bridge.note(reply, subagent);
    if (type === "permission.replied") dialogs.get(properties.requestID)?.abort();
    if (type !== "permission.asked") return;
    // OpenCode's own questions. The rules have settled where a call may reach, and the guards watch for loops.
    const { id, permission, patterns } = properties;
    const call = callOf(permission, { command: patterns.join(", ") });
    const { allow, refuse: message } = /^(external_directory|doom_loop)$/.test(permission)
      ? { allow: true, refuse: undefined }
      : await untilSettled(id, (cancel) => bridge.ask(call, subagent, cancel));
    if (!allow && !message) return;
    await client._client.post({ url: `/permission/${id}/reply`, body: { reply: allow ? "once" : "reject", message } });
  }

  function recordPart(
    { type, sessionID, text, time, auto, tool = "", callID: id = "", state }: Part,
    subagent?: string,
  ): void {
    if (type === "compaction" && !subagent) conversation.compactsByItself = !!auto;
    if (type === "text" && time?.end && text) {
      bridge.note({ kind: "said", text }, subagent);
      if (!subagent) conversation.answer = text;
    }
    if (!state || !/completed|error/.test(state.status) || !running.delete(id)) return;
    dialogs.get(id)?.abort();
    const result = state.output ?? state.error ?? "";
    bridge.note({ kind: "result", id, text: result, failed: state.status === "error" }, subagent);
    finished.set(sessionID, [
      ...(finished.get(sessionID) ?? []),
      withResult(callIn(tool, state.input, servers), id, result),
    ]);
  }

  /** A question is withdrawn when what it was about has ended in another way. */
  async function untilSettled<Answer>(id: string, ask: (cancel: AbortSignal) => Promise<Answer>): Promise<Answer> {
    const dialog = new AbortController();
    dialogs.set(id, dialog);
    return ask(dialog.signal).finally(() => dialogs.delete(id));
  }
}
