import type { VNode } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import type { RoomState } from "../../../rooms/rooms.ts";
import { call } from "../api.ts";
import { useVerb, type ViewProps } from "../hooks.ts";
import { Act, Ago, Card, Empty, Form, Item, ItemAct, Problem, type Submit } from "../parts/basics.tsx";
import { Markdown } from "../parts/markdown.tsx";
import { hrefOf, navigate } from "../route.ts";

const PAGE = 50;

export function Rooms({ agent, status, rest }: ViewProps): VNode {
  const [limit, setLimit] = useState(PAGE);
  const [note, setNote] = useState("");
  const { data: room, error } = useVerb("room", { room: rest || undefined, limit });
  const all = useVerb("rooms", {}, "changes", room?.name).data;
  const newest = room?.lines.at(-1)?.id;
  useLayoutEffect(() => document.querySelector(".room-lines")?.scrollTo(0, 1e9), [newest]);
  const name = `#${room?.name}`;
  const say: Submit = async (field) =>
    setNote((await call("say", { room: name, text: field("text") })).notices.join(" "));
  const open: Submit = async (field) =>
    navigate(hrefOf(agent.name, "rooms", (await call("room", { room: field("room"), join: true })).name));
  const save = async (): Promise<void> => setNote(`Saved to ${(await call("save", { room: name })).path}`);
  return (
    <div class="stack wide">
      <div class="row">
        {all?.map((each) => (
          <a
            key={each.name}
            class="room-link"
            href={hrefOf(agent.name, "rooms", each.name)}
            aria-current={each.name === room?.name ? "page" : undefined}
          >
            #{each.name}
          </a>
        ))}
        <Form submit="Open" does={open}>
          <input name="room" required aria-label="Room" placeholder="Another room" />
        </Form>
      </div>
      <Problem text={error} />
      {room && (
        <Card
          title={room.topic ? `${name}: ${room.topic}` : name}
          action={
            <Act kind="quiet" does={save}>
              Save
            </Act>
          }
        >
          <div class="thread room-lines" role="log" aria-label="Lines" tabIndex={0}>
            {room.lines.length >= limit && (
              <button type="button" class="quiet" onClick={() => setLimit(limit + PAGE)}>
                Show earlier lines
              </button>
            )}
            {!room.lines.length && (
              <Empty title="Nothing has been said">A line goes to the agents that it is relevant to.</Empty>
            )}
            {room.lines.map(({ id, author, kind, text, at }) => (
              <div key={id} class={`bubble ${kind === "agent" ? "theirs" : "mine"}`}>
                {kind === "agent" ? <Markdown text={text} agent={agent.name} /> : <p class="plain">{text}</p>}
                <small>
                  {author} · <Ago at={at} />
                </small>
              </div>
            ))}
          </div>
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
          <Form submit="Say" does={say}>
            <input
              name="text"
              required
              autocomplete="off"
              aria-label="Line"
              placeholder="To the room, or @name, @everyone, @jam"
            />
          </Form>
        </Card>
      )}
      {room && <Roster room={room} others={status.agents.map((each) => each.name)} />}
    </div>
  );
}

function Roster({ room: { name, agents }, others }: { room: RoomState; others: string[] }): VNode {
  const room = `#${name}`;
  const absent = others.filter((other) => !agents.some(({ agent }) => agent === other));
  return (
    <Card title="Roster">
      <ul class="items">
        {agents.map(({ agent, muted, answering }) => (
          <Item key={agent} text={agent} detail={muted ? "muted" : answering ? "answering" : "listening"}>
            <ItemAct
              verb={muted ? "Unmute" : "Mute"}
              on={agent}
              does={() => call(muted ? "unmute" : "mute", { room, agent })}
            />
            <ItemAct verb="Kick" on={agent} does={() => call("kick", { room, agent })} />
          </Item>
        ))}
        {absent.map((agent) => (
          <Item key={agent} text={agent} detail="not in this room">
            <ItemAct verb="Invite" on={agent} does={() => call("invite", { room, agent })} />
          </Item>
        ))}
      </ul>
      <Form submit="Set topic" does={(field) => call("topic", { room, text: field("topic") })}>
        <input name="topic" aria-label="Topic" placeholder="The room's topic" />
      </Form>
    </Card>
  );
}
