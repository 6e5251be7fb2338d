/**
 * Stands in for WebGazer. These eyes look at any dot. On a text they pass along the words, and
 * keep coming back to one of `eyes.targets`. Like WebGazer, they report in calibration's pixels.
 */
{
  const finder = { getEyePatches: async () => !eyes.away };
  let [listener, frame, zoom] = [() => {}, 0, 1];

  const lookedAt = () => {
    const words = [...document.querySelectorAll(".text span")];
    const target = words.find((word) => eyes.targets.some((own) => word.textContent.includes(own)));
    const fixation = Math.floor(frame / 6);
    const passing = words[Math.floor(fixation / 2) % words.length];
    return document.querySelector(".dot") ?? ((fixation % 2 && target) || passing);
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
    setGazeListener(own) {
      listener = own;
    },
  };
}
