// A hit in a video: stepping through the stored frames around it, and playing the original from there.
import { button, fill, h, toast, toastError } from "../base/dom.js";
import { timeInVideo } from "../base/format.js";
import { turns } from "../base/timing.js";
import { fetchPicture, placeBox, PREVIEW_PIXELS } from "../pictures/pictures.js";
import { call } from "../server/api.js";
import { server } from "../server/state.js";

const CANNOT_PLAY = "This browser cannot play this video. Download the original to watch it.";

/** The original's address, which needs no key. It is relative, as all of the page's are. */
export const playbackUrl = async ({ id }) => (await call(`v1/patches/${id}/playback`)).url.slice(1);

/** The controls of `patch`. `stage` shows its frame, and the other frames and the video are laid over that. */
export function momentControls(patch, stage) {
  const nextTurn = turns();
  let [step, time] = [0, patch.time];
  const [earlier, later] = [button("‹ Earlier", () => go(step - 1)), button("Later ›", () => go(step + 1))];
  const clock = h("span.clock", { role: "status" }, timeInVideo(time));
  const back = Object.assign(
    button("Back to the hit", () => go(0)),
    { disabled: true },
  );
  const controls = h(
    "div.stack.moments",
    null,
    h("div.row.spread", null, earlier, clock, later),
    h("div.row", null, server.info.originals && button("Play from here", play), back),
  );

  function cover(...content) {
    stage.querySelector(".moment")?.remove();
    if (content.length) stage.querySelector(".photo")?.append(h("div.moment", null, content));
    back.disabled = !content.length;
    if (document.activeElement?.disabled) (later.disabled ? earlier : later).focus();
  }

  async function show(work) {
    const isWanted = nextTurn();
    await work(() => isWanted() && controls.isConnected).catch(toastError);
  }

  const go = (wanted) =>
    show(async (isWanted) => {
      step = wanted;
      const moment = await call(`v1/patches/${patch.id}/moment?step=${wanted}`);
      const image = wanted && moment.frame !== null && (await fetchPicture(moment.frame, "photo", PREVIEW_PIXELS));
      if (!isWanted()) return;
      ({ step, time } = moment);
      [earlier.disabled, later.disabled] = [moment.first, moment.last];
      fill(clock, timeInVideo(time));
      const box = moment.patch && placeBox(h("div.box"), moment.patch.box, patch.width, patch.height);
      if (step) cover(image && Object.assign(image, { alt: `${patch.image} at ${timeInVideo(time)}` }), box);
      else cover();
    });

  function play() {
    return show(async (isWanted) => {
      const src = `${await playbackUrl(patch)}#t=${time}`;
      if (!isWanted()) return;
      const video = h("video", { src, controls: true, autoplay: true, playsInline: true });
      const giveUp = () => video.isConnected && go(step).then(() => toast(CANNOT_PLAY));
      video.onerror = giveUp;
      video.onloadedmetadata = () => video.videoWidth || giveUp(); // Only its sound can be decoded.
      cover(video);
    });
  }

  return controls;
}
