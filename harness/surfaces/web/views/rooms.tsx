import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { RoomState } from "../../../rooms/rooms.ts";
import type { Line } from "../../../rooms/transcript.ts";
import type { Pass } from "../../../rooms/turns.ts";
import type { AgentStatus } from "../../../verbs/status.ts";
import { call } from "../api.ts";
import type { HomeProps } from "../hooks.ts";
import { Act, Ago, Card, Empty, Item, ItemAct, Problem } from "../parts/basics.tsx";
import { Form, type Submit } from "../parts/form.tsx";
import { Markdown } from "../parts/markdown.tsx";
import { Thread, useGathered } from "../parts/thread.tsx";
import { useLookup, useVerb } from "../reading.ts";
import { navigate, roomHref } from "../route.ts";
import { useSteady } from "../taps.ts";

const PAGE = 50;

export function Rooms({ status, route }: HomeProps): VNode {
  const name = route.query.get("name") ?? (route.rest || "default");
  const [shown, setShown] = useState<string | undefined>(undefined);
  const all = useVerb("rooms", {}).data;
  const open: Submit = async (field) =>
    navigate(roomHref((await call("room", { room: field("room"), join: true })).name));
  return (
    <div class="stack wide">
      <div class="row">
        {all?.map((each) => (
          <a
            key={each.name}
            class="room-link"
            href={roomHref(each.name)}
            aria-current={each.name === shown ? "page" : undefined}
          >
            #{each.name}
          </a>
        ))}
        <Form name="room" submit="Open" does={open}>
          <input name="room" required aria-label="Room" placeholder="Another room" />
        </Form>
      </div>
      <Room key={name} given={`#${name}`} agents={status.agents} onShown={setShown} />
    </div>
  );
}

interface RoomProps {
  /** With its `#`, since a name may begin with another. */
  given: string;
  agents: AgentStatus[];
  onShown: (name: string | undefined) => void;
}

function Room({ given, agents, onShown }: RoomProps): VNode {
  const [limit, setLimit] = useState(PAGE);
  const [note, setNote] = useState("");
  const { last: room, error } = useLookup("room", { room: given, limit });
  const lines = useGathered(room?.lines, ({ id }) => id);
  useEffect(() => onShown(room?.name), [room?.name]);
  // What was said of who is there or muted holds only until that changes.
  useEffect(() => setNote(""), [room?.agents.map(({ agent, muted }) => `${agent} ${muted}`).join()]);
  if (!room) return <Problem text={error} />;
  const name = `#${room.name}`;
  const hasEarlier = room.lines.length >= limit;
  const passes = (room.passes ?? []).filter(({ at }) => !hasEarlier || at >= (lines[0]?.at ?? 0));
  const entries: (Line | Pass)[] = [...lines, ...passes].sort((a, b) => a.at - b.at);
  const say: Submit = async (field, key) =>
    setNote((await call("say", { room: name, text: field("text") }, { key })).notices.join(" "));
  const save = async (): Promise<void> => setNote(`Saved to ${(await call("save", { room: name })).path}`);
  return (
    <div class="room">
      <Card
        title={room.topic ? `${name}: ${room.topic}` : name}
        action={
          <Act kind="quiet" does={save}>
            Save
          </Act>
        }
      >
        <Thread
          label="Lines"
          first={lines[0]?.id}
          last={entries.at(-1)?.at}
          onEarlier={hasEarlier ? () => setLimit(lines.length + PAGE) : undefined}
        >
          {!lines.length && (
            <Empty title="Nothing has been said">A line goes to the agents that it is relevant to.</Empty>
          )}
          {entries.map((entry) =>
            "author" in entry ? (
              <div key={entry.id} class={`bubble ${entry.kind === "agent" ? "theirs" : "mine"}`}>
                {entry.kind === "agent" ? <Markdown text={entry.text} /> : <p class="plain">{entry.text}</p>}
                <small>
                  {entry.author} · <Ago at={entry.at} />
                </small>
              </div>
            ) : (
              <p key={`pass ${entry.id}`} class="divider">
                {entry.text}
              </p>
            ),
          )}
        </Thread>
        <Form name={`say ${name}`} submit="Say" does={say}>
          <input
            name="text"
            required
            autocomplete="off"
            aria-label="Line"
            placeholder="To the room, or @name, @everyone, @jam"
          />
        </Form>
        {room.held > 0 && (
          <p class="notice">
            The agents have used their turns. <Act does={() => call("continue", { room: name })}>Continue</Act>
          </p>
        )}
        {note && (
          <p class="muted" role="status">
            {note}
          </p>
        )}
      </Card>
      <Roster room={room} agents={agents} />
    </div>
  );
}

function Roster({ room: { name, agents: seats }, agents }: { room: RoomState; agents: AgentStatus[] }): VNode {
  const room = `#${name}`;
  const names = useSteady([...seats.map(({ agent }) => agent), ...agents.map((each) => each.name)], (each) => each, 0);
  return (
    <Card title="Roster">
      <ul class="items">
        {names.map(({ item: agent }) => {
          const seat = seats.find((each) => each.agent === agent);
          if (!seat) {
            return (
              <Item key={agent} text={agent} detail="not in this room">
                <ItemAct verb="Invite" on={agent} does={() => call("invite", { room, agent })} />
              </Item>
            );
          }
          const { muted, answering } = seat;
          const held = agents.find(
            (each) => each.name === agent && ["paused", "blocked", "stopped"].includes(each.state),
          );
          return (
            <Item
              key={agent}
              text={agent}
              detail={muted ? "muted" : (held?.state ?? (answering ? "answering" : "listening"))}
            >
              <ItemAct
                verb={muted ? "Unmute" : "Mute"}
                on={agent}
                does={() => call(muted ? "unmute" : "mute", { room, agent })}
              />
              <ItemAct verb="Kick" on={agent} does={() => call("kick", { room, agent })} />
            </Item>
          );
        })}
      </ul>
      <Form
        name={`topic ${room}`}
        submit="Set topic"
        does={(field, key) => call("topic", { room, text: field("topic") }, { key })}
        guarded
      >
        <input name="topic" aria-label="Topic" placeholder="The room's topic" />
      </Form>
    </Card>
  );
}
