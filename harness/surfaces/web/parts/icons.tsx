import type { VNode } from "preact";

const PATHS = {
  overview: "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18zM12 10a2 2 0 1 0 0 4 2 2 0 0 0 0-4z",
  rooms: "M10 4L8 20M16 4l-2 16M5 9h15M4 15h15",
  relay: "M4 18l7-11v11l8-12v12",
  knowledge: "M12 7v12M12 7L4 5v12l8 2 8-2V5z",
};

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }): VNode {
  return (
    <svg class="icon" viewBox="0 0 24 24" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}
