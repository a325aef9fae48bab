// A drawn film on a make-believe stage, for someone without a microscope.

import { apiUrl, formData, newKey, write } from "../lib/api.js";
import { h } from "../lib/dom.js";

const PREFIX = "DRAWN-PRACTICE-";
const [WIDTH, HEIGHT] = [960, 720];
const [STEP, MOVE_MS, REST_MS, FRAME_MS] = [0.75, 450, 750, 33];
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

/** Drawn cells go into no other case. */
export const isPractice = ({ specimen_id }) => specimen_id.startsWith(PREFIX);

export async function startPractice() {
  const id = PREFIX + newKey().slice(0, 6);
  location.hash = `#/live/${(await write("POST", "/cases", formData({ specimen_id: id, patient_id: id }))).id}`;
}

/** A source like a camera's. The stage tours the film until someone drags it or presses an arrow. */
export async function openPractice() {
  const film = h("img", { src: apiUrl("/practice-film") });
  await film.decode();
  const element = h("canvas.draggable", { width: WIDTH, height: HEIGHT, tabindex: 0, "aria-label": "The drawn film" });
  const room = [film.width - WIDTH, film.height - HEIGHT];
  const stops = meander(room);
  const began = performance.now();
  let touring = true;
  let place = [0, 0];

  const nudge = (by) => {
    touring = false;
    place = place.map((value, axis) => Math.max(0, Math.min(room[axis], value + by[axis])));
  };
  element.addEventListener("pointerdown", (event) => element.setPointerCapture(event.pointerId));
  element.addEventListener("pointermove", ({ buttons, movementX, movementY }) => {
    if (buttons) nudge([movementX, movementY].map((moved) => (-moved * WIDTH) / element.clientWidth));
  });
  element.addEventListener("keydown", (event) => {
    if (!ARROWS[event.key]) return;
    event.preventDefault();
    nudge(ARROWS[event.key].map((way) => (way * HEIGHT) / 3));
  });

  const draw = () => {
    const before = place;
    if (touring) place = onTour(stops, performance.now() - began);
    const context = element.getContext("2d");
    // Several exposures along the way smear a moving picture, as a camera's shutter does.
    const exposures = place.some((value, axis) => value !== before[axis]) ? 6 : 1;
    for (let number = 0; number < exposures; number++) {
      const [x, y] = place.map((value, axis) => Math.round(value + ((before[axis] - value) * number) / exposures));
      context.globalAlpha = 1 / (number + 1);
      context.drawImage(film, x, y, WIDTH, HEIGHT, 0, 0, WIDTH, HEIGHT);
    }
    element.dispatchEvent(new Event("frame"));
  };
  const timer = setInterval(draw, FRAME_MS);
  const nextFrame = () => new Promise((resolve) => element.addEventListener("frame", resolve, { once: true }));
  return { element, nextFrame, stop: () => clearInterval(timer), choices: [] };
}

function meander(room) {
  const [xs, ys] = [WIDTH, HEIGHT].map((side, axis) => {
    const steps = Math.ceil(room[axis] / (STEP * side));
    return Array.from({ length: steps + 1 }, (_, step) => (step * room[axis]) / steps);
  });
  return ys.flatMap((y, row) => (row % 2 ? [...xs].reverse() : xs).map((x) => [x, y]));
}

function onTour(stops, ms) {
  const leg = Math.floor(ms / (REST_MS + MOVE_MS));
  if (leg >= stops.length - 1) return stops.at(-1);
  const share = Math.max(0, (ms % (REST_MS + MOVE_MS)) - REST_MS) / MOVE_MS;
  const eased = (1 - Math.cos(Math.PI * share)) / 2;
  return stops[leg].map((value, axis) => value + eased * (stops[leg + 1][axis] - value));
}
