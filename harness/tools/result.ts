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
