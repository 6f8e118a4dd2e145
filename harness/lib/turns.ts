export type InTurn = <Result>(work: () => Promise<Result>) => Promise<Result>;

/** Returns a function that runs work one piece at a time, in the order given. */
export function turns(): InTurn {
  let last: Promise<unknown> = Promise.resolve();
  return (work) => {
    const result = last.then(work);
    last = result.catch(() => undefined);
    return result;
  };
}
