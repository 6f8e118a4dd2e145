/** These carry no authority of the owner's. A guest is someone else in a chat. */
const UNTRUSTED = ["peer", "guest", "mail", "github"] as const;

/** Stands in the place of an answer where a newer message says the same. */
export const SUPERSEDED = "(superseded)";

export type Sender =
  "owner" | "terminal" | "intent" | "relay" | "reminder" | "job" | "task" | (typeof UNTRUSTED)[number];

/**
 * Rows that are treated apart: from a chat or another node, the owner's answer to a question, a peer's response, news
 * of a spawned agent, a change of what the packet says, a conflict in a note, and a reminder.
 */
export type MessageKind =
  "chat" | "node" | "answer" | "response" | "member" | "packet-change" | "conflict" | "reminder";

export interface Message {
  id: number;
  agent: string;
  /** Names the source, so that a retry stores nothing twice. */
  key: string;
  kind: MessageKind | null;
  /** Which node, topic, note or reminder. */
  subject: string | null;
  sender: Sender;
  /** Who wrote it, or where: a peer's name, an address, a chat. */
  source: string | null;
  /** 1 if it wakes nobody, and waits until the agent is at work. */
  quiet: number;
  /** 1 if only an explicit answer closes it, and not the end of a turn. */
  owed: number;
  /** 1 if it was closed unanswered; `answer` then says why. */
  withdrawn: number;
  body: string;
  /** Random, so that no text can imitate the end of a message or its receipt. */
  seal: string;
  storedAt: number;
  offers: number;
  offeredAt: number | null;
  deliveredAt: number | null;
  /** The last generation whose transcript showed it. */
  deliveredTo: number | null;
  answeredAt: number | null;
  answer: string | null;
  /** What a session that had it said last before it handed off. It becomes the answer unless a successor replies. */
  earlierAnswer: string | null;
}

export interface Post {
  agent: string;
  sender: Sender;
  body: string;
  key?: string;
  kind?: MessageKind;
  subject?: string;
  source?: string;
  quiet?: boolean;
  owed?: boolean;
  /** It replaces the unanswered messages of its kind and subject. */
  replaces?: boolean;
}

export function receiptOf({
  deliveredAt,
  answeredAt,
  withdrawn,
}: Message): "stored" | "delivered" | "answered" | "withdrawn" {
  if (withdrawn) return "withdrawn";
  return deliveredAt === null ? "stored" : answeredAt === null ? "delivered" : "answered";
}

export function isUntrusted({ sender }: Pick<Message, "sender">): boolean {
  return UNTRUSTED.some((each) => each === sender);
}

/** Its receiver waits for it, so it neither expires nor is refused for a full queue. */
export function isAwaited({ kind }: Message): boolean {
  return kind === "response" || kind === "member";
}
