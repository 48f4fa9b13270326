import * as api from "../../api.js";
import { h } from "../../dom.js";
import { json } from "../../format.js";
import { disclosure } from "../../components/disclosure.js";
import { highlight } from "../../components/highlight.js";
import { facts, verbatim } from "../../components/panel.js";
import { sessionName } from "./heading.js";

/** An artifact's text and where it came from, one click away. */
export function artifactDetail(key, id, query) {
  const draw = ({ text, session, locator, metadata }) => [
    text ? verbatim(highlight(text, query)) : h("p.hint", "No text was captured."),
    facts({
      Session: sessionName(session),
      Locator: h("code", JSON.stringify(locator)),
      Metadata: Object.keys(metadata).length > 0 && verbatim(json(metadata)),
      Id: h("code", id),
    }),
  ];
  return disclosure(key, "Evidence", () => api.ledger("getArtifact", { id }), draw);
}
