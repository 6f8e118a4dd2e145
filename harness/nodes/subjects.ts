import type { Config } from "../config/schema.ts";

export const BUCKET = "relaygent-nodes";

export const streamOf = (node: string): string => `relaygent-${node}`;
export const mailSubject = (to: string, from: string): string => `relaygent.mail.${to}.${from}`;
export const callSubject = (to: string, from: string): string => `relaygent.call.${to}.${from}`;
export const replyPrefix = (node: string): string => `_INBOX_${node}`;

/** What the server lets a node do. A subject ends in its sender's name, and only that node may publish to it. */
export function permissionsOf(node: string): { publish: string[]; subscribe: string[]; allow_responses: object } {
  const [own, directory] = [streamOf(node), `KV_${BUCKET}`];
  const api = [
    "INFO",
    ...[own, directory].flatMap((stream) => [
      `STREAM.CREATE.${stream}`,
      `STREAM.INFO.${stream}`,
      `CONSUMER.CREATE.${stream}.>`,
      `CONSUMER.CREATE.${stream}`,
      `CONSUMER.INFO.${stream}.*`,
      `CONSUMER.DELETE.${stream}.*`,
    ]),
    `CONSUMER.MSG.NEXT.${own}.*`,
  ];
  return {
    publish: [
      mailSubject("*", node),
      callSubject("*", node),
      `$KV.${BUCKET}.${node}`,
      `$JS.ACK.${own}.>`,
      `$JS.FC.${directory}.>`,
      ...api.map((call) => `$JS.API.${call}`),
    ],
    subscribe: [callSubject(node, "*"), `${replyPrefix(node)}.>`],
    allow_responses: { max: 1, expires: "10m" },
  };
}

/** The agent and the node of `name@node`. */
export function splitName(full: string): [agent: string, node: string | undefined] {
  const [agent = "", node] = full.toLowerCase().split("@");
  return [agent, node];
}

/** The name without `@node`, if that is this node. */
export function localName({ mesh }: Config, full: string): string {
  const [agent, node] = splitName(full);
  return node === mesh.node ? agent : full.toLowerCase();
}
