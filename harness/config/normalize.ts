import * as z from "zod";

const WORDS: Record<string, boolean> = { true: true, yes: true, on: true, false: false, no: false, off: false };

export function foldKey(key: unknown): string {
  return String(key).toLowerCase().replace(/[-_ ]/g, "");
}

/** Brings settings as people write them (`Keep-Going: No`, `port: "8080"`, an empty value) to the schema's form. */
export function normalize(schema: z.ZodType, value: unknown): unknown {
  const type = bare(schema);
  if (value === null || value === undefined) return undefined;
  if (type instanceof z.ZodObject || type instanceof z.ZodRecord) {
    if (!isGroup(value)) return value;
    const entries = Object.entries(value).map(([written, inner]) => {
      const [key, child] = childOf(type, written);
      return [key, child ? normalize(child, inner) : inner];
    });
    return Object.fromEntries(entries);
  }
  if (type instanceof z.ZodArray) {
    const isWord = typeof value === "string" || typeof value === "number";
    const items = isWord
      ? String(value)
          .split(/,(?![^(]*\))/)
          .map((item) => item.trim())
      : value;
    return Array.isArray(items) ? items.map((item) => normalize(type.element as z.ZodType, item)) : items;
  }
  if (typeof value === "object") return value;
  const word = String(value as string | number | boolean);
  // The only choice of kinds is between a number and `off`.
  if (type instanceof z.ZodUnion) return WORDS[word.toLowerCase()] === false ? "off" : normalize(z.number(), value);
  if (type instanceof z.ZodBoolean) return WORDS[word.toLowerCase()] ?? value;
  if (type instanceof z.ZodNumber) return /^\$?\d+(\.\d+)?$/.test(word) ? Number(word.replace("$", "")) : value;
  if (type instanceof z.ZodEnum) return type.options.find((option) => foldKey(option) === foldKey(word)) ?? value;
  if (!(type instanceof z.ZodString)) return value;
  return WORDS[word.toLowerCase()] === false && !type.safeParse(word).success ? "off" : word;
}

/** The schema's own spelling of `path`, and the keys allowed at its end. */
export function locate(schema: z.ZodType, path: string[]): { path: string[]; keys: string[]; known: boolean } {
  let type: z.ZodType | undefined = schema;
  const spelled = path.map((written) => {
    const [key, child] = type ? childOf(bare(type), written) : [written, undefined];
    type = child;
    return key;
  });
  const last = type && bare(type);
  return { path: spelled, keys: last instanceof z.ZodObject ? Object.keys(last.shape) : [], known: !!type };
}

export function isGroup(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

function childOf(type: z.ZodType, written: string): [string, z.ZodType | undefined] {
  if (type instanceof z.ZodRecord) return [written, type.valueType as z.ZodType];
  if (type instanceof z.ZodUnknown) return [written, type];
  const shape: Record<string, z.ZodType> = type instanceof z.ZodObject ? type.shape : {};
  const key = Object.keys(shape).find((name) => foldKey(name) === foldKey(written));
  return key ? [key, shape[key]] : [written, undefined];
}

function bare(schema: z.ZodType): z.ZodType {
  const wraps = schema instanceof z.ZodOptional || schema instanceof z.ZodDefault || schema instanceof z.ZodPrefault;
  return wraps ? bare(schema.unwrap() as z.ZodType) : schema;
}
