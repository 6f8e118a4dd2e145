import { execFileSync } from "node:child_process";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { openBridge } from "../support/chat/home.ts";
import { MOCKS } from "../support/chat/index.ts";
import { until } from "../support/wait.ts";

const SENTENCES = ["stop working and go to sleep", "run the tests again", "show me the last commit"];
const RECOGNISE =
  'opusdec --quiet --rate 16000 "$1" a.wav && sox a.wav b.wav pad 0.5 0.5 && pocketsphinx_continuous -infile b.wav -jsgf known.gram -logfn /dev/null';
const note = (data = Buffer.from("sound")) => ({ file: { name: "note.ogg", data, voice: true } });

describe("voice notes", { concurrent: true }, () => {
  test.for(Object.keys(MOCKS))("real speech from %s arrives as words, with its audio", async (platform, t) => {
    const rig = await openBridge(t, new MOCKS[platform](), () => ({ voice: { command: RECOGNISE } }));
    const sentence = SENTENCES[Object.keys(MOCKS).indexOf(platform)];
    const cwd = rig.project;
    writeFileSync(join(cwd, "known.gram"), `#JSGF V1.0;\ngrammar known;\npublic <said> = ${SENTENCES.join(" | ")};\n`);
    execFileSync("espeak-ng", ["-v", "en-us", "-s", "140", "-w", "said.wav", sentence], { cwd });
    const audio = execFileSync("opusenc", ["--quiet", "said.wav", "-"], { cwd });
    rig.mock.say("", note(audio));
    const [, words, file] = /^\[voice transcript] (.*)\n\[audio: (.*)]$/.exec((await rig.heard("[voice")).body) ?? [];
    expect([words, readFileSync(file)]).toEqual([sentence, audio]);
  });

  test("a slow transcriber delays no other message, and is ended with what it started", async (t) => {
    const voice = { command: "sh -c 'echo $$ > pid; exec sleep 60' | cat", timeout: "2s" };
    const rig = await openBridge(t, new MOCKS.telegram(), () => ({ voice }));
    const spoken = rig.mock.say("", note());
    await rig.heard(rig.mock.say("Typed later.").text);
    await until(() => spoken.reactions.length);
    expect(rig.bodies()).toEqual(["Typed later."]);
    expect((await rig.heard("took longer than 2s")).body).toMatch(/\[audio: .*\.ogg]/);
    const pid = readFileSync(join(rig.project, "pid"), "utf8").trim();
    await until(() => !execFileSync("sh", ["-c", `ps -o stat= -p ${pid} | grep -v Z || true`]).length);
  });

  test("without a transcriber the audio still arrives, and a broken one is an alert", async (t) => {
    const rig = await openBridge(t, new MOCKS.slack());
    rig.mock.say("", note());
    await rig.heard("not transcribed: voice.command is not set");
    expect(rig.alerts()).toBe("");
    rig.configure({ voice: { command: "no-such-transcriber" } });
    rig.mock.say("", note());
    const { body } = await rig.heard("ended with 127");
    expect(existsSync(/\[audio: (.*)]/.exec(body)[1])).toBe(true);
    expect(rig.alerts()).toContain("no-such-transcriber");
  });

  test("a note that the last daemon left unfinished is taken up, and its words are no command", async (t) => {
    const rig = await openBridge(t, new MOCKS.discord(), () => ({ voice: { command: "echo pin: nothing" } }));
    const { id, at } = rig.mock.say("", note());
    await rig.heard("[voice transcript] pin: nothing");
    await rig.flushed();
    await rig.stop();
    rig.context.db.exec("DELETE FROM messages; UPDATE chat_messages SET state = 'pending', inbox = NULL");
    await rig.start();
    expect((await rig.heard("[voice transcript] pin: nothing")).key).toContain(`${id}:${at}`);
    expect(await rig.verb("pins")).toEqual([]);
  });
});
