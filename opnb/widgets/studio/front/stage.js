// The canvas, and what a pointer, a pinch or the keyboard does on it.

import { button, h } from "../../front/dom.js";
import { grip, holds, middle, pixel, pulled, smallest, spanning } from "./boxes.js";
import { Camera } from "./camera.js";
import { paint } from "./paint.js";
import { ARROWS, div } from "./parts.js";
import { edgeAt, moveEdge } from "./table.js";

/** @import { Box, Point } from "./types" */

const HINT = "Click a box to select it. Drag to pan; Ctrl and the wheel zoom.";

/** @param {import("./session.js").Session} session */
export function stage(session) {
  const camera = new Camera();
  const canvas = h("canvas", { tabindex: 0, role: "application", "aria-label": "Frame" });
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  const probe = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  const [hint, readout] = [div("st-hint"), div("st-readout")];
  const percent = button("Show the whole frame", () => draw(camera.fit()), { text: "%", kind: "opnb-quiet" });
  /** @type {Map<number, Point>} */
  const pointers = new Map();
  /** @type {{ from: Point, box?: Box, sides?: Point | null, edge?: number, pan?: boolean, moved?: boolean } | null} */
  let drag = null;
  /** @type {Box | null} */
  let drawn = null;
  /** @type {Point | null} */
  let cursor = null;
  /** @type {number | undefined} Where a table's column edge has been dragged to. */
  let edgeTo;

  /** @param {void} [_] What moved the camera. */
  function draw(_) {
    const edges = session.detail?.table?.edges.map((x) => (x === drag?.edge ? (edgeTo ?? x) : x)) ?? [];
    paint(pen, camera, session, drawn, cursor, edges);
    percent.replaceChildren(`${Math.round(camera.zoom * 100)}%`);
    hint.textContent = session.tool?.hint ?? HINT;
    canvas.dataset.view = String([...camera.origin, camera.zoom]);
    readout.replaceChildren();
    if (!cursor || !session.picture || !probe) return;
    probe.drawImage(session.picture, ...cursor, 1, 1, 0, 0, 1, 1);
    const rgb = probe.getImageData(0, 0, 1, 1).data.slice(0, 3).join(" ");
    readout.append(cursor.join(", "), h("i", { style: `background:rgb(${rgb})` }), rgb);
  }

  function measure() {
    const { width = 16, height = 9 } = session.picture ?? {};
    canvas.style.aspectRatio = `${width} / ${height}`;
    const { clientWidth, clientHeight } = canvas;
    if (!clientWidth) return;
    [canvas.width, canvas.height] = [clientWidth * devicePixelRatio, clientHeight * devicePixelRatio];
    draw(camera.measure([clientWidth, clientHeight], [width, height]));
  }

  /** @param {MouseEvent} event @returns {Point} */
  function spot({ clientX, clientY }) {
    const { left, top } = canvas.getBoundingClientRect();
    return [clientX - left, clientY - top];
  }

  /** @param {Point} point */
  const gripAt = (point) => (session.tool || !session.box ? null : grip(session.box, point, 7 / camera.zoom));

  /** @param {Point} point */
  const columnEdgeAt = (point) => edgeAt(session, point, 6 / camera.zoom);

  /** @param {Point} point */
  function hover(point) {
    const before = String(cursor);
    cursor = pixel(point, camera.frame);
    if (drag && session.tool && !drag.pan) drawn = spanning(pixel(drag.from, camera.frame), cursor);
    const sampling = session.tool?.edit === "add_color" && String(cursor) !== before;
    if (sampling) session.set({ draft: { sample: drawn ?? [...cursor, 1, 1] } });
    draw();
  }

  /** @param {Point} point */
  function choose(point) {
    const near = session.detail?.scores?.candidates.map(({ box }) => ({ box, label: session.label })) ?? [];
    const all = session.overview?.entries.flatMap(({ label, count, area, matches }) =>
      (count === null && area ? [area] : matches).map((box) => ({ box, label })),
    );
    const hit = smallest([...near, ...(all ?? [])].filter(({ box }) => holds(box, point)));
    session.set({ label: hit?.label ?? "", picked: hit ? middle(hit.box) : null });
  }

  async function finish() {
    const [{ tool, candidate }, was, box] = [session, drag?.box, drawn];
    if (drag?.edge !== undefined && edgeTo !== undefined && edgeTo !== drag.edge)
      moveEdge(session, drag.edge, edgeTo);
    drag = null;
    if (box && tool) {
      const click = box[2] * box[3] === 1;
      if (tool.use) tool.use(box);
      else if (click && tool.edit === "add_grid") {
        await session.create("detect_grid", { point: box.slice(0, 2) });
      } else if (tool.dot || Math.min(box[2], box[3]) > 1) {
        if (tool.creates) await session.create(tool.edit, { box });
        else if (await session.edit(tool.edit, { box })) session.set({ tool: null });
      }
    } else if (box && was && String(box) !== String(was)) {
      await (candidate?.found ? session.edit("recut", { box, was }) : session.edit("move", { box }));
      await session.refresh();
    }
    if (drawn === box) drawn = null;
    draw();
  }

  /** @param {Point} point */
  function pointerShape(point) {
    const sides = gripAt(point);
    if (session.tool) return "crosshair";
    if (columnEdgeAt(point) !== undefined) return "col-resize";
    if (!sides) return "";
    const side = `${["n", "", "s"][sides[1] + 1]}${["w", "", "e"][sides[0] + 1]}`;
    return side ? `${side}-resize` : "move";
  }

  canvas.ondblclick = (event) => {
    const point = camera.toFrame(spot(event));
    if (!session.box || session.tool || !holds(session.box, point)) return;
    const edge = columnEdgeAt(point);
    moveEdge(session, edge, edge === undefined ? Math.floor(point[0]) : undefined);
  };

  canvas.onpointerdown = (event) => {
    if (!session.picture || event.button === 2) return;
    canvas.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, spot(event));
    const from = camera.toFrame(spot(event));
    const sides = gripAt(from);
    const edge = columnEdgeAt(from);
    const pan = event.button === 1 || pointers.size > 1 || !(sides || session.tool || edge);
    drawn = null;
    edgeTo = undefined;
    drag = {
      from,
      sides,
      edge: pan ? undefined : edge,
      pan,
      box: session.box ?? undefined,
      moved: pointers.size > 1 || event.button === 1,
    };
    if (!pan) session.freeze();
    hover(from);
  };

  canvas.onpointermove = (event) => {
    const [at, last] = [spot(event), pointers.get(event.pointerId)];
    const point = camera.toFrame(at);
    if (!drag || !last) {
      canvas.style.cursor = pointerShape(point);
      return hover(point);
    }
    /** @param {Point} other @param {Point} one */
    const gap = (other, one = at) => Math.hypot(one[0] - other[0], one[1] - other[1]);
    // A hand shakes a little in a click.
    if (!drag.moved && gap(last) < 4) return;
    drag.moved = true;
    pointers.set(event.pointerId, at);
    const other = [...pointers.values()].find((each) => each !== at);
    if (other) camera.magnify(gap(other) / (gap(other, last) || 1), at);
    if (drag.pan) camera.pan([(at[0] - last[0]) / pointers.size, (at[1] - last[1]) / pointers.size]);
    else if (drag.edge !== undefined) edgeTo = drag.edge + Math.round(point[0] - drag.from[0]);
    else if (drag.box && drag.sides) {
      drawn = pulled(drag.box, drag.sides, [point[0] - drag.from[0], point[1] - drag.from[1]], camera.frame);
    }
    hover(point);
  };

  canvas.onpointerup = canvas.onpointercancel = (event) => {
    if (!pointers.delete(event.pointerId) || pointers.size || !drag) return;
    if (event.type === "pointercancel") [drawn, edgeTo] = [null, undefined];
    else if (!drag.moved && !session.tool) choose(drag.from);
    finish();
  };

  canvas.onpointerleave = () => {
    cursor = null;
    session.set(session.draft ? { draft: null } : {});
  };

  canvas.onwheel = (event) => {
    // A bare wheel scrolls the notebook.
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    draw(camera.magnify(2 ** -Math.max(-0.5, Math.min(0.5, event.deltaY / 60)), spot(event)));
  };

  canvas.onkeydown = (event) => {
    const { key, shiftKey } = event;
    const [arrow, { box, tool }] = [ARROWS[key], session];
    const at = cursor ?? pixel(camera.toFrame(middle([0, 0, ...camera.stage])), camera.frame);
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (key === "Escape" && drag) drag = drawn = null;
    else if (key === "+" || key === "=" || key === "-") zoom(key === "-" ? -1 : 1);
    else if (key === "0") camera.fit();
    else if ((key === "Delete" || key === "Backspace") && session.entry) session.edit("delete");
    else if (key === "Enter" && !tool) session.link.announce("name");
    else if (key === "Enter" && drag) finish();
    else if (key === "Enter") {
      session.freeze();
      drag = { from: at };
      hover(at);
    } else if (arrow && tool) {
      hover([at[0] + arrow[0] * (shiftKey ? 10 : 1), at[1] + arrow[1] * (shiftKey ? 10 : 1)]);
      camera.reveal(at);
    } else if (arrow && box) {
      session.freeze();
      drag ??= { from: at, box: drawn ?? box };
      drawn = pulled(drawn ?? box, shiftKey ? [1, 1] : [0, 0], arrow, camera.frame);
    } else if (arrow) camera.pan([arrow[0] * -40, arrow[1] * -40]);
    else return;
    event.preventDefault();
    event.stopPropagation();
    draw();
  };
  canvas.onkeyup = ({ key }) => ARROWS[key] && drag?.box && !session.tool && finish();

  /** Powers of two draw every pixel the same size. @param {number} way 1 is in, and -1 out. */
  function zoom(way) {
    const { box } = session;
    const next = 2 ** (way * Math.floor(way * Math.log2(camera.zoom) + 1.1));
    draw(camera.magnify(next / camera.zoom, box ? middle(camera.toStage(box)) : undefined));
  }

  const sizer = new ResizeObserver(measure);
  sizer.observe(canvas);
  session.link.signal.addEventListener("abort", () => sizer.disconnect());
  session.link.on("reveal", (point) => draw(camera.reveal(point)));
  session.on(measure);
  const out = button("Zoom out", () => zoom(-1), { icon: "minus" });
  const closer = button("Zoom in", () => zoom(1), { icon: "plus" });
  return { canvas, status: div("opnb-row st-status", hint, readout, out, percent, closer) };
}
