// Drawing the frame, and the map over it. Outlines lie just outside their boxes, so they hide no pixel.

import { middle } from "./boxes.js";

/** @import { Box, Point } from "./types" */

/**
 * @param {CanvasRenderingContext2D} pen @param {import("./camera.js").Camera} camera
 * @param {import("./session.js").Session} session
 * @param {Box | null} drawn The box being drawn or moved. @param {Point | null} cursor
 * @param {number[]} edges The x of the selected table's column edges.
 */
export function paint(pen, camera, session, drawn, cursor, edges) {
  const { picture, colorMask, overview, entry: chosen, detail, tool } = session;
  pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  pen.clearRect(0, 0, ...camera.stage);
  if (!picture || !overview) return;
  const whole = camera.toStage([0, 0, ...camera.frame]);
  pen.imageSmoothingEnabled = camera.zoom * devicePixelRatio < 2;
  pen.imageSmoothingQuality = "high";
  pen.drawImage(picture, ...whole);
  if (colorMask) {
    // Dim what the colour misses, and lift what it takes, so that a dark colour shows too.
    Object.assign(pen, { globalCompositeOperation: "multiply", globalAlpha: 0.7 }).drawImage(
      colorMask,
      ...whole,
    );
    Object.assign(pen, { globalCompositeOperation: "screen", globalAlpha: 0.2 }).drawImage(
      colorMask,
      ...whole,
    );
    Object.assign(pen, { globalCompositeOperation: "source-over", globalAlpha: 1 });
  }
  if (camera.zoom >= 10) {
    pen.fillStyle = "#80808050";
    for (let x = whole[0] % camera.zoom; x < camera.stage[0]; x += camera.zoom) pen.fillRect(x, 0, 1, 1e4);
    for (let y = whole[1] % camera.zoom; y < camera.stage[1]; y += camera.zoom) pen.fillRect(0, y, 1e4, 1);
  }
  pen.font = "600 11px system-ui, sans-serif";

  /** @param {Box} box @param {string} color @param {number[]} dashes */
  function outline(box, color, dashes = []) {
    const [x, y, w, h] = camera.toStage(box).map(Math.round);
    pen.setLineDash(dashes);
    Object.assign(pen, { strokeStyle: "#0009", lineWidth: 3 }).strokeRect(x - 1.5, y - 1.5, w + 3, h + 3);
    Object.assign(pen, { strokeStyle: color, lineWidth: 1.5 }).strokeRect(x - 1, y - 1, w + 2, h + 2);
  }

  /** @param {Box} box @param {string} text @param {string} color */
  function tag(box, text, color) {
    const [x, y, , h] = camera.toStage(box).map(Math.round);
    const top = y < 20 && y + h > 0 ? y + h + 5 : y - 20;
    Object.assign(pen, { fillStyle: color }).fillRect(x - 2, top, pen.measureText(text).width + 8, 15);
    Object.assign(pen, { fillStyle: "#111" }).fillText(text, x + 2, top + 11.5);
  }

  for (const entry of [
    ...overview.entries.filter((entry) => entry !== chosen),
    ...(chosen ? [chosen] : []),
  ]) {
    const { label, kind, color, area, matches } = entry;
    // The boxes being gathered take the place of the matches.
    if (entry === chosen && tool?.boxes) continue;
    pen.globalAlpha = entry === chosen || !(chosen || tool) ? 1 : 0.35;
    if (area) outline(area, color, entry.count === null ? [] : [5, 4]);
    // Outlines round specks of a colour would bury its mask.
    const boxes = matches.filter(([, , w, h]) => kind !== "color" || Math.min(w, h) * camera.zoom > 14);
    if (kind !== "grid" || entry === chosen) for (const box of boxes) outline(box, color);
    const first = entry.count === null ? area : boxes[0];
    if (first && !tool && (!chosen || (entry === chosen && !detail?.scores && !detail?.detector)))
      tag(first, label, color);
  }
  pen.globalAlpha = 1;
  for (const box of tool?.boxes ?? []) outline(box, chosen?.color ?? "#fff");
  if (chosen) {
    for (const { box, score, found } of (!tool?.boxes && detail?.detector?.candidates) || []) {
      if (!found) outline(box, "#ddd", [3, 3]);
      if (box[2] * camera.zoom > 24) tag(box, score.toFixed(2), found ? chosen.color : "#ddd");
    }
    for (const { box, right } of tool?.marks ?? []) tag(box, right ? "✓ missed" : "✗ wrong", "#fff");
    for (const { box, score, found, mark } of detail?.scores?.candidates ?? []) {
      if (!found) outline(box, "#ddd", [3, 3]);
      const verdict = mark === null ? "" : mark ? " ✓" : " ✗";
      const room = box[2] * camera.zoom > 30 || verdict || box === session.candidate?.box;
      if (room && !tool) tag(box, score.toFixed(2) + verdict, found ? chosen.color : "#ddd");
    }
    for (const box of detail?.doubtful ?? []) {
      Object.assign(pen, { fillStyle: "#f57c0050" }).fillRect(...camera.toStage(box));
    }
    for (const edge of chosen.area ? edges : []) {
      const [, top, , height] = /** @type {Box} */ (chosen.area);
      const [x, y, , h] = camera.toStage([edge, top, 0, height]).map(Math.round);
      // A thin line, with its grips outside the box, hides no text in a tight table.
      pen.fillStyle = "#111";
      for (const end of [y - 9, y + h]) pen.fillRect(x - 3, end, 7, 9);
      Object.assign(pen, { fillStyle: chosen.color }).fillRect(x - 0.25, y, 1.5, h);
      for (const end of [y - 8, y + h + 1]) pen.fillRect(x - 2, end, 5, 7);
    }
    detail?.cells?.forEach((name, index) => {
      const [x, y, w] = camera.toStage(chosen.matches[index]);
      if (w < 26) return;
      Object.assign(pen, { fillStyle: "#000a" }).fillRect(x, y, pen.measureText(name).width + 5, 14);
      Object.assign(pen, { fillStyle: "#fff" }).fillText(name, x + 2, y + 11);
    });
  }
  const box = drawn ?? (tool ? cursor && [...cursor, 1, 1] : session.box);
  if (!box) return;
  outline(box, "#fff");
  if (drawn) tag(box, `${box[2]} × ${box[3]}`, "#fff");
  if (tool) return;
  const [x, y, w, h] = camera.toStage(box);
  const [midX, midY] = middle([x, y, w, h]);
  for (const across of w > 40 ? [x - 2, midX, x + w + 2] : [x - 2, x + w + 2]) {
    for (const down of h > 40 ? [y - 2, midY, y + h + 2] : [y - 2, y + h + 2]) {
      if (across === midX && down === midY) continue;
      Object.assign(pen, { fillStyle: "#111" }).fillRect(across - 4, down - 4, 8, 8);
      Object.assign(pen, { fillStyle: "#fff" }).fillRect(across - 3, down - 3, 6, 6);
    }
  }
}
