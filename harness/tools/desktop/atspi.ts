import { createClient, type MessageBus, variantValue } from "dbus-native";
import { messageOf, RelayError } from "../../lib/errors.ts";
import { type Element, MAX_ELEMENTS, type Tree } from "./driver.ts";

/** A program on the bus, and an object's path in it. */
type Node = [string, string];

const REGISTRY: Node = ["org.a11y.atspi.Registry", "/org/a11y/atspi/accessible/root"];
const PREFIX = "org.a11y.atspi.";
const CALL_MS = 2000;
const WALK_MS = 5000;
const MAX_DEPTH = 60;
const MAX_VALUE_CHARS = 500;
/** Bits of AT-SPI's state set. */
const STATES = { active: 1, checked: 4, expanded: 10, focused: 12, selected: 23 };
const [EDITABLE, SENSITIVE, SHOWING] = [7, 24, 25];

/** The accessibility tree of a Linux session, read over D-Bus. */
export class Accessibility {
  isOpen = true;
  readonly #bus: MessageBus;

  private constructor(address: string) {
    this.#bus = createClient({ busAddress: address });
    this.#bus.connection.on("error", () => this.close()).on("close", () => (this.isOpen = false));
  }

  static async open(env: NodeJS.ProcessEnv): Promise<Accessibility> {
    const session = new Accessibility(env.DBUS_SESSION_BUS_ADDRESS ?? `unix:path=${env.XDG_RUNTIME_DIR}/bus`);
    try {
      const ask = { destination: "org.a11y.Bus", path: "/org/a11y/bus", interface: "org.a11y.Bus" };
      return new Accessibility(
        await session.#bus.invoke<string>({ ...ask, member: "GetAddress" }, { timeout: WALK_MS }),
      );
    } catch (error) {
      throw unreadable(error);
    } finally {
      session.close();
    }
  }

  async tree(): Promise<Tree> {
    const walk = { left: MAX_ELEMENTS, deadline: Date.now() + WALK_MS, cut: false };
    const failed = (error: Error): [] => {
      // An element may vanish while it is read, and an app may hang. Only the second hides anything.
      walk.cut ||= error.name === "TimeoutError";
      return [];
    };
    const below = async (node: Node, depth: number): Promise<Element[]> => {
      const children = await this.#call<Node[]>(node, "Accessible.GetChildren");
      const found: Element[][] = [];
      // In batches, so that a list of many thousand rows ends at the deadline and does not flood its app.
      for (let at = 0; at < children.length; at += 50) {
        if (walk.left <= 0 || depth > MAX_DEPTH || Date.now() > walk.deadline) {
          walk.cut = true;
          break;
        }
        const batch = children.slice(at, at + 50).map((child) => visit(child, depth).catch(failed));
        found.push(...(await Promise.all(batch)).filter((branch) => branch.length));
      }
      // GTK lists a grid from its last cell to its first.
      return found.sort(([a], [b]) => (a && b ? a.y - b.y || a.x - b.x : 0)).flat();
    };
    const visit = async (node: Node, depth: number): Promise<Element[]> => {
      const [bits = 0] = await this.#call<number[]>(node, "Accessible.GetState");
      if (!(bits & (1 << SHOWING))) return [];
      walk.left--;
      const [element, rest] = await Promise.all([this.#describe(node, depth, bits), below(node, depth + 1)]);
      return [element, ...rest];
    };
    const apps = await this.#call<Node[]>(REGISTRY, "Accessible.GetChildren").catch((error: unknown) => {
      throw unreadable(error);
    });
    const elements = (await Promise.all(apps.map((app) => below(app, 0).catch(failed)))).flat();
    return { elements, cut: walk.cut };
  }

  close(): void {
    this.isOpen = false;
    this.#bus.connection.end();
  }

  async #describe(node: Node, depth: number, bits: number): Promise<Element> {
    const has = (bit: number): boolean => !!(bits & (1 << bit));
    const [role, title, [x = 0, y = 0, width = 0, height = 0]] = await Promise.all([
      this.#call<string>(node, "Accessible.GetRoleName"),
      this.#property<string>(node, "Accessible", "Name"),
      this.#call<number[]>(node, "Component.GetExtents", "u", [0]).catch((): number[] => []),
    ]);
    const value = await this.#valueOf(node, role, has(EDITABLE)).catch(() => "");
    const states = Object.entries(STATES).flatMap(([name, bit]) => (has(bit) ? name : []));
    if (!has(SENSITIVE)) states.push("disabled");
    return { depth, role, title, value, x, y, width, height, states };
  }

  async #valueOf(node: Node, role: string, editable: boolean): Promise<string> {
    if (/^(slider|progress bar)$/.test(role)) return String(await this.#property(node, "Value", "CurrentValue"));
    if (role === "password text" || !(editable || /^(text|terminal|paragraph)$/.test(role))) return "";
    const length = await this.#property<number>(node, "Text", "CharacterCount");
    const text = await this.#call<string>(node, "Text.GetText", "ii", [0, Math.min(length, MAX_VALUE_CHARS)]);
    return length > MAX_VALUE_CHARS ? `${text}…` : text;
  }

  async #property<Value>([destination, path]: Node, owner: string, name: string): Promise<Value> {
    const get = { interface: "org.freedesktop.DBus.Properties", member: "Get", signature: "ss" };
    const message = { destination, path, ...get, body: [PREFIX + owner, name] };
    return variantValue<Value>(await this.#bus.invoke(message, { timeout: CALL_MS }));
  }

  async #call<Result>(
    [destination, path]: Node,
    method: string,
    signature?: string,
    body?: unknown[],
  ): Promise<Result> {
    const [owner, member] = method.split(".");
    const message = { destination, path, interface: PREFIX + owner, member, signature, body };
    return this.#bus.invoke<Result>(message, { timeout: CALL_MS });
  }
}

function unreadable(error: unknown): RelayError {
  const remedy = "Install at-spi2-core, or work from screenshots.";
  return new RelayError(`The accessibility tree cannot be read (${messageOf(error)}).`, remedy);
}
