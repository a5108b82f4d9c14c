// Teaching a detector: boxing a frame, correcting its matches, and how well it does.

import { button, h } from "../../front/dom.js";
import { holds, middle, smallest } from "./boxes.js";
import { div, field, input, muted, part, pressed, row } from "./parts.js";

/** @import { Session, Tool } from "./session.js" */
/** @import { Box, Point, Review } from "./types" */

const REVIEW_DELAY = 1500;
const REVIEW_INTERVAL = 10_000;

/** @param {Box} box */
const isClick = (box) => Math.max(box[2], box[3]) < 4;

/** @param {Box[]} boxes @param {Point} point */
const boxAt = (boxes, point) =>
  smallest(boxes.filter((box) => holds(box, point)).map((box) => ({ box })))?.box;

/** The tool that gathers the boxes of one frame. @param {Session} session @param {string} edit @param {Box[]} boxes */
export function boxing(session, edit, boxes) {
  const tool = {
    edit,
    boxes,
    frame: session.overview?.frame?.id,
    hint: "Drag a tight box round every such object. Click a box to remove it.",
    /** @param {Box} box */
    use(box) {
      const clicked = boxAt(tool.boxes, middle(box));
      tool.boxes = isClick(box) ? tool.boxes.filter((each) => each !== clicked) : [...tool.boxes, box];
      session.set({});
    },
  };
  return tool;
}

/** @param {Session} session */
export function detectorPanel(session) {
  let learning = 0;
  /** @param {() => Promise<unknown>} gesture */
  async function learn(gesture) {
    learning++;
    session.set({});
    await gesture();
    await session.refresh();
    learning--;
    session.set({});
  }

  /** @type {Tool & { marks: { box: Box, right: boolean }[] }} */
  const correcting = {
    edit: "correct",
    hint: "Click a wrong match. Click a missed object, or drag its box.",
    marks: [],
    async use(box) {
      const point = middle(box).map(Math.floor);
      const wrong = isClick(box) ? boxAt(session.entry?.matches ?? [], middle(box)) : undefined;
      const mark = { box: wrong ?? box, right: !wrong };
      correcting.marks.push(mark);
      const extent = wrong ?? (isClick(box) ? null : box);
      await learn(() => session.edit("correct", { point, right: !wrong, extent }));
      correcting.marks = correcting.marks.filter((each) => each !== mark);
      session.set({});
    },
  };

  session.on(() => {
    const { tool, overview } = session;
    // Boxes belong to the frame that they were drawn on.
    if (tool?.boxes && tool.frame !== overview?.frame?.id)
      Object.assign(tool, { boxes: [], frame: overview?.frame?.id });
    if (!session.label && ["correct", "box_frame"].includes(tool?.edit ?? "")) session.set({ tool: null });
  });

  const draft = part(
    session,
    "st-panel st-draft",
    () => session.tool?.boxes && { edit: session.tool.edit, boxes: session.tool.boxes },
    ({ edit, boxes }) => {
      const first = edit === "add_detector";
      const teach = async () => {
        if (first) return session.create(edit, { boxes });
        const { tool } = session;
        session.set({ tool: null });
        if (!(await session.edit(edit, { boxes }))) session.set({ tool });
      };
      const text = boxes.length ? `Learn from ${boxes.length} box${boxes.length > 1 ? "es" : ""}` : "Learn";
      const go = button("Learn", () => learn(teach), {
        text: boxes.length || first ? text : "Learn that none is here",
        kind: "opnb-primary",
        title: "Learn (L)",
      });
      go.disabled = first && !boxes.length;
      go.dataset.key = "l";
      return [
        h("b", {}, first ? "A new detector" : "Box this frame"),
        muted("Box every such object in this frame. Whatever you leave out is learnt as something else."),
        first && muted("The first detector on this computer downloads 135 MB."),
        row(
          go,
          button("Cancel", () => session.set({ tool: null })),
        ),
      ];
    },
  );

  const teaching = part(
    session,
    "st-panel",
    () => {
      const detector = session.detail?.detector;
      const state = { on: session.tool === correcting, threshold: detector?.threshold };
      return detector && !session.tool?.boxes && { ...state, taught: Boolean(detector.taught) };
    },
    (state) => {
      if (!state) return [];
      const { on, threshold, taught } = state;
      const correct = button("Correct", () => session.set({ tool: on ? null : correcting }), {
        title: "Click the wrong matches and the missed objects",
      });
      const box = button("Box this frame", () => {
        session.freeze();
        const known = session.detail?.detector?.taught;
        const boxes = known?.complete ? known.boxes : (session.entry?.matches ?? []);
        session.set({ tool: boxing(session, "box_frame", boxes) });
      });
      const forget = button("Forget this frame", () => learn(() => session.edit("forget_frame")), {
        title: "Learn again without it",
      });
      const slider = input(
        "Threshold",
        { type: "range", min: 0.3, max: 0.95, step: 0.01, value: threshold },
        (value) => session.edit("detector_threshold", { value: Number(value) }),
      );
      return [
        div("opnb-row st-verdicts", pressed(correct, on), box),
        taught && div("opnb-row st-verdicts", forget),
        field("Threshold", slider, muted(String(threshold?.toFixed(2)))),
      ];
    },
  );

  const busy = part(session, "st-learning", () => learning > 0 && "Learning…", Array.of);
  busy.role = "status";
  return div("st-stack", draft, teaching, busy, ...review(session, () => learning > 0));
}

/** Asks for what is slow to work out, once the detector has been left alone for a moment.
 * @param {Session} session @param {() => boolean} isLearning */
function review(session, isLearning) {
  /** @type {Partial<Review>} */
  let known = {};
  let subject = "";
  let timer = 0;
  let unsureAt = 0;
  let asking = 0;

  /** @param {keyof Review} kind */
  async function ask(kind) {
    const about = subject;
    asking++;
    const answer = await session.link.request(kind, { label: session.label }).catch(({ message }) => {
      session.link.announce("problem", message);
    });
    asking--;
    unsureAt = Date.now();
    if (about !== subject) return;
    known = { ...known, [kind]: answer ?? undefined };
    session.set({});
  }

  session.on(() => {
    const detector = session.detail?.detector;
    const now = detector && !isLearning() ? `${session.label} ${detector.version}` : "";
    if (now !== subject) {
      [subject, known, unsureAt] = [now, {}, Date.now()];
      clearTimeout(timer);
      if (now)
        timer = setTimeout(
          () => ["least_sure", "left_out"].map((kind) => ask(/** @type {keyof Review} */ (kind))),
          REVIEW_DELAY,
        );
    } else if (now && session.overview?.live && !asking && Date.now() - unsureAt > REVIEW_INTERVAL)
      ask("least_sure");
  });
  session.link.signal.addEventListener("abort", () => clearTimeout(timer));

  const showing = () => Boolean(session.detail?.detector) && !session.tool?.boxes;
  const scores = part(
    session,
    "st-panel",
    () => (showing() ? { counts: known.left_out } : null),
    ({ counts }) => {
      const title = h("b", {}, "On frames left out");
      if (!counts) return [title, muted("Measuring…")];
      const [frames, objects, matches, right] = counts;
      if (!frames) return [title, muted("Box a second frame to measure it.")];
      /** @param {string} name @param {number} whole @param {string} of */
      const share = (name, whole, of) =>
        field(
          name,
          h("b", {}, whole ? `${Math.round((100 * right) / whole)}%` : "–"),
          muted(`${right} of ${whole} ${of}`),
        );
      return [title, share("Precision", matches, "matches"), share("Recall", objects, "objects")];
    },
  );
  const unsure = part(
    session,
    "st-panel",
    () => (showing() ? { frames: known.least_sure } : null),
    ({ frames }) => {
      const thumbs = frames?.map(({ show, thumb }, index) => {
        const onclick = () => session.ask("show", show);
        const name = `Unsure frame ${index + 1}`;
        return h(
          "button",
          { class: "opnb-button", "aria-label": name, onclick },
          h("img", { src: thumb, alt: "" }),
        );
      });
      const none = thumbs ? "No close call in the recent or saved frames. Show it more." : "Looking…";
      return [h("b", {}, "Least sure of"), thumbs?.length ? div("st-unsure", ...thumbs) : muted(none)];
    },
  );
  return [scores, unsure];
}
