/**
 * Stands in for WebGazer. These eyes look at any dot. On a text they pass along the words, and
 * keep coming back to one of `eyes.targets`. Like WebGazer, they report in calibration's pixels.
 */
{
  const finder = { getEyePatches: async () => !eyes.away };
  const FRAMES_PER_FIXATION = 6;
  let listener = () => {};
  let frame = 0;
  let zoom = 1;

  const lookedAt = () => {
    const words = [...document.querySelectorAll(".text span")];
    const target = words.find((word) =>
      eyes.targets.some((part) => word.textContent.includes(part)),
    );
    const fixation = Math.floor(frame / FRAMES_PER_FIXATION);
    const passing = words[Math.floor(fixation / 2) % words.length];
    const returnsToTarget = target && fixation % 2 === 1;
    return document.querySelector(".dot") ?? (returnsToTarget ? target : passing);
  };

  const look = () => {
    if (eyes.stopped) return;
    frame++;
    finder.getEyePatches();
    const box = !eyes.away && lookedAt()?.getClientRects()[0];
    const scale = devicePixelRatio / zoom;
    listener(
      box && {
        x: (box.x + box.width / 2) * scale + eyes.error,
        y: (box.y + box.height / 2) * scale,
      },
    );
  };

  window.webgazer = {
    params: {},
    async begin() {
      if (eyes.noCamera) throw new DOMException("There is none.", "NotFoundError");
      setInterval(look, 40);
    },
    pause() {},
    removeMouseEventListeners() {},
    recordScreenPosition() {},
    getTracker: () => finder,
    async clearData() {
      zoom = devicePixelRatio;
    },
    setGazeListener(callback) {
      listener = callback;
    },
  };
}
