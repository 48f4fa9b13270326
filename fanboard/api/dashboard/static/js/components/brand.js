import { h } from "../dom.js";

export const brand = () =>
  h("span.brand", h("img", { src: "/ui/static/icon.svg", alt: "" }), h("b", "Fanboard"));
