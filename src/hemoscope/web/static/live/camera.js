// A USB camera or a phone's own, at the largest size that it gives.

import { h } from "../lib/dom.js";

const REMEMBERED = "hemoscope camera";
const LARGEST = { width: { ideal: 8192 }, height: { ideal: 8192 }, resizeMode: "none" };
const OBSTACLES = {
  NotAllowedError: "The browser may not use the camera. Allow it with the icon beside the address, then start again.",
  NotFoundError: "The browser sees no camera. Plug it in. If only its own program can see it, watch that program’s folder.",
  NotReadableError: "The camera is in use. Close the other program that shows it, or watch that program’s folder.",
};

/** Resolves to a source: its `element`, `nextFrame()`, `stop()`, and here the `choices` of camera too. */
export async function openCamera(onLost, chosen) {
  const remembered = localStorage.getItem(REMEMBERED);
  const which = chosen ? { deviceId: { exact: chosen } } : remembered ? { deviceId: remembered } : {};
  const video = { ...LARGEST, facingMode: "environment", ...which };
  const stream = await navigator.mediaDevices.getUserMedia({ video }).catch((error) => {
    throw new Error(OBSTACLES[error.name] ?? `The camera did not start (${error.name}).`);
  });
  const [track] = stream.getVideoTracks();
  const { deviceId } = track.getSettings();
  if (chosen) localStorage.setItem(REMEMBERED, deviceId);
  track.addEventListener("ended", onLost);
  const element = Object.assign(h("video", { playsinline: true }), { muted: true, srcObject: stream });
  await element.play();
  const choices = (await navigator.mediaDevices.enumerateDevices()).filter(({ kind }) => kind === "videoinput");
  const nextFrame = () => new Promise((resolve) => element.requestVideoFrameCallback(resolve));
  return { element, nextFrame, stop: () => track.stop(), choices, deviceId };
}
