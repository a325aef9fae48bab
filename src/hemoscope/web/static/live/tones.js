// Sounds for someone whose eyes are at the eyepieces. Each is a list of [hertz, seconds].

const TONES = {
  kept: [[1320, 0.03]],
  suspect: [[330, 0.12], [247, 0.22]],
  enough: [[660, 0.15], [880, 0.15], [1100, 0.45]],
};
let audio = null;

/** A browser lets a page sound only if this is called from a click. */
export function allowTones() {
  (audio ??= new AudioContext()).resume();
}

export function sound(name) {
  if (!audio) return;
  let at = audio.currentTime;
  for (const [frequency, seconds] of TONES[name]) {
    const [wave, loudness] = [new OscillatorNode(audio, { frequency }), new GainNode(audio, { gain: 0.2 })];
    loudness.gain.setTargetAtTime(0, at + 0.6 * seconds, 0.12 * seconds); // a sudden end would click
    wave.connect(loudness).connect(audio.destination);
    wave.start(at);
    wave.stop((at += seconds));
  }
}
