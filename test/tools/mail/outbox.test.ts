import { expect, onTestFinished, test } from "vitest";
import { stringify } from "yaml";
import { compose } from "../../../harness/tools/mail/compose.ts";
import { Imap } from "../../../harness/tools/mail/imap.ts";
import { Outbox } from "../../../harness/tools/mail/outbox.ts";
import { ADDRESS, PASSWORD, startSink } from "../../support/hands/mail-servers.ts";
import { openHome } from "../../support/setup.ts";

test("a mail that went out but could not be filed says so", async () => {
  const [sink, gone] = [await startSink(), await startSink()];
  onTestFinished(async () => {
    await sink.stop();
  });
  await gone.stop();
  const mail = { address: ADDRESS, password: PASSWORD, smtp: sink.host, imap: gone.host, allow_to: ["example.org"] };
  const home = openHome({ "config.yaml": stringify({ mail }) });
  const mailbox = new Imap(home.config.mail);
  const request = { to: ["a@example.org"], cc: [], bcc: [], subject: "News", body: "Hello.", attachments: [] };
  const composed = await compose(mailbox, home.config.mail, request, "send");
  expect(await new Outbox(home, mailbox).submit("main", composed, false)).toMatch(
    /^Sent to a@example.org\..*has no copy: Cannot reach/,
  );
  expect(sink.received).toHaveLength(1);
});
