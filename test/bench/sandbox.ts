import { confinedHandoff } from "./handoff.ts";
import { compare, inTurns, state, timeCommand, withRigs } from "./kit.ts";
import { stepper } from "./step.ts";

export async function sandbox() {
  await withRigs(async (create) => {
    const sessions = [await stepper(create, { agent: { sandbox: true } }), await stepper(create)];
    const rigs = sessions.map(({ rig }) => rig);
    for (const rig of rigs) {
      rig.git(rig.project, "init");
      await rig.cli("start", "--goal", "Read.", "--done-when", "true");
    }
    const steps = sessions.map(({ step }) => step);
    await inTurns(10, steps);
    const [confined, open] = await inTurns(150, steps);
    compare("A step in the sandbox", confined, open, "outside it", 1.15);
    for (const command of ["check", "report"]) {
      const [inside, outside] = await inTurns(
        9,
        rigs.map((rig) => () => timeCommand(rig, command)),
      );
      compare(`\`${command}\` with the sandbox on`, inside, outside, "with it off");
    }
    await rigs[0].cli("job", "sleep 1000");
    await rigs[0].cli("stop");
    state("Processes left after `stop`", (await rigs[0].processes()).length, "", { most: 0 });
  });
  await confinedHandoff();
}
