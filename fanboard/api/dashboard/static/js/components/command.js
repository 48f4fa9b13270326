import { h } from "../dom.js";

/** Something that only a terminal can do. One click selects all of it. */
export const command = (text) => h("code.command", `fanboard ${text}`);
