/**
 * The value of each kind of fact: what is kept and needs no table of its own. A comment names the subject where a kind
 * has one. A module above the store adds the kinds whose values are of its own types.
 */
export interface Facts {
  /** Format 1 named its refs by this. It is there until they have been moved. */
  "home-id": string;
  heartbeat: number;
  /** The worktree of `main` is ready to work in. */
  "main-worktree": true;
  intent: string;
  "intent-held": string;
  "irc-port": number;
  "irc-password": string;
  "irc-delivered": number;
  "mail-cursor": { account: string; value: unknown };
  "telemetry-salt": string;
  /** By platform. */
  "chat-bot": string;
  "chat-contact": number;
  "chat-directs": [user: string, chat: string][];
  /** By agent. */
  "idle-generations": { fingerprint: string; count: number };
  move: object;
  moved: string;
  /** By member's id, or `main`. */
  description: string;
  told: string;
  /** By worktree: what `hooks/setup-worktree` made there, and git does not ignore. */
  "set-up-files": string[];
  /** By pair of agents. */
  chatter: { count: number; since: number; last: number };
  /** By host. */
  "github-limit": number;
  /** By room. */
  "room-held": true;
}
