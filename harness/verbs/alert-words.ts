// A surface reads an alert's key with the one function that knows its form.
export { causeOf } from "../inbox/alert-cause.ts";
