export interface Picture {
  /** In base64. */
  data: string;
  mimeType: string;
}

/** What a tool shows the agent. */
export interface ToolResult {
  text: string;
  picture?: Picture;
}

export function pictureOf(bytes: Buffer, format: "png" | "jpeg"): Picture {
  return { data: bytes.toString("base64"), mimeType: `image/${format}` };
}

/** Tells how to get the rest of a long text, if there is any after `next`. */
export function pagingHint(tool: string, next: number, length: number): string {
  return next < length ? `\nOf ${length} characters. ${tool} with offset ${next} goes on.` : "";
}
