import type { Description } from "../description.ts";

export const PI: Description<"pi"> = {
  name: "pi",
  title: "pi",
  command: "pi",
  package: "@earendil-works/pi-coding-agent",
  oldest: "0.74.0",
  tested: "0.74.2",
  settings: /\/\.pi\//,
  inProject: [".pi"],
};
