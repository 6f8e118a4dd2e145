import { RelayError } from "../lib/errors.ts";
import type { MeshNode } from "../nodes/mesh-node.ts";
import type { Nodes } from "../verbs/parts.ts";
import type { Context } from "../verbs/verb.ts";

/** One machine needs no mesh, and loads none of its code. */
export function openNodes(context: Context): Nodes {
  let running: { settings: string; meshNode: MeshNode } | undefined;
  const joined = (): MeshNode => {
    if (running) return running.meshNode;
    throw new RelayError(
      "This relay is in no mesh, or is not running.",
      "`relaygent mesh init` shows how to make one.",
    );
  };
  const stop = async (): Promise<void> => {
    const old = running;
    running = undefined;
    await old?.meshNode.leave();
  };
  return {
    stop,
    async sync(): Promise<void> {
      const { url, node, password, ca, trusted_network } = context.config.mesh;
      const settings = JSON.stringify([url, node, password, ca, trusted_network]);
      if (running?.settings === settings) return running.meshNode.refresh();
      await stop();
      if (!url.length) return;
      if (!node || !password) {
        throw new RelayError("mesh.url needs mesh.node and mesh.password.", "`relaygent mesh join` sets all three.");
      }
      running = { settings, meshNode: (await import("./node-calls.ts")).joinMesh(context) };
    },
    health: () => running?.meshNode.health() ?? [],
    others: () => running?.meshNode.directory.nodes() ?? [],
    call: async (node, name, input) => joined().call(node, name, input),
    move: (runner, node) => joined().moves.move(runner, node),
  };
}
