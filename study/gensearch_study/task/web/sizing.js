// How large a stimulus is shown. Pixels are CSS pixels.
import { element, show, submitted } from "./screens.js";

const CARD_CM = 5.398; // the short side of a bank card, which fits on a phone too
const ROOM_FOR_TOOLS = 130; // pixels above and below the stimulus
const ROOM_FOR_QUESTION = 320;
const SIDE_MARGINS = 8;
const SMALLEST_SIZE = 80;
const RADIANS_PER_DEGREE = Math.PI / 180;

// Has the participant match a bank card, and resolves with what turns degrees into pixels.
export async function calibrate(settings) {
  show("calibration");
  const slider = element("card-size");
  slider.oninput = () => { element("card").style.width = `${slider.value}px`; };
  slider.oninput();
  const knowsDistance = Boolean(settings.distance_cm);
  element("ask-distance").hidden = knowsDistance;
  element("distance").disabled = knowsDistance;
  await submitted(element("calibration").querySelector("form"));
  return { pixels_per_cm: slider.value / CARD_CM, distance_cm: settings.distance_cm ?? Number(element("distance").value) };
}

// The height that is really shown, which is less than the settings ask if the window is too small.
export function stimulusSize(settings, calibration, aspect) {
  const room = settings.drawing ? ROOM_FOR_TOOLS : ROOM_FOR_QUESTION;
  const largest = Math.min((innerWidth - SIDE_MARGINS) / aspect, innerHeight - room);
  const fitted = (wanted) => Math.round(Math.max(SMALLEST_SIZE, Math.min(wanted, largest)));
  if (!calibration) return { size_pixels: fitted(settings.size_pixels), size_degrees: null };

  const distancePixels = calibration.distance_cm * calibration.pixels_per_cm;
  const size_pixels = fitted(2 * distancePixels * Math.tan((settings.size_degrees / 2) * RADIANS_PER_DEGREE));
  const size_degrees = (2 * Math.atan(size_pixels / 2 / distancePixels)) / RADIANS_PER_DEGREE;
  return { size_pixels, size_degrees };
}
