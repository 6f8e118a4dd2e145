/** Leaves out what relays read as routes, such as `%`, `!` and quotes, so that the domain is where the mail goes. */
export const ADDRESS = /^[\p{L}\p{N}.#$&'*+/=?^_`{|}~-]+@[\p{L}\p{N}-]+(\.[\p{L}\p{N}-]+)*$/u;

/** Whether a list of addresses, domains and `*` holds this address. A domain does not stand for those below it. */
export function isListed(list: string[], given: string): boolean {
  const address = given.toLowerCase();
  const domain = address.slice(address.lastIndexOf("@") + 1);
  const forms = ["*", address, domain, `@${domain}`, `*@${domain}`];
  return ADDRESS.test(address) && list.some((entry) => forms.includes(entry.toLowerCase()));
}
