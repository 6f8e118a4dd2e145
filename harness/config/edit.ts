import { isMap, type Scalar } from "yaml";
import { misuse, RelayError } from "../lib/errors.ts";
import { readText, writeAtomic } from "../lib/files.ts";
import { pairsAlong, parseConfig, parseValue, parseYaml } from "./load.ts";
import { isGroup, locate } from "./normalize.ts";
import { type Config, configSchema } from "./schema.ts";

export function getSetting(config: Config, key: string): unknown {
  return pathOf(key).reduce<unknown>((value, name) => (isGroup(value) ? value[name] : undefined), config);
}

/** Changes one setting and keeps the file's comments. A file that would be invalid is not written. */
export function setSetting(file: string, key: string, text: string): void {
  const { document } = parseYaml(readText(file) ?? "", file);
  const path = pathOf(key);
  const pairs = pairsAlong(document, path);
  const written = path.map((name, depth) => (pairs[depth]?.key as Scalar | undefined)?.value ?? name);
  for (const pair of pairs.slice(0, path.length - 1)) if (!isMap(pair.value)) pair.value = document.createNode({});
  if (!isMap(document.contents)) document.contents = document.createNode({});
  const value = /^(true|false|0|[1-9]\d{0,9})$/.test(text) ? (JSON.parse(text) as unknown) : parseValue(text);
  if (text === "" && pairs.length === path.length) document.deleteIn(written);
  if (text !== "") document.setIn(written, value);
  const source = document.toString();
  const { routingProblem } = parseConfig(source, file, process.env);
  if (routingProblem?.includes(`: ${path.join(".")} `)) throw new RelayError(routingProblem);
  writeAtomic(file, source, { flush: true });
}

function pathOf(key: string): string[] {
  const schema = configSchema();
  const { path, known } = locate(schema, key.split("."));
  if (known) return path;
  const depth = path.findIndex((_, index) => !locate(schema, path.slice(0, index + 1)).known);
  const { keys } = locate(schema, path.slice(0, depth));
  throw misuse(`There is no setting ${key}.`, keys.length ? `Allowed here: ${keys.join(", ")}.` : "");
}
