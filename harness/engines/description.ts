/** What is known of an engine without loading its code. The CLI's start, the settings and the bridges read it. */
export interface Description<Name extends string = string> {
  /** Also the name of its folder, whose `index.ts` exports the `Engine` as `engine`. */
  name: Name;
  title: string;
  /** Its program, and the npm package that installs that. */
  command: string;
  package: string;
  oldest: string;
  /** The version that the tests run. */
  tested: string;
  /** The command for the newest version, where we keep up with that. */
  upgrade?: string;
  /** The paths of its settings within a project. */
  settings: RegExp;
  /** Their names in the project's folder, its own folder first. */
  inProject: string[];
}
