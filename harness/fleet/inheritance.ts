import * as z from "zod";

/** What an agent brings from another node. */
export const inheritanceSchema = z.object({
  letter: z.string(),
  workingState: z.string(),
  /** A commit of its files, on top of the commit that it was at. */
  checkpoint: z.string().regex(/^[\da-f]{40,64}$/),
  /** Where it worked within the repository. */
  folder: z.string(),
});
export type Inheritance = z.infer<typeof inheritanceSchema>;
