import * as z from "zod";
import { parseDuration } from "../lib/units.ts";

export const MAX_DURATION = parseDuration("21d");

export const text = (error = "text"): z.ZodString => z.string({ error }).min(1, { error });

export const shaped = (error: string, test: (value: string) => boolean): z.ZodString =>
  text(error).refine(test, { error });

/** Text that may be left empty, which means not set. */
export const blank = (): z.ZodDefault<z.ZodString> => z.string({ error: "text" }).default("");

export const between = (value: number, low: number, high: number): boolean => value >= low && value <= high;

export const flag = (): z.ZodBoolean => z.boolean({ error: "true or false" });

export const duration = (): z.ZodString =>
  shaped("a duration up to 21d, such as 90s, 5m or 2h", (value) => between(parseDuration(value), 0, MAX_DURATION));

export const oneOf = <const Names extends readonly string[]>(names: Names): z.ZodEnum<z.util.ToEnum<Names[number]>> =>
  z.enum(names, { error: `one of ${names.join(", ")}` });

export const whole = (low: number, high: number): z.ZodInt => {
  const error = `a whole number from ${low} to ${high}`;
  return z.int({ error }).min(low, { error }).max(high, { error });
};

export const list = (example: string): z.ZodDefault<z.ZodArray<z.ZodString>> =>
  z.array(text(), { error: `a list, such as [${example}]` }).default([]);

export const variables = (): z.ZodDefault<z.ZodRecord<z.ZodString, z.ZodString>> =>
  z
    .record(z.string().regex(/^[A-Za-z_]\w*$/), z.string({ error: "text" }), {
      error: "variables by name, such as { EDITOR: vi }",
    })
    .default({});

export const section = <Shape extends z.ZodRawShape>(shape: Shape): z.ZodPrefault<z.ZodObject<Shape, z.core.$strict>> =>
  z.strictObject(shape, { error: "a group of settings" }).prefault({} as never);
