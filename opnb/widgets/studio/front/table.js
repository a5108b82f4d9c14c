// A table's column edges on the frame, its settings, and what it reads.

import { button, h } from "../../front/dom.js";
import { field, input, muted, part, pressed, row } from "./parts.js";

/** @import { Session } from "./session.js" */
/** @import { Point } from "./types" */

/**
 * The x of the selected table's column edge that is nearest to a point, if one is within `reach`.
 * @param {Session} session @param {Point} point @param {number} reach
 */
export function edgeAt({ detail, box, tool }, point, reach) {
  // The grips stand just above and below the box.
  if (tool || !box || Math.abs(point[1] - box[1] - box[3] / 2) > box[3] / 2 + 1.5 * reach) return undefined;
  /** @param {number} x */
  const gap = (x) => Math.abs(x - point[0]);
  return detail?.table?.edges.filter((x) => gap(x) <= reach).sort((a, b) => gap(a) - gap(b))[0];
}

/**
 * Move the edge at `from` to `to`. With no `from` it is a new edge; with no `to`, or one outside, it goes.
 * @param {Session} session @param {number | undefined} from @param {number | undefined} to
 */
export function moveEdge(session, from, to) {
  const table = session.detail?.table;
  if (!table) return;
  // Shown at once, so that a second change builds on this one.
  table.edges = [...table.edges.filter((x) => x !== from), ...(to === undefined ? [] : [to])];
  return session.edit("set_table", { header: table.header, edges: table.edges });
}

/** @param {Session} session */
export function tablePanel(session) {
  return part(
    session,
    "st-panel",
    () => session.detail?.table,
    ({ header, edges, found }) => {
      /** @param {object} change */
      const save = (change) => {
        session.freeze();
        session.edit("set_table", { header, edges: found ? null : edges, ...change });
      };
      const typed = input("Column edges", { value: edges.join(", "), pattern: "[0-9, ]*" }, (text) =>
        save({ edges: text.match(/\d+/g)?.map(Number) ?? [] }),
      );
      const detect = button("Detect the edges", () => save({ edges: null }));
      return [
        field(
          "First row",
          pressed(
            button("Is the header", () => save({ header: !header })),
            header,
          ),
        ),
        field("Edges at", typed),
        muted("Drag an edge on the frame to move it. Double-click to add an edge, or to remove one."),
        found ? muted("These edges are detected afresh in every frame.") : row(detect),
      ];
    },
  );
}

/** @param {Session} session */
export function tablePreview(session) {
  return part(
    session,
    "st-table",
    () => session.detail?.rows && { rows: session.detail.rows, header: session.detail.table?.header },
    ({ rows, header }) => {
      if (!rows.length) return [muted("No text was found in this table's box.")];
      const lines = rows.map((cells, index) => {
        const tag = header && index === 0 ? "th" : "td";
        const doubtful = { class: "st-doubtful", title: "This cell cannot be read for certain" };
        return h(
          "tr",
          {},
          ...cells.map((text) => (text === null ? h(tag, doubtful, "NA") : h(tag, {}, text))),
        );
      });
      const unsure = rows.flat().filter((text) => text === null).length;
      const size = `Rows: ${rows.length - Number(header)} · Columns: ${rows[0].length} · Uncertain cells: ${unsure}`;
      return [muted(size), h("table", { "aria-label": "What the table reads", tabindex: 0 }, ...lines)];
    },
  );
}
